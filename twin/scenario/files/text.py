"""Tables in text: CSV as programs and spreadsheets save it, `rostopic echo -p`, TUM and EuRoC."""

import contextlib
import csv
import functools
import itertools
import math
import operator
import os
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from assets.base.errors import InputError
from twin.scenario.files.names import UNITS, column, words
from twin.scenario.files.ros import joint_state_table
from twin.scenario.files.table import MAX_ROWS, Rows, Table, check_size, listed
from twin.scenario.files.unnamed import unnamed_table
from twin.scenario.read_options import ReadOptions

MAX_BYTES = 300_000_000
MAX_LINE_CHARS = 10_000
HEADER_WITHIN_LINES = 100
_DELIMITERS = ";\t,| "  # Decimal commas stand between semicolons and tabs, so those are tried first.
_LARGE_BYTES = 1_000_000
_FEWEST_NUMBERS = 5  # In a row of data, as against a title.

Row = tuple[int, list[str]]  # The line's number, and its cells.


@contextlib.contextmanager
def opened_text(path: Path, max_bytes: int) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than {max_bytes // 1_000_000} MB; split it")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8 ('CSV UTF-8' in a spreadsheet)") from error
    except csv.Error as error:
        raise InputError(f"{path}: a quoted cell never ends; close the quote") from error


def checked_head(path: Path) -> list[str]:
    """The first lines, once the whole file is known to be text and within the limits. Nothing is parsed yet."""
    head = []
    with opened_text(path, MAX_BYTES) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS), ""), 1):
            if len(line) == MAX_LINE_CHARS or number > MAX_ROWS:
                limit = f"{MAX_ROWS} lines of {MAX_LINE_CHARS} characters"
                raise InputError(f"{path}: line {number}: past the limit of {limit}; split it")
            if number <= HEADER_WITHIN_LINES:
                head.append(line)
    if "\0" in "".join(head):
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8 ('CSV UTF-8' in a spreadsheet)")
    return head


def _number(cell: str) -> float:
    """NaN if it is none."""
    try:
        return float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-").replace("_", "?"))
    except ValueError:
        return math.nan


