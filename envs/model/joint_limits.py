"""The joint limits that an arm is driven under."""

import numpy as np

from assets.rig import ArmConfig
from assets.rig_file import joint_range_deg
from hw.arm import JointLimits


def joint_limits(arm: ArmConfig, speed_scale: float = 1.0) -> JointLimits:
    """The stricter of the URDF's and the rig's limits. The scale spares acceleration, so braking stays strong."""
    lower_rad, upper_rad = np.radians(joint_range_deg(arm))
    speed_rad_s = np.minimum(arm.robot.chain.speed_rad_s, np.radians(arm.limits.speed_deg_s))
    acceleration_rad_s2 = np.radians(arm.limits.acceleration_deg_s2) * np.ones_like(speed_rad_s)
    return JointLimits(lower_rad, upper_rad, speed_scale * speed_rad_s, acceleration_rad_s2)


def stricter(first: JointLimits, second: JointLimits) -> JointLimits:
    return JointLimits(np.maximum(first.lower_rad, second.lower_rad), *np.minimum(first[1:], second[1:]))
