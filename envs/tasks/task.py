"""What a task scene must do. Ours and users' are alike."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class Task(ABC):
    """It is made with the rig and the name of the arm that it stands in front of.

    Whatever moves or is seeded must live in `qpos`, which is all that cameras and the view are sent.
    """

    success = False
    prompt = ""  # What to do, in words. Episodes and policies get it unless `--prompt` is given.
    bodies: tuple[str, ...] = ()  # Inputs are told the poses of these.

    @abstractmethod
    def build(self, spec: Any) -> None:
        """Adds the task's objects to the `mujoco.MjSpec` of the rig."""

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:  # noqa: B027
        """Places the objects for a new episode. `success` is false again."""

    @abstractmethod
    def step(self, model: Any, data: Any) -> None:
        """Called once per cycle, after the physics, to set `success`."""
