"""The one implementation of the joint limits: position with braking distance, speed and acceleration."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array, read_only
from assets.servo import MAX_SERVO_TIME_S
from envs.safety.braking import Braking
from envs.safety.causes import Limit, LimitKind, of_joint
from hw.arm import JointLimits

# Keeps rounding from carrying a command past a limit.
_INSIDE = 1e-9
RANGE_MARGIN_RAD = 2e-4  # So that a servo which settles on a command at the limit is still inside it.
_FEEDBACK_JITTER_S = 0.025
_MISSED_RAD = 1e-7
SIDES = read_only(np.array([[-1.0], [1.0]]))  # Arrays of two rows hold the downward side, then the upward one.


class Window(NamedTuple):
    """The last command, and the velocities that the next may have. It never changes."""

    position_rad: Array
    velocity_rad_s: Array
    box_rad_s: Array  # The highest speed toward each side. Negative where the joint must still go the other way.
    cap_rad_s: Array  # The same without the acceleration limit.
    room_rad: Array  # How far each joint may go toward each side.
    range_room_rad: Array  # The same by its range alone.
    limits: JointLimits
    braking: Braking

    def clip(self, velocity_rad_s: Array) -> Array:
        """The nearest velocity that the next command may have."""
        allowed_rad_s: Array = np.minimum(np.maximum(velocity_rad_s, -self.box_rad_s[0]), self.box_rad_s[1])
        return allowed_rad_s

    def braking_velocity(self) -> Array:
        """The next velocity if every joint brakes as hard as it may."""
        return self.clip(np.zeros_like(self.velocity_rad_s))

    def even_braking_velocity(self) -> Array:
        """The next velocity if all joints slow down in proportion, so that they stop together."""
        return self.clip(self.velocity_rad_s * (1 - 1 / self.braking.even_cycles(self.velocity_rad_s)))

    def resting_rad(self) -> Array:
        """Where the commands end if every joint brakes from the next cycle on."""
        return self.position_rad + self.braking.distance_rad(self.velocity_rad_s)

    def cause(self, joint: int, upward: bool) -> Limit:
        """The limit that bounds this joint's next velocity on that side."""
        side = int(upward)
        cap_rad_s = self.cap_rad_s.item(side, joint)
        if cap_rad_s > self.box_rad_s.item(side, joint):
            kind = LimitKind.JOINT_ACCELERATION
        elif math.isclose(cap_rad_s, self.limits.speed_rad_s.item(joint), rel_tol=2 * _INSIDE):
            kind = LimitKind.JOINT_SPEED
        elif self.room_rad.item(side, joint) < self.range_room_rad.item(side, joint):
            kind = LimitKind.JOINT_LEAD
        else:
            kind = LimitKind.JOINT_RANGE
        return of_joint(kind, joint)

    def bound_by(self, velocity_rad_s: Array) -> list[Limit]:
        """The limits that this next velocity lies on."""
        sides, joints = (SIDES * velocity_rad_s + 1e-7 > self.box_rad_s).nonzero()
        return [self.cause(joint, bool(side)) for side, joint in zip(sides.tolist(), joints.tolist(), strict=True)]


