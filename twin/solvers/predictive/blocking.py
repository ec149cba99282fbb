"""A target that cannot be reached bends the cost in ways that the linear model misses, which would chatter."""

import numpy as np

from assets.base.schema import Array

RESIDUAL_DAMPING = 0.4  # On every joint, per metre of error that pulls on a blocked arm.
BLOCKED_S = 0.1
LASTING_SHARE = 0.5  # A plan that leaves this much of the error is blocked.
SMALLEST_M = 1e-4
STILL_TARGET_M_S = 0.002
PROGRESS_M_S = 0.01  # A blocked arm that gains less than this on a still target is brought to rest.
FIRST_SETTLING, MAX_SETTLING = 0.002, 2.0  # Damping that does so, in m per rad/s.
SETTLING_GROWTH = 1.3  # In each update.
CAUTION_DAMPING = 0.12  # m per rad/s.
# Per cycle: the rise of the caution when the guard braked, its rise when a joint's acceleration reversed, and its fall.
OVERRULED_RISE, REVERSED_RISE, CAUTION_FALL = 0.45, 0.15, 0.012
OVERRULED_RAD, NOTICEABLE_RAD_S2, REVERSAL_S = 1e-5, 0.7, 0.12


class Caution:
    """Near a limit, damps the joints for a while if the guard had to brake them, or if they begin to shake."""

    def __init__(self, joints_rad: Array, dt_s: float) -> None:
        self.asked_rad, self._level, self._dt_s = joints_rad, 0.0, dt_s
        self._pushed_s: Array = np.zeros_like(joints_rad)  # The last noticeable acceleration: its sign, and time left.

    @property
    def damping(self) -> float:
        return CAUTION_DAMPING * self._level**2

    def update(self, sent_rad: Array, sent_rad_s2: Array, near: bool, far_off: bool) -> None:
        """With what the guard made of `asked_rad`, whether a limit is near, and whether the target is far beyond it."""
        self._level *= 1 - CAUTION_FALL
        if not (near or far_off):
            return
        signs = np.sign(sent_rad_s2) * (np.abs(sent_rad_s2) > NOTICEABLE_RAD_S2)
        if np.abs(sent_rad - self.asked_rad).max() > OVERRULED_RAD:
            self._level += OVERRULED_RISE * (1 - self._level)
        elif far_off and (signs * self._pushed_s).min() < 0:
            self._level += REVERSED_RISE * (1 - self._level)
        fading_s = self._pushed_s - self._pushed_s.clip(-self._dt_s, self._dt_s)
        self._pushed_s = np.where(signs, signs * REVERSAL_S, fading_s)


class Blocking:
    """Notices that the plan cannot remove the error, and damps the joints for it."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._error_m = self._settling = self._blocked_s = 0.0

    @property
    def blocked(self) -> bool:
        return self._blocked_s > BLOCKED_S

    def damping(self, error_m: float, residual_m: float, pull_m: float, target_m_s: float) -> float:
        """Call it once per interval, with the error now, that at the end of the plan, and the part not given up."""
        lasting = residual_m > LASTING_SHARE * error_m > SMALLEST_M
        self._blocked_s = self._blocked_s + self._interval_s if lasting else 0.0
        gained_m_s, self._error_m = abs(self._error_m - error_m) / self._interval_s, error_m
        if not self.blocked or target_m_s > STILL_TARGET_M_S:
            self._settling /= 4
        elif gained_m_s < min(PROGRESS_M_S, error_m / 2):
            self._settling = min(SETTLING_GROWTH * self._settling + FIRST_SETTLING, MAX_SETTLING)
        return RESIDUAL_DAMPING * pull_m * self.blocked + self._settling
