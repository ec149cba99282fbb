"""The task scene that a simulated take began in."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from twin.episodes import format as fmt

if TYPE_CHECKING:
    import h5py

    from envs.tasks.table import TaskChoice


class RecordedScene(NamedTuple):
    task: str  # Only a name. An episode never loads code.
    seed: int
    qpos: Array  # Of the first row.
    data: str = ""  # Of a task file.

    def is_of(self, task: str) -> bool:
        """A task that was handed over in Python was recorded without its module."""
        return Path(task).name.rpartition(":")[2] == self.task.rpartition(":")[2]

    def choice(self) -> "TaskChoice | None":
        """The task, if it is stored here, bundled, or a task file of that name in the working directory."""
        from assets.task_file import is_task_file, parse_task  # Reading an episode needs no model of a robot.
        from envs.tasks.table import TASKS

        if self.data:
            try:
                return parse_task(json.loads(self.data), self.task, f"the take's {fmt.SCENE_DATA}")
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(f"the take's {fmt.SCENE_DATA} is damaged; name its task with --task") from error
        here = is_task_file(self.task) and self.task in os.listdir()  # noqa: PTH208
        return self.task if here or self.task in TASKS else None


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
    data = str(file.attrs.get(fmt.SCENE_DATA, ""))
    return RecordedScene(str(file.attrs[fmt.SCENE_TASK]), seed, read_states(file, slice(1))[0], data)