class JointLimiter:
    """Turns a stream of targets into commands inside the limits.

    A stream that already obeys them passes unchanged. Any other is followed as fast as braking in time allows.
    A joint outside its range may stay or come back, never go further out.
    """

    def __init__(
        self, limits: JointLimits, dt_s: float, max_lead_rad: float | None = None, feed_forward: bool = True
    ) -> None:
        self._feed_forward = feed_forward
        self.limits = JointLimits(*(read_only(np.array(each)) for each in limits))
        self._dt_s, self._max_lead_rad = dt_s, max_lead_rad
        self._whole_range_rad = np.array([-limits.lower_rad, limits.upper_rad]) - RANGE_MARGIN_RAD
        self._range_rad = self._whole_range_rad
        self._speed_rad_s = limits.speed_rad_s * (1 - _INSIDE)
        self._braking = Braking(limits.acceleration_rad_s2 * (1 - _INSIDE), dt_s)
        self.reset(np.zeros_like(limits.lower_rad))

    def reset(self, joints_rad: Array) -> None:
        """Start at rest at these joints."""
        self.position_rad = read_only(np.array(joints_rad, float))
        self._target_rad = self.position_rad
        self._recent_rad = deque([self.position_rad], math.ceil(MAX_SERVO_TIME_S / self._dt_s) + 2)  # Newest first.
        self.velocity_rad_s = self._target_step_rad = read_only(np.zeros_like(self.position_rad))
        self.binding: list[Limit] = []  # What changed the last target; the joint that missed by most comes first.
        self._measured_rad, self._measured_rad_s = self.position_rad, self.velocity_rad_s
        self.update_window()

    def narrow(self, bounds_rad: Array | None) -> None:
        """From the next window on, also keep between these rows of lower and upper bounds. None lifts them."""
        self._range_rad = self._whole_range_rad
        if bounds_rad is not None:
            if np.shape(bounds_rad) != self._range_rad.shape or not (bounds_rad[0] <= bounds_rad[1]).all():
                raise ValueError(f"bounds_rad must be a row of lower and a row of upper bounds, not {bounds_rad}")
            self._range_rad = np.minimum(self._whole_range_rad, SIDES * bounds_rad - RANGE_MARGIN_RAD)

    def update_window(self, measured_rad: Array | None = None) -> None:
        room_rad = range_room_rad = read_only(self._range_rad - SIDES * self.position_rad)
        outward_rad_s, change_rad_s = SIDES * self.velocity_rad_s, self._braking.change_rad_s
        lead_rad = None
        if measured_rad is not None and self._max_lead_rad is not None:
            self._measured_rad_s = (self._measured_rad_s + (measured_rad - self._measured_rad) / self._dt_s) / 2
            self._measured_rad = measured_rad
            lead_rad = np.maximum(SIDES * (measured_rad - self.position_rad) + self._max_lead_rad - _INSIDE, 0)
            # A joint that is moving makes room while the command brakes.
            coasting_rad = self._braking.distance_rad(np.maximum(SIDES * self._measured_rad_s, 0))
            spare_rad = lead_rad - np.maximum(outward_rad_s, 0) * _FEEDBACK_JITTER_S
            room_rad = read_only(np.minimum(room_rad, np.where(spare_rad > 0, spare_rad + coasting_rad, 0)))
        cap_rad_s = np.minimum(self._braking.speed_rad_s(np.maximum(room_rad, 0)), self._speed_rad_s)
        box_rad_s = np.maximum(np.minimum(cap_rad_s, outward_rad_s + change_rad_s), outward_rad_s - change_rad_s)
        if lead_rad is not None:
            # Should a fast joint halt at once, its command does too: the lead limit wins over the acceleration limit.
            box_rad_s = np.clip(box_rad_s, -lead_rad[::-1] / self._dt_s, lead_rad / self._dt_s)
        self.window = Window(
            position_rad=self.position_rad,
            velocity_rad_s=self.velocity_rad_s,
            box_rad_s=read_only(box_rad_s),
            cap_rad_s=read_only(cap_rad_s),
            room_rad=room_rad,
            range_room_rad=range_room_rad,
            limits=self.limits,
            braking=self._braking,
        )

    def velocity_for(self, target_rad: Array) -> Array:
        """The next velocity toward this target. Call it once per cycle."""
        window = self.window
        if self._feed_forward and self._on_course:  # shortcut
            step_rad = target_rad - self.position_rad
            velocity_rad_s = window.clip(step_rad / self._dt_s)
            if math.dist((velocity_rad_s * self._dt_s).tolist(), step_rad.tolist()) < 1e-12:  # shortcut
                self._target_rad, self._target_step_rad, self.binding = target_rad, step_rad, []
                return velocity_rad_s
        if not np.isfinite(target_rad).all():
            self.binding = [Limit(LimitKind.INVALID_TARGET)]
            return window.braking_velocity()
        velocity_rad_s = window.clip(self._wanted_rad_s(target_rad))
        missed_rad = (target_rad - self.position_rad - velocity_rad_s * self._dt_s).tolist()
        joints = sorted(range(len(missed_rad)), key=lambda joint: -abs(missed_rad[joint]))
        self.binding = [window.cause(j, missed_rad[j] > 0) for j in joints if abs(missed_rad[j]) > _MISSED_RAD]
        return velocity_rad_s

    @property
    def _on_course(self) -> bool:
        """Whether the last command was its target."""
        return math.dist(self._target_rad.tolist(), self.position_rad.tolist()) < _MISSED_RAD

    def _wanted_rad_s(self, target_rad: Array) -> Array:
        # The range is widened to where the joint is, so that holding still outside it moves nothing.
        lower_rad = np.minimum(self.limits.lower_rad, self.position_rad)
        target_rad = np.minimum(np.maximum(target_rad, lower_rad), np.maximum(self.limits.upper_rad, self.position_rad))
        # Feed forward only motion that the last two steps agree on, so that a jump is not taken for speed.
        step_rad, last_rad = target_rad - self._target_rad, self._target_step_rad
        forward_rad = np.minimum(np.maximum(step_rad, np.minimum(last_rad, 0)), np.maximum(last_rad, 0))
        self._target_rad, self._target_step_rad = target_rad, step_rad if self._feed_forward else last_rad
        error_rad = target_rad - self.position_rad - forward_rad
        closing_rad_s = np.copysign(self._braking.speed_rad_s(np.abs(error_rad)), error_rad)
        wanted_rad_s: Array = forward_rad / self._dt_s + closing_rad_s
        return wanted_rad_s

    def sent_rad(self, age: int) -> Array:
        """The command of this many cycles before the last."""
        return self._recent_rad[min(age, len(self._recent_rad) - 1)]

    def commit(self, velocity_rad_s: Array) -> Array:
        """Take one step at this velocity and return the command. `update_window` comes before the next."""
        self.velocity_rad_s = read_only(velocity_rad_s)
        self.position_rad = read_only(self.position_rad + velocity_rad_s * self._dt_s)
        self._recent_rad.appendleft(self.position_rad)
        return self.position_rad

    def step(self, target_rad: Array) -> Array:
        command_rad = self.commit(self.velocity_for(target_rad))
        self.update_window()
        return command_rad
