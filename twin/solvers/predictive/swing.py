"""Makes an arm on joint springs behave like the delay and lag that the predictive solver plans with."""

import math

import numpy as np

from assets.base.libraries import pin
from assets.base.schema import Array
from assets.robot import Impedance
from envs.model.kinematics import Kinematics
from hw.arm import JointLimits

# Every swing decays faster by half of this. On the FR3, 4 is too little and 14 too much.
DAMPING_1_S = 8.0
# A larger offset would need more acceleration than the guard allows, come late, and feed the swing.
MAX_OFFSET_RAD = 0.03
# Past this error the plan itself takes all the acceleration, or works at the end of the arm's reach.
FADE_M = 0.03
# What the guard cut off an offset would come back through the servo model as a swing, and lock into chatter.
ACCELERATION_SHARE = 0.5


class SwingDamper:
    """The arm's inertia makes it swing about that lag. This offsets the command so that the springs brake the swing.

    The torque goes with the mass matrix, so light, fast modes get little of it, and a delay does not excite them.
    """

    def __init__(self, kinematics: Kinematics, law: Impedance, dt_s: float) -> None:
        self._model, self._data, self._dt_s = kinematics.model, kinematics.model.createData(), dt_s
        self._gain = DAMPING_1_S / np.array(law.stiffness_nm_rad)
        self.reset()

    def reset(self) -> None:
        self.offset_rad = self.offset_rad_s = np.zeros(self._model.nv)
        self._behind_rad: Array | None = None

    def step(self, modelled_rad: Array, measured_rad: Array, error_m: float, limits: JointLimits) -> Array:
        """What to add to the commanded velocity in this cycle."""
        behind_rad = modelled_rad - measured_rad
        swing_rad_s = (behind_rad - (behind_rad if self._behind_rad is None else self._behind_rad)) / self._dt_s
        self._behind_rad = behind_rad
        offset_rad = self._gain * (pin.crba(self._model, self._data, measured_rad) @ swing_rad_s)
        offset_rad /= math.hypot(1, np.linalg.norm(offset_rad) / MAX_OFFSET_RAD, (error_m / FADE_M) ** 2)
        return self._follow(offset_rad, ACCELERATION_SHARE * limits.acceleration_rad_s2)

    def _follow(self, offset_rad: Array, acceleration_rad_s2: Array) -> Array:
        """All joints are slowed alike, unlike in a limiter, so the torque keeps the mass matrix's direction."""
        missing_rad = offset_rad - self.offset_rad
        arrival_s = max(math.sqrt(np.abs(missing_rad / acceleration_rad_s2).max()), self._dt_s)
        change_rad_s: Array = missing_rad / arrival_s - self.offset_rad_s
        change_rad_s /= max(np.abs(change_rad_s / acceleration_rad_s2).max() / self._dt_s, 1.0)
        self.offset_rad_s = self.offset_rad_s + change_rad_s
        self.offset_rad = self.offset_rad + self.offset_rad_s * self._dt_s
        return change_rad_s
