"""What it takes to judge an episode. HDF5's low-level calls read it, since they list a large folder much faster."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from h5py import h5a, h5d, h5f, h5g, h5s, h5t, string_dtype
from numpy.typing import NDArray

from twin.episodes import format as fmt
from twin.episodes.lookup import MAX_COLUMNS, MAX_ROWS, damage_as_one_line, require_version
from twin.episodes.notes import read_notes


class Facts(NamedTuple):
    path: Path
    engaged: NDArray[np.bool_]  # For each row, whether any arm's output was on.
    stall_s: float  # How far rows strayed from an even grid, between the first engage and the last release.
    task: str  # The text of a relabel, or else the recorded one.
    mark: fmt.Mark | None
    success: bool | None  # None where no task scene judged it.
    end_reason: fmt.EndReason | None  # Format 1 has none.
    dropped_frames: int  # This and the next are of the camera that has the most.
    late_frames: int

    @property
    def seconds(self) -> float:
        return len(self.engaged) / fmt.FPS


class _Kind(NamedTuple):
    """What HDF5 converts a value to. Working it out anew for each value would take longer than reading it."""

    dtype: np.dtype[Any]
    memory_type: h5t.TypeID


_WHOLE, _FLAG, _TEXT = (_Kind(it, h5t.py_create(it)) for it in (np.dtype(np.int64), np.dtype(bool), string_dtype()))


def _attribute(root: h5g.GroupID, name: str, kind: _Kind, group: str = "/", many: bool = False) -> Any:
    """None if it is missing."""
    try:
        attribute = h5a.open(root, name.encode(), obj_name=group.encode())
    except KeyError:
        return None
    shape = attribute.shape  # HDF5 writes all values, whatever room it is given.
    if not (0 < math.prod(shape) <= MAX_COLUMNS if many else shape == ()):
        raise ValueError(f"{name} has the size {shape}")
    values = np.empty(shape, kind.dtype)
    attribute.read(values, kind.memory_type)
    return values.tolist()


def _column(root: h5g.GroupID, path: str, kind: _Kind) -> NDArray[Any]:
    dataset = h5d.open(root, path.encode())
    shape = dataset.shape
    if len(shape) != 1 or not 0 < shape[0] <= MAX_ROWS:
        raise ValueError(f"{path} declares the size {shape}")
    values: NDArray[Any] = np.empty(shape, kind.dtype)
    dataset.read(h5s.ALL, h5s.ALL, values, kind.memory_type)
    return values


def _stall_s(times_ns: NDArray[np.int64], engaged: NDArray[np.bool_]) -> float:
    rows = np.flatnonzero(engaged)
    if not len(rows):
        return 0.0
    offsets_s = (times_ns / 1e9 - np.arange(len(times_ns)) / fmt.FPS)[rows[0] : rows[-1] + 1]
    return float(offsets_s.max() - offsets_s.min())


def _read(root: h5g.GroupID, path: Path) -> Facts:
    require_version(_attribute(root, fmt.FORMAT_VERSION, _WHOLE), path)
    arms = [str(arm, "utf-8") for arm in _attribute(root, fmt.ARMS, _TEXT, many=True)]
    groups = [fmt.arm_group(arms, arm) for arm in arms]
    engaged = np.logical_or.reduce([_column(root, group + fmt.TELEOP_ACTIVE, _FLAG) for group in groups])
    names = h5g.open(root, fmt.CAMERAS.encode()) if root.links.exists(fmt.CAMERAS.encode()) else ()
    cameras = [f"{fmt.CAMERAS}/{name.decode()}" for name in names]
    notes, reason = read_notes(path), _attribute(root, fmt.END_REASON, _TEXT)
    success = _attribute(root, fmt.SUCCESS, _FLAG)
    return Facts(
        path=path,
        engaged=engaged,
        stall_s=_stall_s(_column(root, groups[0] + fmt.TIME_NS, _WHOLE), engaged),
        task=str(_attribute(root, fmt.TASK, _TEXT), "utf-8") if notes.task is None else notes.task,
        mark=notes.mark,
        success=None if success is None else bool(success),
        end_reason=None if reason is None else fmt.EndReason(str(reason, "utf-8")),
        dropped_frames=max(
            (int(_attribute(root, fmt.DROPPED_FRAMES, _WHOLE, camera)) for camera in cameras), default=0
        ),
        late_frames=max((int(_attribute(root, fmt.LATE_FRAMES, _WHOLE, camera)) for camera in cameras), default=0),
    )


def read_facts(path: Path) -> Facts:
    with damage_as_one_line(path):
        # The file closes with the last handle to it.
        return _read(h5g.open(h5f.open(os.fsencode(path), h5f.ACC_RDONLY), b"/"), path)
