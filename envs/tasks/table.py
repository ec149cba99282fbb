"""The bundled tasks by name, and the way from any choice of a task to its scene."""

from collections.abc import Callable
from pathlib import Path

from assets.base.errors import InputError, suggest
from assets.base.user_code import build
from assets.rig import Rig
from assets.task_file import TaskData, is_task_file, load_task
from envs.tasks.described import Described
from envs.tasks.harvest import Harvest
from envs.tasks.task import Task
from envs.tasks.tomato import Tomato

_IN_PYTHON: dict[str, Callable[[Rig, str], Task]] = {"tomato": Tomato, "harvest": Harvest}
TaskChoice = str | Path | TaskData | Task | Callable[..., Task]


def _from_data(data: TaskData, rig: Rig, arm: str) -> Task:
    settings = data.settings
    if settings.extends and settings.extends not in _IN_PYTHON:
        raise InputError(
            f"{data.name}: extends: '{settings.extends}' is not bundled; {suggest(settings.extends, TASKS)}"
        )
    task = _IN_PYTHON[settings.extends](rig, arm) if settings.extends else Described(data, rig, arm)
    task.prompt, task.time_limit_s, task.vary = settings.prompt or task.prompt, settings.time_limit_s, settings.vary
    task.loaded_from = data
    return task


TASKS: dict[str, Callable[[Rig, str], Task]] = _IN_PYTHON | {
    "cube": lambda rig, arm: _from_data(load_task("cube"), rig, arm)
}


def self_contained(choice: TaskChoice) -> TaskChoice:
    """With a task file read, so that it needs no disk."""
    if isinstance(choice, Path) or (isinstance(choice, str) and is_task_file(choice)):
        return load_task(choice)
    return choice


def _make(choice: TaskChoice, rig: Rig, front: str) -> Task:
    choice = self_contained(choice)
    if isinstance(choice, TaskData):
        return _from_data(choice, rig, front)
    return build("task", choice, TASKS, Task, rig, front)


def usual_arm(choice: TaskChoice, rig: Rig) -> str:
    return "both" if _make(choice, rig, "right").needs_both_arms else "right"


def make_task(choice: TaskChoice, rig: Rig, arm: str) -> Task:
    """The scene stands in front of the driven arm; of two, the right one."""
    task = _make(choice, rig, "right" if arm == "both" else arm)
    if task.needs_both_arms and arm != "both":
        raise InputError("task: needs both arms; add --arm both")
    return task
