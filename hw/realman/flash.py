"""Writes joint limits into the controller's flash. No run does this; only `twin.calibrate limits`."""

import time

import numpy as np
from numpy.typing import NDArray

from hw.arm import ArmError, JointLimits
from hw.realman.checks import HEALTH_CHECKS, LIMIT_KINDS, read_limits
from hw.realman.link import Link

MIN_ACCELERATION_PER_SPEED = 1.5
MAX_ACCELERATION_DEG_S2 = 3000.0
TOLERANCE = 0.2  # In degrees, and their rates. A URDF's radians are rounded, and that is worth no write.


def differences(stored: JointLimits, wanted: JointLimits) -> NDArray[np.bool_]:
    """One row per kind of limit, one column per joint."""
    return np.array(np.degrees(np.abs(np.subtract(stored, wanted))) > TOLERANCE)


def require_ready(link: Link, wanted: JointLimits) -> None:
    if fault := next(filter(None, (check(link) for check in HEALTH_CHECKS)), None):
        raise ArmError(str(fault))
    before_deg = link.call("get_joint_degree")
    time.sleep(0.1)
    joints_rad = np.radians(link.call("get_joint_degree"))
    if np.abs(np.degrees(joints_rad) - before_deg).max() > 0.1:
        raise ArmError("the arm is moving; stop the program that drives it")
    outside = (joints_rad < wanted.lower_rad) | (joints_rad > wanted.upper_rad)
    if outside.any():
        raise ArmError(f"joint {outside.argmax() + 1} is outside its new range; move it inside first")


def write_limits(link: Link, wanted: JointLimits) -> None:
    """A joint takes new limits only while it is disabled, and does not enable itself again."""
    stored = read_limits(link)
    changed, wanted_deg = differences(stored, wanted), np.degrees(wanted)
    for joint in np.flatnonzero(changed.any(axis=0)).tolist():
        # In this order, acceleration stays high enough for the speed between the two writes.
        order = (0, 1, 2, 3) if wanted.speed_rad_s[joint] < stored.speed_rad_s[joint] else (0, 1, 3, 2)
        try:
            link.call("set_joint_en_state", joint + 1, 0)
            for kind in order:
                if changed[kind, joint]:
                    link.call(f"set_joint_{LIMIT_KINDS[kind]}", joint + 1, round(float(wanted_deg[kind, joint]), 2))
            link.call("set_joint_en_state", joint + 1, 1)
        except ArmError as error:
            raise ArmError(
                f"joint {joint + 1}: {error}; it may be disabled, so check it on the teach pendant"
            ) from error
    if differences(read_limits(link), wanted).any():
        raise ArmError("the controller took the limits but reports others; check them on the teach pendant")
