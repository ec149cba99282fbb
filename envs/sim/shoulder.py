"""Shoulders that sit so low that their capsules, which are fatter than the links, always touch the table's margin."""

import itertools

import numpy as np

from assets.base.poses import to_matrix
from assets.rig import Rig
from assets.urdf.skeleton import moved

SHOULDER_JOINTS = 2
ANGLES = 9  # Tried for each of them.
SUNK_M = 0.001


def low_capsules(rig: Rig, name: str) -> dict[str, int]:
    """The names and links of those that no motion lifts clear, on an arm that stands upright on the table.

    Checking them against the table would slow or stop every motion, and would protect nothing.
    """
    arm, table_m = rig.arm(name), rig.collisions.table_height_m
    chain, mount = arm.robot.chain, to_matrix(arm.mount)
    skeleton = chain.skeleton
    if table_m is None or moved(mount, skeleton.foot_m)[2] < table_m - SUNK_M:
        return {}
    if abs(mount[2, :3] @ skeleton.axes[0]) < 0.9999:
        return {}
    angles_rad = np.linspace(chain.lower_rad, chain.upper_rad, ANGLES).T[:SHOULDER_JOINTS]
    joints_rad = np.zeros((ANGLES**SHOULDER_JOINTS, len(chain.joints)))
    joints_rad[:, :SHOULDER_JOINTS] = list(itertools.product(*angles_rad))
    motions, low = mount @ skeleton.motions(joints_rad), {}
    for index, capsule in enumerate(arm.robot.capsules):
        if 0 < capsule.link <= SHOULDER_JOINTS:
            heights_m = moved(motions[:, capsule.link, None], np.array([capsule.start_m, capsule.end_m]))[..., 2]
            if heights_m.min(axis=1).max() - capsule.radius_m < table_m + rig.collisions.margin_m:
                low[f"{name}/capsule_{index}"] = capsule.link
    return low
