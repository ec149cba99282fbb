"""Keeps an elbow from straightening, so that it cannot flip."""

import math

from assets.base.schema import Array
from assets.rig import ArmConfig
from envs.safety.limits import Window

BEND_RAD = math.radians(4)  # It stays this far from straight. That costs 0.3 mm of reach.
STRAIGHT_RAD = 0.02  # An elbow within this of straight bends the way that the start pose does.
HELD_RAD = 0.01
FAR_RAD = 1.0  # From here it cannot arrive before the plan is made again.
# Half the braking that the limit allows, and an end that takes some cycles, leave the other joints time to follow.
BRAKING_SHARE, ENDING_CYCLES = 0.5, 4


class Elbow:
    def __init__(self, arm: ArmConfig, joint: int, dt_s: float) -> None:
        self.joint, self._dt_s = joint, dt_s
        self._straight_rad = math.radians(arm.robot.elbow_straight_deg)
        self._usual_bend_rad = arm.start_rad[joint] - self._straight_rad

    def reset(self, joints_rad: Array) -> None:
        bend_rad = joints_rad[self.joint] - self._straight_rad
        self.side = math.copysign(1, bend_rad if abs(bend_rad) > STRAIGHT_RAD else self._usual_bend_rad)

    def _room_rad(self, window: Window) -> float:
        return max(self.side * (window.position_rad.item(self.joint) - self._straight_rad) - BEND_RAD, 0.0)

    def is_held(self, window: Window) -> bool:
        return self._room_rad(window) < HELD_RAD

    def narrowed(self, window: Window) -> Window:
        """The window with the elbow's floor in it."""
        joint, room_rad = self.joint, self._room_rad(window)
        if room_rad >= FAR_RAD:
            return window
        inward, box_rad_s, cap_rad_s = int(self.side < 0), window.box_rad_s.copy(), window.cap_rad_s.copy()
        braking_rad_s = BRAKING_SHARE * window.braking.speed_rad_s(room_rad / BRAKING_SHARE).item(joint)
        cap = min(braking_rad_s, room_rad / (ENDING_CYCLES * self._dt_s), cap_rad_s[inward, joint])
        cap_rad_s[inward, joint] = cap
        box_rad_s[inward, joint] = max(min(box_rad_s[inward, joint], cap), -box_rad_s[1 - inward, joint])
        return window._replace(box_rad_s=box_rad_s, cap_rad_s=cap_rad_s)
