"""Fits an arm's section of a rig to a user's URDF, so that it inherits nothing that holds only for another robot."""

import functools
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assets.base.poses import to_matrix
from assets.base.schema import Array
from assets.base.yaml_file import validate
from assets.rig import ArmConfig, JointSettings, QpSettings, Workspace
from assets.robot import Robot, Tool
from assets.urdf.derive import Derivation
from assets.urdf.envelope import tool_capsule
from assets.urdf.posture import find_start
from assets.urdf.skeleton import moved


@functools.cache
def _say_once(text: str) -> None:
    """Both arms may name one file, and a command may load its rig more than once."""
    logging.getLogger("twin").warning("%s", text)


def _own(stated: Mapping[str, Any], key: str) -> dict[str, Any]:
    return dict(stated[key]) if isinstance(stated.get(key), Mapping) else {}


def _placement(found: Derivation, replaced: Robot) -> tuple[Array, float]:
    """The 4 x 4 pose and the scale that take places around the replaced arm to places around this one."""
    skeleton, known, pose = found.chain.skeleton, found.match, np.eye(4)
    pose[:3, 3] = known.base[:3, 3] if known else skeleton.foot_m
    # An upright arm works toward +x, whichever way its file has turned it.
    if known and known.base[2, 2] < 0.999:
        pose = known.base
    same = known is not None and known.robot == replaced
    return pose, 1.0 if same else skeleton.length_m / replaced.chain.skeleton.length_m


def _workspace(old: Workspace, pose: Array, scale: float) -> dict[str, Any]:
    on_axis = np.abs(pose[:2, 2:]).max() < 0.01
    cylinder = {"cylinder_radius_m": round(scale * old.cylinder_radius_m, 3) if on_axis else 0}
    if old.frame == "world":  # That box describes the site, and not the arm.
        return cylinder
    corners_m = moved(pose, scale * old.corners_m).round(3)
    return cylinder | {"min_m": corners_m.min(axis=0).tolist(), "max_m": corners_m.max(axis=0).tolist()}


def _start_deg(found: Derivation, robot: Robot, arm: Mapping[str, Any], replaced: ArmConfig, where: str) -> list[float]:
    """With the TCP where the replaced arm starts with its own, in proportion to their lengths."""
    chain, old = found.chain, replaced.robot.chain.skeleton
    tcp = to_matrix(found.tool.tcp)
    pose, scale = _placement(found, replaced.robot)
    flange = old.motions(replaced.start_rad[None])[0, -1] @ old.flange
    flange[:3, 3] *= scale
    target = flange @ to_matrix(replaced.tool.tcp)
    limits = validate(JointSettings, arm.get("limits", {}), f"{where}.limits")
    range_rad = chain.lower_rad, chain.upper_rad
    if {len(limits.lower_deg or chain.joints), len(limits.upper_deg or chain.joints)} == {len(chain.joints)}:
        lower_rad = np.maximum(chain.lower_rad, np.radians(limits.lower_deg or -np.inf))
        upper_rad = np.minimum(chain.upper_rad, np.radians(limits.upper_deg or np.inf))
        if (lower_rad < upper_rad).all():  # Limits that make no sense are refused with the rest of the rig.
            range_rad = lower_rad, upper_rad
    placement = {"placement": arm.get("mount")} if _own(arm, "workspace").get("frame") == "world" else {}
    workspace = validate(Workspace, _own(arm, "workspace") | placement, f"{where}.workspace")
    capsules = [*robot.capsules, tool_capsule(chain, found.tool)]
    start_rad = find_start(chain, range_rad, tcp, pose @ target, workspace, capsules, robot.never_collide)
    start_deg: list[float] = (np.degrees(start_rad).round(1) + 0.0).tolist()
    return start_deg


def _qp(robot: Robot, start_deg: Any) -> dict[str, float]:
    """The `iterative` solver's angles, from this arm's elbow and start pose."""
    if robot.elbow is None or not isinstance(start_deg, Sequence) or len(start_deg) != len(robot.joints):
        return {}
    if robot.elbow >= len(start_deg):  # This, too, is refused with the rest of the rig.
        return {}
    before_deg, elbow_deg = start_deg[robot.elbow - 1], start_deg[robot.elbow]
    if not (isinstance(before_deg, int | float) and isinstance(elbow_deg, int | float)):
        return {}
    straight_deg, usual = robot.elbow_straight_deg, QpSettings()
    side = math.copysign(1, elbow_deg - straight_deg)
    floor_deg, warn_deg = (straight_deg + side * bend_deg for bend_deg in (usual.j4_min_deg, usual.j4_warn_deg))
    if side * floor_deg < 0:  # That solver's floor keeps an elbow away from zero, and this one bends toward zero.
        floor_deg, warn_deg = 0, math.copysign(1, elbow_deg)
    return {"j3_reference_deg": before_deg, "j4_min_deg": floor_deg, "j4_warn_deg": warn_deg}


def adopt_urdf(
    arm: Mapping[str, Any],
    stated: Mapping[str, Any],
    replaced: ArmConfig,
    bundled: Sequence[Robot],
    collisions_enabled: bool,
    where: str,
) -> dict[str, Any]:
    """The fields that change in `arm`. `stated` is the user's own part of it, and the rest came from `replaced`."""
    own = {key: arm["robot"][key] for key in (*_own(stated, "robot"), "urdf") if key in arm["robot"]}
    if "urdf" not in _own(stated, "robot"):
        own |= {key: arm["robot"][key] for key in ("urdf_package", "extra") if key in arm["robot"]}
    tool = validate(Tool, arm.get("tool", {}), f"{where}.tool")
    known = sorted([replaced.robot, *bundled], key=lambda robot: robot.name != own.get("name"))
    found = Derivation(own, known, tool, "tcp" in _own(stated, "tool"), f"{where}.robot")
    robot = found.robot(collisions_enabled)
    changes: dict[str, Any] = {"robot": robot, "tool": found.tool}
    pose, scale = _placement(found, replaced.robot)
    # The replaced robot itself, and turned as its workspace is.
    same = found.match and found.match.robot == replaced.robot and np.abs(found.match.base - pose).max() < 0.01
    if not (same and np.abs(pose - np.eye(4)).max() < 0.005) and isinstance(arm.get("workspace", {}), Mapping):
        fitted = _workspace(replaced.workspace, pose, scale)
        changes["workspace"] = _own(arm, "workspace") | fitted | _own(stated, "workspace")
    chain, old_rad = found.chain, replaced.start_rad
    if "start_deg" not in stated and not (same and ((chain.lower_rad <= old_rad) & (old_rad <= chain.upper_rad)).all()):
        changes["start_deg"] = _start_deg(found, robot, {**arm, **changes}, replaced, where)
        found.notes.append(f"starts at {changes['start_deg']} degrees; state start_deg to choose another pose")
    if ("start_deg" in changes or not same) and isinstance(arm.get("qp", {}), Mapping):
        changes["qp"] = _qp(robot, {**arm, **changes}["start_deg"]) | _own(stated, "qp")
    for note in found.notes:
        _say_once(f"{robot.urdf.name}: {note}")
    return changes
