"""What a headset reports, and the child process that every headset is read in.

In the control process a crash of the reader would end the run, and a busy reader would delay the arm's commands.
"""

import contextlib
import json
import pickle
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hw.child import start_module

MAX_PACKET_BYTES = 8192
PICO_PORT = 60061  # Of XRoboToolkit's PC service.


class Controller(NamedTuple):
    pose: tuple[float, ...]  # In the headset's world-fixed frame: x right, y up, z backward.
    grip: float
    trigger: float
    primary: bool  # A or X.
    secondary: bool  # B or Y.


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

    def send(self, packet: object) -> None:
        with contextlib.suppress(OSError):
            self.end.send(pickle.dumps(packet))

    def receive(self) -> Iterator[Any]:
        with contextlib.suppress(OSError):
            while True:
                yield pickle.loads(self.end.recv(MAX_PACKET_BYTES))


class Reader:
    """Runs `python -m module LINK_FD [LISTENER_FD]`, and gives it `settings` as one line of JSON on its stdin.

    The child ends when its stdin does, so it never outlives us. It inherits `listener`, which we keep open.
    """

    def __init__(self, module: str, settings: Mapping[str, object], listener: socket.socket | None = None) -> None:
        ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self.link = Link(ours)
        self._module, self._settings = module, settings
        self._inherited = [theirs, listener] if listener else [theirs]
        self._start()

    def _start(self) -> None:
        fds = [end.fileno() for end in self._inherited]
        self.process = start_module(self._module, fds, fds, stdin=subprocess.PIPE)
        assert self.process.stdin
        self.process.stdin.write(json.dumps(self._settings).encode() + b"\n")
        self.started_s = time.monotonic()

    def restart(self) -> None:
        """Replace a child that has ended."""
        self.process.communicate()
        self._start()

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=1.5)
        self.process.kill()
        self.process.wait()
        for end in (self.link.end, *self._inherited):
            end.close()
