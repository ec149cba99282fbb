"""What every reader makes of its file: named columns of numbers, not yet understood."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.schema import Array

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1000
MAX_VALUES = 50_000_000  # Of a file that is read whole.


class Rows(NamedTuple):
    values: Array
    numbers: NDArray[np.int64]  # Where each row stands in the file, for messages.


@dataclass(frozen=True)
class Table:
    kind: str  # As the run tells it, such as "a TUM trajectory".
    names: Sequence[str]
    read: Callable[[Sequence[int]], Rows]  # Only the columns that are played need to hold numbers.
    row_word: str = "row"
    # What the format documents, for "time", "angle" or "gripper". A column's name and an option both go before it.
    units: Mapping[str, str] = field(default_factory=dict)
    rate_hz: float | None = None
    sparse: bool = False  # NaN means that a row says nothing of that column.
    unread: Sequence[str] = ()  # Parts of the file that are not among the columns.
    source: str = "unknown"
    span: Callable[[int], float] | None = None  # A quick look at how far a column rises from first row to last.


def held(values: NDArray[Any], numbers: Sequence[int] | None = None) -> Callable[[Sequence[int]], Rows]:
    """The `read` of a table that is already in memory."""
    places = np.arange(len(values)) if numbers is None else np.array(numbers, np.int64)

    def read(columns: Sequence[int]) -> Rows:
        with np.errstate(invalid="ignore", over="ignore"):  # What is no number is refused later, with its row.
            return Rows(values[:, list(columns)].astype(float), places)

    return read


def check_size(where: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{where}: {rows} rows of {columns} values are past the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns "
            f"or {MAX_VALUES} values; split it"
        )


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names out of a file, made short and safe for a terminal."""
    shown = ["".join(filter(str.isprintable, name[:60])) or "(no name)" for name in names[:most]]
    return ", ".join(shown) + (f" and {len(names) - most} more" if len(names) > most else "")
