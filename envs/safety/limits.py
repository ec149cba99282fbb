"""The one implementation of the joint limits: position with braking distance, speed and acceleration."""

import math
from collections import deque

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig
from assets.rig_file import joint_range_deg
from assets.servo import MAX_SERVO_TIME_S
from hw.arm import JointLimits

# Keeps rounding from carrying a command past a limit.
_INSIDE = 1e-9
RANGE_MARGIN_RAD = 2e-4  # So that a servo which settles on a command at the limit is still inside it.
_FEEDBACK_JITTER_S = 0.025
_SIDES = np.array([[-1.0], [1.0]])


def joint_limits(arm: ArmConfig, speed_scale: float = 1.0) -> JointLimits:
    """The stricter of the URDF's and the rig's limits. The scale spares acceleration, so braking stays strong."""
    lower_rad, upper_rad = np.radians(joint_range_deg(arm))
    speed_rad_s = np.minimum(arm.robot.chain.speed_rad_s, np.radians(arm.limits.speed_deg_s))
    acceleration_rad_s2 = np.radians(arm.limits.acceleration_deg_s2) * np.ones_like(speed_rad_s)
    return JointLimits(lower_rad, upper_rad, speed_scale * speed_rad_s, acceleration_rad_s2)


def stricter(first: JointLimits, second: JointLimits) -> JointLimits:
    return JointLimits(np.maximum(first.lower_rad, second.lower_rad), *np.minimum(first[1:], second[1:]))


