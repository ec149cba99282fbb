"""The arm's connection: franky runs the 1 kHz loop, and this thread hands it targets and stops."""

import contextlib
import re
import time
from collections import deque
from typing import Any, Literal

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig
from hw.franky.link import CLEAR, Link

POLL_S = 0.004
# A new motion starts from the velocity that the arm reports for the last. franky-sim filters that over 20 ms, so
# motions replaced sooner than this overshoot there: by a degree at 45 ms, and by tens of degrees at every cycle.
RETARGET_MS = 100
TORQUE_RAMP_S = 0.05
MAX_BRAKING_S = 1.0
ROUND_TRIPS = 10
# libfranka's limits for the FR3, less a little for rounding. franky holds the Panda's, which are up to twice these.
FR3_RAD_S2, FR3_RAD_S3 = 9.99, 4995.0
_MODE_FAULTS = {
    "UserStopped": "the user stop is pressed; release it",
    "Guiding": "the arm is being guided by hand; let go of it, and choose Execution in Desk",
    "Other": "the arm is not ready; unlock its joints in Desk",
    "AutomaticErrorRecovery": "the arm is recovering from an error; wait, then start again",
}

Stop = Literal["slow", "hard"]


def _error_names(state: Any) -> list[str]:
    return re.findall(r"\w+", repr(state.current_errors))


def state_fault(state: Any) -> str:
    errors = ", ".join(_error_names(state))
    if errors or state.robot_mode.name == "Reflex":
        return f"reflex: {errors or 'no cause given'}; {CLEAR}"
    return _MODE_FAULTS.get(state.robot_mode.name, "")


class ArmLink(Link):
    """libfranka raises the connecting thread to real-time priority, and franky's loop inherits it from there."""

    what = "arm"

    def __init__(self, config: ArmConfig, host: str, timed: bool = False, shown: str = "") -> None:
        """A reflex that the text `shown` names is cleared on connecting."""
        super().__init__(config, host)
        self.round_trips_s: list[float] = []
        self.states = 0
        self._timed, self._shown = timed, shown
        self._targets_rad: deque[Array] = deque(maxlen=1)
        self._stops: deque[Stop] = deque()
        self._tracking: Any = None  # The impedance motion, while it runs.
        self._tick = self._retarget_tick = -1  # On the arm's clock, in milliseconds.

    def send(self, joints_rad: Array) -> None:
        self._targets_rad.append(joints_rad)
        self.wake.set()

    def stop(self, kind: Stop) -> None:
        self._targets_rad.clear()
        self._stops.append(kind)
        self.wake.set()

    def _connect(self) -> Any:
        settings, modes = self.config.franky, self.franky.RealtimeConfig
        loopback = re.fullmatch(r"localhost|127(\.\d+){3}", self.host)
        robot = self.franky.Robot(
            self.host,
            default_torque_threshold=settings.reflex_torque_nm,
            default_force_threshold=settings.reflex_force_n,
            realtime_config=modes.Enforce if settings.require_realtime and not loopback else modes.Ignore,
        )
        for limit, most in ((robot.joint_acceleration_limit, FR3_RAD_S2), (robot.joint_jerk_limit, FR3_RAD_S3)):
            limit.set(np.minimum(limit.get(), most))
        state = robot.state
        if state.robot_mode.name == "Reflex" and all(name in self._shown for name in _error_names(state) or ["reflex"]):
            robot.recover_from_errors()
        self.rated_rad_s: Array = robot.joint_velocity_limit.get()
        self.rated_rad_s2: Array = robot.joint_acceleration_limit.get()
        # franky has no request that only reads, so this repeats the one that it has just made itself.
        for _ in range(ROUND_TRIPS * self._timed):
            started_s = time.monotonic()
            robot.set_collision_behavior(settings.reflex_torque_nm, settings.reflex_force_n)
            self.round_trips_s.append(time.monotonic() - started_s)
        self._measure(robot)
        return robot

    def _measure(self, robot: Any) -> None:
        state = robot.state
        # While a motion runs, franky repeats its last state for as long as the link is silent.
        if (tick := state.time.to_msec()) != self._tick:
            self._tick, self.state, self.states = tick, state, self.states + 1
            self.sample: tuple[Array, float] = np.array(state.q), time.monotonic()

    def _serve(self, device: Any) -> None:
        while not self.closing:
            self.wake.wait(POLL_S)
            self.wake.clear()
            try:
                self._obey(device)
            except Exception as error:
                self.fail(error)
            self._measure(device)
            self.fault = self.fault or state_fault(self.state)
        with contextlib.suppress(self.franky.ControlException):
            self._brake(device)
            if not device.join_motion(2 * MAX_BRAKING_S):
                self._halt(device)

    def _obey(self, robot: Any) -> None:
        robot.poll_motion()  # Raises what ended the last motion.
        while self._stops:
            (self._halt if self._stops.popleft() == "hard" else self._brake)(robot)
        if self._tick < self._retarget_tick:
            return
        try:
            joints_rad = self._targets_rad.pop()
        except IndexError:
            return
        if not self.fault:
            (self._pull if self.config.franky.motion == "impedance" else self._retarget)(robot, joints_rad)

    def _retarget(self, robot: Any, joints_rad: Array) -> None:
        """Each motion ends at rest at its target, so an arm whose targets cease goes no further than the last."""
        factor = self.config.franky.dynamics_factor
        motion = self.franky.JointMotion(joints_rad, relative_dynamics_factor=factor, return_when_finished=False)
        robot.move(motion, asynchronous=True)
        self._retarget_tick = self._tick + RETARGET_MS

    def _gains(self) -> tuple[Array, Array]:
        law = self.config.robot.impedance
        assert law is not None  # `FrankyArm.missing` has seen to it.
        return np.ones(7) * law.stiffness_nm_rad, np.ones(7) * law.damping_nms_rad

    def _pull(self, robot: Any, joints_rad: Array) -> None:
        running = self._tracking is not None and robot.is_in_control
        if not running:
            self._tracking = self.franky.JointImpedanceTrackingMotion(*self._gains(), compensate_coriolis=False)
        self._tracking.set_reference(self.franky.JointReference(joints_rad))
        if not running:
            robot.move(self._tracking, asynchronous=True)

    def _brake(self, robot: Any) -> None:
        self._tracking = None
        if not robot.is_in_control:
            return
        if self.config.franky.motion == "impedance":
            motion = self.franky.TorqueStopMotion(self._gains()[1], TORQUE_RAMP_S, max_duration=MAX_BRAKING_S)
        else:  # As hard as the rig allows, however gentle the motion was.
            share = float((np.radians(self.config.limits.acceleration_deg_s2) / self.rated_rad_s2).min())
            motion = self.franky.JointStopMotion(min(max(share, self.config.franky.dynamics_factor), 1.0))
        robot.move(motion, asynchronous=True)

    def _halt(self, robot: Any) -> None:
        self._tracking = None
        if robot.is_in_control:
            robot.stop()
            with contextlib.suppress(self.franky.ControlException):  # It reports the motion as preempted.
                robot.join_motion(MAX_BRAKING_S)
