"""The one record of which arms are stopped, and why."""

import threading
from collections.abc import Callable

from envs.safety.causes import Stop, StopKind


class StopLatch:
    """An arm that it holds has had exactly one slow stop, and is sent nothing. Any thread may trip it.

    An input frees an arm in two steps: it lets go, which acknowledges the stop, and then it engages.
    """

    def __init__(self, slow_stop: Callable[[str], None]) -> None:
        self._slow_stop = slow_stop
        self._held: dict[str, Stop] = {}
        self._acknowledged: set[str] = set()
        self.history: list[Stop] = []  # One entry for each slow stop.
        self.lock = threading.RLock()  # Hold it while sending, so that no command follows a stop.

    def holding(self, arm: str) -> Stop | None:
        return self._held.get(arm)

    def unacknowledged(self, arm: str) -> bool:
        return arm in self._held and arm not in self._acknowledged

    @property
    def fault(self) -> Stop | None:
        with self.lock:
            return next((stop for stop in self._held.values() if stop.kind is StopKind.FAULT), None)

    def trip(self, stop: Stop) -> None:
        """The first cause stands until it is acknowledged. A fault takes the place of any other cause, and stays."""
        with self.lock:
            held = self._held.get(stop.arm)
            if held is None:
                self._held[stop.arm] = stop
                self._slow_stop(stop.arm)
                self.history.append(stop)
            elif held.kind is not StopKind.FAULT and (stop.kind is StopKind.FAULT or stop.arm in self._acknowledged):
                self._held[stop.arm] = stop
            self._acknowledged.discard(stop.arm)

    def acknowledge(self, arm: str) -> None:
        with self.lock:
            self._acknowledged.add(arm)

    def engage(self, arm: str) -> bool:
        """Frees the arm, unless a stop has come since the input let go."""
        with self.lock:
            if self.unacknowledged(arm):
                return False
            self.release(arm)
            return True

    def release(self, arm: str) -> None:
        """Frees the arm from any stop. For a program that asks for just that."""
        with self.lock:
            self._held.pop(arm, None)
