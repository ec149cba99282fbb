"""The FR3 as a `RealArm`."""

import contextlib
import time
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from typing import Any

import numpy as np

from assets.base.extras import missing_extras
from assets.base.poses import compose, inverse
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from hw.arm import ArmError, Feedback, JointLimits, SilenceError
from hw.franky.hand import HandLink
from hw.franky.link import Link
from hw.franky.motion import ArmLink, Stop, state_fault
from hw.real_arm import INSPECTION_S, Finding, Inspection, RealArm, check_step, require_fit

MASS_TOLERANCE_KG = 0.1
# Of a position motion's speed and acceleration, commands use this much. It needs the rest to catch up with them.
COMMAND_SHARE = 0.8
MAX_GRASP_N = 70.0


def for_leader(rig: Rig) -> Rig:
    """The rig with impedance motions where it leaves the choice open. A servo model is of the position motion."""
    for name, arm in rig.arms.items():
        if arm.franky.motion is None:
            rig = rig.with_arm(name, franky=arm.franky.model_copy(update={"motion": "impedance"}), servo=None)
    return rig


def range_margin_rad(config: ArmConfig, speed_rad_s: Array, acceleration_rad_s2: Array) -> Array:
    """How far inside its range each joint must stop, to brake under the FR3's own limit and set off no reflex.

    That limit allows a speed v no nearer to an end than (v + offset)² / (2 deceleration).
    """
    curves = ET.fromstring(config.robot.chain.bare_xml).findall("joint/position_based_velocity_limits")
    if len(curves) != len(speed_rad_s):
        return np.zeros_like(speed_rad_s)
    offset, deceleration = (
        np.array([float(curve.attrib[key]) for curve in curves]) for key in ("velocity_offset", "deceleration_limit")
    )
    speeds = np.linspace(0, speed_rad_s, 50)
    margin_rad: Array = ((speeds + offset) ** 2 / deceleration - speeds**2 / acceleration_rad_s2).max(axis=0) / 2
    return margin_rad


def _pose(affine: Any) -> Array:
    return np.concatenate([affine.translation, affine.quaternion])


