"""Joint commands that put a lagging arm on a known joint path on time."""

import math
from collections import deque

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo
from twin.control.cycle import Ahead

SMOOTHING_S = 0.03  # About a row of a recording. Without it, every change of speed would be a jump of the command.
WIDTHS = 3  # Of that smoothing, that are looked at on each side.


class JointPreview:
    """Inverts the servo model: for a path r, the command is r(t + delay) + lag r'(t + delay), smoothed."""

    def __init__(self, servo: Servo, dt_s: float, joints_rad: Array) -> None:
        half = math.ceil(WIDTHS * SMOOTHING_S / dt_s)
        offsets_s = np.arange(-half, half + 1)[:, None] * dt_s
        mean = np.exp(-0.5 * (offsets_s / SMOOTHING_S) ** 2)
        mean /= mean.sum()
        slope_1_s = mean * offsets_s / (mean * offsets_s**2).sum()
        # A command is held for its cycle, and the arm is judged at that cycle's end, which gains half a cycle.
        trail_s = np.maximum(np.add(servo.delay_s, servo.lag_s) - dt_s / 2, 0)
        centre = int(min(servo.delay_s) / dt_s)
        self._weights = mean + slope_1_s * (trail_s - centre * dt_s)
        self._ahead_s = np.arange(max(centre - half, 0), centre + half + 1, dtype=float) * dt_s
        self._past_rad = deque([joints_rad] * max(half - centre, 0), max(half - centre, 0))

    def command_rad(self, joints_rad: Array, ahead: Ahead) -> Array:
        path_rad = np.vstack([*self._past_rad, ahead(self._ahead_s)])
        self._past_rad.append(joints_rad)
        command_rad: Array = (self._weights * path_rad).sum(axis=0)
        return command_rad
