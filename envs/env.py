"""The Gymnasium API over `Arms`."""

import math
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.schema import Array
from assets.rig import Backend, Rig
from assets.servo import Servo
from envs.arms import Arms, Command
from envs.safety.causes import StopKind, describe
from envs.sim.cameras import Renderer
from envs.tasks.table import TaskChoice

Outcome = tuple[Array, float, bool, bool, dict[str, Any]]


class ArmEnv(gymnasium.Env[Array, Array]):
    """Action and observation hold, for each arm and left first, its joints in radians and then its gripper.

    The gripper runs from 0, closed, to 1, open. After a stop, `step` sends nothing and reports `truncated`.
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
    ) -> None:
        if render_mode and backend != "sim":
            raise InputError("render_mode: is for simulation")
        self.arms = arms = Arms(backend, arm, rig, servo, host, realtime, task)
        self.render_mode, self.metadata = render_mode, self.metadata | {"render_fps": arms.rig.rate_hz}
        self._renderer: Renderer | None = None

        low = np.concatenate([[*limits.lower_rad, 0] for limits in arms.limits.values()])
        high = np.concatenate([[*limits.upper_rad, 1] for limits in arms.limits.values()])
        self.action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)
        # A measured joint can lie outside its range.
        slack = np.concatenate([[math.pi] * len(config.robot.joints) + [0] for config in arms.configs.values()])
        self.observation_space = gymnasium.spaces.Box(low - slack, high + slack, dtype=np.float64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """See `Arms.reset`. `options["start_rad"][arm]` chooses a simulated arm's start."""
        super().reset(seed=seed)
        self.arms.reset((options or {}).get("start_rad"), self.np_random)
        observation, *_, info = outcome(self.arms)
        return observation, info

    def step(self, action: Array) -> Outcome:
        values, commands = checked_action(self.arms, action, self.action_space), {}
        for name, config in self.arms.configs.items():
            count = len(config.robot.joints)
            commands[name], values = Command(values[:count], float(values[count])), values[count + 1 :]
        self.arms.send(commands)
        self.arms.finish_cycle()
        return outcome(self.arms)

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
        world, rig = self.arms.world, self.arms.rig
        if self.render_mode is None or world is None:
            return None
        self._renderer = self._renderer or Renderer(world.model, rig, list(self.arms.configs)[-1])
        return self._renderer.render(world.data, next(iter(rig.cameras)))

    def close(self) -> None:
        try:
            self.arms.close()
        finally:
            if self._renderer:
                self._renderer.close()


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


def outcome(arms: Arms) -> Outcome:
    """What `step` returns."""
    states, stop = arms.states.values(), next(filter(None, map(arms.latch.holding, arms.states)), None)
    observation: list[Array] = []
    for state in states:
        unknown_rad = np.full_like(state.limiter.position_rad, np.nan)
        observation += [unknown_rad if state.joints_rad is None else state.joints_rad, np.array([state.gripper])]
    info = {
        "command_rad": np.concatenate([state.limiter.position_rad for state in states]),
        "limiting": describe(limit for state in states if state.sent for limit in state.sent.limits),
        "stop_reason": stop.reason if stop else "",
    }
    success = bool(arms.world and arms.world.task and arms.world.task.success)
    return np.concatenate(observation), float(success), success, stop is not None, info
