"""What the env knows of one arm."""

import math
from dataclasses import dataclass

import numpy as np

from assets.schema import Array
from envs.limits import JointLimiter
from hw.arm import ArmError, Feedback

REST_RAD_S = math.radians(15)


@dataclass(slots=True)
class ArmState:
    """The env updates it in place."""

    limiter: JointLimiter  # Holds the last command, and the velocities that the next may have.
    joints_rad: Array | None = None  # The last valid measurement.
    gripper: float = 1.0
    feedback_age_s: float = 0.0
    fault: str = ""  # What is wrong with the feedback now.
    stop_reason: str = ""  # While it is set, nothing is sent.
    sent_rad: Array | None = None  # By the last cycle.
    clear_by_m: float = 0.0  # If it braked now, it would stay at least this far beyond the collision margins.
    feedbacks: tuple[Feedback, ...] = ()  # The last two valid ones that differ in time.

    @property
    def moving(self) -> bool:
        """Commands start from rest, so they would jerk an arm that is still moving."""
        if len(self.feedbacks) < 2:
            return False
        before, last = self.feedbacks
        return bool(np.abs(last.joints_rad - before.joints_rad).max() > REST_RAD_S * (last.time_s - before.time_s))

    @property
    def measured_rad(self) -> Array:
        """`joints_rad`, for code that runs only once there is feedback."""
        if self.joints_rad is None:
            raise ArmError("no feedback yet")
        return self.joints_rad
