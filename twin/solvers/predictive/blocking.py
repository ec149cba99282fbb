"""A target that cannot be reached bends the cost in ways that the linear model misses, which would chatter."""

RESIDUAL_DAMPING = 0.4  # On every joint, per metre of error that pulls on a blocked arm.
BLOCKED_S = 0.1
LASTING_SHARE = 0.5  # A plan that leaves this much of the error is blocked.
SMALLEST_M = 1e-4
STILL_TARGET_M_S = 0.002
PROGRESS_M_S = 0.01  # A blocked arm that gains less than this on a still target is brought to rest.
FIRST_SETTLING, MAX_SETTLING = 0.002, 2.0  # Damping that does so, in m per rad/s.
SETTLING_GROWTH = 1.3  # In each update.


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
