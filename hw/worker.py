"""A function run in a process of its own, so that it shares no interpreter lock with the control loop."""

import contextlib
import os
import select
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from assets.base.errors import InputError, RunError

NICENESS = 5
MAX_WAITING_MESSAGES = 2000


class Worker:
    """Calls `function(connection, *args)` over there. An `InputError` or `RunError` from it is raised here.

    It inherits `fds`, its stdout is discarded, and it sees the end of its connection when we are gone. Unless it is
    `urgent`, it yields the processor to the control loop. Only an `attended` one gets the terminal's keys and Ctrl-C.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., None],
        *args: Any,
        fds: Sequence[int] = (),
        urgent: bool = False,
        attended: bool = False,
    ) -> None:
        self._name = name
        self._waiting: deque[Any] = deque()
        self._connection, theirs = Pipe()
        self._writable = select.poll()
        self._writable.register(self._connection, select.POLLOUT)
        path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
        with theirs:
            self.process = subprocess.Popen(
                # With -P, no module in the user's folder can shadow ours.
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), "urgent" if urgent else "yielding"],
                pass_fds=[theirs.fileno(), *fds],
                stdin=None if attended else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
                process_group=None if attended else 0,  # Ctrl-C is for the parent, which stops the arms first.
            )
        self._connection.send((function, args))

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, message: Any) -> None:
        """Never waits, as long as the message is small. What the worker is not ready for goes out later."""
        if len(self._waiting) >= MAX_WAITING_MESSAGES:
            raise RunError(f"{self._name} has stopped answering")
        self._waiting.append(message)
        self.flush(wait_ms=0)

    def flush(self, wait_ms: int | None = None) -> None:
        # Why a worker is gone is for `receive` to tell.
        with contextlib.suppress(ConnectionError):
            while self._waiting and self._writable.poll(wait_ms):
                self._connection.send(self._waiting.popleft())

    def receive(self, timeout_s: float | None = None) -> Any:
        """The next message, once all of ours are out."""
        self.flush()
        if not self._connection.poll(timeout_s):
            raise TimeoutError
        return self._read()

    def received(self) -> Iterator[Any]:
        """The messages that are here already."""
        self.flush(wait_ms=0)
        while self._connection.poll():
            yield self._read()

    def _read(self) -> Any:
        try:
            message = self._connection.recv()
        except (EOFError, ConnectionError):
            code = self.process.wait()
            cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
            raise RunError(f"{self._name} ended with {cause}") from None
        if isinstance(message, InputError | RunError):
            raise message
        return message

    def close(self, patience_s: float | None = None) -> None:
        """Waits for the worker to end, and kills it if that takes longer."""
        self._connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience_s)
        self.process.kill()
        self.process.wait()


def _main(fd: str, manner: str) -> None:
    if manner != "urgent":
        # A batch process never takes the loop's core on waking, and a niced one gives the core up to it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.nice(NICENESS)
    connection = Connection(int(fd))
    with contextlib.suppress(EOFError, ConnectionError):
        function, args = connection.recv()
        try:
            function(connection, *args)
        except (InputError, RunError) as error:
            connection.send(error)


if __name__ == "__main__":
    _main(*sys.argv[1:])
