"""A pure delay and a first-order lag, exact for commands that are held over each cycle."""

from collections.abc import Sequence

import numpy as np

from assets.base.schema import Array
from assets.robot import Impedance
from assets.servo import Servo


class ServoModel:
    def __init__(self, servo: Servo, dt_s: float, joints_rad: Array) -> None:
        self._dt_s, count = dt_s, len(joints_rad)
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

    def continued_as(self, servo: Servo, joints_rad: Array) -> "ServoModel":
        """A model of another servo, at these joints and with the same commands under way."""
        model = ServoModel(servo, self._dt_s, joints_rad)
        model.state[1:] = self.state[1:].take(np.arange(len(model.state) - 1), axis=0, mode="clip")
        return model

    def step(self, command_rad: Array) -> Array:
        """The joints at the end of the cycle that begins with this command."""
        state = self.state
        state[2:] = state[1:-1]
        state[1] = command_rad
        joints_rad: Array = np.vecdot(self._weights.T, state.T)
        state[0] = joints_rad
        return joints_rad


class ScaledServos:
    """Several servos at once, each at a multiple of its delay and lag. Results have a row for each."""

    def __init__(self, servos: Sequence[tuple[float, Servo]], dt_s: float, joints_rad: Array) -> None:
        self._count, ones = len(servos), np.ones_like(joints_rad)
        delay_s = np.concatenate([scale * ones * servo.delay_s for scale, servo in servos])
        lag_s = np.concatenate([scale * ones * servo.lag_s for scale, servo in servos])
        # One model with a copy of the joints for each.
        copies = Servo.model_construct(delay_s=tuple(delay_s), lag_s=tuple(lag_s))
        self._model = ServoModel(copies, dt_s, np.tile(joints_rad, self._count))

    def reset(self, joints_rad: Array) -> None:
        self._model.reset(np.tile(joints_rad, self._count))

    def step(self, command_rad: Array) -> Array:
        return self._model.step(np.concatenate([command_rad] * self._count)).reshape(self._count, -1)


def behind_springs(servo: Servo, law: Impedance) -> Servo:
    """At a steady speed, a joint trails its goal by damping over stiffness."""
    lag_s = np.divide(law.damping_nms_rad, law.stiffness_nm_rad) + servo.lag_s
    return Servo.model_construct(delay_s=servo.delay_s, lag_s=tuple(lag_s.tolist()))
