"""Reads a pose CSV, also as a spreadsheet saves it."""

import contextlib
import csv
import itertools
import math
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import MAX_POSITION_M, QUATERNION_NORM_TOLERANCE, Array
from twin.scenario.motion import MAX_DURATION_S, Motion

COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
MAX_BYTES = 300_000_000
MAX_ROWS = 2_000_000
MAX_LINE_CHARS = 10_000
HEADER_WITHIN_LINES = 20


@contextlib.contextmanager
def opened_csv(path: Path, max_bytes: int) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than {max_bytes // 1_000_000} MB; split it")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: not UTF-8 CSV text; save it as 'CSV UTF-8'") from error


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS), ""), 1):
        if len(line) == MAX_LINE_CHARS or number > MAX_ROWS:
            raise InputError(
                f"{path}: line {number}: past the limit of {MAX_ROWS} lines of {MAX_LINE_CHARS} characters"
            )
        yield line


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter, and its names."""
    missing = list(COLUMNS)
    for number, line in enumerate(itertools.islice(lines, HEADER_WITHIN_LINES), 1):
        for delimiter in ",;\t":
            names = [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            missing = min(missing, [name for name in COLUMNS if name not in names], key=len)
            if not missing:
                if repeated := [name for name in COLUMNS if names.count(name) > 1]:
                    raise InputError(f"{path}: line {number}: column {repeated[0]} appears twice; keep one")
                return number, delimiter, names
    raise InputError(
        f"{path}: header: no column {', '.join(missing)}; name the columns {','.join(COLUMNS)}, "
        "separated by commas, semicolons or tabs"
    )


def _read_rows(path: Path, lines: Iterator[str]) -> tuple[Array, "array[int]"]:
    header, delimiter, names = _find_header(path, lines)
    indices = [names.index(name) for name in COLUMNS]
    values, numbers, marks = array("d"), array("l"), set[str]()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        number = header + reader.line_num
        if any("\n" in cell for cell in row):
            last = numbers[-1] if numbers else header
            raise InputError(f"{path}: after line {last}: a quoted cell runs over its line; close the quote")
        if not "".join(row).strip():
            continue
        if len(row) < len(names) - names.count("") or "".join(row[len(names) :]).strip():
            raise InputError(
                f"{path}: line {number}: has {len(row)} cells under {len(names)} columns; "
                "complete or delete the row, and use semicolons between decimal commas"
            )
        for name, index in zip(COLUMNS, indices, strict=True):
            cell = row[index] if index < len(row) else ""
            marks.update(mark for mark in ".," if mark in cell)
            try:
                values.append(float(cell.replace(",", ".")))
            except ValueError:
                values.append(math.nan)
            if not math.isfinite(values[-1]):
                raise InputError(f"{path}: line {number}: {name}: {cell!r:.40} is not a number; write a plain one")
        if len(marks) > 1:
            raise InputError(f"{path}: line {number}: numbers hold both '.' and ','; use one decimal mark, no grouping")
        numbers.append(number)
    if not numbers:
        raise InputError(f"{path}: has no rows under its header; add at least one pose")
    return np.frombuffer(values).reshape(-1, len(COLUMNS)), numbers


def read_pose_csv(path: Path) -> Motion:
    with opened_csv(path, MAX_BYTES) as file:
        table, numbers = _read_rows(path, _lines(path, file))
    times_s, poses = table[:, 0], table[:, 1:]
    norms = np.linalg.norm(poses[:, 3:], axis=1)
    for bad, message in (
        (np.diff(times_s, prepend=-np.inf) <= 0, "t: is not after the row before; sort by time and drop repeats"),
        (
            times_s - times_s[0] > MAX_DURATION_S,
            f"t: is over {MAX_DURATION_S:g} s in; write seconds, or split the motion",
        ),
        (np.abs(poses[:, :3]).max(axis=1) > MAX_POSITION_M, f"x,y,z: over {MAX_POSITION_M:g} m away; write metres"),
        (np.abs(norms - 1) > QUATERNION_NORM_TOLERANCE, "qx,qy,qz,qw: is not of length 1; write a unit quaternion"),
    ):
        if bad.any():
            raise InputError(f"{path}: line {numbers[int(bad.argmax())]}: {message}")
    poses[:, 3:] /= norms[:, None]
    return Motion(times_s, poses)
