"""What the recorder says about its takes, for the headset, the view and the terminal to show."""

from enum import StrEnum
from typing import Any, NamedTuple

from twin.episodes.format import MIN_FRAMES, EndReason, Mark


class Fate(StrEnum):
    SAVING = "saving"
    SAVED = "saved"
    DISCARDED = "discarded"
    TOO_SHORT = "too short"  # Nothing was kept.


class LastTake(NamedTuple):
    number: int
    seconds: float
    fate: Fate
    end_reason: EndReason
    mark: Mark | None = None
    success: bool | None = None  # None where no task scene judged it.

    def __str__(self) -> str:
        if self.fate is Fate.TOO_SHORT:
            return f"Dropped a take of under {MIN_FRAMES} frames"
        parts = [f"Take {self.number} {self.fate}", f"{self.seconds:.1f} s"]
        if self.end_reason.spoils:
            parts.append(f"ended by {self.end_reason.words}")
        if self.success is not None:
            parts.append("task done" if self.success else "task not done")
        if self.mark:
            parts.append(f"marked {self.mark}")
        return ", ".join(parts)


class TakeStatus(NamedTuple):
    running: bool = False
    seconds: float = 0.0  # Of the running take.
    number: int = 0  # Of the running or next take's episode. Another run in the same folder may get it first.
    mark: Mark | None = None  # Of the running take.
    last: LastTake | None = None
    failure: str = ""  # Why the recorder can save no more.

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"last": self.last and self.last._asdict()}
