"""A tool in MuJoCo: its body, two working jaws, and the shapes that collision checks keep clear."""

import math
from typing import Any

import mujoco
import numpy as np

from assets.robot import Tool

FINGER_THICKNESS_M = 0.008
FINGER_WIDTH_M = 0.018
FINGER_MASS_KG = 0.03
TIP_PAST_TCP_M = 0.008
PALM_DEPTH_M = 0.012
JAW_SPEED_M_S = 0.1
_BOX, _CAPSULE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CAPSULE


def add_tool_body(flange: Any, tool: Tool, prefix: str) -> Any:
    """The body `tool`, whose frame is the TCP: the jaws point along its z and open along its y."""
    x, y, z, qx, qy, qz, qw = tool.tcp
    body = flange.add_body(name=f"{prefix}tool", pos=(x, y, z), quat=(qw, qx, qy, qz))
    body.add_site(name=f"{prefix}tcp", size=(0.003,) * 3, group=4)
    body.explicitinertial = True
    body.mass = tool.mass_kg
    body.ipos = _in_tcp_frame(tool, tool.center_of_mass_m)
    body.inertia = (tool.mass_kg * tool.radius_m**2,) * 3
    return body


def _in_tcp_frame(tool: Tool, point_in_flange_m: Any) -> Any:
    *position_m, qx, qy, qz, qw = tool.tcp
    point_m = np.zeros(3)
    mujoco.mju_rotVecQuat(point_m, np.subtract(point_in_flange_m, position_m), np.array([qw, -qx, -qy, -qz]))
    return point_m


def _is_bare(tool: Tool) -> bool:
    """A TCP at the flange leaves no room for jaws."""
    return math.hypot(*tool.tcp[:3]) <= PALM_DEPTH_M


def _fitted(tool: Tool) -> Tool:
    """With jaws that are short enough not to reach back into the wrist."""
    room_m = max(math.hypot(*tool.tcp[:3]) - PALM_DEPTH_M, 1e-3)
    return tool.model_copy(update={"jaw_length_m": min(tool.jaw_length_m, room_m)})


def _housing_m(tool: Tool, short_by_m: float) -> list[float]:
    """From the flange to the palm, or to a point that much short of it."""
    flange_m = _in_tcp_frame(tool, (0, 0, 0))
    if tool.width_m:
        half_m, z_m = max(tool.width_m - tool.radius_m, 1e-3) / 2, -tool.jaw_length_m - 0.7 * tool.radius_m
        return [0, -half_m, z_m, 0, half_m, z_m]
    end_m = np.array([0, 0, -tool.jaw_length_m - short_by_m])
    return [*flange_m, *(end_m if np.linalg.norm(end_m - flange_m) > 1e-3 else flange_m + 1e-3)]


def add_tool_envelope(body: Any, tool: Tool, prefix: str) -> tuple[Any, Any]:
    """A capsule around the housing, and a box around the palm and everywhere that the jaws can be."""
    if _is_bare(tool):  # The last link's own shape covers the flange.
        speck = {"pos": _in_tcp_frame(tool, (0, 0, 0)), "size": (1e-3,) * 3}
        return body.add_geom(name=f"{prefix}tool", **speck), body.add_geom(name=f"{prefix}jaws", type=_BOX, **speck)
    tool = _fitted(tool)
    housing = body.add_geom(name=f"{prefix}tool", type=_CAPSULE, fromto=_housing_m(tool, 0), size=(tool.radius_m, 0, 0))
    back_m = tool.jaw_length_m + PALM_DEPTH_M
    jaws = body.add_geom(
        name=f"{prefix}jaws",
        type=_BOX,
        pos=(0, 0, (TIP_PAST_TCP_M - back_m) / 2),
        size=(FINGER_WIDTH_M / 2, tool.stroke_m / 2 + FINGER_THICKNESS_M, (TIP_PAST_TCP_M + back_m) / 2),
    )
    return housing, jaws


def add_working_tool(spec: Any, body: Any, tool: Tool, prefix: str) -> list[str]:
    """Shapes, joints `jaw_a` and `jaw_b`, and the actuator `jaws`, whose control is half the opening in metres.

    Returns the names of the bodies that it added.
    """
    tool = _fitted(tool)
    dark, light = (0.16, 0.17, 0.19, 1), (0.75, 0.77, 0.8, 1)
    radius = (tool.radius_m, 0, 0)
    housing = _housing_m(tool, 0)
    shape: dict[str, Any] = {"type": mujoco.mjtGeom.mjGEOM_CYLINDER, "fromto": housing, "size": radius}
    if tool.width_m:
        half_m = (0.6 * tool.radius_m, tool.width_m / 2, 0.7 * tool.radius_m)
        shape = {"type": _BOX, "pos": (0, 0, housing[2]), "size": half_m}
    body.add_geom(**shape, rgba=dark, contype=0, conaffinity=0)
    body.add_geom(name=f"{prefix}tool", type=_CAPSULE, fromto=_housing_m(tool, tool.radius_m), size=radius, group=3)
    body.add_geom(
        name=f"{prefix}palm",
        type=_BOX,
        pos=(0, 0, -tool.jaw_length_m - PALM_DEPTH_M / 2),
        size=(FINGER_WIDTH_M / 2, tool.stroke_m / 2 + FINGER_THICKNESS_M, PALM_DEPTH_M / 2),
        rgba=dark,
    )
    names = [f"{prefix}jaw_a", f"{prefix}jaw_b"]
    for name, side in zip(names, (1, -1), strict=True):
        jaw = body.add_body(name=name, gravcomp=1)
        jaw.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, side, 0), armature=0.5)
        jaw.add_geom(
            name=name,
            type=_BOX,
            pos=(0, side * FINGER_THICKNESS_M / 2, (TIP_PAST_TCP_M - tool.jaw_length_m) / 2),
            size=(FINGER_WIDTH_M / 2, FINGER_THICKNESS_M / 2, (TIP_PAST_TCP_M + tool.jaw_length_m) / 2),
            mass=FINGER_MASS_KG,
            rgba=light,
            friction=(1.5, 0.02, 0.001),
            condim=4,
        )
    if _is_bare(tool):  # The jaws stay as joints, so that every arm has a gripper's state, but touch and show nothing.
        for geom in body.find_all("geom"):
            geom.contype, geom.conaffinity, geom.group = 0, 0, 3
    spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=names[0], name2=names[1], data=(0, 1, *[0] * 10))
    actuator = spec.add_actuator(name=f"{prefix}jaws", target=names[0], trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=8000, kv=200)
    # One motor drives both jaws, so each presses with half its force.
    actuator.forcerange = (-2 * tool.grip_force_n, 2 * tool.grip_force_n)
    return names
