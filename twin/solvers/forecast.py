"""Where the target is heading, from its past alone."""

import math

import numpy as np

from assets.poses import difference
from assets.schema import Array
from twin.solvers.horizon import Tuning

METRES_PER_RADIAN = 0.3  # What an orientation error is worth beside a position error.
USUAL_SPEED_M_S = 0.2
USUAL_TURN_RAD_S = 0.7
LEAD_RAD_PER_M = 8.0
PERSISTENCE_S = 0.2  # How long a hand keeps its velocity.
# A change of velocity well past these, absolute plus relative, is more likely a glitch than a hand.
SURPRISE_M_S, SURPRISE_SHARE = 0.03, 0.5
SURPRISE_GAIN = 0.05
NOISE_M_S = 0.08  # Jitter of this size halves the filter's gain.
NOISE_MEMORY_S = 0.5


def _size(twist: list[float]) -> float:
    return math.hypot(math.hypot(*twist[:3]), METRES_PER_RADIAN * math.hypot(*twist[3:]))


class Forecast:
    """Extrapolates a robust estimate of the target's twist, by a bounded distance.

    The plan brakes for the end of that distance, so the bound is also about the overshoot after an abrupt stop.
    """

    def __init__(self, node_s: Array, tuning: Tuning, dt_s: float) -> None:
        self._lead_s = (PERSISTENCE_S * -np.expm1(-node_s / PERSISTENCE_S))[:, None]
        self._tuning, self._dt_s = tuning, dt_s

    def reset(self, pose: Array) -> None:
        self._pose = pose
        self._twist = self._raw = self._raw_before = [0.0] * 6
        self._noise_m2_s2 = self.speed_m_s = 0.0

    def update(self, pose: Array) -> Array:
        """For each node, the shift and rotation vector from this target to the one expected there."""
        raw = (difference(self._pose, pose) / self._dt_s).tolist()
        # Noise shows as velocity changes that undo each other, at any sample rate; real motion does not.
        undone = sum((b - a) * (b - c) for a, b, c in zip(raw[:3], self._raw, self._raw_before, strict=False))
        self._noise_m2_s2 += (undone - self._noise_m2_s2) * self._dt_s / NOISE_MEMORY_S
        self._pose, self._raw, self._raw_before = pose, raw, self._raw

        change = [new - old for new, old in zip(raw, self._twist, strict=True)]
        surprise = _size(change) / (SURPRISE_M_S + SURPRISE_SHARE * self.speed_m_s)
        gain = SURPRISE_GAIN + (1 - SURPRISE_GAIN) / (1 + surprise**4)
        gain /= 1 + math.sqrt(max(self._noise_m2_s2, 0)) / NOISE_M_S
        twist = [old + gain * step for old, step in zip(self._twist, change, strict=True)]
        # Slowing down is always believed at once.
        speed_m_s = _size(twist)
        self.speed_m_s = min(speed_m_s, 1.2 * _size(raw))
        self._twist = twist = [value * self.speed_m_s / (speed_m_s + 1e-12) for value in twist]

        lead_m = self._tuning.lead_m
        shift_s = self._longest_lead_s(math.hypot(*twist[:3]), USUAL_SPEED_M_S, lead_m)
        turn_s = self._longest_lead_s(math.hypot(*twist[3:]), USUAL_TURN_RAD_S, lead_m * LEAD_RAD_PER_M)
        lead: Array = np.minimum(self._lead_s, (shift_s, shift_s, shift_s, turn_s, turn_s, turn_s)) * twist
        return lead

    def _longest_lead_s(self, speed: float, usual_speed: float, reach: float) -> float:
        return reach * math.pow(max(1.0, speed / usual_speed), self._tuning.lead_growth) / (speed + 1e-9)
