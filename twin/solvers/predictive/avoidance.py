"""Rows for the QP that let the arm slide along what it must not pass, so that the guard need not brake.

That is obstacles, the faces of the workspace, the ends of the joint ranges, and the straight elbow.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from envs.safety import workspace
from envs.safety.causes import Limit, LimitKind, of_joint
from envs.safety.collision_check import NEAR_M
from envs.safety.collisions import CollisionModel
from envs.safety.limits import SIDES, Window
from twin.control.cycle import ArmView
from twin.control.solver import SolverSetup
from twin.control.tcp_limits import INSET_M
from twin.solvers.predictive.horizon import KNOTS, Horizon
from twin.solvers.predictive.problem import Rows

OBSTACLE_BUFFER_M = 0.003  # Kept beyond the guard's margins, for what the linear rows miss.
FACE_BUFFER_M = (workspace.GLIDE_M + INSET_M) / 2  # Between where the guard steps in and where targets end.
BACKING_OUT_SHARE = 0.3
APPROACH_S = 0.04
MAX_PAIRS = 6
TOUCHING_MM = 0.05
NO_PRESSURE = 0.01
STEADY_GAIN = 0.15  # Per cycle.
# A joint's room is given to the QP as a distance, like that of the TCP.
JOINT_LEVER_M = 0.2
JOINT_BUFFER_RAD, JOINT_NEAR_RAD, JOINT_PRESSED_RAD = 0.002, 0.15, 0.5
# The elbow stays this far from straight, so it cannot flip. That costs 0.3 mm of reach.
ELBOW_BEND_RAD = math.radians(4)
ELBOW_SHARE = 0.25  # Of its room, that a plan may take. Near straight the elbow gains little reach for its speed.
STRAIGHT_RAD = 0.02  # An elbow within this of straight bends the way that the start pose does.
ELBOW_NUDGE_RAD = 0.01


class Near(NamedTuple):
    """Something that the arm must keep away from."""

    limit: Limit
    spare_m: float  # Beyond the buffer.
    gradient_m_rad: Array  # Of that distance, by this arm's joints.
    share: float  # Of the spare distance, that this arm may take.
    blocks: bool = True  # If not, its row only helps the arm out of a bad start.


class Avoidance:
    """Like the guard, it looks at the pose where the arm would come to rest if it braked now."""

    def __init__(self, setup: SolverSetup, kinematics: Kinematics) -> None:
        self._arm, self._config, self._kinematics = setup.arm, setup.config, kinematics
        self._workspace, driven = setup.config.workspace, [setup.arm, *setup.others]
        self._model = CollisionModel(setup.rig, driven, NEAR_M) if setup.rig.collisions.enabled else None
        self._joint_gradients = JOINT_LEVER_M * np.eye(len(setup.config.start_deg))

    def reset(self, joints_rad: Array) -> None:
        """Chooses the side that the elbow stays on."""
        elbow, straight_rad = self._config.robot.elbow, math.radians(self._config.robot.elbow_straight_deg)
        self._elbow_ends_rad = np.full((2, len(joints_rad)), np.inf)  # A row for each side, as in `Window`.
        self._free_rad: tuple[Array, Array] | None = None  # The middle of each joint's range, and half its width.
        self._seen: NDArray[np.bool_] | None = None  # The ends that had rows in the last cycle.
        self._steady_rad_s: Array = np.zeros_like(joints_rad)
        # A straight arm's posture is level both ways. Judged from a little to this side, it bends the right way.
        self.elbow_nudge_rad = np.zeros_like(joints_rad)
        if elbow is not None:
            bend_rad, usual_rad = joints_rad[elbow] - straight_rad, self._config.start_rad[elbow] - straight_rad
            sign = math.copysign(1, bend_rad if abs(bend_rad) > STRAIGHT_RAD else usual_rad)
            self._elbow_ends_rad[int(sign < 0), elbow] = -sign * straight_rad - ELBOW_BEND_RAD
            self.elbow_nudge_rad[elbow] = sign * ELBOW_NUDGE_RAD * (abs(bend_rad) < ELBOW_BEND_RAD)

    def near(self, arms: Mapping[str, ArmView], nodes_rad: Array, pressure: float) -> list[Near]:
        """`nodes_rad` is where the plan is heading, and `pressure` how firmly a limit has held it, from 0 to 1."""
        arm = arms[self._arm]
        return self._joint_ends(arm.window, nodes_rad, pressure) + self._faces(arm) + self._obstacles(arms)

    def _joint_ends(self, window: Window, nodes_rad: Array, pressure: float) -> list[Near]:
        if self._free_rad is None:
            ends_rad = np.minimum(window.range_room_rad + SIDES * window.position_rad, self._elbow_ends_rad)
            self._free_rad = (ends_rad[1] - ends_rad[0]) / 2, ends_rad.mean(axis=0)
        middle_rad, half_rad = self._free_rad
        # Rows that came and went would chatter. So while a limit holds, ends are seen from further, and stay in sight.
        near_rad = JOINT_NEAR_RAD + JOINT_PRESSED_RAD * pressure
        kept = self._seen if pressure > NO_PRESSURE else None
        if kept is None and max((np.abs(nodes_rad - middle_rad) - half_rad).ravel().tolist()) <= -near_rad:
            self._seen = None
            return []
        rooms_rad = np.minimum(window.range_room_rad, self._elbow_ends_rad - SIDES * window.position_rad)
        travels_rad = SIDES[:, :, None] * (nodes_rad - window.position_rad)
        near = (rooms_rad[:, None] - travels_rad < near_rad).any(axis=1)
        self._seen = near = near if kept is None else near | kept
        spares_rad = rooms_rad - SIDES * window.braking.distance_rad(window.velocity_rad_s) - JOINT_BUFFER_RAD
        found = []
        for side, joint in np.argwhere(near).tolist():
            stretched = rooms_rad[side, joint] < window.range_room_rad[side, joint]
            limit = Limit(LimitKind.REACH) if stretched else of_joint(LimitKind.JOINT_RANGE, joint)
            gradient = -SIDES.item(side) * self._joint_gradients[joint]
            spare_m, share = JOINT_LEVER_M * spares_rad[side, joint], ELBOW_SHARE if stretched else 1.0
            started_straight = stretched and rooms_rad[side, joint] < -ELBOW_NUDGE_RAD / 2
            found.append(Near(limit, spare_m, gradient, share, blocks=not started_straight))
        return found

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

    def rows(self, near: list[Near], horizon: Horizon, window: Window, activity: float) -> Rows | None:
        """In millimetres, one for each of the horizon's checks and each of `near`. None may be negative."""
        velocity_rad_s, check_s = window.velocity_rad_s, horizon.check_s[:, None]
        if not near:
            self._steady_rad_s = velocity_rad_s
            return None
        # The late rows are so sensitive to the braking distance that its changes from cycle to cycle would feed back.
        self._steady_rad_s = self._steady_rad_s + STEADY_GAIN * (velocity_rad_s - self._steady_rad_s)
        spare_m, shares = np.array([(each.spare_m, each.share) for each in near]).T
        gradient = np.array([each.gradient_m_rad for each in near])
        # From inside the buffer it backs out only while the target moves, so that a still target moves nothing.
        spare_m = np.maximum(spare_m, BACKING_OUT_SHARE * activity * np.maximum(spare_m, -OBSTACLE_BUFFER_M))
        braking_s = window.braking.slope_s(self._steady_rad_s)
        rest_by_plan = horizon.commands_by_plan + horizon.velocities_by_plan * braking_s
        matrix = (rest_by_plan[:, None] * gradient[:, None]).reshape(-1, KNOTS * len(velocity_rad_s))
        offsets_m = check_s * (gradient @ velocity_rad_s) - np.expm1(-check_s / APPROACH_S) * shares * spare_m
        return Rows(matrix * 1e3, offsets_m.ravel() * 1e3)


def touched(near: list[Near], rows: Rows, plan: Array) -> tuple[bool, list[Limit]]:
    """Whether the plan lies on any row, and what it lies on in its first two thirds. The rest is too far off."""
    touching = (rows.at(plan).reshape(-1, len(near)) < TOUCHING_MM) & [each.blocks for each in near]
    soon = np.logical_or.reduce(touching[: len(touching) * 2 // 3])
    return bool(touching.any()), [each.limit for each, binds in zip(near, soon, strict=True) if binds]
