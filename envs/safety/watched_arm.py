"""A physical arm under two checks: that it follows its commands, and that it slows when told to."""

import logging
import math
import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from assets.base.schema import Array
from assets.servo import SERVO_PRESETS, WORST_SERVO, Servo
from envs.model.servo_model import ScaledServos
from hw.arm import Arm, ArmError, Feedback, JointLimits, SilenceError
from hw.real_arm import RealArm

# Multiples of a servo's delay and lag that count as following it.
UNCALIBRATED_SCALES = (0.0, 0.1, 0.3, 0.6, 1.0)  # Of `slow`.
CALIBRATED_SCALES = (0.5, 1.0, 1.5)
SLOWER_SERVOS = (Servo(delay_s=WORST_SERVO.delay_s, lag_s=(0.55,)), WORST_SERVO)  # Also allowed, if uncalibrated.
TIMING_SLACK_S = 0.02
SETTLED_S = 10.0  # No more of a pause is worth simulating.

SLOWING_BY_S = 0.3
SPEED_WINDOW_S = 0.1
SLOWING_RATIO = 0.95  # From one window to the next. The tail of the worst servo alone gives 0.88.
REST_RAD_S = math.radians(1.0)
UNSEEN = "it gives no feedback to show that it slowed"

log = logging.getLogger("twin")


class ServoEnvelope:
    """Where each joint may be, given the commands so far. It runs on the wall clock, as the arm does."""

    def __init__(self, servo: Servo | None, dt_s: float, joints_rad: Array, now_s: float, memory_s: float) -> None:
        scales = CALIBRATED_SCALES if servo else UNCALIBRATED_SCALES
        slower = () if servo else SLOWER_SERVOS
        models = [(scale, servo or SERVO_PRESETS["slow"]) for scale in scales] + [(1.0, each) for each in slower]
        self._models = ScaledServos(models, dt_s, joints_rad)
        self._command_rad, self._dt_s, self._time_s = joints_rad, dt_s, now_s
        at_rest_rad = np.tile(joints_rad, (len(models), 1))
        self._history = deque([at_rest_rad], math.ceil((memory_s + TIMING_SLACK_S) / dt_s) + 2)

    def _run_until(self, now_s: float) -> None:
        self._time_s = max(self._time_s, now_s - SETTLED_S)
        while self._time_s + self._dt_s / 2 < now_s:
            self._time_s += self._dt_s
            self._history.append(self._models.step(self._command_rad))

    def command(self, joints_rad: Array, now_s: float) -> None:
        self._run_until(now_s)
        self._command_rad = joints_rad

    def excess_rad(self, feedback: Feedback, now_s: float, models: int | None = None) -> Array:
        """How far each joint is outside everything that the models did since just before it was measured.

        `models` counts only that many, from the quickest on.
        """
        self._run_until(now_s)
        count = math.ceil((self._time_s - feedback.time_s + TIMING_SLACK_S) / self._dt_s) + 1
        recent = [self._history[-back] for back in range(1, min(max(count, 1), len(self._history)) + 1)]
        offsets_rad = np.array(recent)[:, :models] - feedback.joints_rad
        excess_rad: Array = np.maximum(offsets_rad.min(axis=(0, 1)), -offsets_rad.max(axis=(0, 1)))
        return excess_rad


class StallWatch:
    """Finds a blocked joint of an uncalibrated arm long before the worst servo would have left it behind.

    An arm that is only slower than `slow` is still on its way. One that is this far behind and stands still is not.
    """

    def __init__(self, timeout_s: float, max_stray_rad: float) -> None:
        self._timeout_s, self._max_stray_rad = timeout_s, max_stray_rad
        self._since: tuple[float, Feedback] | None = None

    def check(self, envelope: ServoEnvelope, feedback: Feedback, now_s: float) -> None:
        excess_rad = envelope.excess_rad(feedback, now_s, models=len(UNCALIBRATED_SCALES))
        if self._since and excess_rad.max() > self._max_stray_rad:
            since_s, since = self._since
            if now_s - since_s <= self._timeout_s:
                return
            still = np.abs(feedback.joints_rad - since.joints_rad) < REST_RAD_S * (feedback.time_s - since.time_s)
            joint = int((excess_rad * still).argmax())
            if excess_rad[joint] * still[joint] > self._max_stray_rad:
                raise ArmError(
                    f"joint {joint + 1} strayed {math.degrees(excess_rad[joint]):.1f} degrees from any servo between "
                    "ideal and slow, and stands still; look for an obstacle or a pressed emergency stop"
                )
        self._since = now_s, feedback


