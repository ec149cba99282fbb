"""Deadband and smoothing: noisy, irregular hand samples in, a steady stream of poses out."""

import math

import numpy as np

from assets.base.poses import difference, displace
from assets.base.schema import Array
from assets.settings.hand import HandSettings

LAG_S = 0.006  # Spent on purpose: the less is extrapolated, the less a stop overshoots.
PACE_MEMORY_S = 0.15
FADE_S = 0.12  # The deadband is halved at a speed that crosses it in this time.
REST_MEMORY_S = 0.25
SLOWEST_PERIOD_S = 0.1
JITTER_S = 0.015  # How late a sample may come before the hand is no longer assumed to keep going.


def sizes(step: Array) -> tuple[float, float]:
    """The metres and degrees of a `difference`."""
    values = step.tolist()
    return math.hypot(*values[:3]), math.degrees(math.hypot(*values[3:]))


def _share(dt_s: float, memory_s: float) -> float:
    """The weight of a new value in a low-pass filter."""
    return -math.expm1(-dt_s / memory_s) if memory_s else 1.0


class _Deadband:
    """Backlash that fades with speed: a resting hand gives one exact pose, and a moving hand is not trailed."""

    def __init__(self, settings: HandSettings, pose: Array) -> None:
        self._radii = (settings.deadband_m, math.radians(settings.deadband_deg))
        self._pose = pose
        self._pace = np.zeros(6)  # Of the output, so that noise which does not get through cannot open the band.

    def step(self, pose: Array, dt_s: float) -> Array:
        step = difference(self._pose, pose)
        for part, radius in zip((slice(3), slice(3, 6)), self._radii, strict=True):
            distance = math.hypot(*step[part].tolist())
            if radius and distance:
                slack = radius / (1 + (math.hypot(*self._pace[part].tolist()) * FADE_S / radius) ** 2)
                # Squared for a soft edge, so that the rare noise which reaches past it barely shows.
                step[part] *= max(0.0, 1 - slack / distance) ** 2
        self._pace += _share(dt_s, PACE_MEMORY_S) * (step / dt_s - self._pace)
        self._pose = displace(self._pose, step)
        return self._pose


class HandFilter:
    """`add` each sample with the time it was taken, and read `at` once per cycle, on the same clock.

    Pose and velocity are estimated at the samples' own times and carried forward to the cycle's, so a cycle with
    no new sample or with two looks like any other.
    """

    def __init__(self, settings: HandSettings, time_s: float, pose: Array) -> None:
        self._settings = settings
        self._sample, self._changed_s = pose, time_s
        self._time_s = time_s
        self._period_s: float | None = None
        self._rest, self._rest_count = pose, 1
        self.settle()

    def settle(self) -> Array:
        """Start again from rest, and return the pose that a still hand will keep giving."""
        self._pose = self._output = self._rest  # Centred on the mean, the band holds all of the noise.
        self._deadband = _Deadband(self._settings, self._pose)
        self._twist: Array = np.zeros(6)
        self._output_twist: Array = np.zeros(6)
        self._output_s = self._time_s
        return self._pose

    def add(self, time_s: float, pose: Array) -> None:
        dt_s, unchanged_s = time_s - self._time_s, time_s - self._changed_s
        if dt_s <= 0:
            return
        if pose.tolist() != self._sample.tolist():
            self._sample, self._changed_s = pose, time_s
            if unchanged_s < SLOWEST_PERIOD_S:
                period_s = self._period_s or unchanged_s
                self._period_s = period_s + 0.2 * (unchanged_s - period_s)
        elif unchanged_s < 1.2 * (self._period_s or 0):
            return  # The last pose sent again, by a source that transmits faster than it tracks.
        self._average(pose, dt_s)

        # A critically damped alpha-beta filter, which does not trail a steady motion.
        expected = displace(self._pose, self._twist * dt_s)
        surprise = difference(expected, self._deadband.step(pose, dt_s))
        share = _share(dt_s, self._settings.smoothing_s)
        self._pose = displace(expected, share * (2 - share) * surprise)
        self._twist = self._twist + share**2 / dt_s * surprise
        self._time_s = time_s

    def _average(self, pose: Array, dt_s: float) -> None:
        """Keeps the mean of the samples since the hand came to rest."""
        offset = difference(self._rest, pose)
        shift_m, turn_deg = sizes(offset)
        if shift_m > self._settings.deadband_m or turn_deg > self._settings.deadband_deg:
            self._rest, self._rest_count = pose, 1
        else:
            self._rest_count += 1
            self._rest = displace(self._rest, max(1 / self._rest_count, _share(dt_s, REST_MEMORY_S)) * offset)

    def at(self, now_s: float) -> Array:
        dt_s = now_s - self._output_s
        if dt_s <= 0:
            return self._output
        period_s = self._period_s or 0.0
        ahead_s, horizon_s = now_s - LAG_S - self._time_s, 1.2 * period_s + JITTER_S
        goal = displace(self._pose, self._twist * min(ahead_s, horizon_s))
        # What a sample corrects is spread over the cycles until the next one.
        share = _share(dt_s, max(self._settings.smoothing_s, period_s / 2))
        twist = self._twist if ahead_s < horizon_s else 0.0
        self._output_twist = self._output_twist + share * (twist - self._output_twist)
        expected = displace(self._output, self._output_twist * dt_s)
        self._output, self._output_s = displace(expected, share * difference(expected, goal)), now_s
        return self._output
