"""The workspace and the TCP's speed limits, on the TCP of one arm's joint commands."""

import bisect
import math

import numpy as np

from assets.base.poses import plain_difference
from assets.base.schema import Array
from assets.rig import ArmConfig, Workspace
from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind
from envs.safety.limits import Window

# A joint target is moved back by up to this much, so that the tool glides along a face. Further out, it stops there.
MAX_PULL_M = 0.02
PULL_WITHIN_M = 0.03  # Of a face, where the last command must be for that.
GLIDE_M = 0.001  # How far inside the face it then glides.
_PULL_DAMPING_M = 0.05
_ROUNDING_M = 1e-10
_SPEED_AIM = 0.999  # Of the limit, which leaves room for what a straight-line estimate misses.
FACES = (*[Limit(LimitKind.WORKSPACE_BOX)] * 6, Limit(LimitKind.BASE_CYLINDER))


def room_m(space: Workspace, pose: list[float]) -> tuple[float, ...]:
    """How far the pose is inside each of `FACES`; negative where it is outside."""
    (x, y, z), (x0, y0, z0), (x1, y1, z1) = space.in_box_frame(pose[:3]), space.min_m, space.max_m
    from_base_m = math.hypot(pose[0], pose[1]) - space.cylinder_radius_m if space.cylinder_radius_m else math.inf
    return x - x0, y - y0, z - z0, x1 - x, y1 - y, z1 - z, from_base_m


def outward_normals(space: Workspace, pose: list[float]) -> Array:
    """One row for each of `FACES`."""
    bearing_rad = math.atan2(pose[1], pose[0])
    return np.vstack([-space.box_axes, space.box_axes, (-math.cos(bearing_rad), -math.sin(bearing_rad), 0)])


