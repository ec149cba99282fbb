"""Which way to move the spare joint: toward poses that accelerate the TCP easily, away from joint limits."""

import numpy as np

from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from hw.arm import JointLimits

LIMIT_ZONE_RAD = 0.4
LIMIT_WEIGHT = 0.5
# The effort is that of a hand's usual mix: about a radian of turn for each 0.18 m of shift.
_WEIGHTS = np.array([[1.0]] * 3 + [[0.18]] * 3)
_PROBE_RAD = 1e-3
_FLOOR = 0.003**2 * np.eye(6)  # Keeps the cost finite at a singularity.


def posture_descent(kinematics: Kinematics, joints_rad: Array, limits: JointLimits) -> Array:
    """Downhill on the log of the joint effort that a unit of TCP motion takes, plus a bowl at each limit."""
    probes_rad = joints_rad + _PROBE_RAD * np.eye(len(joints_rad) + 1, len(joints_rad), -1)
    jacobians = np.array([kinematics.jacobian(probe) for probe in probes_rad]) * _WEIGHTS
    effort = np.log(np.linalg.inv(jacobians @ jacobians.mT + _FLOOR).trace(axis1=1, axis2=2))
    near_lower = np.maximum(limits.lower_rad + LIMIT_ZONE_RAD - joints_rad, 0)
    near_upper = np.maximum(joints_rad + LIMIT_ZONE_RAD - limits.upper_rad, 0)
    from_limits = (near_lower - near_upper) * (2 * LIMIT_WEIGHT / LIMIT_ZONE_RAD**2)
    descent: Array = (effort[0] - effort[1:]) / _PROBE_RAD + from_limits
    return descent
