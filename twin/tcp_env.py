"""A wrapper whose actions are TCP poses."""

import itertools
from typing import Any

import gymnasium
import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from envs.env import ArmEnv
from twin.control.core import Core
from twin.control.cycle import Request, State


class TcpControl(gymnasium.Wrapper[Array, Array, Array, Array]):
    """For each arm the action is `x, y, z, qx, qy, qz, qw` in its base frame, then the gripper.

    Actions pass the supervisor, the TCP limits and the solver, as in `twin.run`. A bad pose stops the arm and truncates
    the episode. `info["tcp_pose"]` has each arm's measured pose. It drives the bare env, so other wrappers go outside.
    """

    def __init__(self, env: gymnasium.Env[Array, Array], solver: str = "predictive") -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, ArmEnv):
            raise InputError("TcpControl wraps envs:RM75-v0")
        if env.spec and env.spec.max_episode_steps:
            raise InputError("max_episode_steps: would be skipped; put gymnasium.wrappers.TimeLimit outside TcpControl")
        self._arms, self._cycles = env.unwrapped, itertools.count()
        self._core = Core(self._arms, solver)
        spaces = [config.workspace for config in self._arms.configs.values()]
        low = np.concatenate([[*space.min_m, -1, -1, -1, -1, 0] for space in spaces])
        high = np.concatenate([[*space.max_m, 1, 1, 1, 1, 1] for space in spaces])
        self.action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._core = Core(self._arms, {name: arm.solver for name, arm in self._core.arms.items()})
        return observation, self._with_poses(info)

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        core, rows = self._core, self._arms.checked(action, self.action_space).reshape(-1, 8)
        requests = {}
        for name, row in zip(core.arms, rows, strict=True):
            # A policy's quaternion is seldom of unit length. One near zero is left for the supervisor to refuse.
            row[3:7] /= max(float(np.linalg.norm(row[3:7])), 0.1)
            requests[name] = Request(True, pose=row[:7], gripper=float(row[7]))
        halt = next((state.stop_reason for state in self._arms.states.values() if state.stop_reason), "")
        if not halt and any(arm.supervisor.state is State.STOPPED for arm in core.arms.values()):
            # The env was resumed, which counts as a fresh engage.
            requests = {
                name: Request(arm.supervisor.output_on, pose=requests[name].pose) for name, arm in core.arms.items()
            }
        core.act(next(self._cycles) * self._arms.rig.dt_s, core.views(), requests, halt)
        self._arms.finish_cycle()
        observation, reward, terminated, truncated, info = self._arms.outcome()
        return observation, reward, terminated, truncated, self._with_poses(info)

    def _with_poses(self, info: dict[str, Any]) -> dict[str, Any]:
        return info | {"tcp_pose": np.array([view.tcp_pose for view in self._core.views().values()])}
