"""What the bundled tasks share: where a scene stands, what it stands on, containers, and the test for rest."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import mujoco
import numpy as np

from assets.base.libraries import pin
from assets.base.poses import compose, from_matrix, to_matrix
from assets.base.schema import Array
from assets.rig import Box, Rig
from envs.model.kinematics import Kinematics

GEOM = mujoco.mjtGeom
LOOKS_ONLY = {"contype": 0, "conaffinity": 0, "mass": 0}
# Stiff contacts, and rolling friction that lets a round thing come to rest.
GRASPABLE = {
    "condim": 6,
    "friction": (1.0, 0.005, 0.002),
    "solref": (0.008, 1),
    "solimp": (0.98, 0.995, 0.001, 0.5, 2),
    "priority": 1,
}
WALL_M = 0.004
BOWL_SIDES = 12
WORKTOP_M, WORKTOP_RIM_M = 0.03, 0.06
RESTING_M_S, RESTING_FOR_S = 0.05, 0.2
_UPSIDE_DOWN = -0.999


def scene_pose(rig: Rig, name: str) -> Array:
    """The base in the world, if the arm were turned upright about its shoulder. That keeps the scene in reach."""
    arm = rig.arm(name)
    base, shoulder = to_matrix(arm.mount), Kinematics(arm).joint_frames(arm.start_rad)[1]
    righting = pin.Quaternion.FromTwoVectors(base[:3, 2].copy(), np.array([0.0, 0.0, 1.0])).matrix()
    if base[2, 2] < _UPSIDE_DOWN:  # Any axis would right it. This one keeps its heading.
        righting = pin.exp3(math.pi * base[:3, 0])
    shoulder_m = base[:3, :3] @ shoulder[:3, 3]
    pose = from_matrix(pin.SE3(righting @ base[:3, :3], base[:3, 3] + shoulder_m - righting @ shoulder_m).homogeneous)
    if rig.collisions.table_height_m is not None:
        pose[2] = max(pose[2], rig.collisions.table_height_m)
    return pose


def placement(pose: Sequence[float] | Array) -> dict[str, Any]:
    return {"pos": pose[:3], "quat": (pose[6], *pose[3:6])}


def worktop(rig: Rig, scene: Array, points_m: Iterable[Sequence[float] | Array]) -> tuple[Box, ...]:
    """A board under these points of the scene, unless the rig's table is there."""
    table_m = rig.collisions.table_height_m
    if table_m is not None and scene[2] < table_m + WALL_M:
        return ()
    level_m = np.array(list(points_m))[:, :2]
    low_m, high_m = level_m.min(axis=0) - WORKTOP_RIM_M, level_m.max(axis=0) + WORKTOP_RIM_M
    x_m, y_m = high_m - low_m
    pose = compose(scene, [*(low_m + high_m) / 2, -WORKTOP_M / 2, 0, 0, 0, 1])
    return (Box(name="worktop", pose=tuple(pose), size_m=(x_m, y_m, WORKTOP_M), worktop=True),)


def add_worktops(spec: Any, boxes: Iterable[Box]) -> None:
    for box in boxes:
        if box.worktop:
            body = spec.worldbody.add_body(name="task/worktop", **placement(box.pose))
            body.add_geom(
                name="worktop", type=GEOM.mjGEOM_BOX, size=np.divide(box.size_m, 2), rgba=(0.62, 0.58, 0.52, 1)
            )


def add_tray(body: Any, size_m: Sequence[float], floor_m: float, **looks: Any) -> None:
    """`floor_m` is the height of its underside in the body's frame."""
    x_m, y_m, z_m = np.divide(size_m, 2)
    boxes = [((0.0, 0.0, WALL_M / 2), (x_m, y_m, WALL_M / 2))]
    for side in (-1, 1):
        boxes += [((side * x_m, 0, z_m), (WALL_M, y_m, z_m)), ((0, side * y_m, z_m), (x_m, WALL_M, z_m))]
    for position_m, half_m in boxes:
        body.add_geom(type=GEOM.mjGEOM_BOX, pos=np.add(position_m, (0, 0, floor_m)), size=half_m, **looks)


def add_bowl(body: Any, diameter_m: float, height_m: float, **looks: Any) -> None:
    """About the body's origin. MuJoCo's shapes are convex, so its wall is a ring of boxes."""
    radius_m = diameter_m / 2
    body.add_geom(
        type=GEOM.mjGEOM_CYLINDER, pos=(0, 0, (WALL_M - height_m) / 2), size=(radius_m, WALL_M / 2, 0), **looks
    )
    half_m = (WALL_M / 2, (radius_m + WALL_M / 2) * math.tan(math.pi / BOWL_SIDES), height_m / 2)
    for angle_rad in np.arange(BOWL_SIDES) * math.tau / BOWL_SIDES:
        position_m = (radius_m * math.cos(angle_rad), radius_m * math.sin(angle_rad), 0)
        turn = (math.cos(angle_rad / 2), 0, 0, math.sin(angle_rad / 2))
        body.add_geom(type=GEOM.mjGEOM_BOX, pos=position_m, quat=turn, size=half_m, **looks)


def add_seeded_joints(body: Any, turns: bool = False) -> None:
    """`NAME/x`, `y`, `z` and `yaw` only put a fixed body's placement into qpos. Nothing can move them."""
    kinds = [(mujoco.mjtJoint.mjJNT_SLIDE, axis, name) for axis, name in zip(np.eye(3), "xyz", strict=True)]
    for kind, axis, name in kinds + [(mujoco.mjtJoint.mjJNT_HINGE, np.eye(3)[2], "yaw")] * turns:
        body.add_joint(name=f"{body.name}/{name}", type=kind, axis=axis, armature=1000, damping=1e10)
    body.gravcomp = 1
    body.explicitinertial, body.mass, body.inertia, body.ipos = True, 1, (1, 1, 1), (0, 0, 0)


def prepare_for_grasps(spec: Any) -> None:
    """Without the elliptic cone and a stiff friction, a pinched object creeps out of the jaws."""
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    spec.option.timestep = 0.004


def touching(model: Any, data: Any, name: str) -> set[str]:
    """The bodies that a free body has contact with, each by its topmost parent. An arm's is `ARM/BASE_LINK`."""
    pairs, own = model.body_rootid[model.geom_bodyid[data.contact.geom]], model.body(name).id
    return {model.body(root).name for root in set(pairs[(pairs == own).any(axis=1)].flat) - {own}}


def is_put_down(model: Any, data: Any, name: str) -> bool:
    """Still, on something, and free of the arms: what the jaws hold in its place does not count."""
    if np.linalg.norm(data.joint(name).qvel[:3]) >= RESTING_M_S:
        return False
    others = touching(model, data, name)
    return bool(others) and not any(other.startswith(("left/", "right/")) for other in others)


class Lasting:
    """Whether something has been true for long enough."""

    def __init__(self) -> None:
        self._since_s = math.inf

    def __call__(self, holds: bool, time_s: float) -> bool:
        self._since_s = min(self._since_s, time_s) if holds else math.inf
        return time_s - self._since_s >= RESTING_FOR_S
