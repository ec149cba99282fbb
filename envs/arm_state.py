"""What the env knows of one arm."""

import math
from dataclasses import dataclass

import numpy as np

from assets.base.schema import Array
from envs.safety.limits import JointLimiter
from hw.arm import ArmError, Feedback

REST_RAD_S = math.radians(15)


@dataclass(slots=True)
class ArmState:
    """The env updates it in place."""

    limiter: JointLimiter  # Holds the last command, and the velocities that the next may have.
    feedback: Feedback | None = None  # The last valid one.
    earlier: Feedback | None = None  # The last that was measured before it.
    feedback_age_s: float = 0.0
    fault: str = ""  # What is wrong with the feedback now.
    stop_reason: str = ""  # While it is set, nothing is sent.
    sent_rad: Array | None = None  # By the last cycle.
    clear_by_m: float = 0.0  # If it braked now, it would stay at least this far beyond the collision margins.

    @property
    def joints_rad(self) -> Array | None:
        return self.feedback.joints_rad if self.feedback else None

    @property
    def gripper(self) -> float:
        return self.feedback.gripper if self.feedback else 1.0

    @property
    def moving(self) -> bool:
        """Commands start from rest, so they would jerk an arm that is still moving."""
        before, last = self.earlier, self.feedback
        if before is None or last is None:
            return False
        return bool(np.abs(last.joints_rad - before.joints_rad).max() > REST_RAD_S * (last.time_s - before.time_s))

    @property
    def measured_rad(self) -> Array:
        """`joints_rad`, for code that runs only once there is feedback."""
        if self.feedback is None:
            raise ArmError("no feedback yet")
        return self.feedback.joints_rad
