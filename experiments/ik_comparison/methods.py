"""The methods under comparison. Each gives one cycle's joint target, or says why its solve failed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from assets.base.poses import gap
from assets.base.schema import Array, read_only
from assets.base.user_code import build
from envs.model.kinematics import Kinematics
from envs.safety.causes import LimitKind
from envs.safety.limits import Window
from experiments.ik_comparison.trial import Trial
from twin.control.cycle import ArmView, State
from twin.control.solver import Solution, SolveError, Solver, SolverSetup, StepError
from twin.control.step_check import StepCheck
from twin.solvers.iteration import Iteration
from twin.solvers.iterative import IterativeSolver
from twin.solvers.table import SOLVERS

BASELINES = ("pinv", "dls")
COMPARED = (*BASELINES, "qp")  # Any other method was added with `--with`.


class Failure(IntEnum):
    NONE = 0
    STEP_LIMIT = 1  # A step was faster than the URDF allows.
    JOINT_LIMIT = 2  # A step left the URDF's range.
    NOT_CONVERGED = 3
    STOPPED_AT_JOINT_LIMIT = 4  # Not converged, and the iterations ended with a joint on its limit,
    STOPPED_AT_ELBOW_FLOOR = 5  # or with the elbow on the solver's own floor.
    NO_SOLUTION = 6  # The solver gave up, or its result was not finite.


_BROKEN_CHECKS = {LimitKind.JOINT_SPEED: Failure.STEP_LIMIT, LimitKind.JOINT_RANGE: Failure.JOINT_LIMIT}


class Outcome(NamedTuple):
    joints_rad: Array  # The solution. After a failure, the last valid iterate.
    failure: Failure = Failure.NONE
    joint: int = 0  # The one that broke a check, counted from 1.


def _failed(error: Exception, joints_rad: Array) -> Outcome:
    if isinstance(error, StepError) and error.kind in _BROKEN_CHECKS:
        return Outcome(joints_rad, _BROKEN_CHECKS[error.kind], error.joint + 1)
    return Outcome(joints_rad, Failure.NO_SOLUTION)


class Method(ABC):
    bounds_rad: Array | None = None  # That the limiter keeps for it, besides the joint ranges.

    @abstractmethod
    def solve(self, target_pose: Array, window: Window) -> Outcome: ...


class Iterating(Method):
    """Must converge. Its result depends on the target and the joints alone."""

    def __init__(self, iteration: Iteration, iterate: Callable[[Array, Array], tuple[Array, bool]]) -> None:
        self._iteration, self._iterate = iteration, iterate

    def solve(self, target_pose: Array, window: Window) -> Outcome:
        return self.solve_from(target_pose, window.position_rad)

    def solve_from(self, target_pose: Array, joints_rad: Array) -> Outcome:
        try:
            joints_rad, converged = self._iterate(target_pose, joints_rad)
        except (SolveError, np.linalg.LinAlgError) as error:
            return _failed(error, self._iteration.last_rad)
        return Outcome(joints_rad, Failure.NONE if converged else Failure.NOT_CONVERGED)


def baseline(trial: Trial, gain_per_s: float, damping: float | None = None) -> Iterating:
    """Resolved-rate IK: the pseudo-inverse, or with `damping`, damped least squares."""
    iteration, share = Iteration(trial.config, trial.rig.dt_s), gain_per_s * trial.rig.dt_s
    ridge = (damping or 0) ** 2 * np.eye(6)

    def step(joints_rad: Array, error: Array) -> Array:
        jacobian = iteration.kinematics.jacobian(joints_rad)
        if damping is None:
            full_rad: Array = np.linalg.pinv(jacobian).dot(error)
        else:
            full_rad = np.linalg.solve(jacobian.dot(jacobian.T) + ridge, error).dot(jacobian)
        return joints_rad + share * full_rad

    return Iterating(iteration, partial(iteration.run, step))


def qp(trial: Trial) -> Iterating:
    solver = IterativeSolver(SolverSetup(trial.rig, trial.arm))
    method = Iterating(solver.iteration, solver.iterate)
    method.bounds_rad = solver.bounds_rad(trial.start_rad)
    return method


class Added(Method):
    """Whatever `--solver` takes. As in a run, it solves once per cycle and is checked, but need not converge."""

    def __init__(self, trial: Trial, choice: str) -> None:
        self._arm, self._kinematics = trial.arm, Kinematics(trial.config)
        self._solver: Solver = build("--with", choice, SOLVERS, Solver, SolverSetup(trial.rig, trial.arm))
        self._checked = StepCheck(trial.config, self._solver.max_steps * trial.rig.dt_s, slack_rad=1e-6)
        self._last_target_pose: Array | None = None
        start_rad = read_only(trial.start_rad.copy())
        self._solver.reset(start_rad)
        self.bounds_rad = self._solver.bounds_rad(start_rad)

    def solve(self, target_pose: Array, window: Window) -> Outcome:
        joints_rad = window.position_rad
        tcp_pose = read_only(self._kinematics.tcp_pose(joints_rad))
        error = None if self._last_target_pose is None else gap(self._last_target_pose, tcp_pose)
        view = ArmView(State.ACTIVE, window, joints_rad, tcp_pose=tcp_pose, error=error)
        self._last_target_pose = target_pose = read_only(target_pose.copy())
        try:
            solution = self._solver.solve(target_pose, MappingProxyType({self._arm: view}))
            if not isinstance(solution, Solution) or np.shape(solution.joints_rad) != joints_rad.shape:
                name = type(self._solver).__name__
                raise TypeError(
                    f"{name}.solve must return a Solution of {len(joints_rad)} joints, not {solution!r:.200}"
                )
            return Outcome(self._checked(joints_rad, np.array(solution.joints_rad, float)))
        except SolveError as failure:
            self._solver.reset(joints_rad)  # The replay puts the arm at rest.
            return _failed(failure, joints_rad)
