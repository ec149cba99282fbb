"""The slow way to a first target that lies away from the arm."""

import math
from collections import deque

import numpy as np

from assets.base.schema import Array

SMOOTHING_S = 0.5
# An approach that the guard holds back by this much starts anew, or it would end in a dash.
MAX_AHEAD_RAD = 0.1


class SCurve:
    """From rest toward a goal that may move. The way to a still goal is straight.

    A point moves under the limits of speed and acceleration. Its mean over the last moments also has a limited jerk.
    """

    def __init__(self, start: Array, max_speeds: Array, max_accelerations: Array, dt_s: float) -> None:
        self.position = self._point = start
        self._max_speeds, self._max_accelerations, self._dt_s = max_speeds, max_accelerations, dt_s
        self._velocity: Array = np.zeros_like(start)
        count = math.ceil(SMOOTHING_S / dt_s)
        self._points = deque([start] * count, maxlen=count)

    def step(self, goal: Array) -> Array:
        way, dt_s = goal - self._point, self._dt_s
        # The times that the way takes at full speed, to brake over it, and as one step. The longest rules.
        sizes = np.abs(way)
        braking_s = math.sqrt((sizes / self._max_accelerations).max() / 2) + dt_s / 2
        change = way / max((sizes / self._max_speeds).max(), braking_s, dt_s) - self._velocity
        self._velocity = self._velocity + change / max((np.abs(change) / self._max_accelerations).max() / dt_s, 1)
        self._point = self._point + self._velocity * dt_s
        self.position = self.position + (self._point - self._points[0]) / len(self._points)
        self._points.append(self._point)
        return self.position
