"""A RealMan arm on one SDK handle, which serves feedback, motion, stops and the tool."""

import contextlib
import logging
import math
import threading
import time
from queue import SimpleQueue

import numpy as np

from assets.base.extras import missing_extras
from assets.base.poses import pose_error
from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import ArmError, Feedback, JointLimits
from hw.real_arm import INSPECTION_S, Finding, Inspection, RealArm, check_step
from hw.realman import checks, settings
from hw.realman.grippers import GripperWorker
from hw.realman.link import CallError, Link
from hw.realman.protocol import MAX_PAYLOAD_KG, MAX_SPEED_DEG_S
from hw.realman.reader import Reader, open_push_socket

HIGH_FOLLOW_MIN_HZ = 100
# A stop goes out at once, but its call can return a second later. The next must not queue behind it.
STOP_THREADS = 3
_STOP_CALLS = {"slow stop": "set_arm_slow_stop", "hard stop": "set_arm_stop"}
_NO_TOOL = np.array([0, 0, 0, 0, 0, 0, 1.0])

log = logging.getLogger("twin")


class RealmanArm(RealArm):
    def __init__(self, rig: Rig, name: str, host: str) -> None:
        super().__init__(rig, name, host)
        self._link: Link | None = None
        self._reader: Reader | None = None
        self._gripper: GripperWorker | None = None
        self._stops: SimpleQueue[str | None] = SimpleQueue()
        self._stop_threads: list[threading.Thread] = []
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

    def connect(self) -> JointLimits:
        config, timeout_s = self.config, self.rig.command_timeout_s
        # The SDK's timeout is the feedback's: a reply that comes later is of no use.
        link = self._link = Link(self.host, timeout_s)
        with link.patient():
            self.robot = checks.fit_robot(link, self.rig, self.name)
            limits = checks.read_limits(link)
            settings.set_cartesian_limits(link, config, self._undo)
            settings.set_tool_frame(link, config, self._stated("tool.mass_kg"), self._undo)
            self._gripper = GripperWorker(link, config.tool.gripper)
            push = None
            if config.realman.feedback == "udp":
                push = self._resources.enter_context(open_push_socket(link, config.realman.udp_port))
                log.info(
                    "%s arm: UDP feedback on %s:%d; the SDK's 'bind failed' is expected", self.name, *push.getsockname()
                )
                settings.set_push(link, push.getsockname(), self._undo)
        self._reader = Reader(link, self.rig, config.realman.poll_hz, push)
        for _ in range(STOP_THREADS):
            thread = threading.Thread(target=self._issue_stops, args=(link,), name="realman stop", daemon=True)
            thread.start()
            self._stop_threads.append(thread)
        return limits._replace(speed_rad_s=np.minimum(limits.speed_rad_s, math.radians(MAX_SPEED_DEG_S)))

    def latest(self) -> Feedback | None:
        if self._reader is None or self._gripper is None or (sample := self._reader.sample) is None:
            return None
        return Feedback(sample[0], self._gripper.opening, sample[1])

    def read(self) -> Feedback | None:
        if self._reader and self._gripper:
            self._reader.cycle_s = time.monotonic()
            if fault := self._reader.fault or self._gripper.fault:
                raise ArmError(fault)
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
            self._gripper.wanted = opening

    def slow_stop(self) -> None:
        self._stop("slow stop")

    def hard_stop(self) -> None:
        self._stop("hard stop")

    def _stop(self, kind: str) -> None:
        self._sent_rad = None
        if self._gripper:
            self._gripper.wanted = None
        if self._stop_threads:
            self._stops.put(kind)

    def _issue_stops(self, link: Link) -> None:
        while kind := self._stops.get():
            try:
                link.call(_STOP_CALLS[kind])
            except CallError as error:
                log.error("%s arm: the %s was not confirmed (%s)", self.name, kind, error)

    def close(self) -> None:
        answering = self._reader is None or not self._reader.link_fault
        # The threads that ask go first, because a stop call returns only when no request is in flight.
        for worker in (self._reader, self._gripper):
            if worker:
                worker.close()
        threads, self._stop_threads = self._stop_threads, []
        for _ in threads:
            self._stops.put(None)
        for thread in threads:
            thread.join()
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
            feedback_hz = self._poll_rate_hz(link)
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
        """Of polling, also where the rig chooses UDP: turning the push on would write to the controller."""
        with contextlib.closing(Reader(link, self.rig, self.config.realman.poll_hz, None)) as reader:
            time.sleep(INSPECTION_S)
            return reader.polls / INSPECTION_S
