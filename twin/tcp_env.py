"""A wrapper whose actions are TCP poses."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from assets.base.errors import InputError
from assets.base.poses import displace, gap, interpolate
from assets.base.schema import MAX_POSITION_M, Array
from envs.env import ArmEnv, Outcome, checked_action
from envs.model.kinematics import Kinematics
from envs.safety.causes import describe
from twin.control.cycle import Input, Request, Tick
from twin.control.loop import Loop
from twin.solvers.table import SolverChoice, make_solvers

LEASH_M, LEASH_RAD = 0.05, 0.35  # How far summed steps may run ahead of a tool that cannot follow.


class _Action(Input):
    """One row per arm."""

    def __init__(self, poses: Array, openings: list[float]) -> None:
        self._poses, self._openings = poses, openings

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        # A stopped arm is never let go of, so that only `resume` or `reset` frees it. Then it first comes to rest.
        return {
            name: Request(bool(arm.stop) or not arm.coasting, pose=pose, gripper=opening)
            for (name, arm), pose, opening in zip(tick.arms.items(), self._poses, self._openings, strict=True)
        }


class TcpControl(gymnasium.Wrapper[Any, Array, Any, Array]):
    """For each arm the action is `x, y, z, qx, qy, qz, qw` in its base frame, then the gripper.

    With `delta`, it is a shift and a rotation vector along the base's axes, which are added to the last target, then
    the gripper. Actions pass the supervisor, the TCP limits and the solver, as in `twin.run`. A bad pose stops the arm
    and truncates the episode. `info["tcp_pose"]` has each arm's measured pose. It drives the bare env, so other
    wrappers go outside.
    """

    def __init__(self, env: gymnasium.Env[Any, Array], solver: SolverChoice | None = None, delta: bool = False) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, ArmEnv):
            raise InputError("TcpControl wraps envs:RM75-v0")
        if env.spec and env.spec.max_episode_steps:
            raise InputError("max_episode_steps: would be skipped; put gymnasium.wrappers.TimeLimit outside TcpControl")
        self._env, self._arms, self._solver, self._delta = env.unwrapped, env.unwrapped.arms, solver, delta
        self._equip()
        self._begin()
        bounds = []
        for name, config in self._arms.configs.items():
            corners_m = config.workspace.corners_m
            low, high = [*corners_m.min(axis=0), -1, -1, -1, -1], [*corners_m.max(axis=0), 1, 1, 1, 1]
            if delta:
                high = np.repeat(
                    config.workspace.step_limits(self._arms.speed_scales[name], 1 / self._env.control_hz), 3
                ).tolist()
                low = [-value for value in high]
            bounds.append([[*low, 0], [*high, 1]])
        self._low, self._high = np.swapaxes(bounds, 0, 1)
        self.action_space = gymnasium.spaces.Box(self._low.ravel(), self._high.ravel(), dtype=np.float64)

    def _equip(self) -> None:
        self._rig, self._solvers = self._arms.rig, make_solvers(self._arms, self._solver)
        self._kinematics = {name: Kinematics(config) for name, config in self._arms.configs.items()}

    def _begin(self) -> None:
        self._loop, self._index, self._targets = Loop(self._arms, self._solvers), 0, dict[str, Array]()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if self._arms.rig is not self._rig:  # A real arm was found with another flange, or parked somewhere else.
            self._equip()
        self._begin()
        return observation, self._completed(info)

    def _way(self, index: int, name: str, row: Array) -> tuple[Array, Array]:
        """This step's first and last target."""
        state = self._arms.states[name]
        tool = self._kinematics[name].tcp_pose(state.limiter.position_rad)
        first = self._targets[name] if state.sent and name in self._targets else tool
        if not self._delta:
            # A policy's quaternion is seldom of unit length. One near zero is left for the supervisor to refuse.
            return first, np.append(row[:3], row[3:7] / max(float(np.linalg.norm(row[3:7])), 0.1))
        if not np.isfinite(row[:6]).all():
            return first, np.full(7, np.nan)
        last = displace(first, np.clip(row, self._low[index], self._high[index])[:6])
        (was_m, was_rad), (ahead_m, ahead_rad) = gap(tool, first), gap(tool, last)
        runs_away = was_m > LEASH_M and ahead_m > was_m, was_rad > LEASH_RAD and ahead_rad > was_rad
        return first, np.where(np.repeat(runs_away, (3, 4)), first, last)

    def step(self, action: Array) -> Outcome:
        arms, rows = self._arms, checked_action(self._arms, action, self.action_space).reshape(self._low.shape)
        firsts, lasts = np.swapaxes(
            [self._way(index, name, rows[index]) for index, name in enumerate(arms.configs)], 0, 1
        )
        self._targets = dict(zip(arms.configs, lasts, strict=True))
        # A bad pose must reach the supervisor as it is, and at once.
        norms = np.linalg.norm(lasts[:, 3:], axis=1)
        sound = np.abs(lasts).max() < MAX_POSITION_M and np.abs(norms - 1).max() < 1e-6
        shares = np.array(list(self._env.cycles_of_a_step())[:-1])
        between = interpolate(firsts, lasts, shares[:, None]) if sound and len(shares) else [lasts] * len(shares)
        for poses in (*between, lasts):
            self._loop.step(_Action(poses, rows[:, -1].tolist()), self._index)
            self._index += 1
            if stop := next(filter(None, map(arms.latch.holding, arms.configs)), None):
                arms.stop(stop.kind, stop.detail, faulty_arm=stop.faulty_arm)  # The episode is over for both arms.
        observation, reward, terminated, truncated, info = self._env.outcome()
        return observation, reward, terminated, truncated, self._completed(info)

    def _completed(self, info: dict[str, Any]) -> dict[str, Any]:
        views = self._loop.views().values()
        limiting = describe(limit for view in views for limit in view.limits)
        return info | {"tcp_pose": np.array([view.tcp_pose for view in views]), "limiting": limiting}
