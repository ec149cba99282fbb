"""What the run and the view's process tell each other, over a socket pair that only they hold."""

import pickle
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from assets.rig import Rig
from assets.schema import Array
from assets.servo import Servo
from twin.options import RunOptions

MAX_MESSAGE_BYTES = 65_536


@dataclass
class Setup:
    """Given once, on the process's standard input."""

    options: RunOptions
    rig: Rig
    servos: dict[str, Servo | None]  # Of the driven arms.
    model: Any  # The MuJoCo model to draw, and its state at the start.
    data: Any


class Grab(NamedTuple):
    """Where an arm's gizmo is."""

    gesture: int  # Goes up with each new drag, and with each move of the gripper's slider.
    held: bool  # False once the page that made the gesture is gone.
    pose: Array
    gripper: float | None


class Link:
    """Neither end ever waits. The run sends cycles and log lines; the view sends its address, events and grabs."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._end = end
        self.closed = False  # The other process is gone.

    def send(self, message: object) -> None:
        """Drops the message if the other end is not keeping up."""
        try:
            self._end.send(pickle.dumps(message))
        except BlockingIOError:
            pass
        except ConnectionError:
            self.closed = True

    def receive(self) -> Iterator[Any]:
        while True:
            try:
                packet = self._end.recv(MAX_MESSAGE_BYTES)
            except BlockingIOError:
                return
            except ConnectionError:
                packet = b""
            if not packet:
                self.closed = True
                return
            yield pickle.loads(packet)
