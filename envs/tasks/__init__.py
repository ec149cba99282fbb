"""Task scenes for the simulation."""

from typing import Any, Protocol

import numpy as np

from assets.base.errors import InputError, suggest
from assets.rig import Rig
from envs.tasks.tomato import Tomato


class Task(Protocol):
    """Whatever moves or is seeded lives in `qpos`, which is all that cameras and the view are sent."""

    success: bool

    def build(self, spec: Any) -> None: ...

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None: ...

    def step(self, model: Any, data: Any) -> None:
        """Called once per cycle, after the physics."""


def make_task(name: str, rig: Rig, arm: str) -> Task:
    """The scene stands in front of the driven arm; of two, the right one."""
    if name != "tomato":
        raise InputError(f"task: '{name}' is unknown; {suggest(name, ['tomato'])}")
    return Tomato(rig, "right" if arm == "both" else arm)