class FrankyArm(RealArm):
    def __init__(self, rig: Rig, name: str, host: str) -> None:
        super().__init__(rig, name, host)
        self._arm: ArmLink | None = None
        self._hand: HandLink | None = None
        self._links = contextlib.ExitStack()
        self._sent_rad: Array | None = None

    def missing(self) -> list[str]:
        robot, where, problems = self.config.robot, f"{self.rig.source}: arms.{self.name}", missing_extras("fr3")
        if robot.name != "fr3" or robot.impedance is None:
            problems.append(
                f"{where}.robot: franky drives an fr3 with its impedance gains; use --rig fr3, or extend it"
            )
        if ":" in self.host:
            problems.append(f"{self.name} arm: host: an FR3's ports are fixed; give the address alone")
        if self.config.franky.hand and not 0 < self.config.tool.grip_force_n <= MAX_GRASP_N:
            problems.append(f"{where}.tool.grip_force_n: give the Franka Hand more than 0 and up to {MAX_GRASP_N:g} N")
        return problems

    def _open(self, link: Link) -> None:
        self._links.callback(link.close)
        link.open()

    def _examine(self, timed: bool) -> tuple[ArmLink, list[Finding]]:
        arm = ArmLink(self.config, self.host, timed)
        self._open(arm)
        self._arm = arm
        return arm, list(self._findings(arm.state))

    def _findings(self, state: Any) -> Iterator[Finding]:
        tool, where = self.config.tool, f"arms.{self.name}"
        fault = state_fault(state)
        yield Finding.failure(fault) if fault else Finding("ok", "joints unlocked, no error")
        masses = f"the arm compensates {state.m_total:.2f} kg, and the rig's tool has {tool.mass_kg:.2f} kg"
        if abs(state.m_total - tool.mass_kg) <= MASS_TOLERANCE_KG:
            yield Finding("ok", masses)
        else:  # A soft arm would sink or rise by the difference.
            level: Any = "fail" if self.config.franky.motion == "impedance" else "warn"
            yield Finding(level, masses, f"correct the end effector in Desk, or {where}.tool.mass_kg")
        if not self.config.franky.hand:
            return
        hand = HandLink(self.config, self.host)
        try:
            self._open(hand)
        except ArmError as error:
            fix = f"mount the Franka Hand, or set {where}.franky.hand: false"
            yield Finding("fail", str(error).partition("; ")[0], fix)
            return
        self._hand, opens = hand, f"the hand opens to {1000 * hand.max_width_m:.0f} mm"
        homed = hand.max_width_m > tool.stroke_m / 2
        yield Finding("ok", opens) if homed else Finding("fail", opens, "home it in Desk")

    def clear_errors(self, shown: str) -> None:
        with contextlib.closing(ArmLink(self.config, self.host, shown=shown)) as link:
            link.open()

    def connect(self) -> JointLimits:
        config = self.config
        arm, findings = self._examine(timed=False)
        require_fit(findings)
        factor = 1.0 if config.franky.motion == "impedance" else COMMAND_SHARE * config.franky.dynamics_factor
        # The env multiplies this speed by `speed_scale`. The stricter of that and the factor holds, not their product.
        scale, chain = config.hardware_speed_scale, config.robot.chain
        speed_rad_s = np.minimum(chain.speed_rad_s, factor * arm.rated_rad_s / scale)
        acceleration_rad_s2 = np.minimum(factor * arm.rated_rad_s2, np.radians(config.limits.acceleration_deg_s2))
        margin_rad = range_margin_rad(config, scale * speed_rad_s, acceleration_rad_s2)
        return JointLimits(chain.lower_rad + margin_rad, chain.upper_rad - margin_rad, speed_rad_s, acceleration_rad_s2)

    def latest(self) -> Feedback | None:
        if self._arm is None:
            return None
        joints_rad, time_s = self._arm.sample
        return Feedback(joints_rad, self._hand.opening if self._hand else 1.0, time_s)

    def read(self) -> Feedback | None:
        for link in (self._arm, self._hand):
            if link and link.fault:
                raise ArmError(link.fault)
        feedback = self.latest()
        # libfranka takes a second to say so.
        if feedback and (age_s := time.monotonic() - feedback.time_s) > self.rig.command_timeout_s:
            raise SilenceError(
                f"lost the link to the arm at {self.host} (no state for {age_s:.2f} s); "
                "check the cable, and the load on this computer"
            )
        return feedback

    def send(self, joints_rad: Array) -> None:
        if self._arm is None or self._arm.fault:
            raise ArmError(self._arm.fault if self._arm else "the arm is not connected")
        check_step(joints_rad, self._arm.sample[0] if self._sent_rad is None else self._sent_rad)
        self._sent_rad = joints_rad.copy()
        self._arm.send(self._sent_rad)

    def grip(self, opening: float) -> None:
        if self._hand:
            self._hand.wanted = opening

    def slow_stop(self) -> None:
        self._stop("slow")

    def hard_stop(self) -> None:
        self._stop("hard")

    def _stop(self, kind: Stop) -> None:
        self._sent_rad = None
        if hand := self._hand:
            hand.wanted = None
        if arm := self._arm:
            arm.stop(kind)

    def close(self) -> None:
        self.slow_stop()
        self._arm = self._hand = None
        self._links.close()

    def inspect(self) -> Inspection:
        with contextlib.closing(self):
            arm, findings = self._examine(timed=True)
            before = arm.states
            time.sleep(INSPECTION_S)
            state, feedback_hz = arm.state, (arm.states - before) / INSPECTION_S
        tool_pose = _pose(state.F_T_EE)
        flange_pose = compose(_pose(state.O_T_EE), inverse(tool_pose))
        return Inspection(findings, np.array(state.q), flange_pose, tool_pose, arm.round_trips_s, feedback_hz)
