"""A function run in a process of its own, so that it shares no interpreter lock with the control loop."""

import contextlib
import os
import select
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any

from assets.base.errors import InputError, RunError
from hw.child import start_module

NICENESS = 5
MAX_WAITING_MESSAGES = 2000


class Worker:
    """Calls `function(connection, *args)` over there. An `InputError` or `RunError` from it is raised here."""

    def __init__(self, name: str, function: Callable[..., None], *args: Any, fds: Sequence[int] = ()) -> None:
        self._name = name
        self._waiting: deque[Any] = deque()
        self._connection, theirs = Pipe()
        self._writable = select.poll()
        self._writable.register(self._connection, select.POLLOUT)
        with theirs:
            self._process = start_module(__name__, [theirs.fileno(), function.__module__], [theirs.fileno(), *fds])
        self._connection.send((function.__name__, args))

    def send(self, message: Any) -> None:
        """Never waits, as long as the message is small. What the worker is not ready for goes out later."""
        if len(self._waiting) >= MAX_WAITING_MESSAGES:
            raise RunError(f"{self._name} has stopped answering")
        self._waiting.append(message)
        self._flush(wait_ms=0)

    def _flush(self, wait_ms: int | None) -> None:
        # Why a worker is gone is for `receive` to tell.
        with contextlib.suppress(ConnectionError):
            while self._waiting and self._writable.poll(wait_ms):
                self._connection.send(self._waiting.popleft())

    def receive(self, timeout_s: float | None = None) -> Any:
        """The next message, once all of ours are out."""
        self._flush(wait_ms=None)
        if not self._connection.poll(timeout_s):
            raise TimeoutError
        return self._read()

    def received(self) -> Iterator[Any]:
        """The messages that are here already."""
        self._flush(wait_ms=0)
        while self._connection.poll():
            yield self._read()

    def _read(self) -> Any:
        try:
            message = self._connection.recv()
        except (EOFError, ConnectionError):
            code = self._process.wait()
            cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
            raise RunError(f"{self._name} ended with {cause}") from None
        if isinstance(message, InputError | RunError):
            raise message
        return message

    def close(self, kill: bool = False) -> None:
        """Waits for the worker, which sees the end of its connection."""
        self._connection.close()
        if kill:
            self._process.kill()
        self._process.wait()


def _main(fd: str, module: str) -> None:
    # The loop comes first: a batch process never takes its core on waking, and a niced one gives the core up to it.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.nice(NICENESS)
    connection = Connection(int(fd))
    with contextlib.suppress(EOFError, ConnectionError):
        name, args = connection.recv()
        try:
            getattr(__import__(module, fromlist=[name]), name)(connection, *args)
        except (InputError, RunError) as error:
            connection.send(error)


if __name__ == "__main__":
    _main(*sys.argv[1:])
