"""The elbow and a start pose of an arm that the twin does not know."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from assets.base.schema import Array
from assets.rig import Workspace
from assets.robot import Capsule
from assets.urdf.capsules import ends_m, gaps_m
from assets.urdf.chain import Chain
from assets.urdf.skeleton import Skeleton, across

LEAST_BONE = 0.15  # Of the arm's length: both the upper arm and the forearm are longer.
SEEDS, STEPS = 100, 40
RANGE_MARGIN = 0.08  # The share of each end of a range that a start pose keeps out of.
WANTED_GAP_M = 0.015


def find_elbow(chain: Chain) -> tuple[int, float] | None:
    """The joint between the two longest stretches of the arm, as an index, and its angle in radians at full reach."""
    skeleton, count = chain.skeleton, len(chain.joints)
    best, longest_m = None, LEAST_BONE * skeleton.length_m
    for joint in range(2, count - 1):
        if skeleton.is_parallel(joint, joint + 1):
            wrist_m = skeleton.points_m[joint + 1]
        else:
            wrist_m = skeleton.nearest_m(joint + 2, joint + 1) if joint + 2 < count else skeleton.flange[:3, 3]
        axis, elbow_m = skeleton.axes[joint], skeleton.points_m[joint]
        upper_m, lower_m = across(elbow_m - skeleton.nearest_m(1, 0), axis), across(wrist_m - elbow_m, axis)
        if (shorter_m := min(math.hypot(*upper_m), math.hypot(*lower_m))) > longest_m:
            straight_rad = math.atan2(np.cross(lower_m, upper_m) @ axis, lower_m @ upper_m)
            middle_rad = (chain.lower_rad[joint] + chain.upper_rad[joint]) / 2
            best, longest_m = (joint, middle_rad + math.remainder(straight_rad - middle_rad, math.tau)), shorter_m
    return best


def outward(skeleton: Skeleton, last_mass_m: Array) -> Array | None:
    """The direction of the last axis that leads away from the wrist. None if the last joint does not roll."""
    if skeleton.is_parallel(-1, -2):
        return None
    axis, wrist_m = skeleton.axes[-1], skeleton.nearest_m(-1, -2)
    for point_m in (skeleton.flange[:3, 3], last_mass_m, wrist_m + skeleton.flange[:3, 2]):
        if abs(along_m := (point_m - wrist_m) @ axis) > 0.005:
            direction: Array = math.copysign(1, along_m) * axis
            return direction
    return None


def _linearised(skeleton: Skeleton, tcp: Array, target: Array, joints_rad: Array) -> tuple[Array, Array]:
    """The TCP's Jacobians and errors, with distances in thirds of the arm's length."""
    motions, unit_m = skeleton.motions(joints_rad), skeleton.length_m / 3
    poses = motions[:, -1] @ skeleton.flange @ tcp
    axes, points_m = skeleton.moved_axes(motions)
    jacobians = np.concatenate([np.cross(axes, poses[:, None, :3, 3] - points_m) / unit_m, axes], axis=2).mT
    turns_rad = Rotation.from_matrix(target[:3, :3] @ poses[:, :3, :3].mT).as_rotvec()
    return jacobians, np.c_[(target[:3, 3] - poses[:, :3, 3]) / unit_m, turns_rad]


def find_start(
    chain: Chain,
    range_rad: tuple[Array, Array],
    tcp: Array,
    target: Array,
    workspace: Workspace,
    capsules: Sequence[Capsule],
    never_collide: Collection[tuple[int, int]],
) -> Array:
    """Joints that bring the TCP near a 4 x 4 target, with the arm clear of itself and of the ground."""
    skeleton, (lower_rad, upper_rad) = chain.skeleton, range_rad
    # Where a joint has more than a turn, the turn nearest to zero is enough.
    middle_rad = np.clip(0, np.minimum(lower_rad + math.pi, upper_rad), np.maximum(upper_rad - math.pi, lower_rad))
    wide = upper_rad - lower_rad > math.tau
    middle_rad = np.where(wide, middle_rad, (lower_rad + upper_rad) / 2)
    half_rad = np.where(wide, math.pi, (upper_rad - lower_rad) * (0.5 - RANGE_MARGIN))
    joints_rad = middle_rad + half_rad * np.random.default_rng(0).uniform(-1, 1, (SEEDS, len(half_rad)))
    for _ in range(STEPS):
        jacobians, errors = _linearised(skeleton, tcp, target, joints_rad)
        steps_rad = jacobians.mT @ np.linalg.solve(jacobians @ jacobians.mT + 0.02 * np.eye(6), errors[..., None])
        joints_rad = np.clip(
            joints_rad + steps_rad[..., 0].clip(-0.5, 0.5), middle_rad - half_rad, middle_rad + half_rad
        )

    jacobians, errors = _linearised(skeleton, tcp, target, joints_rad)
    motions = skeleton.motions(joints_rad)
    gaps = [gap_m for pair, gap_m in gaps_m(capsules, motions).items() if pair not in never_collide]
    for capsule in capsules:
        if capsule.link > 2:  # The shoulder stays where it is.
            gaps.append(ends_m(capsule, motions)[..., 2].min(axis=0) - capsule.radius_m - skeleton.foot_m[2])
    tcps_m = (motions[:, -1] @ skeleton.flange @ tcp)[:, :3, 3]
    elbow = find_elbow(chain)
    elbow_height_m = skeleton.moved_axes(motions)[1][:, elbow[0] if elbow else len(chain.joints) // 2, 2]
    cost = (
        100 * (WANTED_GAP_M - np.min([np.full(SEEDS, WANTED_GAP_M), *gaps], axis=0)) / WANTED_GAP_M
        + 50 * np.array([not workspace.contains(tcp_m) for tcp_m in tcps_m])
        + 10 * np.linalg.norm(errors, axis=1)
        + 2 * np.mean(((joints_rad - middle_rad) / half_rad) ** 2, axis=1)
        - 2 * np.linalg.svd(jacobians, compute_uv=False)[:, -1]  # Far from a singularity.
        - 15 * elbow_height_m / skeleton.length_m
    )
    start_rad: Array = joints_rad[cost.argmin()]
    return start_rad