class WorkspaceCheck:
    """A TCP that is outside a face may stay or come back, never go further out. `begin` starts each cycle."""

    def __init__(self, arm: ArmConfig, speed_scale: float, dt_s: float) -> None:
        self._space, self._dt_s, self._kinematics = arm.workspace, dt_s, Kinematics(arm)
        self._max_shift_m, self._max_turn_rad = arm.workspace.step_limits(speed_scale, dt_s)
        self._lever_m = self._kinematics.levers_m()
        self._known: tuple[list[float], list[float]] = [], []

    def _pose(self, joints_rad: Array) -> list[float]:
        # The joints that one cycle checks last are mostly those that the next starts from.
        if (joints := joints_rad.tolist()) != self._known[0]:
            self._known = joints, self._kinematics.tcp_pose(joints_rad).tolist()
        return self._known[1]

    def begin(self, window: Window) -> None:
        self._window, self._last_pose = window, self._pose(window.position_rad)
        self._last_room_m = room_m(self._space, self._last_pose)

    def pulled_in(self, target_rad: Array) -> tuple[Array, list[Limit]]:
        """The joint target with its TCP moved toward the workspace, and the faces that it was beyond."""
        if min(self._last_room_m) > PULL_WITHIN_M:
            return target_rad, []
        pose = self._pose(target_rad)
        now_m, asked_m = np.array([self._last_room_m, room_m(self._space, pose)]).clip(max=1.0)
        beyond = asked_m < np.minimum(now_m, GLIDE_M) - _ROUNDING_M
        pulls_m = np.minimum(np.where(now_m < 0, now_m, GLIDE_M) - asked_m, MAX_PULL_M) * beyond
        if not beyond.any():
            return target_rad, []
        jacobian = self._kinematics.jacobian(target_rad)[:3]
        damped = jacobian @ jacobian.T + _PULL_DAMPING_M**2 * np.eye(3)
        pulled_rad = target_rad - jacobian.T @ np.linalg.solve(damped, pulls_m @ outward_normals(self._space, pose))
        return pulled_rad, [FACES[face] for face in np.flatnonzero(beyond)]

    def _speed_shares(self, velocity_rad_s: Array) -> tuple[float, float]:
        """Of the speed limit and of the turn rate limit, in a step at this velocity."""
        step = plain_difference(self._last_pose, self._pose(self._window.position_rad + velocity_rad_s * self._dt_s))
        return math.hypot(*step[:3]) / self._max_shift_m, math.hypot(*step[3:]) / self._max_turn_rad

    def slowed(self, velocity_rad_s: Array) -> tuple[Array, list[Limit]]:
        """The velocity, moved toward braking until the TCP keeps its speed limits; and those that it had passed."""
        shares = self._speed_shares(velocity_rad_s)
        if max(shares) <= 1:
            return velocity_rad_s, []
        slow_rad_s = self._window.braking_velocity()
        if max(self._speed_shares(slow_rad_s)) > _SPEED_AIM:
            # Joints that cancel each other's motion must slow down in proportion, or the TCP would speed up.
            slow_rad_s = self._window.even_braking_velocity()
        # Speed is convex in the velocity, so it is below the straight line between these two.
        slow, fast = max(self._speed_shares(slow_rad_s)), max(shares)
        part = (_SPEED_AIM - slow) / (fast - slow) if slow < _SPEED_AIM else 0.0
        kinds = zip((LimitKind.TCP_SPEED, LimitKind.TCP_TURN_RATE), shares, strict=True)
        return slow_rad_s + part * (velocity_rad_s - slow_rad_s), [Limit(kind) for kind, share in kinds if share > 1]

    def clear_by_m(self, velocity_rad_s: Array) -> float:
        """A distance from the faces that a step at this velocity and the braking after it keep; negative if unsure."""
        travel_m: float = np.abs(self._window.braking.reach_rad(velocity_rad_s)).dot(self._lever_m)
        return min(self._last_room_m) - travel_m

    def breach(self, velocity_rad_s: Array) -> Limit | None:
        """The face that the TCP would pass, in a step at this velocity or in the braking after it.

        On its way back in, hard braking can turn the TCP outward again, since some joints stop before others. Even
        braking must then avoid that. An obstacle can still force hard braking, which must end no further out than now.
        """
        if self.clear_by_m(velocity_rad_s) > 0:  # shortcut
            return None
        braking = self._window.braking
        hard_rad = braking.hard_way_rad(velocity_rad_s)
        face = self._passed(hard_rad)
        if face is None:
            return None
        if min(self._last_room_m) >= 0:  # shortcut
            return face
        return self._passed(hard_rad, may_turn_back=True) or self._passed(braking.even_way_rad(velocity_rad_s))

    def must_brake_evenly(self) -> bool:
        """Whether hard braking from now on would pass a face, and even braking would not."""
        window, hard_rad_s = self._window, self._window.braking_velocity()
        if self.clear_by_m(hard_rad_s) > 0:  # shortcut
            return False
        if not self._passed(window.braking.hard_way_rad(hard_rad_s)):
            return False
        return not self._passed(window.braking.even_way_rad(window.even_braking_velocity()))

    def _passed(self, way_rad: Array, may_turn_back: bool = False) -> Limit | None:
        """The first face that a step of this way passes, or goes further beyond."""
        along_m, rooms_m, row = (np.abs(way_rad) @ self._lever_m).tolist(), self._last_room_m, 0
        while row < len(along_m):
            before_m = self._last_room_m if may_turn_back else rooms_m
            rooms_m = room_m(self._space, self._pose(self._window.position_rad + way_rad[row]))
            spares_m = [room - min(before, 0.0) for room, before in zip(rooms_m, before_m, strict=True)]
            if (spare_m := min(spares_m)) < -_ROUNDING_M:
                return FACES[spares_m.index(spare_m)]
            # The TCP cannot get to a face in less travel than its distance from it.
            row = bisect.bisect_right(along_m, along_m[row] + min(rooms_m), lo=row + 1)
        return None
