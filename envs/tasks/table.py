"""The bundled tasks by name."""

from collections.abc import Callable

from assets.base.user_code import build
from assets.rig import Rig
from envs.tasks.task import Task
from envs.tasks.tomato import Tomato

TASKS: dict[str, Callable[[Rig, str], Task]] = {"tomato": Tomato}
TaskChoice = str | Task | Callable[..., Task]


def make_task(choice: TaskChoice, rig: Rig, arm: str) -> Task:
    """The scene stands in front of the driven arm; of two, the right one."""
    return build("task", choice, TASKS, Task, rig, "right" if arm == "both" else arm)
