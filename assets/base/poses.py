"""Poses as `x, y, z, qx, qy, qz, qw` arrays. Single poses use plain floats, which is several times faster."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from assets.base.libraries import pin
from assets.base.schema import Array

METRES_PER_RADIAN = 0.315  # What an orientation error is worth beside a position error.


def to_matrix(pose: ArrayLike) -> Array:
    matrix: Array = pin.XYZQUATToSE3(np.asarray(pose, float)).homogeneous
    return matrix


def from_matrix(matrix: Array) -> Array:
    pose: Array = pin.SE3ToXYZQUAT(pin.SE3(matrix))
    return pose


def compose(outer: ArrayLike, inner: ArrayLike) -> Array:
    """`inner`, which is given in the frame `outer`, in the frame that `outer` is given in."""
    return from_matrix(to_matrix(outer) @ to_matrix(inner))


def inverse(pose: ArrayLike) -> Array:
    inverted: Array = pin.SE3ToXYZQUAT(pin.XYZQUATToSE3(np.asarray(pose, float)).inverse())
    return inverted


def move_point(outer: Sequence[float], point_m: Sequence[float]) -> list[float]:
    """`compose` for a point."""
    (x0, y0, z0, a, b, c, d), (x, y, z) = outer, point_m
    u, v, w = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return [x0 + x + d * u + b * w - c * v, y0 + y + d * v + c * u - a * w, z0 + z + d * w + a * v - b * u]


def difference(start: Array, end: Array) -> Array:
    """The shift and the shortest rotation vector from `start` to `end`, along the axes of their common frame."""
    return np.array(plain_difference(start.tolist(), end.tolist()))


def plain_difference(start: list[float], end: list[float]) -> tuple[float, ...]:
    x0, y0, z0, a, b, c, d = start
    x1, y1, z1, e, f, g, h = end
    x, y, z = d * e - h * a - f * c + g * b, d * f - h * b - g * a + e * c, d * g - h * c - e * b + f * a
    w = h * d + e * a + f * b + g * c
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return x1 - x0, y1 - y0, z1 - z0, scale * x, scale * y, scale * z


class Gap(NamedTuple):
    """How far apart two poses are."""

    distance_m: float
    angle_rad: float

    @property
    def size_m(self) -> float:
        return math.hypot(self.distance_m, METRES_PER_RADIAN * self.angle_rad)

    def __str__(self) -> str:
        return f"{1000 * self.distance_m:.1f} mm and {math.degrees(self.angle_rad):.1f} degrees"


def gap(first: Array, second: Array) -> Gap:
    x, y, z, a, b, c = plain_difference(first.tolist(), second.tolist())
    return Gap(math.hypot(x, y, z), math.hypot(a, b, c))


def normalised(pose: Iterable[float]) -> Array:
    """With a unit quaternion."""
    x, y, z, a, b, c, d = pose
    norm = math.hypot(a, b, c, d)
    return np.array((x, y, z, a / norm, b / norm, c / norm, d / norm))


def displace(pose: Array, step: Array) -> Array:
    """`pose` after a shift and rotation vector: the inverse of `difference`."""
    x0, y0, z0, a, b, c, d = pose.tolist()
    dx, dy, dz, x, y, z = step.tolist()
    angle = math.hypot(x, y, z)
    scale, w = math.sin(angle / 2) / angle if angle else 0.0, math.cos(angle / 2)
    x, y, z = scale * x, scale * y, scale * z
    a, b, c, d = (
        w * a + d * x + y * c - z * b,
        w * b + d * y + z * a - x * c,
        w * c + d * z + x * b - y * a,
        w * d - x * a - y * b - z * c,
    )
    return normalised((x0 + dx, y0 + dy, z0 + dz, a, b, c, d))


def pose_error(first: Array, second: Array) -> tuple[Array, Array]:
    """Distance in metres and shortest angle in radians, between two poses or two stacks of them."""
    a, b = first[..., 3:], second[..., 3:]
    apart, together = np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1)
    angle_rad = 4 * np.arctan2(np.minimum(apart, together), np.maximum(apart, together))
    return np.linalg.norm(first[..., :3] - second[..., :3], axis=-1), angle_rad


def interpolate(start: Array, end: Array, fraction: ArrayLike) -> Array:
    """Linear in position and shortest-arc SLERP in orientation. Poses and fractions may be stacks."""
    s = np.asarray(fraction, float)[..., None]
    a, b = start[..., 3:], end[..., 3:]
    cosine = (a * b).sum(-1, keepdims=True)
    turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    quaternion = (1 - s) * np.sinc((1 - s) * turns) * a + np.where(cosine < 0, -s, s) * np.sinc(s * turns) * b
    quaternion /= np.linalg.norm(quaternion, axis=-1, keepdims=True)
    return np.concatenate([start[..., :3] + s * (end[..., :3] - start[..., :3]), quaternion], axis=-1)


def transform(outer: ArrayLike, poses: Array) -> Array:
    """`compose` for a stack of poses."""
    matrix, (x, y, z, w) = to_matrix(outer), np.asarray(outer, float)[3:]
    product = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]])
    return np.hstack([poses[:, :3] @ matrix[:3, :3].T + matrix[:3, 3], poses[:, 3:] @ product.T])
