"""Up to 30 Placo solves per cycle, with a J3 guide, a J4 floor and buffer, and manipulability near singularities."""

import math
from collections.abc import Mapping

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.arm_state import ArmState
from twin.solvers import SolveError, Solver
from twin.solvers.iteration import MAX_ITERATIONS, Iteration
from twin.solvers.placo_model import PlacoModel

# Placo sums its tasks in the order of their addresses, so the last bits of a step differ from run to run.
# Cutting steps to this grid, about a microradian, makes runs repeat exactly.
_GRID_RAD = 2.0**-20
# Asked for the whole way at once, J3 runs at full speed, cannot brake in time, and swings the elbow to and fro.
GUIDE_DEG_S = 10.0


def _ramp(value: float, full: float, zero: float) -> float:
    return min(max((zero - value) / (zero - full), 0.0), 1.0)


class IterativeSolver(Solver):
    """Keeps nothing between solves, so the one after a failure starts cleanly from the joints it is given."""

    max_steps = MAX_ITERATIONS

    def __init__(self, rig: Rig, arm: str) -> None:
        config = rig.arm(arm)
        self._arm, self._qp, self._iteration = arm, config.qp, Iteration(config, rig.dt_s)
        self.model = PlacoModel(config, rig.dt_s)
        solver, joints, chain = self.model.solver, config.robot.joints, config.robot.chain
        self._guide = solver.add_joints_task()
        self._guide.configure("j3", "soft", self._qp.j3_weight)
        self._guided, self._guide_step_rad = joints[2], math.radians(GUIDE_DEG_S) * rig.dt_s
        self._buffer = solver.add_joints_task()
        self._manipulability = solver.add_manipulability_task(self.model.flange, "both", 1.0)
        self._elbow, self._elbow_range_rad = joints[3], (float(chain.lower_rad[3]), float(chain.upper_rad[3]))

    def iterate(self, target_pose: Array, joints_rad: Array) -> tuple[Array, bool]:
        """The joints that the iterations end at, and whether they converged. A failed one is a `SolveError`."""
        self.model.set_target(target_pose)
        return self._iteration.run(self._step, target_pose, joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        # A target out of reach is no failure here: the arm goes as near as it can.
        return self.iterate(target_pose, arms[self._arm].measured_rad)[0]

    def _step(self, joints_rad: Array, _error: Array) -> Array:
        qp = self._qp
        pull_rad, limit_rad = math.radians(qp.j3_reference_deg) - joints_rad[2], self._guide_step_rad
        self._guide.set_joint(self._guided, joints_rad[2] + min(max(pull_rad, -limit_rad), limit_rad))
        self._keep_elbow_bent(float(joints_rad[3]))
        sigma = np.linalg.svd(self._iteration.kinematics.jacobian(joints_rad), compute_uv=False)[-1]
        closeness = _ramp(sigma, qp.manipulability_sigma_stop, qp.manipulability_sigma_warn)
        self._manipulability.configure("manipulability", "soft", qp.manipulability_weight * closeness)
        self.model.set_joints(joints_rad)
        try:
            step_rad: Array = self.model.solve() - joints_rad
        except RuntimeError as error:
            raise SolveError(str(error)) from error
        step_rad -= np.fmod(step_rad, _GRID_RAD)
        return joints_rad + step_rad

    def _keep_elbow_bent(self, elbow_rad: float) -> None:
        qp, (lower_rad, upper_rad) = self._qp, self._elbow_range_rad
        floor_rad, warn_rad = math.radians(abs(qp.j4_min_deg)), math.radians(abs(qp.j4_warn_deg))
        # An elbow that is bent the other way gets the mirror image; it is never pulled through the straight arm.
        side = math.copysign(1, elbow_rad if abs(elbow_rad) > floor_rad / 2 else qp.j4_warn_deg)
        # One that starts below the floor may stay there, or the first solve would make it jump.
        if side > 0:
            lower_rad = max(lower_rad, min(floor_rad, elbow_rad))
        else:
            upper_rad = min(upper_rad, max(-floor_rad, elbow_rad))
        self.model.robot.set_joint_limits(self._elbow, lower_rad, upper_rad)
        self._buffer.set_joint(self._elbow, side * warn_rad)
        self._buffer.configure("j4", "soft", qp.j4_weight * _ramp(side * elbow_rad, floor_rad, warn_rad))
