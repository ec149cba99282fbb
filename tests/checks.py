"""Assertions that several test files share."""

import numpy as np


def assert_within_limits(commands_rad, limits, rate_hz=90):
    velocities = np.diff(commands_rad, axis=0) * rate_hz
    assert ((commands_rad >= limits.lower_rad) & (commands_rad <= limits.upper_rad)).all()
    assert (np.abs(velocities) <= limits.speed_rad_s).all()
    assert (np.abs(np.diff(velocities, axis=0)) * rate_hz <= limits.acceleration_rad_s2).all()
