"""Acts on physical arms when the program that drives them does not: after a missed step, and after a stop."""

from collections.abc import Callable, Collection

from envs.safety.watched_arm import WatchedArm


class Watchdog:
    """The loop calls `cycle_ended`, and another thread calls `check` many times per timeout."""

    def __init__(
        self, arms: Collection[WatchedArm], timeout_s: float, stop: Callable[[str], None], clock: Callable[[], float]
    ) -> None:
        self._arms, self._timeout_s, self._stop, self._clock = arms, timeout_s, stop, clock
        self._ends_s = (clock(), clock())  # Of the last two cycles.

    def cycle_ended(self) -> None:
        self._ends_s = self._ends_s[1], self._clock()

    def check(self) -> None:
        before_s, last_s = self._ends_s
        # After a cycle that commanded no arm, a pause is no fault.
        sent_s = [each for arm in self._arms if (each := arm.sent_s) is not None and each > before_s]
        if sent_s and self._clock() - max(last_s, *sent_s) > self._timeout_s:
            self._stop(f"missed steps: no command for {self._timeout_s:g} s")
        for arm in self._arms:
            arm.watch_braking()
