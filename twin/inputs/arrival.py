"""Whether an arm has got to a goal that stands still, and if not, why."""

import math

from assets.base.poses import Gap
from assets.servo import MAX_SERVO_TIME_S
from envs.safety.causes import Limit, describe
from twin.control.cycle import ArmView

TOLERANCE = Gap(distance_m=0.005, angle_rad=math.radians(2))
PATIENCE_S = MAX_SERVO_TIME_S  # An arm that has come no nearer for this long will not.
PROGRESS = 0.05  # Of the tolerance: less does not count as coming nearer.


def within_tolerance(error: Gap) -> bool:
    return error.distance_m <= TOLERANCE.distance_m and error.angle_rad <= TOLERANCE.angle_rad


def in_tolerances(error: Gap) -> float:
    return error.distance_m / TOLERANCE.distance_m + error.angle_rad / TOLERANCE.angle_rad


class Progress:
    """Watches the way that is left, measured in tolerances."""

    def __init__(self) -> None:
        self._best, self._gained_s = math.inf, 0.0
        self._limits: tuple[Limit, ...] = ()

    def idle_s(self, t_s: float, left: float, arm: ArmView) -> float:
        """How long the arm has come no nearer."""
        if left < self._best - PROGRESS:
            self._best, self._gained_s, self._limits = left, t_s, ()
        # An arm at rest against a limit does not press on it in every cycle.
        self._limits = arm.limits or self._limits
        return t_s - self._gained_s

    @property
    def cause(self) -> str:
        return describe(self._limits) or "no limit holds it back, so the solver or the arm does not follow"
