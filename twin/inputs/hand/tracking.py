"""Whether and when to believe a tracked pose."""

import math
from collections.abc import Sequence

import numpy as np

from assets.base.poses import difference, normalised
from assets.base.schema import MAX_POSITION_M, QUATERNION_NORM_TOLERANCE, Array
from twin.inputs.hand.filter import SLOWEST_PERIOD_S, sizes

# How far a real hand strays from its course, per squared second between samples.
STRAY_M_S2, STRAY_DEG_S2 = 10.0, 4000.0
CLOCK_MEMORY_S = 0.5
SLEW_S, MAX_JITTER_S = 0.3, 0.02


def valid_pose(values: Sequence[float]) -> Array | None:
    """None for what an untracked controller reports: zeros, NaN, or a place outside any room."""
    norm = math.hypot(*values[3:])
    if not (abs(norm - 1) <= QUATERNION_NORM_TOLERANCE and math.hypot(*values[:3]) <= MAX_POSITION_M):
        return None
    return normalised(values)


class DeviceClock:
    """Puts a device's timestamps on our clock, by the samples that came fastest. Network jitter drops out."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._device_s = math.inf
        self._slewed_s = math.inf

    def local(self, device_s: float, arrived_s: float) -> float:
        offset_s, dt_s = arrived_s - device_s, device_s - self._device_s
        if dt_s < 0 or offset_s < self._offset_s:
            self._offset_s = offset_s
        else:
            # Clocks drift and networks slow down, so the estimate also has to rise.
            self._offset_s += min(dt_s / CLOCK_MEMORY_S, 0.2) * (offset_s - self._offset_s)
        self._device_s = device_s
        # Each step of the offset would look like a change of the hand's speed.
        miss_s = self._offset_s - self._slewed_s
        jumped = dt_s < 0 or abs(miss_s) > MAX_JITTER_S
        self._slewed_s = self._offset_s if jumped else self._slewed_s + min(dt_s / SLEW_S, 1) * miss_s
        return device_s + self._slewed_s


class JumpDetector:
    """Tells a fast motion from a change of tracking, by how far a sample is off the course of the last two."""

    def __init__(self, jump_m: float, jump_deg: float) -> None:
        self._jump_m, self._jump_deg = jump_m, jump_deg
        self._last: tuple[float, Array] | None = None
        self._twist: Array = np.zeros(6)

    def jumped(self, time_s: float, pose: Array) -> bool:
        last_s, last = self._last or (time_s, pose)
        step, dt_s = difference(last, pose), min(max(time_s - last_s, 0.004), SLOWEST_PERIOD_S)
        if not step.any() and self._twist.any() and dt_s < SLOWEST_PERIOD_S:
            return False  # Sent again, or the hand has stopped: too early to tell.
        self._last = time_s, pose
        shift_m, turn_deg = map(min, sizes(step), sizes(step - self._twist * dt_s))
        jumped = shift_m > self._jump_m + STRAY_M_S2 * dt_s**2 or turn_deg > self._jump_deg + STRAY_DEG_S2 * dt_s**2
        self._twist = np.zeros(6) if jumped else step / dt_s
        return jumped
