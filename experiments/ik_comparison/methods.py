"""The methods under comparison. Each gives one cycle's joint target, or None if its solve failed."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.safety.limits import JointLimiter
from twin.control.cycle import ArmView, State
from twin.control.solver import SolveError, SolverSetup
from twin.solvers.iteration import Iteration
from twin.solvers.iterative import IterativeSolver
from twin.solvers.predictive.solver import PredictiveSolver

# Where both baselines succeed most often on recorded motion: less runs out of iterations, more breaks the step limit.
DEFAULT_GAIN_PER_S = 12.0


class Method(Protocol):
    def __call__(self, target_pose: Array, limiter: JointLimiter) -> Array | None:
        """`limiter` holds the method's joint state."""


def _converged(iterate: Callable[[Array, Array], tuple[Array, bool]]) -> Method:
    def solve(target_pose: Array, limiter: JointLimiter) -> Array | None:
        try:
            joints_rad, converged = iterate(target_pose, limiter.position_rad)
        except (SolveError, np.linalg.LinAlgError):
            return None
        return joints_rad if converged else None

    return solve


def baseline(rig: Rig, arm: str, gain_per_s: float, damping: float | None = None) -> Method:
    """Resolved-rate IK: the pseudo-inverse, or with `damping`, damped least squares."""
    iteration, share = Iteration(rig.arm(arm), rig.dt_s), gain_per_s * rig.dt_s
    ridge = (damping or 0) ** 2 * np.eye(6)

    def step(joints_rad: Array, error: Array) -> Array:
        jacobian = iteration.kinematics.jacobian(joints_rad)
        if damping is None:
            return joints_rad + share * (np.linalg.pinv(jacobian) @ error)
        return joints_rad + share * (jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + ridge, error))

    return _converged(lambda target_pose, joints_rad: iteration.run(step, target_pose, joints_rad))


def qp(rig: Rig, arm: str) -> Method:
    return _converged(IterativeSolver(SolverSetup(rig, arm)).iterate)


def predictive(rig: Rig, arm: str, start_rad: Array) -> Method:
    """It plans within the acceleration limit and solves once, so it passes the hard checks but no convergence test."""
    solver = PredictiveSolver(SolverSetup(rig, arm))
    solver.reset(start_rad)
    iteration = Iteration(rig.arm(arm), rig.dt_s)

    def solve(target_pose: Array, limiter: JointLimiter) -> Array | None:
        joints_rad = limiter.position_rad
        try:
            view = ArmView(State.ACTIVE, limiter.window, joints_rad)
            return iteration.checked(joints_rad, solver.solve(target_pose, {arm: view}).joints_rad)
        except SolveError:
            solver.reset(joints_rad)
            return None

    return solve
