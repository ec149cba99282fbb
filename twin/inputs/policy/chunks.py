"""Turns chunks of actions into one target per cycle. A row is one arm's joints, then its gripper's width in metres."""

import math
from typing import Protocol

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig
from assets.settings.policy import PolicySettings, default_close_m
from envs.model.joint_limits import joint_limits
from envs.safety.limits import JointLimiter
from twin.control.cycle import Ahead

CLEARLY_FURTHER_M = 0.01
FADE_S = 0.2  # From one chunk's speed to the next one's.
SLOWEST_CLOSING_RAD_S = 0.01


def due_times_s(observed_s: float, rows: int, settings: PolicySettings) -> Array:
    times_s: Array = observed_s + (np.arange(rows) + settings.look_ahead_frames) / settings.fps
    return times_s


def _sample(at_s: Array, times_s: Array, rows: Array) -> Array:
    """Linear between rows, held outside them."""
    return np.column_stack([np.interp(at_s, times_s, column) for column in rows.T])


class Follower(Protocol):
    def add(self, now_s: float, times_s: Array, rows: Array) -> None: ...

    def target(self, now_s: float) -> Array:
        """Called once per cycle."""

    def ahead(self, now_s: float) -> Ahead | None:
        """The later joints, if rows say where the arm should be, and not what it should be sent."""


class Aligned:
    """Plays each row when it is due, and closes the gap to each new chunk gradually, while it moves on."""

    def __init__(self, settings: PolicySettings, now_s: float, start: Array) -> None:
        self._blend_s, self._look_ahead_s = settings.blend_s, settings.look_ahead_frames / settings.fps
        self._catch_up_rad_s = math.radians(settings.catch_up_deg_s)
        self._times_s, self._rows = np.array([now_s]), start[np.newaxis]

    def add(self, now_s: float, times_s: Array, rows: Array) -> None:
        old_end_s = self._times_s[-1]
        # The old plan stands until the new one has something to say.
        switch_s = max(now_s, min(old_end_s, times_s[0]))
        kept_s = np.unique([now_s, *self._times_s[(self._times_s > now_s) & (self._times_s < switch_s)], switch_s])
        later_s = np.array([switch_s, *times_s[times_s > switch_s]])
        old, new = _sample(later_s, self._times_s, self._rows), _sample(later_s, times_s, rows)
        elapsed_s = (later_s - switch_s)[:, np.newaxis]
        new[:, :-1] += self._closing_gap_rad((old - new)[0, :-1], elapsed_s, times_s[0] - switch_s, now_s - times_s[0])
        fade = np.clip(elapsed_s / np.clip(old_end_s - switch_s, 1e-9, FADE_S), 0, 1)
        new[:, :-1] += (old - new)[:, :-1] * (1 - fade**2 * (3 - 2 * fade))
        self._rows = np.vstack([_sample(kept_s, self._times_s, self._rows), new[1:]])
        self._times_s = np.concatenate([kept_s, later_s[1:]])

    def _closing_gap_rad(self, gap_rad: Array, elapsed_s: Array, unplanned_s: float, overdue_s: float) -> Array:
        """What is left of the gap between plan and chunk, at each time after the switch."""
        size_rad, unplanned_s = max(np.abs(gap_rad).max(), 1e-12), max(unplanned_s, 0.0)
        left_rad = size_rad - self._catch_up_rad_s * unplanned_s
        # Chunks can be out of step by the time that one took to come. Closing that quickly would turn the arm back.
        blend_s = max(self._blend_s, 4 * (overdue_s + self._look_ahead_s))
        speed_rad_s = min(max(left_rad / blend_s, SLOWEST_CLOSING_RAD_S), self._catch_up_rad_s)
        share: Array = np.clip((left_rad - speed_rad_s * (elapsed_s - unplanned_s)) / size_rad, 0, 1)
        return share * gap_rad

    def target(self, now_s: float) -> Array:
        row: Array = _sample(np.array([now_s]), self._times_s, self._rows)[0]
        return row

    def ahead(self, now_s: float) -> Ahead | None:
        if not self._look_ahead_s:
            return None
        return lambda later_s: _sample(now_s + later_s, self._times_s, self._rows[:, :-1])


class Chase:
    """Heads for one row of the newest chunk, at a fraction of the arm's speed and acceleration."""

    def __init__(self, settings: PolicySettings, arm: ArmConfig, dt_s: float, start: Array) -> None:
        full, factor = joint_limits(arm), settings.chase_dynamics
        self._limiter = JointLimiter(
            full._replace(speed_rad_s=factor * full.speed_rad_s, acceleration_rad_s2=factor * full.acceleration_rad_s2),
            dt_s,
        )
        self._limiter.reset(start[:-1])
        self._row, self._goal = settings.chase_row, start

    def add(self, now_s: float, times_s: Array, rows: Array) -> None:
        self._goal = rows[self._row]

    def target(self, now_s: float) -> Array:
        return np.append(self._limiter.step(self._goal[:-1]), self._goal[-1])

    def ahead(self, now_s: float) -> None:
        """It keeps no times."""


class GripperSwitch:
    """Makes open or closed out of a width, and asks for nothing until the policy wants a change."""

    def __init__(self, settings: PolicySettings, stroke_m: float, width_m: float) -> None:
        self._close_m = settings.gripper_close_m or default_close_m(stroke_m)
        # A narrow tool must still be able to reach the width that opens it.
        self._open_m = self._close_m + min(settings.gripper_hysteresis_m, abs(stroke_m - self._close_m) / 2)
        self._closed, self._found_m = width_m < self._close_m, width_m
        self._opening: float | None = None

    def opening(self, width_m: float) -> float | None:
        closed = width_m < (self._open_m if self._closed else self._close_m)
        # A gripper that was found half-way is moved once the policy wants it clearly further.
        further_m = self._found_m - width_m if closed else width_m - self._found_m
        if closed != self._closed or further_m > CLEARLY_FURTHER_M:
            self._closed, self._opening = closed, 0.0 if closed else 1.0
        return self._opening
