"""One arm's commands and measured joints, out of a trace that `twin.run --trace` wrote."""

import csv
import math
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from twin.calibrate.servo_fit import Recording
from twin.scenario.files.text import opened_text
from twin.scenario.motion import MAX_DURATION_S

MAX_BYTES = 2_000_000_000  # Four hours of two arms.


def _values(path: Path, rows: Iterator[list[str]], arm: str, count: int) -> "array[float]":
    """For each of this arm's rows: t, the joints, the command, the feedback's age, and whether it was commanded."""
    names = [name.strip().lower() for name in next(rows, [])]
    joints = [f"{kind}{joint + 1}" for kind in ("q", "cmd") for joint in range(count)]
    if absent := [name for name in ("t", "arm", *joints) if name not in names]:
        raise InputError(f"{path}: header: no column {absent[0]}; line 1 must be a trace's header, with commas")
    t, side, *columns = (names.index(name) for name in ("t", "arm", *joints))
    age = names.index("feedback_age_ms") if "feedback_age_ms" in names else None
    values = array("d")
    for number, row in enumerate(rows, 2):
        # A run that was killed leaves half a row.
        if len(row) < len(names) or not row[columns[0]].strip():
            continue
        if (label := row[side].strip().lower()) not in ("left", "right"):
            raise InputError(f"{path}: line {number}: arm: is {label!r:.20}; write left or right")
        if label != arm:
            continue
        sent = bool(row[columns[-1]].strip())
        # An arm that is sent nothing stays where it is, as if that were its command.
        cells = [row[column] for column in (t, *(columns if sent else columns[:count] * 2))]
        try:
            numbers = [*map(float, cells), 0.0 if age is None else float(row[age]) / 1000, sent]
        except ValueError:
            numbers = [math.nan]
        if len(row) > len(names) or not math.isfinite(sum(numbers)):
            raise InputError(f"{path}: line {number}: holds no plain numbers; give the trace as twin.run wrote it")
        values.extend(numbers)
    return values


def read_trace(path: Path, arm: str, count: int) -> Recording:
    with opened_text(path, MAX_BYTES) as file:
        table = np.array(_values(path, csv.reader(file), arm, count)).reshape(-1, 2 * count + 3)
    times_s, sent = table[:, 0], table[:, -1] > 0
    if not sent.any():
        raise InputError(f"{path}: holds no command for the {arm} arm; check --arm")
    if (np.diff(times_s) <= 0).any() or times_s[-1] - times_s[0] > MAX_DURATION_S:
        raise InputError(f"{path}: t: does not rise in seconds from row to row; give one run's trace, in its order")
    return Recording(times_s, table[:, 1 + count : -2], (times_s - table[:, -2])[sent], table[sent, 1 : 1 + count])
