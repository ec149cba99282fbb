"""ROS joint states as a table, whether they come from a bag or from `rostopic echo -p`."""

import math
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from assets.base.errors import InputError
from twin.scenario.files.table import Table, check_size, held

CLOCKS = ("%time", "field.header.stamp")  # When a message was received, and its own stamp. Both in nanoseconds.
# A gripper's joint may be an angle or half a width, and may count either way.
UNITS = {"angle": "rad", "gripper": "ignore"}

# Its place in the file, the two clocks, the joints' names, and their positions followed by anything else.
JointState = tuple[int, float, float, Sequence[str], Sequence[float]]


def joint_state_table(where: str, kind: str, row_word: str, messages: Iterable[JointState]) -> Table:
    """Joints are matched by name, since their order may change and a message may hold only some of them."""
    columns = {name: index for index, name in enumerate(CLOCKS)}
    numbers, rows, places, values = list[int](), array("q"), array("q"), array("d")
    for number, received_ns, stamp_ns, names, positions in messages:
        row = [received_ns, stamp_ns, *positions[: len(names)]]
        if len(positions) < len(names) or not all(map(math.isfinite, row)):
            raise InputError(f"{where}: {row_word} {number}: lacks a time or a joint's position; leave it out")
        places.extend(columns.setdefault(name, len(columns)) for name in (*CLOCKS, *names))
        rows.extend([len(numbers)] * len(row))
        values.extend(row)
        numbers.append(number)
        check_size(where, len(numbers), len(columns))
    table = np.full((len(numbers), len(columns)), math.nan)
    table[np.array(rows), np.array(places)] = values
    return Table(kind, list(columns), held(table, numbers), row_word, UNITS, sparse=True)
