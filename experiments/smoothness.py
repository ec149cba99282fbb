"""How smooth joint commands are. Each measure takes one row of joints per cycle."""

import numpy as np

from assets.base.schema import Array

NOTICEABLE_DEG_S2 = 30.0
AT_LIMIT_SHARE = 0.99


def jerk_deg_s3(commands_rad: Array, dt_s: float) -> float:
    """The RMS over joints and cycles."""
    return float(np.degrees(np.sqrt(np.mean(np.diff(commands_rad, 3, axis=0) ** 2))) / dt_s**3)


def share_at_limit(commands_rad: Array, dt_s: float, limits_rad_s2: Array) -> float:
    """Of the cycles, those with some joint at its acceleration limit."""
    accelerations_rad_s2 = np.abs(np.diff(commands_rad, 2, axis=0)) / dt_s**2
    return float((accelerations_rad_s2 >= AT_LIMIT_SHARE * limits_rad_s2).any(axis=1).mean())


def reversals_1_s(commands_rad: Array, dt_s: float) -> float:
    """Chatter: how often the worst joint's noticeable acceleration changes its sign."""
    accelerations_deg_s2 = np.degrees(np.diff(commands_rad, 2, axis=0)) / dt_s**2
    signs = [np.sign(joint[np.abs(joint) > NOTICEABLE_DEG_S2]) for joint in accelerations_deg_s2.T]
    return max(int(np.count_nonzero(np.diff(joint))) for joint in signs) / (len(commands_rad) * dt_s)
