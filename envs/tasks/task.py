"""What a task scene must do. Ours and users' are alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from assets.base.schema import Array
from assets.rig import Box
from assets.task import TIME_LIMIT_S, Variation
from assets.task_file import TaskData
from envs.tasks.script import Script


class Task(ABC):
    """It is made with the rig and the name of the arm that it stands in front of.

    Whatever moves or is seeded must live in `qpos`, which is all that cameras and the view are sent.
    """

    success = False
    prompt = ""  # What to do, in words. Episodes and policies get it unless `--prompt` is given.
    bodies: tuple[str, ...] = ()  # Inputs and the env's state are told the poses of these.
    obstacles: tuple[Box, ...] = ()  # The guard keeps the arms out of these. `build` adds what is seen and touched.
    time_limit_s = TIME_LIMIT_S
    needs_both_arms = False
    vary = Variation()
    loaded_from: TaskData | None = None

    @abstractmethod
    def build(self, spec: Any) -> None:
        """Adds the task's objects to the `mujoco.MjSpec` of the rig."""

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:  # noqa: B027
        """Places the objects for a new episode. `success` is false again."""

    @abstractmethod
    def step(self, model: Any, data: Any) -> None:
        """Called once per cycle, after the physics, to set `success`."""

    def script(self, tools: Mapping[str, Array], bodies: Mapping[str, Array]) -> Script | None:
        """How `--input picker` does the task, from these first poses of the TCPs and of `bodies`, in the world."""
        return None
