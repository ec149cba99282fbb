"""The loop that every iterative IK method runs in: one budget, one test of convergence, one set of hard checks."""

import math
from collections.abc import Callable

import numpy as np

from assets.base.poses import plain_difference
from assets.base.schema import Array
from assets.rig import ArmConfig
from envs.model.kinematics import Kinematics
from twin.control.solver import SolveError
from twin.control.step_check import StepCheck

MAX_ITERATIONS = 30
POSITION_TOLERANCE_M = 0.002
ORIENTATION_TOLERANCE_RAD = 0.005
_ROUNDING_RAD = 1e-9

# From the joints and the TCP's error along the base's axes, the next joints.
Step = Callable[[Array, Array], Array]


class Iteration:
    def __init__(self, arm: ArmConfig, dt_s: float) -> None:
        self.kinematics, self.checked = Kinematics(arm), StepCheck(arm, dt_s, _ROUNDING_RAD)
        self.last_rad = arm.start_rad  # Where the last step started, which explains a failure.

    def run(self, step: Step, target_pose: Array, joints_rad: Array) -> tuple[Array, bool]:
        """The joints that the steps end at, and whether they converged. Breaking a check is a `SolveError`."""
        values = target_pose.tolist()
        if len(values) != 7 or not math.isfinite(sum(values)) or abs(math.hypot(*values[3:]) - 1) > 1e-3:
            raise SolveError("the target is not a finite position and a unit quaternion")
        error = plain_difference(self.kinematics.tcp_pose(joints_rad).tolist(), values)
        for _ in range(MAX_ITERATIONS):
            self.last_rad = joints_rad
            joints_rad = self.checked(joints_rad, step(joints_rad, np.array(error)))
            error = plain_difference(self.kinematics.tcp_pose(joints_rad).tolist(), values)
            if math.hypot(*error[:3]) <= POSITION_TOLERANCE_M and math.hypot(*error[3:]) <= ORIENTATION_TOLERANCE_RAD:
                return joints_rad, True
        return joints_rad, False
