"""Which way to move the spare joint: back to where the operator found it, unless a limit or a singularity is near."""

import numpy as np

from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from hw.arm import JointLimits

LIMIT_ZONE_RAD = 0.4
LIMIT_WEIGHT = 8.0  # Against the pull of the first joints.
# The effort is that of a hand's usual mix: about a radian of turn for each 0.18 m of shift.
_WEIGHTS = np.array([[1.0]] * 3 + [[0.18]] * 3)
HIGH_EFFORT = 6.0  # Here the weakest direction moves the TCP by about 0.07 m per radian.
EFFORT_WEIGHT_RAD2 = 4.0
_PROBE_RAD = 1e-3
_FLOOR = 0.003**2 * np.eye(6)  # Keeps the effort finite at a singularity.


def _effort(jacobians: Array) -> Array:
    """The log of the joint speed squared that a unit of TCP motion takes."""
    weighted = jacobians * _WEIGHTS
    effort: Array = np.log(np.linalg.inv(weighted @ weighted.mT + _FLOOR).trace(axis1=-2, axis2=-1))
    return effort


class Posture:
    """A cost of the joints alone, zero at the first ones. So one tool pose always leads to the same joints."""

    def __init__(self, kinematics: Kinematics, first_rad: Array, limits: JointLimits) -> None:
        self._kinematics, self._first_rad = kinematics, first_rad
        self._lower_rad = np.minimum(limits.lower_rad + LIMIT_ZONE_RAD, first_rad)
        self._upper_rad = np.maximum(limits.upper_rad - LIMIT_ZONE_RAD, first_rad)
        self._high_effort = max(HIGH_EFFORT, float(_effort(kinematics.jacobian(first_rad))))

    def descent_rad(self, joints_rad: Array) -> Array:
        into_zones_rad = joints_rad - np.clip(joints_rad, self._lower_rad, self._upper_rad)
        descent_rad: Array = self._first_rad - joints_rad - LIMIT_WEIGHT * into_zones_rad
        effort = float(_effort(self._kinematics.jacobian(joints_rad)))
        if effort > self._high_effort:
            probes_rad = joints_rad + _PROBE_RAD * np.eye(len(joints_rad))
            slopes = (
                _effort(np.array([self._kinematics.jacobian(probe) for probe in probes_rad])) - effort
            ) / _PROBE_RAD
            descent_rad -= EFFORT_WEIGHT_RAD2 * min(effort - self._high_effort, 1) * slopes
        return descent_rad
