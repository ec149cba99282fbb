"""What `Arms` knows of one arm, and the checks that its feedback must pass."""

import math
from dataclasses import dataclass

import numpy as np

from assets.base.schema import Array, read_only
from envs.safety.guard import Guarded
from envs.safety.limits import JointLimiter
from hw.arm import ArmError, Feedback, SilenceError

REST_RAD_S = math.radians(15)


@dataclass(slots=True)
class ArmState:
    limiter: JointLimiter  # Holds the last command, and the velocities that the next may have.
    feedback: Feedback | None = None  # The last valid one.
    earlier: Feedback | None = None  # The last that was measured before it.
    feedback_age_s: float = 0.0
    fault: str = ""  # What the last read found wrong.
    unchecked: str = ""  # The last fault that was more than a silence, until a reconnect has checked the arm.
    sent: Guarded | None = None  # By the last cycle.

    def accept(self, feedback: Feedback, now_s: float, timeout_s: float) -> None:
        """Raises `ArmError` for feedback that cannot be trusted."""
        joints_rad = feedback.joints_rad
        if joints_rad.shape != self.limiter.position_rad.shape or not math.isfinite(sum(joints_rad.tolist())):
            raise ArmError("malformed feedback")
        self.feedback_age_s = now_s - feedback.time_s
        if self.feedback_age_s > timeout_s:
            raise SilenceError(f"stale feedback ({self.feedback_age_s:.2f} s old)")
        if self.feedback and feedback.time_s > self.feedback.time_s:
            self.earlier = self.feedback
        read_only(joints_rad)
        self.feedback = feedback

    @property
    def healthy(self) -> bool:
        return not self.fault

    @property
    def joints_rad(self) -> Array | None:
        return self.feedback.joints_rad if self.feedback else None

    @property
    def gripper(self) -> float:
        return self.feedback.gripper if self.feedback else 1.0

    @property
    def coasting(self) -> bool:
        """It moves although it is sent nothing. Commands start from rest, so they would jerk it."""
        before, last = self.earlier, self.feedback
        if self.sent or before is None or last is None:
            return False
        return bool(np.abs(last.joints_rad - before.joints_rad).max() > REST_RAD_S * (last.time_s - before.time_s))
