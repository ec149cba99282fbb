"""A pure delay and a first-order lag, exact for commands that are held over each cycle."""

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo


class ServoModel:
    def __init__(self, servo: Servo, dt_s: float, joints_rad: Array) -> None:
        count = len(joints_rad)
        delay_cycles = np.array(servo.delay_s) / dt_s * np.ones(count)
        rate = dt_s / np.maximum(servo.lag_s, 1e-9) * np.ones(count)
        whole = np.floor(delay_cycles + 1e-9).astype(int)
        newer = -np.expm1(-rate * np.minimum(whole + 1 - delay_cycles, 1))
        # Row 0 of the state is the joints, and row 1 + i is the command of i cycles ago.
        self._weights = np.zeros((whole.max() + 3, count))
        self._weights[0] = np.exp(-rate)
        self._weights[whole + 1, range(count)] = newer
        self._weights[whole + 2, range(count)] = 1 - self._weights[0] - newer
        self.state = np.empty_like(self._weights)
        self.reset(joints_rad)

    def reset(self, joints_rad: Array) -> None:
        self.state[:] = joints_rad

    def step(self, command_rad: Array) -> Array:
        """The joints at the end of the cycle that begins with this command."""
        state = self.state
        state[2:] = state[1:-1]
        state[1] = command_rad
        joints_rad: Array = np.vecdot(self._weights.T, state.T)
        state[0] = joints_rad
        return joints_rad
