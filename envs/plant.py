"""What an env drives: its arms and their clock."""

import time
from collections.abc import Mapping
from typing import Protocol

from hw.arm import Arm


class Plant(Protocol):
    @property
    def arms(self) -> Mapping[str, Arm]: ...

    def now_s(self) -> float:
        """The clock of the arms' feedback."""

    def advance(self) -> None:
        """Called once per cycle, after its commands were sent and before the env waits for the next."""

    def close(self) -> None:
        """Called after every arm was stopped. Closes the arms."""


class Pacer:
    """Waits for absolute deadlines on the monotonic clock, so that lateness does not add up."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._deadline_s: float | None = None
        self.late_cycles = 0  # Those that began over half a period after their deadline.

    def restart(self) -> None:
        """Forget the last deadline, after a pause that was meant."""
        self._deadline_s = None

    def wait(self) -> None:
        now_s = time.monotonic()
        self._deadline_s = (now_s if self._deadline_s is None else self._deadline_s) + self._period_s
        time.sleep(max(0.0, self._deadline_s - now_s))
        now_s = time.monotonic()
        if now_s - self._deadline_s > self._period_s / 2:
            self.late_cycles += 1
            # Catching up would send commands in a burst, which an arm would take as a jump in speed.
            self._deadline_s = now_s
