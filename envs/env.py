"""The Gymnasium API over `Arms`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from assets.base.errors import InputError, check_range, suggest
from assets.base.schema import Array
from assets.rig import Backend, Rig
from assets.servo import Servo
from envs.arms import Arms, Command
from envs.observing import Columns, Convention, Observations, ObsType, measured
from envs.safety.causes import StopKind, describe
from envs.sim.photographer import Photographer
from envs.tasks.table import TaskChoice

Outcome = tuple[Any, float, bool, bool, dict[str, Any]]


class ArmEnv(gymnasium.Env[Any, Array]):
    """Action and observation hold, for each arm and left first, its joints in radians and then its gripper.

    The gripper runs from 0, closed, to 1, open. After a stop, `step` sends nothing and reports `truncated`.
    docs/env.md describes the arguments that change this.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 90}  # noqa: RUF012

    def __init__(
        self,
        backend: Backend = "sim",
        arm: str = "right",
        rig: Rig | str | Path | None = None,
        servo: Servo | str | None = None,
        host: str | None = None,
        realtime: bool = False,
        task: TaskChoice | None = None,
        render_mode: str | None = None,
        obs_type: ObsType | None = None,
        control_hz: float | None = None,
        time_limit_s: float | None = None,
        convention: Convention = "env",
    ) -> None:
        if render_mode and backend != "sim":
            raise InputError("render_mode: is for simulation")
        self.arms = arms = Arms(backend, arm, rig, servo, host, realtime, task)
        rig, world = arms.rig, arms.world
        self.control_hz = (
            (rig.policy.fps if convention == "dataset" else rig.rate_hz) if control_hz is None else control_hz
        )
        check_range("control_hz", self.control_hz, 0.1, rig.rate_hz)
        if time_limit_s is None:
            time_limit_s = world.task.time_limit_s if obs_type and world and world.task else math.inf
        check_range("time_limit_s", time_limit_s, rig.dt_s)
        self.time_limit_s, self._steps = time_limit_s, 0
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": self.control_hz}
        self._photographer = Photographer(world, rig, list(arms.configs)[-1]) if world else None
        self._columns = Columns(arms, convention)
        self._observations = Observations(arms, self._columns, obs_type, self._photographer)
        self.action_space, self.observation_space = self._columns.box(arms), self._observations.space
        self._is_gripper = np.concatenate([[False] * len(each.start_deg) + [True] for each in arms.configs.values()])
        self._last_action: Array | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """See `Arms.reset`. `options["start_rad"][arm]` chooses a simulated arm's start."""
        super().reset(seed=seed)
        self.arms.reset((options or {}).get("start_rad"), self.np_random)
        self._steps, self._last_action = 0, None
        observation, *_, info = self.outcome()
        return observation, info

    def cycles_of_a_step(self) -> Iterator[float]:
        """For each, the share of the step that is done at its end."""
        per_step, self._steps = self.arms.rig.rate_hz / self.control_hz, self._steps + 1
        count = math.floor(self._steps * per_step + 0.5) - math.floor((self._steps - 1) * per_step + 0.5)
        return (cycle / count for cycle in range(1, count + 1))

    def step(self, action: Array) -> Outcome:
        """Over a step of several cycles, the joint targets move evenly from the last action to this one."""
        arms = self.arms
        goal = self._columns.ours(checked_action(arms, action, self.action_space))
        last = self._last_action
        if last is None or not all(state.sent for state in arms.states.values()):
            last = measured(arms)
        for share in self.cycles_of_a_step():
            values, commands = (
                goal if share == 1 else np.where(self._is_gripper, goal, last + share * (goal - last)),
                {},
            )
            for name, config in arms.configs.items():
                count = len(config.start_deg)
                commands[name], values = Command(values[:count], float(values[count])), values[count + 1 :]
            arms.send(commands)
            arms.finish_cycle()
        self._last_action = goal
        return self.outcome()

    def outcome(self) -> Outcome:
        """What `step` returns."""
        arms = self.arms
        states, stop = arms.states.values(), next(filter(None, map(arms.latch.holding, arms.states)), None)
        success = bool(arms.world and arms.world.task and arms.world.task.success)
        info = {
            "command_rad": np.concatenate([state.limiter.position_rad for state in states]),
            "limiting": describe(limit for state in states if state.sent for limit in state.sent.limits),
            "stop_reason": stop.reason if stop else "",
            "is_success": success,
        }
        late = self._steps + 1e-6 >= self.time_limit_s * self.control_hz and not success
        return self._observations.now(), float(success), success, stop is not None or late, info

    def stop(self, reason: object = "stop requested", arms: Any = None, *_more: object, **_named: object) -> None:
        """Slow-stops one arm, a list of arms, or all. Arguments that it does not understand stop all."""
        names = [arms] if isinstance(arms, str) else arms
        understood = isinstance(names, list | tuple | set) and all(
            isinstance(name, str) and name in self.arms.configs for name in names
        )
        self.arms.stop(StopKind.REQUESTED, str(reason) or "stop requested", names if understood and names else None)

    def resume(self, arm: str | None = None) -> None:
        """Frees this arm, or all, from any stop. A fault that persists stops them again."""
        if arm is not None and arm not in self.arms.configs:
            raise InputError(f"resume: '{arm}' is no driven arm; {suggest(arm, self.arms.configs)}")
        if self.arms.ready:
            self.arms.resume(None if arm is None else [arm])

    def render(self) -> Any:
        """The picture of the rig's first camera."""
        if self.render_mode is None or self._photographer is None:
            return None
        camera = next(iter(self.arms.rig.cameras))
        return self._photographer.pictures([camera])[camera]

    def close(self) -> None:
        try:
            self.arms.close()
        finally:
            if self._photographer:
                self._photographer.close()


def checked_action(arms: Arms, action: Array, space: gymnasium.Space[Array]) -> Array:
    """A copy of the action. One that does not fit the space stops the arms."""
    if not arms.ready:
        raise gymnasium.error.ResetNeeded("call reset() before the first step, and do not step after close()")
    try:
        values = np.array(action, float)
        if values.shape != space.shape:
            raise ValueError(f"has shape {values.shape}")
    except (TypeError, ValueError) as error:
        arms.stop(StopKind.BAD_INPUT, "misshapen action")
        raise InputError(f"action: {error}; give {space.shape}, with each arm's gripper last") from None
    return values
