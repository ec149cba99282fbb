"""A TCP path over time."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from assets.base.poses import interpolate
from assets.base.schema import Array
from twin.episodes.scene import RecordedScene

MAX_DURATION_S = 4 * 3600.0
Replay = Literal["joints", "poses", "as recorded"]


@dataclass(frozen=True)
class Motion:
    times_s: Array  # Strictly increasing.
    poses: Array  # One row of x, y, z, qx, qy, qz, qw per time, in the arm's base frame.
    gripper: Array | None = None  # 0 is closed, 1 is open.
    start_rad: Array | None = None
    source: str = "unknown"
    joints_rad: Array | None = None  # One row per time. A motion that has them is played by joints; `poses` are theirs.
    scene: RecordedScene | None = None  # Of a take in a simulated task.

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
        joints_rad = self.joints_rad
        if joints_rad is not None:
            joints_rad = np.column_stack([np.interp(times_s, elapsed_s, column) for column in joints_rad.T])
        return replace(self, times_s=times_s, poses=poses, gripper=gripper, joints_rad=joints_rad)

    def ahead(self, row: int, seconds: Array) -> Array:
        """The joints, or else the poses, at the first row from each of these times after this row's."""
        rows = self.times_s.searchsorted(self.times_s[row] + seconds - 1e-6)
        table = self.poses if self.joints_rad is None else self.joints_rad
        later: Array = table.take(rows, axis=0, mode="clip")
        return later
