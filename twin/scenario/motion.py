"""A TCP path over time."""

import math
from dataclasses import dataclass, replace

import numpy as np

from assets.base.poses import interpolate
from assets.base.schema import Array

MAX_DURATION_S = 4 * 3600.0


@dataclass(frozen=True)
class Motion:
    times_s: Array  # Strictly increasing.
    poses: Array  # One row of x, y, z, qx, qy, qz, qw per time, in the arm's base frame.
    gripper: Array | None = None  # 0 is closed, 1 is open.
    start_rad: Array | None = None
    source: str = "unknown"

    def resampled(self, rate_hz: float) -> "Motion":
        """Row k is the pose k / rate after the first; the last row is the last pose."""
        elapsed_s = self.times_s - self.times_s[0]
        # The allowance keeps a time that was rounded in a file from adding a row.
        times_s = np.arange(math.ceil(elapsed_s[-1] * rate_hz - 0.01) + 1) / rate_hz
        position = np.interp(times_s, elapsed_s, np.arange(len(elapsed_s)))
        before = position.astype(int)
        after = np.minimum(before + 1, len(elapsed_s) - 1)
        poses = interpolate(self.poses[before], self.poses[after], position - before)
        poses[0], poses[-1] = self.poses[0], self.poses[-1]
        gripper = None if self.gripper is None else np.interp(times_s, elapsed_s, self.gripper)
        return replace(self, times_s=times_s, poses=poses, gripper=gripper)
