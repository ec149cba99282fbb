"""Up to 30 Placo solves per cycle, with a J3 guide, a J4 floor and buffer, and manipulability near singularities."""

import math
from collections.abc import Mapping

import numpy as np

from assets.base.schema import Array
from envs.safety.causes import Limit, LimitKind
from twin.control.cycle import ArmView
from twin.control.solver import Solution, Solver, SolverSetup
from twin.solvers.iteration import MAX_ITERATIONS, Iteration
from twin.solvers.placo_model import PlacoModel

# Placo sums its tasks in the order of their addresses, so the last bits of a step differ from run to run.
# Cutting steps to this grid, about a microradian, makes runs repeat exactly.
_GRID_RAD = 2.0**-20
# Asked for the whole way at once, J3 runs at full speed, cannot brake in time, and swings the elbow to and fro.
GUIDE_DEG_S = 10.0
POSE_FREEDOMS = 6


def _ramp(value: float, full: float, zero: float) -> float:
    return min(max((zero - value) / (zero - full), 0.0), 1.0)


class IterativeSolver(Solver):
    """Keeps nothing between solves, so the one after a failure starts cleanly from the joints it is given.

    J4 is the robot's elbow, and J3 the joint before it. An arm with no spare joint has no guide, and one with no
    elbow has neither.
    """

    max_steps, from_measured = MAX_ITERATIONS, True

    def __init__(self, setup: SolverSetup) -> None:
        config, dt_s = setup.config, setup.rig.dt_s
        self._arm, self._qp, self._robot, self.iteration = setup.arm, config.qp, config.robot, Iteration(config, dt_s)
        self.model = PlacoModel(config, dt_s)
        solver, elbow = self.model.solver, config.robot.elbow
        self._guide, self._guide_step_rad = solver.add_joints_task(), math.radians(GUIDE_DEG_S) * dt_s
        self._guide.configure("j3", "soft", self._qp.j3_weight)
        self._guided = elbow - 1 if elbow and len(config.robot.joints) > POSE_FREEDOMS else None
        self._buffer = solver.add_joints_task()
        self._manipulability = solver.add_manipulability_task(self.model.flange, "both", 1.0)
        self._chain = config.robot.chain

    def iterate(self, target_pose: Array, joints_rad: Array) -> tuple[Array, bool]:
        """The joints that the iterations end at, and whether they converged. A failed one is a `SolveError`."""
        self.model.set_target(target_pose)
        return self.iteration.run(self._step, target_pose, joints_rad)

    def bounds_rad(self, joints_rad: Array) -> Array | None:
        """The floor. Solutions keep it too, but a fast elbow must brake for it before they get there."""
        if (elbow := self._robot.elbow) is None:
            return None
        bounds_rad, side = np.array([self._chain.lower_rad, self._chain.upper_rad]), self._side(joints_rad[elbow])
        bounds_rad[0 if side > 0 else 1, elbow] = side * math.radians(abs(self._qp.j4_min_deg))
        return bounds_rad

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        # A target out of reach is no failure here: the arm goes as near as it can.
        joints_rad, converged = self.iterate(target_pose, arms[self._arm].measured_rad)
        elbow = self._robot.elbow
        stretched = (
            not converged and elbow is not None and abs(joints_rad[elbow]) < math.radians(abs(self._qp.j4_warn_deg))
        )
        return Solution(joints_rad, (Limit(LimitKind.REACH),) if stretched else ())

    def _step(self, joints_rad: Array, _error: Array) -> Array:
        qp = self._qp
        if self._guided is not None:
            self._pull_toward_reference(self._guided, float(joints_rad[self._guided]))
        if (elbow := self._robot.elbow) is not None:
            self._keep_elbow_bent(elbow, float(joints_rad[elbow]))
        sigma = np.linalg.svd(self.iteration.kinematics.jacobian(joints_rad), compute_uv=False)[-1]
        closeness = _ramp(sigma, qp.manipulability_sigma_stop, qp.manipulability_sigma_warn)
        self._manipulability.configure("manipulability", "soft", qp.manipulability_weight * closeness)
        self.model.set_joints(joints_rad)
        step_rad: Array = self.model.solve() - joints_rad
        step_rad -= np.fmod(step_rad, _GRID_RAD)
        return joints_rad + step_rad

    def _pull_toward_reference(self, joint: int, angle_rad: float) -> None:
        pull_rad, limit_rad = math.radians(self._qp.j3_reference_deg) - angle_rad, self._guide_step_rad
        self._guide.set_joint(self._robot.joints[joint], angle_rad + min(max(pull_rad, -limit_rad), limit_rad))

    def _side(self, elbow_rad: float) -> float:
        """An elbow that is bent the other way gets the mirror image; it is never pulled through the straight arm."""
        bent = abs(elbow_rad) > math.radians(abs(self._qp.j4_min_deg)) / 2
        return math.copysign(1, elbow_rad if bent else self._qp.j4_warn_deg)

    def _keep_elbow_bent(self, joint: int, elbow_rad: float) -> None:
        qp, name = self._qp, self._robot.joints[joint]
        lower_rad, upper_rad = self._chain.lower_rad.item(joint), self._chain.upper_rad.item(joint)
        floor_rad, warn_rad = math.radians(abs(qp.j4_min_deg)), math.radians(abs(qp.j4_warn_deg))
        side = self._side(elbow_rad)
        # One that starts below the floor may stay there, or the first solve would make it jump.
        if side > 0:
            lower_rad = max(lower_rad, min(floor_rad, elbow_rad))
        else:
            upper_rad = min(upper_rad, max(-floor_rad, elbow_rad))
        self.model.robot.set_joint_limits(name, lower_rad, upper_rad)
        self._buffer.set_joint(name, side * warn_rad)
        self._buffer.configure("j4", "soft", qp.j4_weight * _ramp(side * elbow_rad, floor_rad, warn_rad))
