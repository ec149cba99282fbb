"""RealMan's drag-teaching files: one JSON object per line, with joints in 0.001 degrees and no times."""

import json
from array import array
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from twin.scenario.files.table import Table, held
from twin.scenario.files.text import MAX_BYTES, opened_text
from twin.scenario.files.unnamed import joint_names


def taught_table(path: Path) -> Table:
    values, numbers, width, unread = array("d"), list[int](), 0, dict[str, None]()
    with opened_text(path, MAX_BYTES) as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line, parse_int=float) if line.strip() else {"file": None}
            except (ValueError, RecursionError):
                entry = {}
            entry = entry if isinstance(entry, dict) else {}
            # The SDK's examples put two such lines before the points, to make a program of them.
            if entry.keys() == {"file"} or entry.get("name") == "Folder":
                continue
            point = entry.get("point")
            if not (isinstance(point, list) and point and all(isinstance(value, float) for value in point)):
                raise InputError(
                    f'{path}: line {number}: is not {{"point": [joints]}}; give a trajectory that drag teaching saved'
                )
            width = width or len(point)
            if len(point) != width:
                raise InputError(f"{path}: line {number}: has {len(point)} joints, not {width}; complete or delete it")
            values.extend(point)
            numbers.append(number)
            unread |= dict.fromkeys(sorted(entry.keys() - {"point"}))
    if not numbers:
        raise InputError(f"{path}: holds no point; give a trajectory that drag teaching saved")
    table = np.array(values).reshape(-1, width)
    # The controller writes whole thousandths. With fractions, another program chose the unit.
    units = {"angle": "mdeg"} if (table == np.rint(table)).all() else {}
    return Table("RealMan's drag teaching", joint_names(width), held(table, numbers), "line", units, unread=[*unread])
