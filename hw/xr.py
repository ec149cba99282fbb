"""What a headset reports, and the child process that every headset is read in.

In the control process a crash of the reader would end the run, and a busy reader would delay the arm's commands.
"""

import contextlib
import logging
import pickle
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from hw.worker import Worker

MAX_PACKET_BYTES = 8192
RESTART_AFTER_S = 1.0
PICO_PORT = 60061  # Of XRoboToolkit's PC service.


class Controller(NamedTuple):
    pose: tuple[float, ...]  # In the headset's world-fixed frame: x right, y up, z backward.
    grip: float
    trigger: float
    primary: bool  # A or X.
    secondary: bool  # B or Y.
    stick: float = 0.0  # 1 is pushed forward, -1 is pulled back.
    stick_pressed: bool = False


class Sample(NamedTuple):
    arrived_s: float  # `time.monotonic()`
    device_s: float  # The headset's own clock.
    hands: Mapping[str, Controller]  # The tracked ones.
    head: tuple[float, ...] | None = None


class Lost(NamedTuple):
    """The next sample does not continue from the last."""

    reason: str


class Link:
    """Packets between a reader and its parent. Neither waits for the other: what finds no room is dropped."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.end = end

    def send(self, packet: object) -> bool:
        """Whether it found room."""
        with contextlib.suppress(OSError):
            return self.end.send(pickle.dumps(packet)) > 0
        return False

    def receive(self) -> Iterator[Any]:
        with contextlib.suppress(OSError):
            while True:
                yield pickle.loads(self.end.recv(MAX_PACKET_BYTES))


class Reader:
    """Calls `read(connection, link_fd, *args)` in a worker. That inherits `listener` too, which we keep open."""

    def __init__(self, read: Callable[..., None], *args: object, listener: socket.socket | None = None) -> None:
        ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self.link, self._read, self._args = Link(ours), read, (theirs.fileno(), *args)
        self._inherited = [theirs, listener] if listener else [theirs]
        self._start()

    def _start(self) -> None:
        fds = [end.fileno() for end in self._inherited]
        self._worker = Worker("the headset's reader", self._read, *self._args, fds=fds, urgent=True)
        self.process, self.started_s = self._worker.process, time.monotonic()

    def packets(self, now_s: float) -> Iterator[Any]:
        """Those that have come. A worker that has ended gives `Lost`, and is replaced."""
        yield from self.link.receive()
        if (code := self.process.poll()) is not None:
            yield Lost("the input's reader crashed")
            if now_s - self.started_s > RESTART_AFTER_S:
                logging.getLogger("twin").warning("The input's reader crashed (exit code %d); starting it again", code)
                self._worker.close()
                self._start()

    def close(self) -> None:
        self._worker.close(patience_s=1.5)
        for end in (self.link.end, *self._inherited):
            end.close()


def read_pico(parent: Connection, link_fd: int, host: str, port: int) -> None:
    """For a `Reader`. Only its process loads the SDK, which aborts on bad data."""
    from hw.xr_pico import read

    read(parent, link_fd, host, port)
