"""A target that cannot be reached bends the cost in ways that the linear model misses, which would chatter."""

RESIDUAL_DAMPING = 0.4  # On every joint, per metre of error that the plan cannot remove.
BLOCKED_S = 0.1
LASTING_SHARE = 0.5  # A plan that leaves this much of the error is blocked.
SMALLEST_M = 1e-4
STILL_TARGET_M_S = 0.002
PROGRESS_M_S = 0.0003  # A blocked arm that gains less than this on a still target is brought to rest.
FIRST_SETTLING, MAX_SETTLING = 0.01, 2.0  # Damping that does so: it doubles with each update, in m per rad/s.


class Blocking:
    """Notices that the plan cannot remove the error, and damps the joints for it."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._error_m = self._settling = self._blocked_s = 0.0

    @property
    def blocked(self) -> bool:
        return self._blocked_s > BLOCKED_S

    def damping(self, error_m: float, residual_m: float, target_m_s: float) -> float:
        """Call it once per interval, with the error now and the error at the end of the plan."""
        lasting = residual_m > LASTING_SHARE * error_m > SMALLEST_M
        self._blocked_s = self._blocked_s + self._interval_s if lasting else 0.0
        gained_m_s, self._error_m = abs(self._error_m - error_m) / self._interval_s, error_m
        stalled = lasting and target_m_s < STILL_TARGET_M_S and gained_m_s < PROGRESS_M_S
        self._settling = min(2 * self._settling + FIRST_SETTLING, MAX_SETTLING) if stalled else self._settling / 4
        return RESIDUAL_DAMPING * residual_m * self.blocked + self._settling
