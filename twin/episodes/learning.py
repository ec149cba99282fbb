"""What can be learned from: which takes, which of their rows, and with which actions."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.schema import Array
from assets.settings.policy import default_close_m
from twin.episodes import format as fmt
from twin.episodes.facts import Facts
from twin.episodes.recorded import Episode, look_ahead

Action = Literal["state", "command"]
Rows = NDArray[np.intp]
# Jaws hold an object if they stand still this long, this much wider than they were told to be.
HOLD_FRAMES = fmt.FPS // 2
SQUEEZE_M = 0.003
STILL_M = 0.0005  # From one frame to the next.


class Objection(NamedTuple):
    """Why a take is left out."""

    why: str
    option: str = ""  # Of the export, which keeps such a take.

    def __str__(self) -> str:
        return f"{self.why} (see {self.option})" if self.option else self.why


@dataclass(frozen=True)
class Standard:
    """What a take must meet. The names are those of the export's options."""

    keep_failed: bool = False
    keep_stopped: bool = False
    max_stall_s: float = 0.1
    max_late_percent: float = 10.0

    def objection(self, take: Facts) -> Objection | None:
        frames, engaged = len(take.engaged), int(take.engaged.sum())
        if take.mark is fmt.Mark.FAILED and not self.keep_failed:
            return Objection("it is marked failed", "--keep-failed")
        if take.end_reason and take.end_reason.spoils and not self.keep_stopped:
            return Objection(f"it ended by {take.end_reason.words}", "--keep-stopped")
        if engaged < fmt.MIN_FRAMES:
            return Objection(f"it was engaged for only {engaged} frames" if engaged else "it was never engaged")
        if take.success is False and take.mark is not fmt.Mark.GOOD and not self.keep_failed:
            return Objection("it failed its task", "--keep-failed")
        if take.stall_s > self.max_stall_s:
            return Objection(f"it stalled {take.stall_s:.2f} s off the time grid", "--max-stall-s")
        if 100 * take.late_frames > self.max_late_percent * frames:
            return Objection(f"{take.late_frames} of {frames} images are late", "--max-late-percent")
        return None


def stretches(flags: NDArray[np.bool_]) -> list[range]:
    """Each run of true rows."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [range(start, stop) for start, stop in edges.tolist()]


def working_rows(engaged: NDArray[np.bool_]) -> Rows:
    """From the first engage to the last release."""
    rows = np.flatnonzero(engaged)
    return np.arange(rows[0], rows[-1] + 1)


def held(values: Array, given: NDArray[np.bool_]) -> Array:
    """Each row that is not given repeats the last one that is. Those before the first stay as they are."""
    rows = np.arange(len(values))
    last = np.maximum.accumulate(np.where(given, rows, -1))
    return values.take(np.where(last < 0, rows, last))


def _grasping_widths_m(measured_m: Array, commanded_m: Array, stroke_m: float) -> Array:
    """The commands, with 0 where a light squeeze held a wide object: a policy's client would take that for open."""
    widths_m = commanded_m.copy()
    still = np.abs(np.diff(measured_m, prepend=measured_m[0])) < STILL_M
    blocked = still & (commanded_m < measured_m - SQUEEZE_M) & (measured_m < stroke_m - SQUEEZE_M)
    for hold in stretches(blocked):
        if len(hold) >= HOLD_FRAMES and np.median(commanded_m[hold]) >= default_close_m(stroke_m):
            widths_m[hold] = 0.0
    return widths_m


def actions(episode: Episode, rows: Rows, action: Action, look_ahead_frames: int) -> Array:
    """For these rows. A gripper's action is always its command: the width of an object does not say to close on it."""
    table = (episode.states if action == "state" else episode.commands).copy()
    for gripper in episode.grippers:
        column = episode.names.index(gripper.column)
        commanded_m = held(episode.commands[:, column], gripper.commanded)
        table[:, column] = _grasping_widths_m(episode.states[:, column], commanded_m, gripper.stroke_m)
    return look_ahead(table[rows], look_ahead_frames)
