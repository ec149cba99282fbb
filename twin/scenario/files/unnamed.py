"""Tables of bare numbers. Two formats are known by their shape; any other needs `--columns`."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import QUATERNION_NORM_TOLERANCE
from twin.scenario.files.names import POSE_COLUMNS
from twin.scenario.files.table import Table, check_size, held
from twin.scenario.read_options import ReadOptions


def joint_names(count: int) -> list[str]:
    return [f"joint{number + 1}" for number in range(count)]


def unnamed_table(table: Table, where: str, spaced: bool, joint_count: int, options: ReadOptions) -> Table:
    """`spaced` is whether white space separates the numbers, as in a TUM file."""
    width = len(table.names)
    if options.columns is not None:
        return table
    if width in (joint_count, len(POSE_COLUMNS)):
        values, numbers = table.read(range(width))
        whole = replace(table, read=held(values, numbers.tolist()))
        norms = np.linalg.norm(np.nan_to_num(values[:, -4:]).clip(-9, 9), axis=1)
        ends_in_quaternion = (np.abs(norms - 1) <= QUATERNION_NORM_TOLERANCE).sum() > len(norms) / 2
        if width == len(POSE_COLUMNS) and spaced and ends_in_quaternion:
            return replace(whole, kind="a TUM trajectory", names=POSE_COLUMNS)
        # Small numbers could be radians, or a pose; and the first column could be a clock.
        in_degrees = (np.abs(values[:, 1:]) > 2 * math.pi).any()
        if width == joint_count and not ends_in_quaternion and (in_degrees or options.angle_unit):
            kind = "rows of joints, as for RealMan's passthrough"
            return replace(whole, kind=kind, names=joint_names(width), units={"angle": "deg"})
    hint = (
        " If all are joints, --angle-unit is enough" if width == joint_count else f" The arm has {joint_count} joints"
    )
    raise InputError(
        f"{where}: its {width} columns have no names; give them with --columns, "
        f"such as {','.join(POSE_COLUMNS)} or t,{','.join(f'q{n + 1}' for n in range(joint_count))}.{hint}"
    )


def npy_table(path: Path, joint_count: int, options: ReadOptions) -> Table:
    try:
        values = np.load(path, mmap_mode="r")  # Never unpickles, and reads nothing yet.
    except Exception as error:  # NumPy evaluates the header, which fails in many ways.
        raise InputError(f"{path}: is damaged, or holds objects; save a plain array with numpy.save") from error
    if not isinstance(values, np.ndarray) or values.ndim != 2 or values.dtype.kind not in "fiu":
        raise InputError(f"{path}: is no table of numbers; save one row per sample")
    check_size(path, *values.shape)
    table = Table("a NumPy array", [f"column {index + 1}" for index in range(values.shape[1])], held(values))
    return unnamed_table(table, str(path), False, joint_count, options)
