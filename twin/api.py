"""The arms from Python: `connect` for a script of moves, `drive` for a run, `background` for your own loop."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from assets.rig import Backend, Rig
    from assets.servo import Servo
    from envs.tasks.table import TaskChoice
    from twin.app.background import BackgroundRun
    from twin.app.connection import Connection
    from twin.app.summary import Summary
    from twin.inputs.table import InputChoice
    from twin.solvers.table import SolverChoice


def connect(
    backend: Backend = "sim",
    arm: str = "right",
    *,
    rig: Rig | str | Path | None = None,
    host: str | None = None,
    servo: Servo | str | None = None,
    view: bool = False,
    solver: SolverChoice | None = None,
    task: TaskChoice | None = None,
    seed: int = 0,
    yes: bool = False,
) -> AbstractContextManager[Connection]:
    """For a `with` block, in which the control loop runs behind the script. Leaving the block stops the arms.

    The arguments are those of `twin.run`. A real arm is connected only after a typed yes, or with `yes=True`.
    """
    # Imported here, because every command and child process imports `twin`, and most need none of this.
    from envs.arms import Arms
    from twin.app.connection import connected

    return connected(Arms(backend, arm, rig, servo, host, realtime=True, task=task), solver, view, seed, yes)


def drive(
    input: InputChoice | None = None,
    *,
    solver: SolverChoice | None = None,
    task: TaskChoice | None = None,
    **options: Any,
) -> Summary:
    """`twin.run` from Python. `options` are its other arguments, such as `duration=5` or `record=Path("takes")`."""
    from twin.app.options import RunOptions
    from twin.app.runner import run

    return run(RunOptions(**options), input=input, solver=solver, task=task)


def background(**options: Any) -> BackgroundRun:
    """A run in another process, to observe and to send joint targets to. `options` are arguments of `twin.run`."""
    from twin.app.background import BackgroundRun
    from twin.app.options import RunOptions

    return BackgroundRun(RunOptions(**options))
