"""What the run and the view's process tell each other.

The run sends cycles and log lines. The view sends its address first, then events and each arm's `Grab`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from assets.base.schema import Array
from assets.rig import Rig
from assets.servo import Servo
from twin.app.options import RunOptions


@dataclass
class Setup:
    options: RunOptions
    rig: Rig
    servos: dict[str, Servo | None]  # Of the driven arms.
    model: Any  # The MuJoCo model to draw.
    qpos: Array  # Its state at the start.


class Grab(NamedTuple):
    """Where an arm's gizmo is."""

    gesture: int  # Goes up with each new drag, and with each move of the gripper's slider.
    held: bool  # False once the page that made the gesture is gone.
    pose: Array
    gripper: float