class BrakingWatch:
    """Judges the joints measured after a slow stop."""

    def __init__(self, stopped_s: float, was_moving: bool) -> None:
        self._stopped_s, self._was_moving = stopped_s, was_moving
        self._samples: list[Feedback] = []

    def _speed_rad_s(self, end: int) -> tuple[float, int] | None:
        """The fastest joint's speed over the window that ends at this sample, and the sample it starts at."""
        last = self._samples[end]
        for start in range(end - 1, -1, -1):
            if (span_s := last.time_s - self._samples[start].time_s) >= SPEED_WINDOW_S:
                return float(np.abs(last.joints_rad - self._samples[start].joints_rad).max()) / span_s, start
        return None

    def verdict(self, feedback: Feedback | None, now_s: float, timeout_s: float) -> str | None:
        """Empty once the arm is at rest, why it needs a hard stop if it does, and None while it is too early."""
        if feedback and (not self._samples or feedback.time_s > self._samples[-1].time_s):
            self._samples.append(feedback)
        if now_s - self._stopped_s < SLOWING_BY_S:
            return None
        if not feedback or now_s - feedback.time_s > timeout_s:
            return UNSEEN if self._was_moving else ""
        late = self._speed_rad_s(len(self._samples) - 1)
        if late is None:
            return None
        if late[0] < REST_RAD_S:
            return ""
        early = self._speed_rad_s(late[1])
        if early and late[0] > SLOWING_RATIO * early[0]:
            return f"it ignored the slow stop and still moved at {math.degrees(late[0]):.0f} deg/s"
        return None


class WatchedArm(Arm):
    def __init__(self, driver: RealArm, clock: Callable[[], float]) -> None:
        self.driver, self._timeout_s, self._clock = driver, driver.rig.command_timeout_s, clock
        self.sent_s: float | None = None  # When the last command went out, until a stop.
        self.alarm = ""  # Why it was stopped hard. For an arm that was only silent, it ends with the silence.
        self.ignored_stop = False  # It was seen to, and is not driven again.
        self.alarm_read = False
        self._envelope: ServoEnvelope | None = None
        self._stall: StallWatch | None = None
        self._command_rad: Array = np.empty(0)  # The last one, once there is an envelope.
        self._following_s = self._moved_s = -math.inf
        self._braking: BrakingWatch | None = None
        self._lock = threading.Lock()

    @property
    def braking(self) -> bool:
        return self._braking is not None

    def connect(self) -> JointLimits | None:
        try:
            return self.driver.connect()
        except ArmError as error:
            raise ArmError(f"{self.driver.name} arm: {error}") from error

    def read(self) -> Feedback | None:
        if self.alarm and not self.ignored_stop and self._is_heard():
            # Now it can show whether it stopped.
            self.alarm, self.alarm_read, self._braking = "", False, BrakingWatch(self._clock(), was_moving=False)
        if self.alarm:
            self.alarm_read = True
            raise ArmError(self.alarm) if self.ignored_stop else SilenceError(self.alarm)
        feedback, envelope = self.driver.read(), self._envelope
        if feedback is not None and envelope is not None:
            self._check_following(envelope, feedback)
            if self._stall:
                self._stall.check(envelope, feedback, self._clock())
        return feedback

    def _is_heard(self) -> bool:
        feedback = self.driver.latest()
        return feedback is not None and self._clock() - feedback.time_s <= self._timeout_s

    def _check_following(self, envelope: ServoEnvelope, feedback: Feedback) -> None:
        now_s, config = self._clock(), self.driver.config
        excess_rad = envelope.excess_rad(feedback, now_s)
        joint = int(excess_rad.argmax())
        if excess_rad[joint] <= math.radians(config.limits.max_stray_deg):
            self._following_s = now_s
        # Commands held up for less than the timeout are no fault, and neither is the lag that they leave.
        elif now_s - self._following_s > self._timeout_s:
            expected = "its calibrated servo model" if config.servo else "any servo between ideal and a lag of 0.8 s"
            raise ArmError(
                f"joint {joint + 1} strayed {math.degrees(excess_rad[joint]):.1f} degrees from {expected}; "
                "look for an obstacle, then run twin calibrate servo"
            )

    def send(self, joints_rad: Array) -> None:
        with self._lock:
            self.driver.send(joints_rad)
            self._braking = None
        now_s = self.sent_s = self._clock()
        if self._envelope is None:
            config = self.driver.config
            self._envelope = ServoEnvelope(config.servo, self.driver.rig.dt_s, joints_rad, now_s, self._timeout_s)
            if config.servo is None:
                self._stall = StallWatch(self._timeout_s, math.radians(config.limits.max_stray_deg))
            self._following_s = now_s
        elif np.abs(joints_rad - self._command_rad).max() > REST_RAD_S * self.driver.rig.dt_s:
            self._moved_s = now_s
        self._envelope.command(joints_rad, now_s)
        self._command_rad = joints_rad

    def grip(self, opening: float) -> None:
        self.driver.grip(opening)

    def slow_stop(self) -> None:
        self.driver.slow_stop()
        # An arm that was sent nothing is not ours to stop hard: someone may be guiding it by hand.
        if self.sent_s is not None:
            now_s = self._clock()
            self._braking = BrakingWatch(now_s, was_moving=now_s - self._moved_s < 1 + self._timeout_s)
        self.sent_s = self._envelope = None

    def watch_braking(self) -> None:
        """Called by the watchdog, also while nobody steps the env."""
        if (watch := self._braking) is None:
            return
        verdict = watch.verdict(self.driver.latest(), self._clock(), self._timeout_s)
        with self._lock:
            if verdict is None or watch is not self._braking:
                return
            if verdict:
                self.driver.hard_stop()
                self.ignored_stop = verdict is not UNSEEN
                self.alarm = f"hard stop sent, because {verdict}; check the arm"
            self._braking = None
        if verdict:
            log.critical(
                "\aALARM, %s arm: %s. If it still moves, press the emergency stop.", self.driver.name, self.alarm
            )

    def close(self) -> None:
        self.driver.close()
