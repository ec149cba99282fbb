"""Read-only questions to a controller: is this the rig's arm, and is it fit to move?"""

import math
from collections.abc import Callable

import numpy as np

from assets.base.poses import compose, inverse, to_matrix
from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import ArmError, JointLimits
from hw.real_arm import Finding
from hw.realman.link import Link
from hw.realman.protocol import from_euler_pose, install_pose, joint_error_words, system_error_words, to_euler_pose

MOUNT_TOLERANCE_DEG = 3.0
LIMIT_KINDS = ("min_pos", "max_pos", "max_speed", "max_acc")  # In the order of `JointLimits`.
_CLEAR = "remove the cause, then clear the error on the teach pendant"


def _power(link: Link) -> Finding | None:
    if link.call("get_arm_power_state"):
        return None
    return Finding("fail", "the arm's power is off", "release the emergency stop and switch it on")


def _system_errors(link: Link) -> Finding | None:
    words = [system_error_words(code) for code in map(int, link.call("get_current_arm_state")["err"]["err"]) if code]
    return Finding("fail", f"controller error: {', '.join(words)}", _CLEAR) if words else None


def _joint_errors(link: Link) -> Finding | None:
    flags = link.call("get_joint_err_flag")["err_flag"]
    words = [f"joint {joint} error: {joint_error_words(flag)}" for joint, flag in enumerate(flags, 1) if flag]
    return Finding("fail", ", ".join(words), _CLEAR) if words else None


def _enabled(link: Link) -> Finding | None:
    words = [f"joint {joint} is disabled" for joint, on in enumerate(link.call("get_joint_en_state"), 1) if not on]
    return Finding("fail", ", ".join(words), "enable it on the teach pendant") if words else None


# One query each, so that the reader can fit them between its polls. Causes come before their effects.
HEALTH_CHECKS: tuple[Callable[[Link], Finding | None], ...] = (_power, _joint_errors, _system_errors, _enabled)


def require_model(link: Link, joint_count: int) -> None:
    """Nothing else can be asked of an arm that fails this."""
    model, count = link.info["arm_model"], link.info["arm_dof"]
    if (model, count) != ("RM_75", joint_count):
        raise ArmError(f"the arm is an {model} with {count} joints, not an RM_75 with {joint_count}; check --host")
    if (generation := link.info["robot_controller_version"]) not in (3, 4):
        raise ArmError(f"the controller is of generation {generation}; only 3 and 4 are supported")


def _install_angles_deg(link: Link) -> list[float]:
    angles = link.call("get_install_pose")
    return [angles[axis] for axis in "xyz"]


def _mount(link: Link, rig: Rig, name: str) -> Finding:
    """Compares the direction of gravity only: the controller cannot know which way the rig's world faces."""
    mount, angles_deg = rig.arm(name).mount, _install_angles_deg(link)
    cosine = to_matrix(mount)[2, :3] @ to_matrix(install_pose(angles_deg))[2, :3]
    apart_deg = math.degrees(math.acos(np.clip(cosine, -1, 1)))
    if apart_deg <= MOUNT_TOLERANCE_DEG:
        return Finding("ok", "the controller's install pose agrees with the rig's mount")
    wanted_deg = np.degrees(to_euler_pose(mount)[3:]).round() + 0
    return Finding(
        "fail",
        f"the controller's install pose {angles_deg} is tilted {apart_deg:.0f} degrees from the rig's mount",
        f"correct arms.{name}.mount, or set the install pose to {wanted_deg.tolist()} on the teach pendant",
    )


def examine(link: Link, rig: Rig, name: str) -> list[Finding]:
    require_model(link, len(rig.arm(name).robot.joints))
    variant = link.info["force_type"]
    model = f"RM75-{variant}, controller generation {link.info['robot_controller_version']}"
    if variant == "B" or rig.stated(f"arms.{name}.robot.urdf"):
        findings = [Finding("ok", model)]
    else:
        fix = f"its flange is not where the RM75-B has it, so name its URDF in arms.{name}.robot.urdf"
        findings = [Finding("fail", model, fix)]
    faults = [finding for check in HEALTH_CHECKS if (finding := check(link))]
    findings += faults or [Finding("ok", "powered, every joint enabled, no error")]
    if link.call("get_arm_run_mode") != 1:
        findings.append(Finding("fail", "the controller is in simulation mode", "choose the real arm on the pendant"))
    return [*findings, _mount(link, rig, name)]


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
