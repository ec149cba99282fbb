"""Rows for the QP that let the arm slide along what it is near, so that the guard need not brake."""

from collections.abc import Mapping, Sequence

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.arm_state import ArmState
from envs.safety.collisions import CollisionModel
from envs.safety.guard import NEAR_M
from twin.solvers.predictive.horizon import BLOCKS, Horizon

BUFFER_M = 0.003  # Kept beyond the guard's margin, for what the linear rows miss.
APPROACH_S = 0.04
MAX_PAIRS = 6


class Avoidance:
    """Like the guard, it looks at the pose where the arm would come to rest if it braked now."""

    def __init__(self, rig: Rig, arm: str, driven: Sequence[str], horizon: Horizon) -> None:
        self._arm, self._horizon, self._dt_s = arm, horizon, rig.dt_s
        self._model = CollisionModel(rig, driven, NEAR_M)
        # Two arms may each take half of the room between them.
        self._shares = -np.expm1(-horizon.check_s / APPROACH_S)[:, None] / len(driven)

    def rows(self, arms: Mapping[str, ArmState], activity: float) -> tuple[Array, Array] | None:
        """`A` and `b` of `A plan + b >= 0`, in millimetres, or None if nothing is near."""
        if arms[self._arm].clear_by_m > NEAR_M:
            return None
        model, limiter, horizon = self._model, arms[self._arm].limiter, self._horizon
        near = model.nearby(model.stack({name: arm.limiter.resting_rad() for name, arm in arms.items()}))
        if near is None:
            return None
        gradient = near.gradient_m_rad[:, model.slices[self._arm]]
        kept = np.flatnonzero(gradient.any(axis=1))
        kept = kept[near.spare_m[kept].argsort()[:MAX_PAIRS]]
        if not len(kept):
            return None
        gradient, spare_m, self._pairs = gradient[kept], near.spare_m[kept] - BUFFER_M, near.pairs[kept]
        # From inside the buffer it backs out only while the target moves, so that a still target moves nothing.
        spare_m = np.maximum(spare_m, 0.3 * activity * np.maximum(spare_m, -BUFFER_M))
        velocity_rad_s = limiter.velocity_rad_s
        braking_s = np.maximum(np.abs(velocity_rad_s) / limiter.limits.acceleration_rad_s2 - self._dt_s / 2, 0)
        rest_by_plan = horizon.checked_by_plan[0] + horizon.checked_by_plan[1] * braking_s
        matrix = (rest_by_plan[:, None] * gradient[:, None]).reshape(-1, BLOCKS * len(velocity_rad_s))
        offsets_m = horizon.check_s[:, None] * (gradient @ velocity_rad_s) + self._shares * spare_m
        return matrix * 1e3, offsets_m.ravel() * 1e3

    def label(self, row: int) -> str:
        return f"collision: {self._model.labels[self._pairs[row % len(self._pairs)]]}"
