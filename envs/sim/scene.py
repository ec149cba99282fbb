"""Builds MuJoCo scenes from the rig. The names of an arm's parts start with `left/` or `right/`."""

import itertools
from typing import Any

import mujoco
import numpy as np

from assets.base.errors import InputError
from assets.rig import ArmConfig, Rig
from assets.robot import Robot
from envs.model.kinematics import Kinematics
from envs.sim.cameras import add_cameras
from envs.sim.links import draw_links
from envs.sim.room import add_room
from envs.sim.shoulder import low_capsules
from envs.sim.tool import add_tool_body, add_working_tool
from envs.tasks.furniture import placement
from envs.tasks.task import Task

# Keeps the flange when it hangs on a fixed joint.
_COMPILER = '<mujoco><compiler discardvisual="false" fusestatic="false"/></mujoco></robot>'
_GEOM = mujoco.mjtGeom


def add_arm(spec: Any, name: str, arm: ArmConfig, visual: bool) -> tuple[list[tuple[int, Any]], Any]:
    """Mounts the arm's chain. Returns its capsules, each with its link's number, and the tool's body."""
    chain = arm.robot.chain
    try:
        robot = mujoco.MjSpec.from_string(chain.bare_xml.replace("</robot>", _COMPILER))
        robot.compile()
    except ValueError as error:
        raise InputError(f"{arm.robot.urdf}: robot.urdf: MuJoCo cannot load it ({error}); fix the file") from error
    spec.worldbody.add_frame(**placement(arm.mount)).attach_body(robot.body(chain.links[0]), f"{name}/", "")
    frames = Kinematics(arm).joint_frames(np.zeros(len(arm.robot.joints)))
    capsules = []
    for index, capsule in enumerate(arm.robot.capsules):
        frame = frames[capsule.link]
        ends_m = (np.array([capsule.start_m, capsule.end_m]) - frame[:3, 3]) @ frame[:3, :3]
        geom = spec.body(f"{name}/{chain.links[capsule.link]}").add_geom(
            name=f"{name}/capsule_{index}",
            type=_GEOM.mjGEOM_CAPSULE,
            fromto=ends_m.ravel(),
            size=(capsule.radius_m, 0, 0),
            group=3,
            mass=0,
        )
        capsules.append((capsule.link, geom))
    if visual:
        draw_links(spec, f"{name}/", chain, frames, capsules)
    return capsules, add_tool_body(spec.body(f"{name}/{chain.flange}"), arm.tool, f"{name}/")


def freeze_arm(spec: Any, name: str, arm: ArmConfig) -> None:
    """Welds an arm at its start pose, so that it costs nothing to move."""
    for joint_name, angle_rad in zip(arm.robot.joints, arm.start_rad, strict=True):
        joint, turn = spec.joint(f"{name}/{joint_name}"), np.zeros(4)
        mujoco.mju_axisAngle2Quat(turn, joint.axis / np.linalg.norm(joint.axis), angle_rad)
        mujoco.mju_mulQuat(joint.parent.quat, joint.parent.quat.copy(), turn)
        spec.delete(joint)


def can_collide(robot: Robot, first: int, second: int) -> bool:
    """For two links of one arm. The tool counts as one link past the last, which it is fixed to."""
    low, high = sorted((first, second))
    neighbours = high - low <= (2 if high > len(robot.joints) else 1)
    return not neighbours and (low, high) not in robot.never_collide and (high, low) not in robot.never_collide


def add_surroundings(spec: Any, rig: Rig) -> list[tuple[str, Any]]:
    """The table and the boxes, each with the name that messages call it by."""
    geoms = []
    if (height_m := rig.collisions.table_height_m) is not None:
        table = spec.worldbody.add_geom(
            name="table",
            type=_GEOM.mjGEOM_PLANE,
            pos=(0.2, 0, height_m),
            size=(0.8, 1, 0.1),
            rgba=(0.62, 0.58, 0.52, 1),
        )
        geoms.append(("the table", table))
    for index, box in enumerate(rig.collisions.boxes):
        geom = spec.worldbody.add_geom(
            name=f"box_{index}",
            type=_GEOM.mjGEOM_BOX,
            size=np.array(box.size_m) / 2,
            rgba=(0.45, 0.55, 0.7, 1),
            **placement(box.pose),
        )
        geoms.append((f"box '{box.name}'", geom))
    return geoms


def _add_drives(spec: Any, name: str, arm: ArmConfig) -> None:
    """One actuator per joint: a velocity loop, or a plain torque for a robot with an impedance law."""
    robot, count = arm.robot, len(arm.robot.joints)
    inertias = np.broadcast_to(robot.rotor_inertia_kg_m2, count)
    dampings = np.broadcast_to(robot.servo_damping_nms_rad, count)
    for joint_name, torque_nm, inertia, damping in zip(
        robot.joints, robot.chain.torque_nm, inertias, dampings, strict=True
    ):
        joint = spec.joint(f"{name}/{joint_name}")
        joint.armature = inertia
        # The range is the guard's job, and a hard stop would throw an arm that starts just outside it.
        joint.limited = mujoco.mjtLimited.mjLIMITED_FALSE
        # Holding the weight counts against the torque limit.
        joint.actgravcomp = True
        joint.actfrclimited, joint.actfrcrange = mujoco.mjtLimited.mjLIMITED_TRUE, (-torque_nm, torque_nm)
        actuator = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        if robot.impedance is None:
            actuator.set_to_velocity(kv=damping)


def build_scene(rig: Rig, task: Task | None = None) -> Any:
    """The `MjSpec` of the whole rig, with dynamics, contacts and cameras."""
    spec = mujoco.MjSpec()
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_light(pos=(0.6, -0.4, 2.5), dir=(-0.2, 0.15, -1), diffuse=(0.55,) * 3, castshadow=False)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.3,) * 3, (0.35,) * 3
    add_surroundings(spec, rig)
    for name, arm in rig.arms.items():
        _, tool = add_arm(spec, name, arm, visual=True)
        _add_drives(spec, name, arm)
        links = [f"{name}/{link}" for link in arm.robot.chain.links]
        bodies = [
            *enumerate(links),
            *((len(links), body) for body in (tool.name, *add_working_tool(spec, tool, arm.tool, f"{name}/"))),
        ]
        for body in (spec.body(links[0]), *spec.body(links[0]).find_all("body")):
            body.gravcomp = 1
        for (first, first_name), (second, second_name) in itertools.combinations(bodies, 2):
            if not can_collide(arm.robot, first, second):
                spec.add_exclude(bodyname1=first_name, bodyname2=second_name)
        for link in set(low_capsules(rig, name).values()):
            spec.add_exclude(bodyname1="world", bodyname2=links[link])
    if task is not None:
        task.build(spec)
    add_room(spec, rig)
    add_cameras(spec, rig)
    return spec
