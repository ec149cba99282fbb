"""Capsules around a link's shapes, and the gaps between capsules."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from assets.base.schema import Array
from assets.robot import Capsule
from assets.urdf.shapes import Wires
from assets.urdf.skeleton import moved

SLICES = 4  # A link may be cut across at these many even steps, and each piece gets a capsule.
EXTRA_CAPSULE_COST = 0.2  # Of the volume of one capsule around the whole link: every further one slows the guard.
ROUNDING_M = 5e-4


def _volume_m3(capsule: Capsule) -> float:
    return math.pi * capsule.radius_m**2 * (math.dist(capsule.start_m, capsule.end_m) + 4 / 3 * capsule.radius_m)


def _principal_axes(points_m: Array) -> Array:
    """As rows, the longest first."""
    axes: Array = np.linalg.eigh(np.cov(points_m.T))[1].T[::-1]
    return axes


def _outer_points_m(points_m: Array) -> Array:
    # The copies give a flat part the thickness that Qhull needs.
    points_m = np.vstack([points_m, points_m[0] + 1e-5 * np.eye(3)])
    outer_m: Array = points_m[ConvexHull(points_m, qhull_options="QJ").vertices]
    return outer_m


def _enclosing(link: int, points_m: Array) -> Capsule:
    """The smallest of the capsules along the points' own axes and along the base's."""
    found = []
    for axes in (_principal_axes(points_m), np.eye(3)):
        for turned in (np.roll(axes, shift, axis=0) for shift in range(3)):
            along_m, side_m = points_m @ turned[0], points_m @ turned[1:].T
            centre_m = (side_m.min(axis=0) + side_m.max(axis=0)) / 2
            off_m = np.linalg.norm(side_m - centre_m, axis=1)
            for radius_m in (off_m.max() + 1e-6) * np.array([1, 1.05, 1.15, 1.3]):
                # Each point is inside for as long as the segment comes this near to it along the axis.
                slack_m = np.sqrt(radius_m**2 - off_m**2)
                low_m = (along_m + slack_m).min()
                high_m = max((along_m - slack_m).max(), low_m + 4 * ROUNDING_M)
                start_m, end_m = (np.round([at_m, *centre_m] @ turned, 4).tolist() for at_m in (low_m, high_m))
                radius_m = round(radius_m + ROUNDING_M, 4)
                found.append(Capsule(link=link, start_m=start_m, end_m=end_m, radius_m=radius_m))
    return min(found, key=_volume_m3)


def _between(solid: Wires, axis: Array, low_m: float, high_m: float) -> Array:
    """The corners of the part of a solid that lies between two planes across the axis."""
    along_m = solid.corners_m @ axis
    corners_m = [solid.corners_m[(along_m >= low_m) & (along_m <= high_m)]]
    for plane_m in (low_m, high_m):
        below = (along_m < plane_m)[solid.edges]
        start, end = solid.edges[below[:, 0] != below[:, 1]].T
        share = (plane_m - along_m[start]) / (along_m[end] - along_m[start])
        corners_m.append(solid.corners_m[start] + share[:, None] * (solid.corners_m[end] - solid.corners_m[start]))
    return np.concatenate(corners_m)


def fit_capsules(link: int, solids: Sequence[Wires]) -> list[Capsule]:
    """A few capsules that together enclose these solids."""
    outer_m = _outer_points_m(np.vstack([solid.corners_m for solid in solids]))
    axis = _principal_axes(outer_m)[0]
    planes_m = np.linspace((outer_m @ axis).min() - 1e-6, (outer_m @ axis).max() + 1e-6, SLICES + 1)
    slices_m = [np.vstack([_between(solid, axis, *pair) for solid in solids]) for pair in itertools.pairwise(planes_m)]
    slices_m = [_outer_points_m(points_m) for points_m in slices_m if len(points_m)]
    extra_m3 = EXTRA_CAPSULE_COST * _volume_m3(_enclosing(link, outer_m))
    best: list[list[Capsule]] = [[]]  # For the first 0, 1, 2 ... slices.
    for end in range(1, len(slices_m) + 1):
        options = [[*best[start], _enclosing(link, np.vstack(slices_m[start:end]))] for start in range(end)]
        best.append(min(options, key=lambda capsules: sum(_volume_m3(each) + extra_m3 for each in capsules)))
    return best[-1]


def _to_segment_m(points_m: Array, start_m: Array, end_m: Array) -> Array:
    """The nearest point of the segment."""
    line_m = end_m - start_m
    share = np.vecdot(points_m - start_m, line_m) / (np.vecdot(line_m, line_m) + 1e-18)
    nearest_m: Array = start_m + share.clip(0, 1)[..., None] * line_m
    return nearest_m


def protrusion_m(points_m: Array, capsules: Sequence[Capsule]) -> float:
    """How far the points reach out of these capsules."""
    outside_m = np.full(len(points_m), np.inf)
    for capsule in capsules:
        nearest_m = _to_segment_m(points_m, np.array(capsule.start_m), np.array(capsule.end_m))
        outside_m = np.minimum(outside_m, np.linalg.norm(points_m - nearest_m, axis=1) - capsule.radius_m)
    return float(outside_m.max())


def ends_m(capsule: Capsule, motions: Array) -> Array:
    """2 x poses x 3. The link after the last is the tool."""
    motion = motions[:, min(capsule.link, motions.shape[1] - 1)]
    return moved(motion, np.array([capsule.start_m, capsule.end_m])[:, None])


def _gap_m(first: Capsule, second: Capsule, motions: Array) -> Array:
    (start_m, end_m), other_m = ends_m(first, motions), ends_m(second, motions)
    line_m, other_line_m = end_m - start_m, other_m[1] - other_m[0]
    # From where the two endless lines pass each other, one step to each segment ends at the nearest points.
    normal = np.cross(line_m, other_line_m)
    share = np.vecdot(np.cross(other_m[0] - start_m, other_line_m), normal) / (np.vecdot(normal, normal) + 1e-24)
    there_m = _to_segment_m(start_m + share.clip(0, 1)[:, None] * line_m, *other_m)
    distance_m: Array = np.linalg.norm(there_m - _to_segment_m(there_m, start_m, end_m), axis=1)
    return distance_m - first.radius_m - second.radius_m


def gaps_m(capsules: Sequence[Capsule], motions: Array) -> dict[tuple[int, int], Array]:
    """For each pair of links that are no neighbours, the distance between their capsules in each pose."""
    gaps: dict[tuple[int, int], Array] = {}
    for first, second in itertools.combinations(sorted(capsules, key=lambda each: each.link), 2):
        if second.link - first.link > (2 if second.link == motions.shape[1] else 1):
            pair = first.link, second.link
            gaps[pair] = np.minimum(gaps.get(pair, np.inf), _gap_m(first, second, motions))
    return gaps
