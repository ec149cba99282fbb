"""A scripted way to do a task, and the parts that the bundled scripts share. Poses are in the world frame."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from assets.base.poses import compose, to_matrix
from assets.base.schema import Array

MAX_TILT_RAD = math.radians(30)


class Move(NamedTuple):
    """Moves may overlap in time. They should: a demonstration that stands still teaches a policy to stand still."""

    begin_s: float
    end_s: float
    pose: Array


class ArmScript(NamedTuple):
    moves: Sequence[Move]
    closed_s: Sequence[tuple[float, float]]  # From when to when the jaws are closed.


class Script(NamedTuple):
    arms: Mapping[str, ArmScript]
    end_s: float


def pointing(scene: Array, tool: Array, tilt_rad: float, yaw_rad: float = 0.0) -> Array:
    """A quaternion that points forward from straight down by the tilt, with level jaws, the nearer way round."""
    cos, sin = math.cos(tilt_rad / 2), math.sin(tilt_rad / 2)
    turned = compose(scene, [0, 0, 0, 0, 0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)])
    ways = (compose(turned, [0, 0, 0, *each])[3:] for each in ((cos, 0, sin, 0), (0, cos, 0, sin)))
    return max(ways, key=lambda quaternion: abs(tool[3:] @ quaternion))


def own_tilt_rad(scene: Array, tool: Array) -> float:
    """How far forward the tool points at the start, which suits the arm's length."""
    forward, _, up = to_matrix(tool)[:3, 2] @ to_matrix(scene)[:3, :3]
    return float(np.clip(math.atan2(forward, -up), 0, MAX_TILT_RAD))


def backed_off(pose: Array, distance_m: float) -> Array:
    return compose(pose, [0, 0, -distance_m, 0, 0, 0, 1])
