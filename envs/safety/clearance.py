"""Proves with one matrix product that poses near a known one are clear, so that most cycles need no collision check."""

from collections.abc import Sequence

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.safety.collisions import CollisionModel

SIGHT_M = 0.25  # Pairs further apart count as this far.
SURVEY_EVERY = 8  # Calls. A survey costs as much as ten checks, which it does not save near an obstacle.


class Clearance:
    """A survey takes each pair's distance at one pose, and how much of it each joint can close per radian."""

    def __init__(self, rig: Rig, driven: Sequence[str]) -> None:
        self._model = CollisionModel(rig, driven, SIGHT_M)
        self._survey(self._model.stack({name: rig.arm(name).start_rad for name in driven}))
        self._calls = SURVEY_EVERY

    def _survey(self, joints_rad: Array) -> None:
        self._surveyed_rad, self._calls = joints_rad, 0
        self._spare_m, self._rates_m_rad = self._model.survey(joints_rad)

    def _bound_m(self, corners_rad: Array) -> float:
        away_rad = np.maximum.reduce(np.abs(corners_rad - self._surveyed_rad))
        return float(np.minimum.reduce(self._spare_m - self._rates_m_rad @ away_rad, initial=SIGHT_M))

    def at_least_m(self, corners_rad: Array, wanted_m: float) -> float:
        """A distance beyond the margins that every pose keeps whose joints each lie between those of these rows."""
        self._calls += 1
        bound_m = self._bound_m(corners_rad)
        if bound_m <= wanted_m and self._calls >= SURVEY_EVERY:
            self._survey(corners_rad[0])
            return self._bound_m(corners_rad)
        return bound_m
