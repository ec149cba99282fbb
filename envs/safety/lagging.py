"""The way that a lagging arm takes while its commands brake."""

import math

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo
from envs.model.servo_model import ServoModel
from envs.safety.limits import JointLimiter

SAMPLES = 32


class LaggingPath:
    """A linear map from the measured joints, the commands still under way and the braking ones, to later joints."""

    def __init__(self, servo: Servo, limiter: JointLimiter, dt_s: float, braking_cycles: int, until_s: float) -> None:
        mean = Servo(delay_s=(float(np.mean(servo.delay_s)),), lag_s=(float(np.mean(servo.lag_s)),))
        self._limiter, self.pending = limiter, len(ServoModel(mean, dt_s, np.zeros(1)).state) - 1
        units = np.eye(1 + self.pending + braking_cycles)
        model = ServoModel(mean, dt_s, units[0])
        model.state[:] = units[: 1 + self.pending]
        cycles = math.ceil(until_s / dt_s)
        joints = np.array([model.step(units[min(1 + self.pending + cycle, len(units) - 1)]) for cycle in range(cycles)])
        # Denser at first, where the way bends most.
        self._weights = np.vstack([units[0], joints[(np.linspace(0, 1, SAMPLES) ** 1.5 * (cycles - 1)).astype(int)]])

    def joints_rad(self, measured_rad: Array, braking_rad: Array) -> Array:
        """`braking_rad` holds the commands of the next cycles, up to where they rest."""
        pending = map(self._limiter.sent_rad, range(self.pending))
        joints_rad: Array = self._weights @ np.vstack([measured_rad, *pending, braking_rad])
        return joints_rad
