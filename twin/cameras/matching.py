"""Which cycles become frames, and which image belongs to each."""

import math
import time

import numpy as np

from twin.cameras.ring import Frame, Ring
from twin.episodes.format import FPS

WAIT_S = 0.7  # For an image that is still on its way.
NEXT_IN_LINE_S = 0.6 / FPS


class FrameClock:
    """Picks the cycle nearest to each 1/30 s. After a stall it picks every cycle until no frame is owed."""

    def __init__(self, dt_s: float) -> None:
        self._dt_s = dt_s
        self._start_s = 0.0
        self._count = 0

    def due(self, now_s: float) -> bool:
        if not self._count:
            self._start_s = now_s
        due = now_s + self._dt_s / 2 >= self._start_s + self._count / FPS
        self._count += due
        return due

    def skip_to(self, now_s: float) -> None:
        """Forgets the frames that are owed, and stays on the same grid."""
        self._count = max(self._count, math.floor((now_s + self._dt_s / 2 - self._start_s) * FPS) + 1)


class Matcher:
    """Gives every row an image by time alone, so that a missing one cannot shift those after it."""

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self._last_s = -math.inf

    def match(self, time_s: float) -> Frame:
        while self._ring.newest_s() < time_s and time.monotonic() < time_s + WAIT_S:
            time.sleep(0.005)
        # With rows halfway between two images, jitter would make the nearest alone skip and repeat them in turn.
        times_s = self._ring.times_s()
        unused_s = times_s[(times_s > self._last_s) & (np.abs(times_s - time_s) < NEXT_IN_LINE_S)]
        frame = self._ring.nearest(unused_s[np.abs(unused_s - time_s).argmin()] if len(unused_s) else time_s)
        self._last_s = frame.time_s
        return frame
