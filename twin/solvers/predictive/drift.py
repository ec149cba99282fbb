"""The steady offset between commands and measured joints."""

import math

import numpy as np

from assets.base.schema import Array

STILL_RAD = math.radians(0.005)
DEADBAND_RAD, MAX_RAD = math.radians(0.02), math.radians(0.5)
GAIN = 0.1  # Per update.


class Drift:
    """Feedback is used only at rest, where a wrong servo model cannot turn it into an oscillation."""

    def __init__(self, joints_rad: Array) -> None:
        self.offset_rad = np.zeros_like(joints_rad)
        self._last_rad = np.array([joints_rad, joints_rad])

    def update(self, measured_rad: Array, command_rad: Array) -> None:
        now_rad = np.array([measured_rad, command_rad])
        if np.abs(now_rad - self._last_rad).max() < STILL_RAD:
            missed_rad = np.clip(measured_rad - command_rad, -MAX_RAD, MAX_RAD) - self.offset_rad
            self.offset_rad = self.offset_rad + GAIN * missed_rad * (np.abs(missed_rad) > DEADBAND_RAD)
        self._last_rad = now_rad
