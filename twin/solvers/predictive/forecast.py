"""Where the target is heading, from its past alone."""

import math

import numpy as np

from assets.base.poses import METRES_PER_RADIAN, plain_difference
from assets.base.schema import Array
from twin.solvers.predictive.horizon import Tuning

USUAL_SPEED_M_S = 0.2
USUAL_TURN_RAD_S = 1.5
LEAD_RAD_PER_M = 8.0
# A change of velocity well past these, absolute plus relative, is more likely a glitch than a hand.
SURPRISE_M_S, SURPRISE_SHARE = 0.03, 0.5
SURPRISE_GAIN = 0.05
NOISE_M_S = 0.08  # Jitter of this size halves the filter's gain.
MEMORY_S = 0.4  # Of the noise level and the sample interval.
NEW_SAMPLE_CHANGE = 1e-4  # In m/s or rad/s: more than rounding.
MAX_INTERVAL_S = 0.11


def _size(x: float, y: float, z: float, a: float, b: float, c: float) -> float:
    return math.hypot(x, y, z, METRES_PER_RADIAN * a, METRES_PER_RADIAN * b, METRES_PER_RADIAN * c)


class Forecast:
    """A slow input is interpolated, so its velocity holds until its next sample. The interval is learned as it comes.

    From there on, a robust estimate of the twist fades out over a bounded distance. The plan brakes for the end of that
    distance, so the bound is also about the overshoot after an abrupt stop.
    """

    def __init__(self, node_s: Array, tuning: Tuning, dt_s: float) -> None:
        self._node_s, self._tuning, self._dt_s = node_s.tolist(), tuning, dt_s

    def reset(self, pose: Array) -> None:
        self._pose = pose.tolist()
        self._twist = self._raw = self._raw_before = [0.0] * 6
        self._noise_m2_s2 = self._age_s = self.speed_m_s = 0.0
        self._interval_s = self._dt_s

    def update(self, pose: Array) -> Array:
        """For each node, the shift and rotation vector from this target to the one expected there."""
        now, dt_s = pose.tolist(), self._dt_s
        raw = [step / dt_s for step in plain_difference(self._pose, now)]
        left_s, twist = self._until_next_sample_s(raw), self._filter(raw)
        self._pose, self._raw, self._raw_before = now, raw, self._raw

        lead_m, fade_s = self._tuning.lead_m, self._tuning.persistence_s
        shift_s = self._longest_lead_s(math.hypot(*twist[:3]), USUAL_SPEED_M_S, lead_m)
        turn_s = self._longest_lead_s(math.hypot(*twist[3:]), USUAL_TURN_RAD_S, lead_m * LEAD_RAD_PER_M)
        lead, (x, y, z, a, b, c), (vx, vy, vz, va, vb, vc) = list[float](), raw, twist
        for node_s in self._node_s:
            sure_s = node_s if node_s < left_s else left_s
            faded_s = -fade_s * math.expm1((sure_s - node_s) / fade_s)
            move_s, spin_s = faded_s if faded_s < shift_s else shift_s, faded_s if faded_s < turn_s else turn_s
            lead += x * sure_s + vx * move_s, y * sure_s + vy * move_s, z * sure_s + vz * move_s
            lead += a * sure_s + va * spin_s, b * sure_s + vb * spin_s, c * sure_s + vc * spin_s
        return np.array(lead).reshape(-1, 6)

    def _until_next_sample_s(self, raw: list[float]) -> float:
        if math.dist(raw, self._raw) > NEW_SAMPLE_CHANGE:
            if self._age_s < MAX_INTERVAL_S:
                self._interval_s += (self._age_s - self._interval_s) * self._age_s / MEMORY_S
            self._age_s = 0.0
        self._age_s += self._dt_s
        return max(self._interval_s - self._age_s, 0.0)

    def _filter(self, raw: list[float]) -> list[float]:
        # Noise shows as velocity changes that undo each other, at any sample rate; real motion does not.
        undone = sum([(b - a) * (b - c) for a, b, c in zip(raw[:3], self._raw, self._raw_before, strict=False)])
        self._noise_m2_s2 += (undone - self._noise_m2_s2) * self._dt_s / MEMORY_S
        change = [new - old for new, old in zip(raw, self._twist, strict=True)]
        surprise = _size(*change) / (SURPRISE_M_S + SURPRISE_SHARE * self.speed_m_s)
        gain = SURPRISE_GAIN + (1 - SURPRISE_GAIN) / (1 + surprise**4)
        gain /= 1 + math.sqrt(max(self._noise_m2_s2, 0)) / NOISE_M_S
        twist = [old + gain * step for old, step in zip(self._twist, change, strict=True)]
        # Slowing down is always believed at once.
        speed_m_s = _size(*twist)
        self.speed_m_s = min(speed_m_s, 1.2 * _size(*raw))
        self._twist = twist if self.speed_m_s == speed_m_s else [each * self.speed_m_s / speed_m_s for each in twist]
        return self._twist

    def _longest_lead_s(self, speed: float, usual_speed: float, reach: float) -> float:
        return reach * math.pow(max(1.0, speed / usual_speed), self._tuning.lead_growth) / (speed + 1e-9)