class JointLimiter:
    """Turns a stream of targets into commands inside the limits.

    A stream that already obeys them passes unchanged. Any other is followed as fast as braking in time allows.
    A joint outside its range may stay or come back, never go further out.
    """

    def __init__(
        self, limits: JointLimits, dt_s: float, max_lead_rad: float | None = None, feed_forward: bool = True
    ) -> None:
        self._feed_forward = feed_forward
        self.limits, self._dt_s, self._max_lead_rad = limits, dt_s, max_lead_rad
        self._range_rad = np.array([-limits.lower_rad, limits.upper_rad]) - RANGE_MARGIN_RAD
        self._speed_rad_s = limits.speed_rad_s * (1 - _INSIDE)
        self._change_rad_s = limits.acceleration_rad_s2 * dt_s * (1 - _INSIDE)
        self._change_rad = self._change_rad_s * dt_s
        self.reset(np.zeros_like(limits.lower_rad))

    def reset(self, joints_rad: Array) -> None:
        """Start at rest at these joints."""
        self.position_rad: Array = np.array(joints_rad, float)
        self._target_rad = self.position_rad
        self._recent_rad = deque([self.position_rad], math.ceil(MAX_SERVO_TIME_S / self._dt_s) + 2)  # Newest first.
        self.velocity_rad_s = self._target_step_rad = np.zeros_like(self.position_rad)
        self.limiting = ""  # The limit that changed the last target, if any.
        self._measured_rad, self._measured_rad_s = self.position_rad, self.velocity_rad_s
        self.update_box()

    def update_box(self, measured_rad: Array | None = None) -> None:
        """Set `low_rad_s` and `high_rad_s`, the velocities that the next command may have.

        `cap_rad_s` is the highest speed downward (row 0) and upward (row 1), acceleration aside, and
        `outward_rad_s` the present speed in those two directions.
        """
        room_rad = self._to_range_rad = self._range_rad - _SIDES * self.position_rad
        outward_rad_s = self.outward_rad_s = _SIDES * self.velocity_rad_s
        lead_rad = None
        if measured_rad is not None and self._max_lead_rad is not None:
            self._measured_rad_s = (self._measured_rad_s + (measured_rad - self._measured_rad) / self._dt_s) / 2
            self._measured_rad = measured_rad
            lead_rad = np.maximum(_SIDES * (measured_rad - self.position_rad) + self._max_lead_rad - _INSIDE, 0)
            # A joint that is moving makes room while the command brakes.
            coasting_rad = np.maximum(_SIDES * self._measured_rad_s, 0) ** 2 / (2 * self.limits.acceleration_rad_s2)
            spare_rad = lead_rad - np.maximum(outward_rad_s, 0) * _FEEDBACK_JITTER_S
            room_rad = np.minimum(room_rad, np.where(spare_rad > 0, spare_rad + coasting_rad, 0))
        self._room_rad = room_rad
        self.cap_rad_s = np.minimum(self._braking_speed(np.maximum(room_rad, 0)), self._speed_rad_s)
        box = np.minimum(self.cap_rad_s, outward_rad_s + self._change_rad_s)
        box = np.maximum(box, outward_rad_s - self._change_rad_s)
        if lead_rad is not None:
            # Should a fast joint halt at once, its command does too: the lead limit wins over the acceleration limit.
            box = np.clip(box, -lead_rad[::-1] / self._dt_s, lead_rad / self._dt_s)
        self.box_rad_s: Array = box
        self.low_rad_s: Array = -box[0]
        self.high_rad_s: Array = box[1]

    def _braking_speed(self, distance_rad: Array) -> Array:
        """The highest speed whose step, plus the steps of braking after it, fits in the distance."""
        distance = distance_rad / self._change_rad
        steps = np.floor(np.sqrt(2 * distance + 0.25) + 0.5)
        speed_rad_s: Array = self._change_rad_s * (distance / steps + 0.5 * steps - 0.5)
        return speed_rad_s

    def braking_velocity(self) -> Array:
        """The next velocity if every joint brakes as hard as it may."""
        velocity_rad_s: Array = np.minimum(np.maximum(self.low_rad_s, 0), self.high_rad_s)
        return velocity_rad_s

    def velocity_for(self, target_rad: Array) -> Array:
        """The next velocity toward this target. Call it once per cycle."""
        if self._feed_forward and not self.limiting:  # shortcut
            step_rad = target_rad - self.position_rad
            low_rad, high_rad = self.low_rad_s * self._dt_s, self.high_rad_s * self._dt_s
            allowed_rad: Array = np.minimum(np.maximum(step_rad, low_rad), high_rad)
            if math.dist(allowed_rad.tolist(), step_rad.tolist()) < 1e-12:  # shortcut
                self._target_rad, self._target_step_rad = target_rad, step_rad
                return allowed_rad / self._dt_s
        if not np.isfinite(target_rad).all():
            self.limiting = "invalid target"
            return self.braking_velocity()
        asked_rad = target_rad
        # The range is widened to where the joint is, so that holding still outside it moves nothing.
        lower_rad = np.minimum(self.limits.lower_rad, self.position_rad)
        target_rad = np.minimum(np.maximum(target_rad, lower_rad), np.maximum(self.limits.upper_rad, self.position_rad))
        # Feed forward only motion that the last two steps agree on, so that a jump is not taken for speed.
        step_rad, last_rad = target_rad - self._target_rad, self._target_step_rad
        forward_rad = np.minimum(np.maximum(step_rad, np.minimum(last_rad, 0)), np.maximum(last_rad, 0))
        self._target_rad, self._target_step_rad = target_rad, step_rad if self._feed_forward else last_rad
        error_rad = target_rad - self.position_rad - forward_rad
        wanted_rad_s = forward_rad / self._dt_s + np.copysign(self._braking_speed(np.abs(error_rad)), error_rad)
        velocity_rad_s: Array = np.minimum(np.maximum(wanted_rad_s, self.low_rad_s), self.high_rad_s)
        missed_rad = asked_rad - self.position_rad - velocity_rad_s * self._dt_s
        joint = int(np.abs(missed_rad).argmax())
        self.limiting = self.cause(joint, missed_rad[joint] > 0) if abs(missed_rad[joint]) > 1e-7 else ""
        return velocity_rad_s

    def cause(self, joint: int, upward: bool) -> str:
        """The limit that bounds this joint's next velocity on that side."""
        side = int(upward)
        cap_rad_s, velocity_rad_s = self.cap_rad_s.item(side, joint), self.velocity_rad_s.item(joint)
        if cap_rad_s > (velocity_rad_s if upward else -velocity_rad_s) + self._change_rad_s.item(joint):
            kind = "acceleration"
        elif cap_rad_s == self._speed_rad_s[joint]:
            kind = "speed"
        elif self._room_rad[side, joint] < self._to_range_rad[side, joint]:
            kind = "lead"
        else:
            kind = "range"
        return f"joint {joint + 1} {kind}"

    def bound_by(self, velocity_rad_s: Array) -> str:
        """The limit that this next velocity lies on, if any: a range or speed limit before an acceleration limit."""
        velocities, found = velocity_rad_s.tolist(), None
        for side, boxes in enumerate(self.box_rad_s.tolist()):
            for joint, box_rad_s in enumerate(boxes):
                outward_rad_s = (velocities[joint] if side else -velocities[joint]) + 1e-7
                if outward_rad_s > box_rad_s:
                    if outward_rad_s > self.cap_rad_s[side, joint]:
                        return self.cause(joint, bool(side))
                    found = found or (joint, bool(side))
        return self.cause(*found) if found else ""

    def sent_rad(self, age: int) -> Array:
        """The command of this many cycles before the last."""
        return self._recent_rad[min(age, len(self._recent_rad) - 1)]

    def resting_rad(self) -> Array:
        """Where the commands end if every joint brakes from the next cycle on."""
        braking_s = np.maximum(np.abs(self.velocity_rad_s) / self.limits.acceleration_rad_s2 - self._dt_s, 0)
        resting_rad: Array = self.position_rad + self.velocity_rad_s * braking_s / 2
        return resting_rad

    def commit(self, velocity_rad_s: Array) -> Array:
        """Take one step at this velocity and return the command. `update_box` comes before the next."""
        self.velocity_rad_s = velocity_rad_s
        self.position_rad = self.position_rad + velocity_rad_s * self._dt_s
        self._recent_rad.appendleft(self.position_rad)
        return self.position_rad

    def step(self, target_rad: Array) -> Array:
        command_rad = self.commit(self.velocity_for(target_rad))
        self.update_box()
        return command_rad
