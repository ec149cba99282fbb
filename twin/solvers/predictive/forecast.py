"""Where the target is heading, from its past alone."""

import math

import numpy as np

from assets.base.poses import METRES_PER_RADIAN, plain_difference
from assets.base.schema import Array
from twin.solvers.predictive.horizon import Horizon

USUAL_SPEED_M_S = 0.2
USUAL_TURN_RAD_S = 1.5
LEAD_RAD_PER_M = 17.0
# A change of velocity well past the sum of these is more likely a glitch than a hand, and is taken in slowly.
SURPRISE_M_S, SURPRISE_PER_SPEED, SURPRISE_PER_NOISE = 0.07, 0.42, 2.9
SURPRISE_GAIN = 0.06
NOISE_M_S, NOISE_PER_SPEED = 0.007, 0.35  # Noise as large as their sum doubles the smoothing.
TREND_GAIN, TREND_MEMORY_S = 0.1, 0.055
JITTER_SHARE, JITTER_MEMORY_S = 0.6, 0.03  # This much of the target's lead over its smoothed path is soon undone.
MAX_OVER_RAW = 4.4  # The estimate is never faster than this times the last step, so a stop is believed at once.
MEMORY_S = 0.4  # Of the noise level and the sample interval.
NEW_SAMPLE_CHANGE = 1e-4  # In m/s or rad/s: more than rounding.
MAX_INTERVAL_S = 0.11
_RAW, _STEADY, _TWIST, _TREND, _JITTER = range(5)


def _size(x: float, y: float, z: float, a: float, b: float, c: float) -> float:
    return math.hypot(x, y, z, METRES_PER_RADIAN * a, METRES_PER_RADIAN * b, METRES_PER_RADIAN * c)


class Forecast:
    """A slow input is interpolated, so its velocity holds until its next sample. The interval is learned as it comes.

    From there on, an estimate of the twist and its trend fades out over a bounded distance. The plan brakes for the end
    of that distance, so the bound is also about the overshoot after an abrupt stop.
    """

    def __init__(self, pose: Array, dt_s: float) -> None:
        self._pose, self._dt_s = pose.tolist(), dt_s
        self._raw = self._raw_before = [0.0] * 6
        # Rows: the last step's twist; that without glitches; that smoothed; its rate of change; the jitter's offset.
        self._state = np.zeros((5, 6))
        self._noise_m2_s2 = self._age_s = self.speed_m_s = 0.0
        self._interval_s = dt_s

    def add(self, pose: Array, smoothing_s: float) -> None:
        now, dt_s = pose.tolist(), self._dt_s
        raw = [step / dt_s for step in plain_difference(self._pose, now)]
        self._time_samples(raw)
        noise_m_s = self._noise_m_s(raw)
        self._pose, self._raw, self._raw_before = now, raw, self._raw

        self._state[_RAW] = raw
        surprise = _size(*(self._state[_RAW] - self._state[_STEADY]).tolist())
        surprise /= SURPRISE_M_S + SURPRISE_PER_SPEED * self.speed_m_s + SURPRISE_PER_NOISE * noise_m_s
        trust = SURPRISE_GAIN + (1 - SURPRISE_GAIN) / (1 + surprise**4)
        smoothing_s *= 1 + noise_m_s / (NOISE_M_S + NOISE_PER_SPEED * self.speed_m_s)
        self._state = self._transition(trust, gain=-math.expm1(-dt_s / smoothing_s)).dot(self._state)
        speed_m_s = _size(*self._state[_TWIST].tolist())
        self.speed_m_s = min(speed_m_s, MAX_OVER_RAW * _size(*raw))
        if self.speed_m_s < speed_m_s:
            self._state[_STEADY:] *= self.speed_m_s / speed_m_s

    def _transition(self, trust: float, gain: float) -> Array:
        """One step of these, as a matrix on the state's rows:

        steady += trust (raw - steady);       miss = steady - (twist + trend dt)
        twist += trend dt + gain miss;        trend = fading trend + TREND_GAIN gain² miss / dt
        jitter = fading jitter + (1 - gain) miss dt
        """
        dt_s, rest = self._dt_s, 1 - trust
        to_trend, to_jitter = TREND_GAIN * gain * gain / dt_s, (1 - gain) * dt_s
        trend_kept, jitter_kept = math.exp(-dt_s / TREND_MEMORY_S), math.exp(-dt_s / JITTER_MEMORY_S)
        return np.array(
            (
                (1.0, 0.0, 0.0, 0.0, 0.0),
                (trust, rest, 0.0, 0.0, 0.0),
                (gain * trust, gain * rest, 1 - gain, (1 - gain) * dt_s, 0.0),
                (to_trend * trust, to_trend * rest, -to_trend, trend_kept - to_trend * dt_s, 0.0),
                (to_jitter * trust, to_jitter * rest, -to_jitter, -to_jitter * dt_s, jitter_kept),
            )
        )

    def _time_samples(self, raw: list[float]) -> None:
        if math.dist(raw, self._raw) > NEW_SAMPLE_CHANGE:
            if self._age_s < MAX_INTERVAL_S:
                self._interval_s += (self._age_s - self._interval_s) * self._age_s / MEMORY_S
            self._age_s = 0.0
        self._age_s += self._dt_s

    def _noise_m_s(self, raw: list[float]) -> float:
        """Noise shows as velocity changes that undo each other, at any sample rate; real motion does not."""
        undone = sum([(b - a) * (b - c) for a, b, c in zip(raw[:3], self._raw, self._raw_before, strict=False)])
        self._noise_m2_s2 += (undone - self._noise_m2_s2) * self._dt_s / MEMORY_S
        return math.sqrt(max(self._noise_m2_s2, 0))

    def ahead(self, horizon: Horizon) -> Array:
        """For each node, the shift and rotation vector from the latest target to the one expected there."""
        tuning, twist, known_s = horizon.tuning, self._state[_TWIST].tolist(), max(self._interval_s - self._age_s, 0.0)
        shift_s = _longest_s(math.hypot(*twist[:3]), USUAL_SPEED_M_S, tuning.lead_m, tuning.lead_growth)
        turn_s = _longest_s(
            math.hypot(*twist[3:]), USUAL_TURN_RAD_S, tuning.lead_m * LEAD_RAD_PER_M, tuning.lead_growth
        )
        weights = list[float]()
        for node_s in horizon.node_s.tolist():
            sure_s = min(node_s, known_s)
            faded_s = -tuning.persistence_s * math.expm1((sure_s - node_s) / tuning.persistence_s)
            for lead_s in (min(faded_s, shift_s), min(faded_s, turn_s)):
                weights += sure_s, 0.0, lead_s, tuning.trend_share * lead_s * (sure_s + lead_s / 2), -JITTER_SHARE
        by_part: Array = np.array(weights).reshape(-1, 2, 1, 5) @ self._state.reshape(5, 2, 3).swapaxes(0, 1)
        return by_part.reshape(-1, 6)


def _longest_s(speed: float, usual_speed: float, reach: float, growth: float) -> float:
    return reach * math.pow(max(1.0, speed / usual_speed), growth) / (speed + 1e-9)
