"""What it takes to judge an episode. HDF5's low-level calls read it, since they list a large folder much faster."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from h5py import h5a, h5d, h5f, h5g, h5s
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


def _attribute(root: h5g.GroupID, name: str, group: str = "/") -> Any:
    """None if it is missing."""
    try:
        attribute = h5a.open(root, name.encode(), obj_name=group.encode())
    except KeyError:
        return None
    shape = attribute.shape
    if np.prod(shape) > MAX_COLUMNS if shape else shape is None:
        raise ValueError(f"{name} has the size {shape}")
    values = np.empty(shape, attribute.dtype)
    attribute.read(values)
    return values.tolist()


def _column(root: h5g.GroupID, path: str, kind: type) -> NDArray[Any]:
    dataset = h5d.open(root, path.encode())
    shape = dataset.shape
    if len(shape) != 1 or not 0 < shape[0] <= MAX_ROWS:
        raise ValueError(f"{path} declares the size {shape}")
    values: NDArray[Any] = np.empty(shape, kind)
    dataset.read(h5s.ALL, h5s.ALL, values)
    return values


def _stall_s(times_ns: NDArray[np.int64], engaged: NDArray[np.bool_]) -> float:
    rows = np.flatnonzero(engaged)
    if not len(rows):
        return 0.0
    offsets_s = (times_ns / 1e9 - np.arange(len(times_ns)) / fmt.FPS)[rows[0] : rows[-1] + 1]
    return float(offsets_s.max() - offsets_s.min())


def _read(root: h5g.GroupID, path: Path) -> Facts:
    require_version(_attribute(root, fmt.FORMAT_VERSION), path)
    arms = [arm.decode() for arm in _attribute(root, fmt.ARMS)]
    groups = [fmt.arm_group(arms, arm) for arm in arms]
    engaged = np.logical_or.reduce([_column(root, group + fmt.TELEOP_ACTIVE, np.bool_) for group in groups])
    names = h5g.open(root, fmt.CAMERAS.encode()) if root.links.exists(fmt.CAMERAS.encode()) else ()
    cameras = [f"{fmt.CAMERAS}/{name.decode()}" for name in names]
    notes, reason = read_notes(path), _attribute(root, fmt.END_REASON)
    success = _attribute(root, fmt.SUCCESS)
    return Facts(
        path=path,
        engaged=engaged,
        stall_s=_stall_s(_column(root, groups[0] + fmt.TIME_NS, np.int64), engaged),
        task=str(_attribute(root, fmt.TASK), "utf-8") if notes.task is None else notes.task,
        mark=notes.mark,
        success=None if success is None else bool(success),
        end_reason=None if reason is None else fmt.EndReason(str(reason, "utf-8")),
        dropped_frames=max((int(_attribute(root, fmt.DROPPED_FRAMES, camera)) for camera in cameras), default=0),
        late_frames=max((int(_attribute(root, fmt.LATE_FRAMES, camera)) for camera in cameras), default=0),
    )


def read_facts(path: Path) -> Facts:
    with damage_as_one_line(path):
        file = h5f.open(os.fsencode(path), h5f.ACC_RDONLY)
        try:
            return _read(h5g.open(file, b"/"), path)
        finally:
            file.close()
