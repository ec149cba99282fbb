"""Rows for the QP that let the arm slide along obstacles and workspace faces, so that the guard need not brake."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from envs.safety import workspace
from envs.safety.causes import Limit, LimitKind
from envs.safety.collision_check import NEAR_M
from envs.safety.collisions import CollisionModel
from envs.safety.limits import Window
from twin.control.cycle import ArmView
from twin.control.solver import SolverSetup
from twin.control.tcp_limits import INSET_M
from twin.solvers.predictive.horizon import BLOCKS, Horizon
from twin.solvers.predictive.problem import Rows

OBSTACLE_BUFFER_M = 0.003  # Kept beyond the guard's margins, for what the linear rows miss.
FACE_BUFFER_M = (workspace.GLIDE_M + INSET_M) / 2  # Between where the guard steps in and where targets end.
BACKING_OUT_SHARE = 0.3
APPROACH_S = 0.04
MAX_PAIRS = 6
TOUCHING_MM = 1e-3


class Near(NamedTuple):
    """Something that the arm must keep away from."""

    limit: Limit
    spare_m: float  # Beyond the buffer.
    gradient_m_rad: Array  # Of that distance, by this arm's joints.
    share: float  # Of the spare distance, that this arm may take.


class Avoidance:
    """Like the guard, it looks at the pose where the arm would come to rest if it braked now."""

    def __init__(self, setup: SolverSetup, horizon: Horizon, kinematics: Kinematics) -> None:
        self._arm, self._horizon, self._kinematics = setup.arm, horizon, kinematics
        self._workspace, driven = setup.config.workspace, [setup.arm, *setup.others]
        self._model = CollisionModel(setup.rig, driven, NEAR_M) if setup.rig.collisions.enabled else None
        self._closing = -np.expm1(-horizon.check_s / APPROACH_S)[:, None]

    def near(self, arms: Mapping[str, ArmView]) -> list[Near]:
        return self._faces(arms[self._arm]) + self._obstacles(arms)

    def _faces(self, arm: ArmView) -> list[Near]:
        if arm.inside_by_m > NEAR_M:
            return []
        resting_rad = arm.window.resting_rad()
        pose = self._kinematics.tcp_pose(resting_rad).tolist()
        rooms_m = workspace.room_m(self._workspace, pose)
        if min(rooms_m) > NEAR_M:
            return []
        gradients = -workspace.outward_normals(self._workspace, pose) @ self._kinematics.jacobian(resting_rad)[:3]
        return [
            Near(face, room_m - FACE_BUFFER_M, gradient, share=1.0)
            for face, room_m, gradient in zip(workspace.FACES, rooms_m, gradients, strict=True)
            if room_m <= NEAR_M
        ]

    def _obstacles(self, arms: Mapping[str, ArmView]) -> list[Near]:
        model = self._model
        if model is None or arms[self._arm].clear_by_m > NEAR_M:
            return []
        found = model.nearby(model.stack({name: arm.window.resting_rad() for name, arm in arms.items()}))
        if found is None:
            return []
        gradients = found.gradient_m_rad[:, model.slices[self._arm]]
        movable = np.flatnonzero(gradients.any(axis=1))
        return [
            Near(
                Limit(LimitKind.COLLISION, model.labels[found.pairs[place]]),
                found.spare_m[place] - OBSTACLE_BUFFER_M,
                gradients[place],
                share=1 / len(arms),  # Two arms may each take half of the room between them.
            )
            for place in movable[found.spare_m[movable].argsort()[:MAX_PAIRS]]
        ]

    def rows(self, near: list[Near], window: Window, activity: float) -> Rows:
        """In millimetres, one for each of the horizon's checks and each of `near`. None may be negative."""
        horizon, velocity_rad_s = self._horizon, window.velocity_rad_s
        spare_m, shares = np.array([(each.spare_m, each.share) for each in near]).T
        gradient = np.array([each.gradient_m_rad for each in near])
        # From inside the buffer it backs out only while the target moves, so that a still target moves nothing.
        spare_m = np.maximum(spare_m, BACKING_OUT_SHARE * activity * np.maximum(spare_m, -OBSTACLE_BUFFER_M))
        rest_by_plan = horizon.checked_commands + horizon.checked_velocities * window.braking.slope_s(velocity_rad_s)
        matrix = (rest_by_plan[:, None] * gradient[:, None]).reshape(-1, BLOCKS * len(velocity_rad_s))
        offsets_m = horizon.check_s[:, None] * (gradient @ velocity_rad_s) + self._closing * shares * spare_m
        return Rows(matrix * 1e3, offsets_m.ravel() * 1e3)


def touched(near: list[Near], rows: Rows, plan: Array) -> tuple[bool, list[Limit]]:
    """Whether the plan lies on any row, and what it lies on in its first two thirds. The rest is too far off."""
    touching = rows.at(plan).reshape(-1, len(near)) < TOUCHING_MM
    soon = np.logical_or.reduce(touching[: len(touching) * 2 // 3])
    return bool(touching.any()), [each.limit for each, binds in zip(near, soon, strict=True) if binds]
