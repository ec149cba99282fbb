"""One small move that tells whether this arm's slow stop halts passthrough. RealMan does not document it."""

import math
from collections.abc import Generator, Mapping

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from envs.safety.causes import StopKind
from twin.control.cycle import ArmView, Input, Request, Tick

SPEED_RAD_S = math.radians(10)  # Slow, so that braking takes less way than the arm trails its command by.
LEAST_TRAILING_RAD = math.radians(0.15)  # With less, an arm that halts and one that does not end at the same place.
HALTED_SHARE = 0.25  # Of the way that was left to the last command, an arm that halts leaves at least this.
REST_RAD, REST_S, LONGEST_WAIT_S = math.radians(0.01), 0.5, 6.0
BACK_RAD = math.radians(0.2)

_Steps = Generator[Request, ArmView]


class StopTest(Input):
    """Turns the last joint, lets go while it moves, and sees where it comes to rest. Then it goes back.

    An arm that halts stays short of the last command. One that only runs out of commands gets there.
    """

    def __init__(self, name: str, middle_rad: Array, amplitude_deg: float, dt_s: float) -> None:
        self._name, self._middle_rad, self._dt_s = name, middle_rad, dt_s
        self._amplitude_rad = math.radians(amplitude_deg)
        self.halts: bool | None = None  # None if the move could not tell.
        self._steps = self._script()
        next(self._steps)

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        arm = tick.arms[self._name]
        if arm.stop and arm.stop.kind is not StopKind.RELEASED:
            raise RunError(arm.stop.reason)
        try:
            return {self._name: self._steps.send(arm)}
        except StopIteration:
            return None

    def _script(self) -> _Steps:
        """Each `yield` is one cycle: it gives the request, and gets the arm as the next cycle finds it."""
        arm = yield Request(False)
        last_joint = np.eye(len(self._middle_rad))[-1]
        for angle_rad in np.arange(0, self._amplitude_rad, SPEED_RAD_S * self._dt_s):
            arm = yield Request(True, joints_rad=self._middle_rad + angle_rad * last_joint)
        goal_rad, angles_rad = float(arm.command_rad[-1]), [float(arm.measured_rad[-1])]
        rest_cycles, most_cycles = round(REST_S / self._dt_s), round(LONGEST_WAIT_S / self._dt_s)
        while len(angles_rad) < rest_cycles or np.ptp(angles_rad[-rest_cycles:]) > REST_RAD:
            if len(angles_rad) > most_cycles:
                return
            arm = yield Request(False)
            angles_rad.append(float(arm.measured_rad[-1]))
        if (trailing_rad := goal_rad - angles_rad[0]) >= LEAST_TRAILING_RAD:
            self.halts = goal_rad - angles_rad[-1] >= HALTED_SHARE * trailing_rad
        for _ in range(most_cycles):
            arm = yield Request(True, joints_rad=self._middle_rad)
            if np.abs(arm.measured_rad - self._middle_rad).max() < BACK_RAD:
                return