def _seconds(cell: str) -> float:
    """A date or a duration, as pandas and loggers write them."""
    if clock := re.fullmatch(r"(?:(\d+) days? )?(\d+):(\d\d):(\d\d(?:[.,]\d+)?)", cell.strip()):
        days, hours, minutes, seconds = map(_number, clock.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    try:
        moment = datetime.fromisoformat(cell.strip())
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":  # A unit in brackets belongs to the name before it.
        return [cell.strip('"') for cell in re.findall(r"\S+(?: [\[(][^\])]{0,12}[\])])?", line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(math.isfinite(_number(cell)) for cell in cells)


def _delimiter(line: str) -> str:
    """Of a row of data."""
    return next((each for each in _DELIMITERS if _count_numbers(_cells(line, each)) >= _FEWEST_NUMBERS), "")


class _Shape(NamedTuple):
    names: list[str] | None
    first: int  # The index of the first line under the header.
    delimiter: str
    width: int


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _find_shape(head: list[str], path: Path) -> _Shape:
    def is_data(line: str) -> bool:
        return not line.lstrip().startswith("#") and bool(_delimiter(line))

    data = next((index for index, line in enumerate(head) if is_data(line)), len(head))
    headers = [
        (sum(bool(column(name).role) for name in names), index, delimiter, names)
        for index, line in enumerate(head[:data])
        for delimiter in _DELIMITERS
        if (names := _trimmed(_cells(line.lstrip("# "), delimiter)))
    ]
    known, index, delimiter, names = max(headers, key=lambda each: each[0], default=(0, 0, ",", []))
    if data == len(head):
        if known < 3:
            raise InputError(
                f"{path}: no header, and no row of {_FEWEST_NUMBERS} numbers, in its first {HEADER_WITHIN_LINES} "
                "lines; give a table with "
                "the columns t,x,y,z,qx,qy,qz,qw or t,q1,q2,..., separated by commas, semicolons, tabs or spaces"
            )
        return _Shape(names, index + 1, delimiter, len(names))
    if known < 3 or delimiter == " " or delimiter not in head[data]:  # NumPy writes any header above any delimiter.
        delimiter = _delimiter(head[data])
    cells = _trimmed(_cells(head[data], delimiter))
    if known < 3:
        if [cell for cell in cells if cell] == list(map(str, range(len(cells) - cells.count("")))):
            return _Shape(cells, data + 1, delimiter, len(cells))  # How pandas heads columns that have no names.
        fitting = [names for _, _, _, names in headers if len(names) == len(cells)]
        return _Shape(fitting[-1] if fitting else None, data, delimiter, len(cells))
    under = [cell.strip("[]() -").lower() for cell in _cells(head[index + 1].lstrip("# "), delimiter)]
    if index + 1 < data and all(cell in UNITS for cell in under if cell):
        names = [
            f"{name} [{unit}]" if unit else name for name, unit in zip(names, under + [""] * len(names), strict=False)
        ]
        index += 1
    return _Shape(names, index + 1, delimiter, len(names))


def _rows(path: Path, shape: _Shape) -> Iterator[Row]:
    with opened_text(path, MAX_BYTES) as file:
        lines: Iterator[str] = itertools.islice(file, shape.first, None)
        if shape.delimiter == " ":
            lines = (" ".join(line.split()) + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=shape.delimiter, skipinitialspace=True)
        for number, row in enumerate(reader, shape.first + 1):
            text = "".join(row).strip()
            if "\n" in text or shape.first + reader.line_num > number:
                raise InputError(f"{path}: line {number}: a quoted cell runs over its line; close the quote")
            # A spreadsheet's errors begin with # too, but they stand in a whole row.
            is_comment = text.startswith("#") and (text.startswith("# ") or len(row) < shape.width)
            if text and not is_comment:
                yield number, row


def _whole_rows(path: Path, shape: _Shape) -> Iterator[Row]:
    for number, row in _rows(path, shape):
        if len(row) < shape.width or "".join(row[shape.width :]).strip():
            raise InputError(
                f"{path}: line {number}: has {len(row)} cells under {shape.width} columns; "
                "complete or delete the row, and use semicolons between decimal commas"
            )
        yield number, row


def _read(path: Path, names: Sequence[str], rows: Iterable[Row], columns: Sequence[int]) -> Rows:
    values, numbers, marks = array("d"), array("q"), set[str]()
    pick = operator.itemgetter(*columns, columns[0])  # Twice, so that it always gives a tuple.
    for number, row in rows:
        cells = pick(row)[:-1]
        text = "".join(cells)
        marks.update(mark for mark in ".," if mark in text)
        try:
            parsed = list(map(_number if "_" in text or "," in text else float, cells))
        except ValueError:
            parsed = list(map(_number, cells))
        if not math.isfinite(sum(parsed)):
            for place, (index, cell) in enumerate(zip(columns, cells, strict=True)):
                if place == 0 and ":" in cell:  # The clock comes first.
                    parsed[0] = _seconds(cell)
                if not math.isfinite(parsed[place]):
                    name = listed([names[index]])
                    raise InputError(f"{path}: line {number}: {name}: {cell!r:.40} is not a number; write a plain one")
        if len(marks) > 1:
            raise InputError(f"{path}: line {number}: numbers hold both '.' and ','; use one decimal mark, no grouping")
        values.extend(parsed)
        numbers.append(number)
    return Rows(np.array(values).reshape(-1, len(columns)), np.array(numbers))


def _span(path: Path, shape: _Shape, index: int) -> float:
    """A column's last value less its first, from the two ends of a large file. NaN where they do not tell."""
    if path.stat().st_size < _LARGE_BYTES:
        return math.nan
    with path.open("rb") as file:
        file.seek(-MAX_LINE_CHARS, os.SEEK_END)
        last = _cells((file.read().decode(errors="ignore").strip().splitlines() or [""])[-1], shape.delimiter)
    _, first = next(_rows(path, shape), (0, []))
    return _number(last[index]) - _number(first[index]) if min(len(first), len(last)) >= shape.width else math.nan


def _rows_of_arm(path: Path, names: list[str], shape: _Shape, arm: str) -> Iterator[Row]:
    """A trace of two arms and a dump of `/tf` both mix the rows of several bodies."""
    for index, name in enumerate(names):
        if words(name) == ["arm"] or name.endswith("child_frame_id"):
            bodies = sorted({row[index].strip().lower() for _, row in _whole_rows(path, shape)})
            if bodies == ["left", "right"]:
                return (each for each in _whole_rows(path, shape) if each[1][index].strip().lower() == arm)
            if len(bodies) > 1:
                raise InputError(f"{path}: {listed([name])}: mixes {listed(bodies)}; keep the rows of one")
    return _whole_rows(path, shape)


def _joint_states(path: Path, names: list[str], shape: _Shape) -> Table:
    """Each row names its own joints, and rows of different publishers differ in length."""
    first, stamp = names.index("field.name0"), "field.header.stamp"

    def messages() -> Iterator[tuple[int, float, float, Sequence[str], Sequence[float]]]:
        for number, row in _rows(path, shape):
            joints = list(itertools.takewhile(lambda cell: words(cell) and math.isnan(_number(cell)), row[first:]))
            stamp_ns = _number(row[names.index(stamp)]) if stamp in names[:first] and joints else 0.0
            yield number, _number(row[0]), stamp_ns, joints, list(map(_number, row[first + len(joints) :]))

    return joint_state_table(str(path), "joint states from rostopic", "line", messages())


def text_table(path: Path, head: list[str], arm: str, joint_count: int, options: ReadOptions) -> Table:
    shape = _find_shape(head, path)
    check_size(path, 0, shape.width)
    if (names := shape.names) is None:
        numbered = [f"column {index + 1}" for index in range(shape.width)]
        table = Table(
            "a table",
            numbered,
            lambda columns: _read(path, numbered, _whole_rows(path, shape), columns),
            "line",
            span=functools.partial(_span, path, shape),
        )
        return unnamed_table(table, str(path), shape.delimiter in " \t", joint_count, options)
    if names[0] == "%time" and "field.name0" in names:
        return _joint_states(path, names, shape)

    def read(columns: Sequence[int]) -> Rows:
        return _read(path, names, _rows_of_arm(path, names, shape, arm), columns)

    kind = "a table from rostopic" if names[0] == "%time" else "a table"
    table = Table(kind, names, read, "line", span=functools.partial(_span, path, shape))
    is_euroc = any(name.lower().startswith("p_rs_r_x") for name in names)
    return replace(table, kind="a EuRoC trajectory", units={"time": "ns"}) if is_euroc else table
