"""How an emulated RealMan controller moves the `Arm` that it is handed: passthrough, planned moves and stops."""

import math
from collections.abc import Callable

import numpy as np

from assets.base.schema import Array
from hw.arm import Arm
from hw.real_arm import MAX_STEP_DEG
from hw.realman.protocol import MAX_SPEED_DEG_S

JITTER_S = 0.008  # How much earlier than the speed limit allows a frame may come, after a late one.
RUNAWAY_DEG_S = 10.0


class Drives:
    """Degrees, and the clock of the caller."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.frozen = self.ignores_slow_stop = False
        self.rest_status = "idle"  # A stop command's stays until the next motion; the vendor does not say how long.
        self._frame_deg: Array | None = None  # The last frame taken, until a stop.
        self._step_deg = np.zeros_like(self.joints_deg)
        self._paid_until_s = self._frame_s = -math.inf  # When the frames so far would be done at the speed limit.
        self._path: Callable[[float], Array] | None = None
        self._arrival_s = math.inf
        self._on_arrival: Callable[[bool], None] | None = None

    @property
    def joints_deg(self) -> Array:
        feedback = self.arm.read()
        assert feedback is not None
        return np.degrees(feedback.joints_rad)

    @property
    def planned(self) -> bool:
        return self._on_arrival is not None

    @property
    def status(self) -> str:
        if self.planned:
            return "move_J"
        return self.rest_status if self._frame_deg is None else "move_through_joint"

    def _send(self, joints_deg: Array) -> None:
        if not self.frozen:
            self.arm.send(np.radians(joints_deg))

    def frame(self, joints_deg: Array, lower_deg: Array, upper_deg: Array, earliest_s: float, now_s: float) -> str:
        """Take a passthrough frame that arrived between these times, or say why it is ignored."""
        last_deg = self.joints_deg if self._frame_deg is None else self._frame_deg
        step_deg = float(np.abs(joints_deg - last_deg).max())
        if ((joints_deg < np.minimum(lower_deg, last_deg)) | (joints_deg > np.maximum(upper_deg, last_deg))).any():
            return "past a joint limit"
        if step_deg > MAX_STEP_DEG:
            return f"a step of over {MAX_STEP_DEG:g} degrees"
        # Time that was left unused before the last frame is not saved up for this one.
        paid_until_s = max(self._paid_until_s, self._frame_s - JITTER_S) + step_deg / MAX_SPEED_DEG_S
        if paid_until_s > now_s:
            return f"faster than {MAX_SPEED_DEG_S:g} deg/s"
        self._end_path(arrived=False)
        self._frame_deg, self._step_deg = joints_deg, joints_deg - last_deg
        self._paid_until_s, self._frame_s, self.rest_status = paid_until_s, earliest_s, "idle"
        self._send(joints_deg)
        return ""

    def move(
        self, goal_deg: Array, speed: Array, acceleration: Array, now_s: float, done: Callable[[bool], None]
    ) -> None:
        """Half a cosine in joint space, as quick as these limits allow."""
        self._end_path(arrived=False)
        start_deg, self._frame_deg, self.rest_status = self.joints_deg, None, "idle"
        way_deg = goal_deg - start_deg
        distance = np.abs(way_deg) / 2
        duration_s = math.pi * max((distance / speed).max(), np.sqrt(distance / acceleration).max(), 0.01)
        self._path = lambda t_s: start_deg + way_deg * math.sin(math.pi / 2 * min((t_s - now_s) / duration_s, 1)) ** 2
        self._arrival_s, self._on_arrival = now_s + duration_s, done

    def _end_path(self, arrived: bool) -> None:
        done, self._path, self._on_arrival, self._arrival_s = self._on_arrival, None, None, math.inf
        if done:
            done(arrived)

    def tick(self, now_s: float) -> None:
        if self._path:
            joints_deg = self._path(now_s)
            self._send(joints_deg)
            if now_s >= self._arrival_s and np.abs(joints_deg - self.joints_deg).max() < 0.05:
                self._end_path(arrived=True)

    def slow_stop(self, now_s: float) -> None:
        self._end_path(arrived=False)
        start_deg, self._frame_deg = self._frame_deg, None
        if not self.ignores_slow_stop:
            self.arm.slow_stop()
        elif start_deg is not None:
            # The worst that an ignored stop could mean: the arm carries on along the stream's last step.
            largest_deg = float(np.abs(self._step_deg).max())
            velocity = (self._step_deg / largest_deg if largest_deg else np.ones_like(start_deg)) * RUNAWAY_DEG_S
            self._path = lambda t_s: start_deg + velocity * (t_s - now_s)

    def hard_stop(self) -> None:
        self._end_path(arrived=False)
        self._frame_deg = None
        self.arm.slow_stop()  # Drops the commands that are still on their way through the servo.
        self.arm.send(np.radians(self.joints_deg))
