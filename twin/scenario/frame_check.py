"""Brings an episode's poses into the arm's base frame, and checks them against its joints."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, inverse, pose_error, transform
from assets.base.schema import Array
from assets.rig import ArmConfig
from envs.model.kinematics import Kinematics

TOLERANCE_M = 0.015  # Half the difference between the two bundled tools.
TOLERANCE_RAD = math.radians(4)
MAX_LAG_S = 1.5
_PROBES = 100
_LAGS = 90


class Fit(NamedTuple):
    """The median gap between the TCP of the recorded joints and the nearest recent pose."""

    distance_m: float
    angle_rad: float

    @property
    def excess(self) -> float:
        """Above 1 is a mismatch."""
        return max(self.distance_m / TOLERANCE_M, self.angle_rad / TOLERANCE_RAD)


def to_base(arm: ArmConfig, frame: str, first_joints_rad: Array, first_pose: Array) -> Array:
    """The pose of the episode's frame in the arm's base frame."""
    if frame == "first":
        return compose(Kinematics(arm).tcp_pose(first_joints_rad), inverse(first_pose))
    return inverse(arm.mount) if frame == "world" else np.array([0, 0, 0, 0, 0, 0, 1.0])


def _typical(offsets: Iterable[Array]) -> Array:
    poses = np.array(list(offsets))
    # The main axis of the quaternions is their mean, whatever their signs.
    quaternion = np.linalg.eigh(poses[:, 3:].T @ poses[:, 3:])[1][:, -1]
    return np.concatenate([np.median(poses[:, :3], axis=0), quaternion])


class _Probes:
    """Samples spread over the run, each with the earlier samples that a lagging arm may still be at."""

    def __init__(self, arm: ArmConfig, times_s: Array, joints_rad: Array) -> None:
        self.rows = np.unique(np.linspace(0, len(times_s) - 1, _PROBES).round().astype(int))
        self._recent = np.searchsorted(times_s, times_s[self.rows, None] - np.linspace(0, MAX_LAG_S, _LAGS))
        kinematics = Kinematics(arm)
        self.tcp, self.tcp_if_degrees = (
            np.array([kinematics.tcp_pose(scale * joints) for joints in joints_rad[self.rows]])
            for scale in (1.0, math.pi / 180)
        )

    def fit(self, poses: Array, tcp: Array | None = None, quantile: float = 0.5) -> Fit:
        gaps = pose_error((self.tcp if tcp is None else tcp)[:, None], poses[self._recent])
        return Fit(*(float(np.quantile(gap.min(axis=1), quantile)) for gap in gaps))


def _likely_cause(arm: ArmConfig, frame: str, probes: _Probes, poses: Array) -> str:
    """Undoes each usual mistake in turn, and names the one after which the poses fit."""
    from_world = inverse(arm.mount)
    in_metres = poses * [1e-3, 1e-3, 1e-3, 1, 1, 1, 1]
    reordered = poses[:, [0, 1, 2, 4, 5, 6, 3]]
    for candidate, tcp, cause in (
        (poses, probes.tcp_if_degrees, "units, the joints are in degrees; store radians"),
        (in_metres, None, "units, the positions are in millimetres; store metres"),
        (reordered, None, "units, the quaternions start with w; store x,y,z,qx,qy,qz,qw"),
    ):
        if min(probes.fit(candidate, tcp).excess, probes.fit(transform(from_world, candidate), tcp).excess) <= 1:
            return cause
    if probes.fit(poses).excess <= 1:
        return "frame, the poses are in the arm's base frame; use --frame base"
    if probes.fit(transform(from_world, poses)).excess <= 1:
        return "frame, the poses are in the rig's world frame; use --frame world"

    # A wrong tool leaves a gap that turns with the hand, a wrong frame one that does not.
    fitting = []
    for placed in (poses, transform(from_world, poses)):
        tool = _typical(map(compose, map(inverse, probes.tcp), placed[probes.rows]))
        x, y, z = compose(arm.tool.tcp, tool)[:3].round(3) + 0.0
        cause = f"tool, the poses fit a TCP at [{x:g}, {y:g}, {z:g}] m from the flange; set that tool in the rig"
        cause += ", unless the arm was another robot.variant" * bool(arm.robot.flange_lengths_m)
        if np.linalg.norm(tool[:3]) < 0.3:
            fitting.append((probes.fit(placed, np.array([compose(tcp, tool) for tcp in probes.tcp])).excess, cause))
    if frame != "first":
        shift = _typical(map(compose, probes.tcp, map(inverse, poses[probes.rows])))
        cause = "frame, the poses are in another fixed frame; use --frame first, or --frame world with the rig's mount"
        fitting.append((probes.fit(transform(shift, poses)).excess, cause))
    causes = [cause for excess, cause in sorted(fitting) if excess <= 1]
    return "; or else ".join(causes) or "no single frame, tool or units fit; check all three, and the rig's robot"


def check_frame(
    arm: ArmConfig, frame: str, times_s: Array, joints_rad: Array, poses: Array, measured: Array | None, where: str
) -> Fit:
    """Refuses `poses`, read as being in `frame`, unless the joints follow them.

    A recorded arm may have been blocked or far behind for most of a take. Where the episode has its `measured` TCP and
    that fits, it is enough that the arm reached the poses at some time.
    """
    probes = _Probes(arm, times_s, joints_rad)
    placed = transform(to_base(arm, frame, joints_rad[0], poses[0]), poses)
    fit = probes.fit(placed)
    excused = measured is not None and max(probes.fit(measured).excess, probes.fit(placed, quantile=0).excess) <= 1
    if fit.excess > 1 and not excused:
        raise InputError(
            f"{where}: with --frame {frame} the poses are {1000 * fit.distance_m:.0f} mm and "
            f"{math.degrees(fit.angle_rad):.1f} deg from the TCP of the recorded joints "
            f"(allowed: {1000 * TOLERANCE_M:g} mm and {math.degrees(TOLERANCE_RAD):g} deg, "
            f"after up to {MAX_LAG_S:g} s of lag). Likely cause: {_likely_cause(arm, frame, probes, poses)}"
        )
    return fit
