"""All that your own solver, input or task needs. docs/extending.md has an example of each."""

from assets.rig import Box
from assets.task import Variation
from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind, Stop, StopKind
from envs.tasks.script import ArmScript, Move, Script
from envs.tasks.task import Task
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.control.events import Event
from twin.control.solver import Solution, SolveError, Solver, SolverSetup
from twin.inputs.setup import InputSetup

__all__ = [
    "ArmScript",
    "ArmView",
    "Box",
    "Event",
    "Input",
    "InputSetup",
    "Kinematics",
    "Limit",
    "LimitKind",
    "Move",
    "Request",
    "Script",
    "Solution",
    "SolveError",
    "Solver",
    "SolverSetup",
    "State",
    "Stop",
    "StopKind",
    "Task",
    "Tick",
    "Variation",
]
