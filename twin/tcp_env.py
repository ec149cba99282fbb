"""A wrapper whose actions are TCP poses."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from envs.env import ArmEnv, Outcome, checked_action, outcome
from envs.safety.causes import describe
from twin.control.cycle import Input, Request, Tick
from twin.control.loop import Loop
from twin.solvers.table import SolverChoice, make_solvers


class _Action(Input):
    """One row per arm."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        requests = {}
        for (name, arm), row in zip(tick.arms.items(), self._rows, strict=True):
            # A policy's quaternion is seldom of unit length. One near zero is left for the supervisor to refuse.
            row[3:7] /= max(float(np.linalg.norm(row[3:7])), 0.1)
            # A stopped arm is never let go of, so that only `resume` or `reset` frees it. Then it first comes to rest.
            requests[name] = Request(bool(arm.stop) or not arm.coasting, pose=row[:7], gripper=float(row[7]))
        return requests


class TcpControl(gymnasium.Wrapper[Array, Array, Array, Array]):
    """For each arm the action is `x, y, z, qx, qy, qz, qw` in its base frame, then the gripper.

    Actions pass the supervisor, the TCP limits and the solver, as in `twin.run`. A bad pose stops the arm and truncates
    the episode. `info["tcp_pose"]` has each arm's measured pose. It drives the bare env, so other wrappers go outside.
    """

    def __init__(self, env: gymnasium.Env[Array, Array], solver: SolverChoice | None = None) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, ArmEnv):
            raise InputError("TcpControl wraps envs:RM75-v0")
        if env.spec and env.spec.max_episode_steps:
            raise InputError("max_episode_steps: would be skipped; put gymnasium.wrappers.TimeLimit outside TcpControl")
        self._arms, self._solver = env.unwrapped.arms, solver
        self._rig, self._solvers = self._arms.rig, make_solvers(self._arms, solver)
        self._loop, self._index = Loop(self._arms, self._solvers), 0
        spaces = [config.workspace for config in self._arms.configs.values()]
        low = np.concatenate([[*space.corners_m.min(axis=0), -1, -1, -1, -1, 0] for space in spaces])
        high = np.concatenate([[*space.corners_m.max(axis=0), 1, 1, 1, 1, 1] for space in spaces])
        self.action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if self._arms.rig is not self._rig:  # A real arm was found with another flange, or parked somewhere else.
            self._rig, self._solvers = self._arms.rig, make_solvers(self._arms, self._solver)
        self._loop, self._index = Loop(self._arms, self._solvers), 0
        return observation, self._completed(info)

    def step(self, action: Array) -> Outcome:
        arms, rows = self._arms, checked_action(self._arms, action, self.action_space).reshape(-1, 8)
        self._loop.step(_Action(rows), self._index)
        self._index += 1
        if stop := next(filter(None, map(arms.latch.holding, arms.configs)), None):
            arms.stop(stop.kind, stop.detail, faulty_arm=stop.faulty_arm)  # The episode is over for both arms.
        observation, reward, terminated, truncated, info = outcome(arms)
        return observation, reward, terminated, truncated, self._completed(info)

    def _completed(self, info: dict[str, Any]) -> dict[str, Any]:
        views = self._loop.views().values()
        limiting = describe(limit for view in views for limit in view.limits)
        return info | {"tcp_pose": np.array([view.tcp_pose for view in views]), "limiting": limiting}
