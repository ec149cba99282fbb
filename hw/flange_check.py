"""Our poses against a controller's."""

import math

from assets.base.poses import gap
from assets.base.schema import Array
from assets.flange import flange_pose
from assets.robot import Robot
from hw.real_arm import Finding

# Above the rounding of the protocol and a factory calibration, and below the 5.6 mm between the nearest variants.
TOLERANCE_MM, TOLERANCE_DEG = 3.0, 0.5


def compare(ours: Array, theirs: Array, what: str, fix: str) -> Finding:
    distance_m, angle_rad = gap(ours, theirs)
    text = f"{what} differ by {1000 * distance_m:.1f} mm and {math.degrees(angle_rad):.2f} degrees"
    agree = 1000 * distance_m <= TOLERANCE_MM and math.degrees(angle_rad) <= TOLERANCE_DEG
    return Finding("ok", text) if agree else Finding("fail", text, fix)


def compare_flange(robot: Robot, name: str, joints_rad: Array, their_pose: Array) -> Finding:
    where = f"arms.{name}.robot"
    fix = f"the rig describes another arm: correct {where}.urdf and its base_link"
    if robot.flange_lengths_m:
        fix += f", or state {where}.variant"
    return compare(flange_pose(robot, joints_rad), their_pose, "our flange pose and the controller's", fix)
