"""What another program can send to a run: absolute targets, and commands."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class Target(NamedTuple):
    """A TCP pose in the arm's base frame, or joints in radians by name."""

    pose: Sequence[float] | None = None
    joints: Mapping[str, float] | None = None
    gripper: float | None = None  # 0 is closed, 1 is open.


class Targets(NamedTuple):
    arrived_s: float  # `time.monotonic()`
    arms: Mapping[str, Target]


class Command(StrEnum):
    ENGAGE = "engage"  # Follow targets that are near the arms.
    APPROACH = "approach"  # Follow targets at any distance, after a slow move to them.
    RELEASE = "release"
    STOP = "stop"
    START_TAKE = "start_take"
    END_TAKE = "end_take"
    DISCARD_TAKE = "discard_take"
    MARK_GOOD = "mark_good"
    MARK_FAILED = "mark_failed"


class Order(NamedTuple):
    arrived_s: float
    command: Command


DRIVING = (Command.ENGAGE, Command.APPROACH, Command.RELEASE)
