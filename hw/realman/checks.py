"""Read-only questions to a controller: is this the rig's arm, and is it fit to move?"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from assets.base.poses import compose, inverse, to_matrix
from assets.base.schema import Array
from assets.flange import as_variant
from assets.rig import Rig
from assets.robot import Robot
from hw.arm import ArmError, JointLimits
from hw.flange_check import compare_flange
from hw.real_arm import Finding, require_fit
from hw.realman import health
from hw.realman.link import Link
from hw.realman.protocol import from_euler_pose, install_pose, to_euler_pose

JOINT_COUNTS = {"RM_75": 7, "RM_65": 6}
MOUNT_TOLERANCE_DEG = 3.0
LIMIT_KINDS = ("min_pos", "max_pos", "max_speed", "max_acc")  # In the order of `JointLimits`.


def check_power(link: Link) -> Finding | None:
    if link.call("get_arm_power_state"):
        return None
    return Finding("fail", "the arm's power is off", "release the emergency stop and switch it on")


def system_errors(link: Link) -> Finding | None:
    return health.system_errors(map(int, link.call("get_current_arm_state")["err"]["err"]))


def joint_errors(link: Link) -> Finding | None:
    return health.joint_errors(link.call("get_joint_err_flag")["err_flag"])


def _enabled(link: Link) -> Finding | None:
    return health.disabled_joints(link.call("get_joint_en_state"))


# One query each, so that each can be a heartbeat. Causes come before their effects.
HEALTH_CHECKS: tuple[Callable[[Link], Finding | None], ...] = (check_power, joint_errors, system_errors, _enabled)


def require_model(link: Link, joint_count: int) -> None:
    """Nothing else can be asked of an arm that fails this."""
    model, count = link.info["arm_model"], link.info["arm_dof"]
    if JOINT_COUNTS.get(model) != count:
        raise ArmError(f"the arm is an {model} with {count} joints, which is no RM75 or RM65; check --host")
    if count != joint_count:
        raise ArmError(
            f"the arm is an {model} with {count} joints, and the rig's has {joint_count}; check --host and --rig"
        )
    if (generation := link.info["robot_controller_version"]) not in (3, 4):
        raise ArmError(f"the controller is of generation {generation}; only 3 and 4 are supported")


def _install_angles_deg(link: Link) -> list[float]:
    angles = link.call("get_install_pose")
    return [angles[axis] for axis in "xyz"]


def _tilt_deg(mount: Sequence[float], angles_deg: Sequence[float]) -> float:
    """Compares the direction of gravity only: the controller cannot know which way the rig's world faces."""
    cosine = to_matrix(mount)[2, :3] @ to_matrix(install_pose(angles_deg))[2, :3]
    return math.degrees(math.acos(np.clip(cosine, -1, 1)))


def _mount(link: Link, rig: Rig, name: str) -> Finding:
    mount, angles_deg = rig.arm(name).mount, _install_angles_deg(link)
    if (apart_deg := _tilt_deg(mount, angles_deg)) <= MOUNT_TOLERANCE_DEG:
        return Finding("ok", "the controller's install pose agrees with the rig's mount")
    fitting = [other for other, arm in rig.arms.items() if _tilt_deg(arm.mount, angles_deg) <= MOUNT_TOLERANCE_DEG]
    hint = f"that is the {fitting[0]} arm's tilt, so check the address first. If it is right, " if fitting else ""
    wanted_deg = np.degrees(to_euler_pose(mount)[3:]).round() + 0
    return Finding(
        "fail",
        f"the controller's install pose {angles_deg} is tilted {apart_deg:.0f} degrees from the rig's mount",
        f"{hint}correct arms.{name}.mount, or set the install pose to {wanted_deg.tolist()} on the teach pendant",
    )


def robot_of(link: Link, rig: Rig, name: str) -> Robot:
    """The rig's robot, with the controller's flange unless the rig states a variant or a URDF of its own."""
    robot, variant = rig.arm(name).robot, link.info["force_type"]
    if robot.variant or rig.stated(f"arms.{name}.robot.urdf") or variant not in robot.flange_lengths_m:
        return robot
    fitted = as_variant(robot, variant)
    return robot if fitted.chain is robot.chain else fitted


def _variant(link: Link, rig: Rig, name: str) -> Finding:
    stated, variant, where = rig.arm(name).robot.variant, link.info["force_type"], f"arms.{name}.robot.variant"
    model = f"{link.info['arm_model'].replace('_', '')}-{variant}"
    text = f"{model}, controller generation {link.info['robot_controller_version']}"
    if stated and stated != variant:
        return Finding("fail", f"{text}, but the rig has variant {stated}", f"check the address, or correct {where}")
    if robot_of(link, rig, name).variant != stated:
        fix = f"a run uses its flange. For simulation and the view to do so too, write '{variant}' in {where}"
        return Finding("warn", text, fix)
    return Finding("ok", text)


def examine(link: Link, rig: Rig, name: str) -> list[Finding]:
    require_model(link, len(rig.arm(name).robot.joints))
    findings = [_variant(link, rig, name)]
    faults = [finding for check in HEALTH_CHECKS if (finding := check(link))]
    findings += faults or [Finding("ok", "powered, every joint enabled, no error")]
    if link.call("get_arm_run_mode") != 1:
        findings.append(Finding("fail", "the controller is in simulation mode", "choose the real arm on the pendant"))
    return [*findings, _mount(link, rig, name)]


def fit_robot(link: Link, rig: Rig, name: str) -> Robot:
    """The robot to drive this arm as. Raises `ArmError` if the arm is unfit, or its flange is not where ours is."""
    require_fit(examine(link, rig, name))
    robot, (joints_rad, flange_pose, _) = robot_of(link, rig, name), read_flange(link)
    require_fit([compare_flange(robot, name, joints_rad, flange_pose)])
    return robot


def read_limits(link: Link) -> JointLimits:
    limits = JointLimits(*np.radians([link.call(f"get_joint_{kind}") for kind in LIMIT_KINDS]))
    if (limits.lower_rad >= limits.upper_rad).any() or np.min(limits[2:]) <= 0:
        raise ArmError("the controller leaves a joint no range, speed or acceleration; reset them on the teach pendant")
    return limits


def read_flange(link: Link) -> tuple[Array, Array, Array]:
    """The joints, the controller's flange pose for them in the base frame, and its TCP in the flange frame.

    The pose is the controller's own: the SDK's offline kinematics are one model that every connection changes.
    """
    state = link.call("get_current_arm_state")
    work, tool = (from_euler_pose(link.call(f"get_current_{kind}_frame")["pose"]) for kind in ("work", "tool"))
    work_in_base = compose(inverse(install_pose(_install_angles_deg(link))), work)
    tcp_pose = compose(work_in_base, from_euler_pose(state["pose"]))
    return np.radians(state["joint"]), compose(tcp_pose, inverse(tool)), tool
