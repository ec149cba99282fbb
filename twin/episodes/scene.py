"""The task scene that a simulated take began in."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from assets.base.schema import Array
from twin.episodes import format as fmt

if TYPE_CHECKING:
    import h5py


class RecordedScene(NamedTuple):
    task: str  # Only a name. An episode never loads code.
    seed: int
    qpos: Array  # Of the first row.

    def is_of(self, task: str) -> bool:
        """A task that was handed over in Python was recorded without its module."""
        return task.rpartition(":")[2] == self.task.rpartition(":")[2]


def read_states(file: "h5py.File", rows: slice) -> Array:
    """MuJoCo's `qpos` in these rows. Call it inside `lookup.opened`."""
    dataset = file[fmt.SCENE_QPOS]
    if dataset.ndim != 2 or dataset.shape[1] > fmt.MAX_SCENE_SIZE:
        raise ValueError(f"{fmt.SCENE_QPOS} declares the size {dataset.shape}")
    states: Array = dataset[rows].astype(float)
    if not np.isfinite(states).all():
        raise ValueError(f"{fmt.SCENE_QPOS} is not finite")
    return states


def read_scene(file: "h5py.File") -> RecordedScene | None:
    if fmt.SCENE_TASK not in file.attrs:
        return None
    seed = int(file.attrs[fmt.SCENE_SEED])
    if seed < 0:
        raise ValueError(f"{fmt.SCENE_SEED} is negative")
    return RecordedScene(str(file.attrs[fmt.SCENE_TASK]), seed, read_states(file, slice(1))[0])
