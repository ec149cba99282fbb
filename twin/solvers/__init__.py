"""The IK methods. Each turns one TCP target into one joint target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from assets.base.errors import InputError, refuse, suggest
from assets.base.extras import wrong_placo
from assets.base.schema import Array
from envs.arm_state import ArmState
from envs.env import ArmEnv

SOLVERS = ("predictive", "iterative", "single-step")


class SolveError(RuntimeError):
    """A solve gave no usable result."""


class Solver(ABC):
    max_steps = 1  # How many cycles' worth of joint speed its result may lie from where it started.
    from_measured = True  # It starts from the measured joints; otherwise from the last command.
    limiting = ""  # What held back the last solve, if the solver knows.

    def reset(self, joints_rad: Array) -> None:  # noqa: B027
        """Output was switched on, with the arm at these joints."""

    @abstractmethod
    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        """The joint target for this cycle. `arms` holds every driven arm, each with valid feedback."""


def make_solver(method: str, env: ArmEnv, arm: str) -> Solver:
    from twin.solvers.iterative import IterativeSolver
    from twin.solvers.predictive.solver import PredictiveSolver
    from twin.solvers.single_step import SingleStepSolver

    refuse(wrong_placo())
    if method == "predictive":
        springs = None if env.hardware else env.configs[arm].robot.impedance
        return PredictiveSolver(env.rig, arm, list(env.configs), env.servos[arm], springs)
    if method == "iterative":
        return IterativeSolver(env.rig, arm)
    if method == "single-step":
        return SingleStepSolver(env.rig, arm)
    raise InputError(f"solver: '{method}' is unknown; {suggest(method, SOLVERS)}")
