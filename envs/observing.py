"""What the env's arrays and observations hold."""

import math
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces

from assets.base.errors import InputError, suggest
from assets.base.schema import MAX_POSITION_M, Array
from assets.joint_order import policy_columns
from envs.arms import Arms
from envs.sim.photographer import Photographer

ObsType = Literal["state", "pixels", "pixels_agent_pos"]
Convention = Literal["env", "dataset"]


def _check(name: str, value: object, known: tuple[str, ...]) -> None:
    if value not in known:
        raise InputError(f"{name}: '{value}' is unknown; {suggest(value, known)}")


class Columns:
    """Between the user's joints and grippers, and ours: each arm's joints from the base, then its opening."""

    def __init__(self, arms: Arms, convention: Convention) -> None:
        _check("convention", convention, get_args(Convention))
        maps = []
        for config in arms.configs.values():
            stroke_m = config.tool.stroke_m
            gripper = np.divide(arms.rig.policy.gripper_map(stroke_m), stroke_m) if convention == "dataset" else (0, 1)
            maps += [(0, 1)] * len(config.robot.joints) + [gripper]
        self._offsets, self._scales = np.array(maps, float).T
        self._order = np.array(
            policy_columns(arms.rig, arms.configs.values()) if convention == "dataset" else range(len(maps))
        )
        self._back = np.argsort(self._order)

    def ours(self, theirs: Array) -> Array:
        values: Array = self._offsets + self._scales * theirs[self._back]
        return values

    def theirs(self, ours: Array) -> Array:
        values: Array = ((ours - self._offsets) / self._scales)[self._order]
        return values

    def box(self, arms: Arms, slack_rad: float = 0.0) -> spaces.Space[Any]:
        low = self.theirs(np.concatenate([[*limits.lower_rad - slack_rad, 0] for limits in arms.limits.values()]))
        high = self.theirs(np.concatenate([[*limits.upper_rad + slack_rad, 1] for limits in arms.limits.values()]))
        return spaces.Box(np.minimum(low, high), np.maximum(low, high), dtype=np.float64)


def measured(arms: Arms) -> Array:
    """In our order. Joints without feedback are NaN."""
    values: list[float] = []
    for state in arms.states.values():
        joints_rad = state.limiter.position_rad * math.nan if state.joints_rad is None else state.joints_rad
        values += [*joints_rad.tolist(), state.gripper]
    return np.array(values)


class Observations:
    """With an `obs_type` they are dictionaries with LeRobot's keys."""

    def __init__(
        self, arms: Arms, columns: Columns, obs_type: ObsType | None, photographer: Photographer | None
    ) -> None:
        self._arms, self._columns, self._type, self._photographer = arms, columns, obs_type, photographer
        joints = columns.box(arms, slack_rad=math.pi)  # A measured joint can lie outside its range.
        self.space: spaces.Space[Any] = joints
        if obs_type is None:
            return
        _check("obs_type", obs_type, get_args(ObsType))
        if arms.world is None or photographer is None:
            raise InputError("obs_type: is for simulation; on a real arm, use twin run --policy")
        parts: dict[str, spaces.Space[Any]] = {} if obs_type == "pixels" else {"agent_pos": joints}
        self._bodies = arms.world.task.bodies if arms.world.task else ()
        if obs_type != "state":
            if not photographer.cameras:
                raise InputError(f"{arms.rig.source}: cameras: none is enabled; add one, or use obs_type='state'")
            shapes = {name: arms.rig.cameras[name].shape for name in photographer.cameras}
            parts["pixels"] = spaces.Dict({name: spaces.Box(0, 255, shape, np.uint8) for name, shape in shapes.items()})
        elif self._bodies:
            far = np.tile([10 * MAX_POSITION_M] * 3 + [1.001] * 4, len(self._bodies))
            parts["environment_state"] = spaces.Box(-far, far, dtype=np.float64)
        self.space = spaces.Dict(parts)

    def now(self) -> Any:
        joints, world, photographer = self._columns.theirs(measured(self._arms)), self._arms.world, self._photographer
        if self._type is None or world is None or photographer is None:
            return joints
        parts: dict[str, Any] = {} if self._type == "pixels" else {"agent_pos": joints}
        if self._type != "state":
            parts["pixels"] = photographer.pictures(photographer.cameras)
        elif self._bodies:
            parts["environment_state"] = np.concatenate([world.body_pose(name) for name in self._bodies])
        return parts
