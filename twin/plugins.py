"""All that your own solver, input or task needs. docs/extending.md has an example of each."""

from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind, Stop, StopKind
from envs.tasks.task import Task
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.control.events import Event
from twin.control.solver import Solution, SolveError, Solver, SolverSetup
from twin.inputs.setup import InputSetup

__all__ = [
    "ArmView",
    "Event",
    "Input",
    "InputSetup",
    "Kinematics",
    "Limit",
    "LimitKind",
    "Request",
    "Solution",
    "SolveError",
    "Solver",
    "SolverSetup",
    "State",
    "Stop",
    "StopKind",
    "Task",
    "Tick",
]
