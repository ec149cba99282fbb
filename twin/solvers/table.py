"""The bundled solvers by name."""

from collections.abc import Callable

from assets.base.errors import InputError, refuse
from assets.base.extras import wrong_placo
from assets.base.user_code import build
from envs.arms import Arms
from twin.control.solver import Solver, SolverSetup
from twin.solvers.iterative import IterativeSolver
from twin.solvers.position_first import PositionFirst
from twin.solvers.predictive.solver import PredictiveSolver
from twin.solvers.single_step import SingleStepSolver

SOLVERS: dict[str, Callable[[SolverSetup], Solver]] = {
    "predictive": PredictiveSolver,
    "iterative": lambda setup: PositionFirst(IterativeSolver(setup), setup),
    "single-step": lambda setup: PositionFirst(SingleStepSolver(setup), setup),
}
SolverChoice = str | Solver | Callable[..., Solver]


def make_solver(choice: SolverChoice | None, arms: Arms, name: str) -> Solver:
    """None is the rig's solver."""
    refuse(wrong_placo())
    setup = SolverSetup(
        rig=arms.rig,
        arm=name,
        servo=arms.trailing(name),
        speed_scale=arms.speed_scales[name],
        others=tuple(other for other in arms.configs if other != name),
        springs=None if arms.hardware else arms.configs[name].robot.impedance,
    )
    return build("solver", choice or arms.rig.solver, SOLVERS, Solver, setup)


def make_solvers(arms: Arms, choice: SolverChoice | None = None) -> dict[str, Solver]:
    solvers = {name: make_solver(choice, arms, name) for name in arms.configs}
    if len(set(map(id, solvers.values()))) < len(solvers):
        raise InputError("solver: two arms cannot share one object; give its class, so that each gets its own")
    return solvers
