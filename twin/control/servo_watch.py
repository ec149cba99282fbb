"""Notices an arm that is quicker than its calibration. Compensating the old lag would make it overshoot."""

import logging
import math

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo
from envs.model.servo_model import ScaledServos

SCALES = (1.0, 0.75, 0.5, 0.35, 0.25, 0.12, 0.0)  # Of the calibration's delay and lag. None is above 1.
INTERVAL_S = 0.07
MEMORY_S = 2.0
NOTICEABLE_RAD = math.radians(0.5)  # Root of the summed squares, over all joints and the memory.
CLEARLY_BETTER = 0.25  # Another scale is taken when it leaves this share of the squared misfit.

_log = logging.getLogger("twin")


class ServoWatch:
    """Runs the commands through scaled copies of the servo model, and keeps the scale that fits the arm."""

    def __init__(self, name: str, servo: Servo, dt_s: float, joints_rad: Array) -> None:
        self._name, self._models = name, ScaledServos([(scale, servo) for scale in SCALES], dt_s, joints_rad)
        self._cycles = math.ceil(INTERVAL_S / dt_s)
        self._misfits_rad2 = np.zeros(len(SCALES))
        self._commands_rad: list[Array] = []
        self.scale = self._lowest_told = 1.0

    def reset(self, joints_rad: Array) -> None:
        """Output was switched on, with the arm at rest at these joints. What it has learned stays."""
        self._models.reset(joints_rad)
        self._commands_rad.clear()

    def add(self, command_rad: Array, measured_rad: Array) -> None:
        """Each cycle's command, and the joints at its end."""
        self._commands_rad.append(command_rad)
        if len(self._commands_rad) < self._cycles:
            return
        *_, modelled_rad = map(self._models.step, self._commands_rad)
        self._commands_rad.clear()
        self._misfits_rad2 *= math.exp(-INTERVAL_S / MEMORY_S)
        self._misfits_rad2 += ((modelled_rad - measured_rad) ** 2).sum(axis=1)
        best, misfit_rad2 = int(self._misfits_rad2.argmin()), self._misfits_rad2[SCALES.index(self.scale)]
        if misfit_rad2 > NOTICEABLE_RAD**2 and self._misfits_rad2[best] < CLEARLY_BETTER * misfit_rad2:
            self.scale = SCALES[best]
        if self.scale < self._lowest_told:
            self._lowest_told = self.scale
            _log.warning(
                "%s arm: it lags only about %.0f%% as much as its calibration says, so commands now compensate less; "
                "run twin calibrate servo again",
                self._name,
                100 * self.scale,
            )
