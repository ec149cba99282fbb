"""What the operator is told. The headset, the view and the terminal all show the same lines."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from assets.base.schema import Array
from twin.episodes.status import TakeStatus


class Topic(StrEnum):
    RECORDING = "recording"  # A take is running.
    IDLE = "idle"  # None is.
    LAST_TAKE = "last_take"
    TASK = "task"  # It is not done yet.
    SUCCESS = "success"
    PROBLEM = "problem"
    NOTICE = "notice"  # The answer to a press.
    ADVICE = "advice"  # What to do next.
    ENDED = "ended"
    FAILED = "failed"


class Line(NamedTuple):
    topic: Topic
    text: str


@dataclass(frozen=True, eq=False)
class Briefing:
    """A change makes a new one, so `is` tells whether there is news."""

    lines: tuple[Line, ...] = ()
    move: tuple[str, ...] = ()  # The move to the start pose that is asked about or under way,
    paths_m: dict[str, Array] = field(default_factory=dict)  # and each TCP's way in it, in the arm's base frame.
    scene: int = 0  # How often the task's scene was reset.
    can_replay: bool = False
    take: TakeStatus | None = None  # None without a recorder.

    @property
    def ended(self) -> bool:
        return any(line.topic in (Topic.ENDED, Topic.FAILED) for line in self.lines)


@dataclass
class Board:
    """Holds the latest briefing. Any thread may read it."""

    briefing: Briefing = field(default_factory=Briefing)
