"""Calms the plan for a while where its linear rows are a poor model of a limit, which would shake the arm."""

import numpy as np

from assets.base.schema import Array

OVERRULED_DAMPING = 0.12  # m per rad/s.
SHAKING_JERK_SCALE = 40.0
OVERRULED_RISE, SHAKING_RISE, FALL = 0.45, 0.1, 0.012  # Per cycle.
OVERRULED_RAD = 1e-5
NOTICEABLE_RAD_S2, REVERSAL_S = 0.7, 0.07  # Such an acceleration that reverses within this time is shaking.


class Caution:
    """The arm slows down once the guard had to brake it, and the plan gets stiffer once a joint shakes.

    Both levels run from 0 to 1. They act by their squares, so that a single event changes little.
    """

    def __init__(self, joints_rad: Array, dt_s: float) -> None:
        self.asked_rad, self._dt_s = joints_rad, dt_s
        self._overruled = self._shaking = 0.0
        self._pushed_s: Array = np.zeros_like(joints_rad)  # The last noticeable acceleration: its sign, and time left.

    @property
    def damping(self) -> float:
        return OVERRULED_DAMPING * self._overruled**2

    @property
    def jerk_scale(self) -> float:
        # A hand reverses too, so the first reversal costs nothing.
        return 1 + SHAKING_JERK_SCALE * max(self._shaking - SHAKING_RISE, 0) ** 2

    def update(self, sent_rad: Array, sent_rad_s2: Array, wary: bool, held: bool) -> None:
        """With what the guard made of `asked_rad`, whether its braking counts, and whether a limit holds the arm."""
        self._overruled, self._shaking = self._overruled * (1 - FALL), self._shaking * (1 - FALL)
        if wary and np.abs(sent_rad - self.asked_rad).max() > OVERRULED_RAD:
            self._overruled += OVERRULED_RISE * (1 - self._overruled)
        if held:
            signs = np.sign(sent_rad_s2) * (np.abs(sent_rad_s2) > NOTICEABLE_RAD_S2)
            if (signs * self._pushed_s).min() < 0:
                self._shaking += SHAKING_RISE * (1 - self._shaking)
            fading_s = self._pushed_s - self._pushed_s.clip(-self._dt_s, self._dt_s)
            self._pushed_s = np.where(signs, signs * REVERSAL_S, fading_s)
