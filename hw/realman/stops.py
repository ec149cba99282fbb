"""Sends stops from threads of their own. A stop goes out at once, but its call can return seconds later."""

import contextlib
import logging
import threading
from collections import Counter
from queue import SimpleQueue
from typing import Literal

from hw.realman.link import CallError, Link

Kind = Literal["slow stop", "hard stop"]
READY_THREADS = 3  # Started early, because a program that is ending can start none.
_CALLS = {"slow stop": "set_arm_slow_stop", "hard stop": "set_arm_stop"}

log = logging.getLogger("twin")


class Stops:
    def __init__(self, link: Link, name: str) -> None:
        self._link, self._name = link, name
        self._queue: SimpleQueue[Kind | None] = SimpleQueue()
        self._idle = threading.Semaphore(READY_THREADS)
        self._lock = threading.Lock()
        self._calling, self._confirmed = Counter[Kind](), set[Kind]()
        self._threads: list[threading.Thread] = []
        for _ in range(READY_THREADS):
            self._add_thread()

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._run, name="realman stop", daemon=True)
        thread.start()
        self._threads.append(thread)

    def send(self, kind: Kind) -> None:
        """Never waits behind an earlier stop."""
        self._queue.put(kind)
        if not self._idle.acquire(blocking=False):
            with contextlib.suppress(RuntimeError):
                self._add_thread()

    def _run(self) -> None:
        while kind := self._queue.get():
            self._call(kind)
            self._idle.release()

    def _call(self, kind: Kind) -> None:
        """The SDK loses replies when the same call runs twice at once, so one reply confirms all that overlap."""
        with self._lock:
            if not self._calling[kind]:
                self._confirmed.discard(kind)
            self._calling[kind] += 1
        failure = None
        try:
            self._link.call(_CALLS[kind])
        except CallError as error:
            failure = error
        with self._lock:
            self._calling[kind] -= 1
            if failure is None:
                self._confirmed.add(kind)
            elif not self._calling[kind] and kind not in self._confirmed:
                log.error("%s arm: the %s was not confirmed (%s)", self._name, kind, failure)

    def close(self) -> None:
        """Pending stops go out first."""
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()
