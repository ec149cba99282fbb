"""What the run and the view's process tell each other.

The run sends cycles, briefings, log lines, and the rig whenever an arm that is not driven was found elsewhere.
The view sends its address first, then stops, keys, signals and each arm's `Grab`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.rig import Rig
from assets.servo import Servo
from twin.cameras.ring import Ring


@dataclass(frozen=True)
class Page:
    """What the page offers."""

    input: str
    port: int = 8080  # The first that is tried; 0 picks a free one.
    takes: bool = False  # Buttons for them.
    gizmos: bool = False
    operated: bool = False  # Buttons to go home and to confirm.
    policy: bool = False  # One to hand over to it.

    def check(self) -> None:
        if self.port != 0 and not 1024 <= self.port <= 65_000:
            raise InputError(f"--view-port: is {self.port}; give 1024 to 65000, or 0 for a free one")


@dataclass
class Setup:
    page: Page
    backend: str
    rig: Rig
    servos: Mapping[str, Servo | None]  # Of the driven arms.
    model: Any  # The MuJoCo model to draw.
    qpos: Array  # Its state at the start.
    rings: Mapping[str, Ring] = field(default_factory=dict)


class Keys(NamedTuple):
    """Pressed in the page, or by one of its buttons. They count as if they were typed in the terminal."""

    text: str


class Signal(Enum):
    VIEWER = auto()  # A page was opened.
    CLOSE = auto()  # From the run, its last message. From the view, that the pages have been told all.


class Grab(NamedTuple):
    """Where an arm's gizmo is."""

    gesture: int  # Goes up with each new drag, and with each move of the gripper's slider.
    held: bool  # False once the page that made the gesture is gone.
    pose: Array
    gripper: float


@dataclass
class Gizmos:
    """The run's copy of what the view last sent."""

    grabs: Mapping[str, Grab] = field(default_factory=dict)
    heard_s: float = -math.inf
