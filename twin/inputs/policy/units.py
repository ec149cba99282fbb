"""Converts a policy's gripper to and from a width, and refuses chunks that can only be in another unit."""

from collections.abc import Sequence

import numpy as np

from assets.base.schema import Array
from assets.base.units import WIDEST_GRIPPER_M
from assets.rig import ArmConfig
from assets.settings.policy import PolicySettings
from hw.openpi import PolicyError

# A trained policy overshoots a little, which the guard limits. A wrong unit goes much further.
JOINT_OVERSHOOT_RAD = 0.5
GRIPPER_OVERSHOOT = 0.3  # Of its travel.
_GRIPPER_REMEDY = (
    "set policy.gripper_unit: m for a width, opening if 1 is open, or closure if 1 is closed, as in openpi"
)


class Units:
    """Rows are in our order: each arm's joints, then its gripper."""

    def __init__(self, settings: PolicySettings, arms: Sequence[ArmConfig]) -> None:
        self._unit = settings.gripper_unit
        self._names = [name for arm in arms for name in (*arm.robot.joints, "")]
        columns = []
        for arm in arms:
            chain, stroke_m = arm.robot.chain, arm.tool.stroke_m
            ranges_rad = zip(chain.lower_rad - JOINT_OVERSHOOT_RAD, chain.upper_rad + JOINT_OVERSHOOT_RAD, strict=True)
            columns += [(0.0, 1.0, low, high) for low, high in ranges_rad]
            offset_m, scale = settings.gripper_map(stroke_m)
            travel = max(stroke_m, WIDEST_GRIPPER_M) if self._unit == "m" else 1
            columns.append((offset_m, scale, -GRIPPER_OVERSHOOT * travel, (1 + GRIPPER_OVERSHOOT) * travel))
        self._offsets, self._scales, self._lowest, self._highest = np.array(columns).T

    def ours(self, rows: Array) -> Array:
        converted: Array = self._offsets + self._scales * rows
        return converted

    def theirs(self, rows: Array) -> Array:
        converted: Array = (rows - self._offsets) / self._scales
        return converted

    def check(self, rows: Array) -> None:
        """Of a chunk as the policy sent it."""
        for row, column in np.argwhere((rows < self._lowest) | (rows > self._highest))[:1]:
            value, name = rows[row, column], self._names[column]
            if name:
                problem = f"asks for {value:.4g} rad at {name}, far outside its range"
                raise PolicyError(f"the chunk {problem}; send radians, not degrees, in the order of policy.joint_order")
            raise PolicyError(f"the chunk's gripper is {value:.3g}, which cannot be '{self._unit}'; {_GRIPPER_REMEDY}")
