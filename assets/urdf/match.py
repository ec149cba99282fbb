"""Recognises a known robot in a URDF by its joint axes, whatever frames the file gives to its links."""

from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.robot import Capsule, Robot
from assets.urdf.skeleton import Skeleton, across, moved

# Room for rounded numbers and a factory calibration, well inside the guard's margin.
AXIS_TOLERANCE_M, AXIS_TOLERANCE_RAD = 0.003, 0.005


class Match(NamedTuple):
    robot: Robot
    base: Array  # 4 x 4: the known robot's base in the file's.
    flange_shift_m: Array  # From the known robot's flange to the file's.
    flange_turned: bool

    def capsules(self) -> list[Capsule]:
        """The known robot's, where the file has the arm. A flange that lies elsewhere gets one that reaches it."""
        capsules = []
        for capsule in self.robot.capsules:
            start_m, end_m = np.round(moved(self.base, np.array([capsule.start_m, capsule.end_m])), 4).tolist()
            capsules.append(Capsule(link=capsule.link, start_m=start_m, end_m=end_m, radius_m=capsule.radius_m))
        if np.linalg.norm(self.flange_shift_m) > AXIS_TOLERANCE_M:
            last = max(capsules, key=lambda capsule: capsule.link)
            end_m = np.round(last.end_m + self.flange_shift_m, 4).tolist()
            capsules.append(Capsule(link=last.link, start_m=last.end_m, end_m=end_m, radius_m=last.radius_m))
        return capsules


def _shoulder_frame(skeleton: Skeleton) -> Array:
    """A frame that the first two axes fix, so that it is the same place on the arm in any file."""
    up, side = skeleton.axes[0], across(skeleton.axes[1], skeleton.axes[0])
    side = side / np.linalg.norm(side)
    frame = np.eye(4)
    frame[:3] = np.c_[np.cross(side, up), side, up, skeleton.nearest_m(0, 1)]
    return frame


def match(robot: Robot, skeleton: Skeleton) -> Match | None:
    known = robot.chain.skeleton
    if len(known.axes) != len(skeleton.axes) or skeleton.is_parallel(0, 1):
        return None
    base = _shoulder_frame(skeleton) @ np.linalg.inv(_shoulder_frame(known))
    turned_rad = np.linalg.norm(known.axes @ base[:3, :3].T - skeleton.axes, axis=1)
    apart_m = np.linalg.norm(across(moved(base, known.points_m) - skeleton.points_m, skeleton.axes), axis=1)
    if turned_rad.max() > AXIS_TOLERANCE_RAD or apart_m.max() > AXIS_TOLERANCE_M:
        return None
    difference = skeleton.flange - base @ known.flange
    return Match(robot, base, difference[:3, 3], bool(np.abs(difference[:3, :3]).max() > 2 * AXIS_TOLERANCE_RAD))
