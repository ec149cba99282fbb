"""Up to 30 Placo solves per cycle, with a J3 guide, a J4 floor and buffer, and manipulability near singularities."""

import math
from collections.abc import Mapping

import numpy as np

from assets.poses import pose_error
from assets.rig import Rig
from assets.schema import Array
from envs.env import ArmState
from envs.kinematics import Kinematics
from twin.solvers import Solver
from twin.solvers.placo_model import PlacoModel

MAX_ITERATIONS = 30
POSITION_TOLERANCE_M = 0.002
ORIENTATION_TOLERANCE_RAD = 0.005


def _ramp(value: float, full: float, zero: float) -> float:
    return min(max((zero - value) / (zero - full), 0.0), 1.0)


class IterativeSolver(Solver):
    max_steps = MAX_ITERATIONS

    def __init__(self, rig: Rig, arm: str) -> None:
        config = rig.arm(arm)
        self._arm, self._qp, self._kinematics = arm, config.qp, Kinematics(config)
        self.model = PlacoModel(config, rig.dt_s)
        solver, joints, chain = self.model.solver, config.robot.joints, config.robot.chain
        guide = solver.add_joints_task()
        guide.set_joint(joints[2], math.radians(self._qp.j3_reference_deg))
        guide.configure("j3", "soft", self._qp.j3_weight)
        self._buffer = solver.add_joints_task()
        self._buffer.set_joint(joints[3], math.radians(self._qp.j4_warn_deg))
        self._manipulability = solver.add_manipulability_task(self.model.flange, "both", 1.0)
        self._elbow, self._elbow_upper_rad = joints[3], float(chain.upper_rad[3])

    def iterate(self, target_pose: Array, joints_rad: Array) -> tuple[Array, bool]:
        """The joints that the iterations end at, and whether they converged."""
        qp, model = self._qp, self.model
        model.set_target(target_pose)
        for _ in range(MAX_ITERATIONS):
            floor_rad = min(math.radians(qp.j4_min_deg), joints_rad[3])
            model.robot.set_joint_limits(self._elbow, floor_rad, self._elbow_upper_rad)
            closeness = _ramp(math.degrees(joints_rad[3]), qp.j4_min_deg, qp.j4_warn_deg)
            self._buffer.configure("j4", "soft", qp.j4_weight * closeness)
            sigma = np.linalg.svd(self._kinematics.jacobian(joints_rad), compute_uv=False)[-1]
            closeness = _ramp(sigma, qp.manipulability_sigma_stop, qp.manipulability_sigma_warn)
            self._manipulability.configure("manipulability", "soft", qp.manipulability_weight * closeness)
            model.set_joints(joints_rad)
            joints_rad = model.solve()
            distance_m, angle_rad = pose_error(self._kinematics.tcp_pose(joints_rad), target_pose)
            if distance_m <= POSITION_TOLERANCE_M and angle_rad <= ORIENTATION_TOLERANCE_RAD:
                return joints_rad, True
        return joints_rad, False

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        # A target out of reach is no failure here: the arm goes as near as it can.
        return self.iterate(target_pose, arms[self._arm].measured_rad)[0]
