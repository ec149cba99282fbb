"""An arm as its joint axes, in the base frame with every joint at zero. It moves to many poses at once."""

from typing import NamedTuple

import numpy as np

from assets.base.schema import Array

PARALLEL = 0.02  # The sine of the angle under which two axes count as parallel.


def turns(axes: Array, angles_rad: Array) -> Array:
    """The rotation matrix about each of N unit axes. The angles are ... x N."""
    cross = np.cross(np.eye(3), axes[:, None])
    sines, cosines = np.sin(angles_rad)[..., None, None], np.cos(angles_rad)[..., None, None]
    matrices: Array = np.eye(3) + sines * cross + (1 - cosines) * (cross @ cross)
    return matrices


def turn_onto(direction: Array) -> Array:
    """The rotation matrix of the shortest turn that takes z to this unit vector."""
    axis: Array = np.array([-direction[1], direction[0], 0.0])
    sine = np.linalg.norm(axis)
    axis = axis / sine if sine > PARALLEL else np.array([1.0, 0, 0])
    matrix: Array = turns(axis[None], np.arctan2([sine], direction[2]))[0]
    return matrix


def moved(pose: Array, points_m: Array) -> Array:
    """Points under a 4 x 4 pose. Stacks of either are broadcast."""
    result: Array = (pose[..., :3, :3] @ points_m[..., None])[..., 0] + pose[..., :3, 3]
    return result


def across(vectors: Array, axis: Array) -> Array:
    """The part of each vector that is at right angles to the unit axis."""
    result: Array = vectors - np.vecdot(vectors, axis)[..., None] * axis
    return result


class Skeleton(NamedTuple):
    axes: Array  # A unit vector for each joint.
    points_m: Array  # Each joint's origin.
    foot_m: Array  # The origin of the link that carries the first joint.
    flange: Array  # 4 x 4.

    @property
    def length_m(self) -> float:
        """From the foot, through each joint, to the flange."""
        return float(sum(np.linalg.norm(self.span_m(link)) for link in range(len(self.axes) + 1)))

    def span_m(self, link: int) -> Array:
        """From the joint that moves this link to the next joint, or to the flange."""
        corners_m = [self.foot_m, *self.points_m, self.flange[:3, 3]]
        span_m: Array = corners_m[link + 1] - corners_m[link]
        return span_m

    def motions(self, joints_rad: Array) -> Array:
        """For each row of joints, the 4 x 4 motion of the base and of each link away from where it is at zero."""
        steps = np.tile(np.eye(4), (len(joints_rad), len(self.axes) + 1, 1, 1))
        steps[:, 1:, :3, :3] = turns(self.axes, joints_rad)
        steps[:, 1:, :3, 3] = self.points_m - moved(steps[:, 1:], self.points_m)
        for link in range(1, steps.shape[1]):
            steps[:, link] = steps[:, link - 1] @ steps[:, link]
        return steps

    def moved_axes(self, motions: Array) -> tuple[Array, Array]:
        """`axes` and `points_m` in each of these poses."""
        points_m = moved(motions[:, 1:], self.points_m)
        return moved(motions[:, 1:], self.points_m + self.axes) - points_m, points_m

    def is_parallel(self, first: int, second: int) -> bool:
        return bool(np.linalg.norm(np.cross(self.axes[first], self.axes[second])) < PARALLEL)

    def nearest_m(self, joint: int, other: int) -> Array:
        """The point of this joint's axis that is nearest to the other's axis; its origin if they are parallel."""
        point_m: Array = self.points_m[joint]
        if self.is_parallel(joint, other):
            return point_m
        slant = across(self.axes[joint], self.axes[other])
        nearest_m: Array = point_m + self.axes[joint] * ((self.points_m[other] - point_m) @ slant) / (slant @ slant)
        return nearest_m
