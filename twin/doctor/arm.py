"""The rig against itself, and against what an arm of any make says."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.hardware import DRIVERS, missing
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from hw.arm import ArmError
from hw.flange_check import compare, compare_flange
from hw.real_arm import Finding, Inspection


def _pose_findings(rig: Rig, name: str, joints_rad: Array, what: str) -> list[Finding]:
    config, where = rig.arm(name), f"arms.{name}"
    limits, findings = joint_limits(config), []
    if (outside := (joints_rad < limits.lower_rad) | (joints_rad > limits.upper_rad)).any():
        fix = f"it can only come back from there; check {where}.limits"
        findings.append(Finding("warn", f"{what} has joint {outside.argmax() + 1} outside its range", fix))
    if not config.workspace.contains(Kinematics(config).tcp_pose(joints_rad)):
        fix = f"choose another pose, or correct {where}.workspace"
        findings.append(Finding("warn", f"{what} has the TCP outside the workspace", fix))
    if rig.collisions.enabled and not CollisionModel(rig, [name]).is_clear(joints_rad):
        fix = f"choose another pose, or correct {where}.mount and collisions"
        findings.append(Finding("warn", f"{what} is within the collision margin of something", fix))
    return findings or [Finding("ok", f"{what} is inside the ranges and the workspace, and clear of obstacles")]


def check_rig(rig: Rig, hosts: Mapping[str, str]) -> list[Finding]:
    findings = []
    for side, config in rig.arms.items():
        findings += _pose_findings(rig, side, config.start_rad, f"the {side} arm's start pose")
    if not rig.collisions.enabled:
        findings.append(Finding("warn", "collisions are not checked", "remove collisions.enabled: false"))
    if not hosts:
        findings.append(Finding("ok", "no arm has an address, so none was contacted; --host names one"))
    for name in hosts:
        config, where = rig.arm(name), f"arms.{name}"
        for field in ("mount", "workspace", "tool"):
            if not rig.stated(f"{where}.{field}"):
                fix = f"state {where}.{field}; twin doctor --init writes a rig file to start from"
                findings.append(Finding("warn", f"the {name} arm's {field} is the bundled one", fix))
        if config.servo is None:
            findings.append(
                Finding(
                    "warn",
                    f"the {name} arm's lag is unknown, so commands do not compensate it",
                    "run twin calibrate servo",
                )
            )
        elif config.slow_stop_halts is False:
            fix = f"it goes on to its last command, so keep {where}.limits.max_lead_deg low"
            findings.append(Finding("warn", f"a slow stop does not halt the {name} arm", fix))
        findings.append(Finding("ok", f"the {name} arm runs at {config.hardware_speed_scale:.0%} speed"))
    return findings


def _tool_finding(rig: Rig, name: str, seen: Inspection) -> Finding:
    tool = rig.arm(name).tool
    if seen.tool_pose is None:
        fix = f"measure it: the TCP must be {1000 * math.hypot(*tool.tcp[:3]):.0f} mm from the flange"
        return Finding("warn", f"the controller has no tool frame to check {tool.name} against", fix)
    fix = f"correct arms.{name}.tool.tcp, or select this tool's frame on the controller"
    return compare(np.array(tool.tcp), seen.tool_pose, "the rig's tool and the controller's", fix)


def _timing_findings(rig: Rig, seen: Inspection) -> list[Finding]:
    median_s, worst_s = float(np.median(seen.round_trips_s)), max(seen.round_trips_s)
    trip = f"round trip {1000 * median_s:.1f} ms median, {1000 * worst_s:.1f} ms at worst"
    wire = "connect the arm by cable, with no other traffic on it and no other load on this computer"
    # A sample is as old as two round trips by the time that the next one is in.
    if 2 * worst_s > rig.command_timeout_s:
        findings = [Finding("fail", f"{trip}: runs would stop on stale feedback", wire)]
    else:
        findings = [Finding("warn", trip, wire) if 4 * median_s > rig.command_timeout_s else Finding("ok", trip)]
    if seen.feedback_hz is None:
        return [*findings, Finding("ok", "a run switches the UDP feedback on, and says so if none arrives")]
    rate = f"feedback at {seen.feedback_hz:.0f} Hz, for a cycle of {rig.rate_hz:g} Hz"
    return [*findings, Finding("warn", rate, wire) if seen.feedback_hz < 0.75 * rig.rate_hz else Finding("ok", rate)]


class Visit(NamedTuple):
    findings: list[Finding]
    joints_rad: Array | None = None  # None if the arm could not be read.

    @property
    def failures(self) -> int:
        return sum(finding.level == "fail" for finding in self.findings)


def check_arm(backend: str, rig: Rig, name: str, host: str) -> Visit:
    if problems := missing(backend, rig, {name: host}):
        return Visit([Finding.failure(problem) for problem in problems])
    driver = DRIVERS[backend](rig, name, host)
    try:
        seen = driver.inspect()
    except ArmError as error:
        return Visit([Finding.failure(error)])
    findings = [
        Finding("ok", f"connected to {host}"),
        *seen.findings,
        *_timing_findings(rig, seen),
        compare_flange(driver.robot, name, seen.joints_rad, seen.flange_pose),
        _tool_finding(rig, name, seen),
        *_pose_findings(rig.with_arm(name, robot=driver.robot), name, seen.joints_rad, "the present pose"),
    ]
    return Visit(findings, seen.joints_rad)
