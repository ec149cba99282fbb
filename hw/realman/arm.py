"""A RealMan arm on one SDK handle, which serves feedback, motion, stops and the tool."""

import contextlib
import logging
import math
import time

import numpy as np

from assets.base.extras import missing_extras
from assets.base.poses import pose_error
from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import ArmError, Feedback, JointLimits, SilenceError
from hw.real_arm import INSPECTION_S, Finding, Inspection, RealArm, check_step
from hw.realman import checks, settings
from hw.realman.clearing import clear_shown_errors
from hw.realman.firmware import require_firmware
from hw.realman.grippers import GripperWorker
from hw.realman.link import CallError, Link
from hw.realman.protocol import MAX_PAYLOAD_KG, MAX_SPEED_DEG_S
from hw.realman.push import PushListener
from hw.realman.reader import Reader
from hw.realman.stops import Kind, Stops

HIGH_FOLLOW_MIN_HZ = 100
FIRST_PUSH_WAIT_S = 0.5
_NO_TOOL = np.array([0, 0, 0, 0, 0, 0, 1.0])

log = logging.getLogger("twin")


class RealmanArm(RealArm):
    def __init__(self, rig: Rig, name: str, host: str) -> None:
        super().__init__(rig, name, host)
        self._link: Link | None = None
        self._reader: Reader | None = None
        self._gripper: GripperWorker | None = None
        self._stops: Stops | None = None
        self._undo: settings.Undo = []
        self._resources = contextlib.ExitStack()
        self._sent_rad: Array | None = None

    def _stated(self, field: str) -> bool:
        return self.rig.stated(f"arms.{self.name}.{field}")

    def missing(self) -> list[str]:
        problems, where = missing_extras("realman"), f"{self.rig.source}: arms.{self.name}"
        if self.config.robot.impedance:
            problems.append(
                f"{where}.robot: {self.config.robot.name} is no RM75 or RM65; choose another --backend or --rig"
            )
        if self.config.realman.high_follow and self.rig.rate_hz < HIGH_FOLLOW_MIN_HZ:
            problems.append(
                f"{where}.realman.high_follow: needs {HIGH_FOLLOW_MIN_HZ} Hz or more, and rate_hz is "
                f"{self.rig.rate_hz:g}; raise rate_hz, or use low follow"
            )
        if self._stated("tool.mass_kg") != self._stated("tool.center_of_mass_m"):
            problems.append(f"{where}.tool: a payload needs both mass_kg and center_of_mass_m; state both or neither")
        if self.config.tool.mass_kg > MAX_PAYLOAD_KG:
            problems.append(f"{where}.tool.mass_kg: the arm carries {MAX_PAYLOAD_KG:g} kg at most; use a lighter tool")
        return problems

    def clear_errors(self, shown: str) -> None:
        clear_shown_errors(self.host, self.rig.command_timeout_s, shown)

    def connect(self) -> JointLimits:
        config, timeout_s = self.config, self.rig.command_timeout_s
        # The SDK's timeout is the feedback's: a reply that comes later is of no use.
        link = self._link = Link(self.host, timeout_s)
        with link.patient():
            require_firmware(link)
            self.robot = checks.fit_robot(link, self.rig, self.name)
            limits = checks.read_limits(link)
            settings.set_cartesian_limits(link, config, self._undo)
            settings.set_tool_frame(link, config, self._stated("tool.mass_kg"), self._undo)
            self._gripper = GripperWorker(link, config.tool.gripper, self.name)
            push = self._start_push(link) if config.realman.feedback == "udp" else None
        self._reader, self._stops = Reader(link, self.rig, self.name, push), Stops(link, self.name)
        return limits._replace(speed_rad_s=np.minimum(limits.speed_rad_s, math.radians(MAX_SPEED_DEG_S)))

    def _start_push(self, link: Link) -> PushListener:
        """A controller has one target for its push, so this takes it from whoever had it, until the run ends."""
        push = PushListener(link, self.config.realman.udp_port)
        self._resources.callback(push.close)
        try:
            settings.set_push(link, push.address, self._undo)
        except CallError as error:
            log.warning("%s arm: the UDP push could not be switched on (%s)", self.name, error)
        push.arrived.wait(FIRST_PUSH_WAIT_S)
        if push.latest and push.latest.status is None:
            log.warning(
                "%s arm: its UDP push has no status, so the pendant's emergency stop goes unseen; "
                "have the firmware updated", self.name,
            )  # fmt: skip
        return push

    def latest(self) -> Feedback | None:
        if self._reader is None or self._gripper is None or (sample := self._reader.sample) is None:
            return None
        return Feedback(sample[0], self._gripper.opening, sample[1])

    def read(self) -> Feedback | None:
        if self._reader and self._gripper:
            self._reader.cycle_s = time.monotonic()
            if fault := self._reader.take_fault():
                raise ArmError(fault)
            if fault := self._reader.link_fault or self._gripper.fault:
                raise SilenceError(fault)
        return self.latest()

    def send(self, joints_rad: Array) -> None:
        feedback = self.latest()
        if self._link is None or feedback is None:
            raise ArmError("the arm has given no feedback")
        check_step(joints_rad, feedback.joints_rad if self._sent_rad is None else self._sent_rad)
        # The SDK cuts toward zero at 0.001 degrees. Aiming at the middle of each step makes that a rounding.
        steps = np.rint(np.degrees(joints_rad) * 1000)
        self._link.call("movej_canfd", ((steps + np.sign(steps) / 2) / 1000).tolist(), self.config.realman.high_follow)
        self._sent_rad = joints_rad.copy()

    def grip(self, opening: float) -> None:
        if self._gripper:
            self._gripper.want(opening)

    def slow_stop(self) -> None:
        self._stop("slow stop")

    def hard_stop(self) -> None:
        self._stop("hard stop")

    def _stop(self, kind: Kind) -> None:
        self._sent_rad = None
        if self._gripper:
            self._gripper.want(None)
        if stops := self._stops:
            stops.send(kind)

    def close(self) -> None:
        answering = self._reader is None or not self._reader.link_fault
        stops, self._stops = self._stops, None
        # The threads that ask go first, because a stop call returns only when no request is in flight.
        for worker in (self._reader, self._gripper, stops):
            if worker:
                worker.close()
        link, self._link = self._link, None
        if link is None:
            return
        with self._resources, contextlib.closing(link), link.patient() if answering else contextlib.nullcontext():
            try:
                while self._undo:
                    link.call(*self._undo.pop())
            except CallError as error:
                self._undo.clear()
                log.warning(
                    "%s arm: the controller may keep this run's tool frame '%s', Cartesian limits and UDP push (%s); "
                    "check them on the teach pendant", self.name, settings.TOOL_FRAME, error,
                )  # fmt: skip

    def inspect(self) -> Inspection:
        timeout_s = self.rig.command_timeout_s
        with contextlib.closing(Link(self.host, timeout_s)) as link, link.patient():
            require_firmware(link)
            findings = checks.examine(link, self.rig, self.name)
            self.robot = checks.robot_of(link, self.rig, self.name)
            limits = checks.read_limits(link)
            findings.append(
                Finding(
                    "ok",
                    f"the controller allows {np.degrees(limits.speed_rad_s).min():.0f} deg/s and "
                    f"{np.degrees(limits.acceleration_rad_s2).min():.0f} deg/s² on its slowest joint",
                )
            )
            if link.call("get_current_tool_frame")["name"] == settings.TOOL_FRAME:
                text = f"the tool frame in use is '{settings.TOOL_FRAME}', from a run that is going on or was cut off"
                findings.append(Finding("warn", text, "select your own before you run another program"))
            joints_rad, flange_pose, tool_pose = checks.read_flange(link)
            round_trips_s = [self._round_trip_s(link) for _ in range(20)]
            # Turning the push on would write to the controller.
            feedback_hz = self._poll_rate_hz(link) if self.config.realman.feedback == "poll" else None
        has_tool = max(pose_error(tool_pose, _NO_TOOL)) > 1e-6
        return Inspection(
            findings, joints_rad, flange_pose, tool_pose if has_tool else None, round_trips_s, feedback_hz
        )

    @staticmethod
    def _round_trip_s(link: Link) -> float:
        time.sleep(0.005)
        started_s = time.monotonic()
        link.call("get_joint_degree")
        return time.monotonic() - started_s

    def _poll_rate_hz(self, link: Link) -> float:
        with contextlib.closing(Reader(link, self.rig, self.name, None)) as reader:
            time.sleep(INSPECTION_S)
            return reader.polls / INSPECTION_S
