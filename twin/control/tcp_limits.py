"""Keeps the TCP target inside the workspace and under its speed limits, so that the guard seldom has to."""

import math

import numpy as np

from assets.base.poses import METRES_PER_RADIAN, displace, plain_difference
from assets.base.schema import Array
from assets.rig import Workspace
from envs.safety.causes import Limit, LimitKind

INSET_M = 0.0018  # Targets stay this far inside, so that a solver can reach them without the guard stepping in.


class TcpLimiter:
    """A target that starts outside the workspace may stay or come back, never go further out."""

    def __init__(self, workspace: Workspace, dt_s: float, speed_scale: float = 1.0) -> None:
        self._min_m, self._max_m = np.add(workspace.min_m, INSET_M).tolist(), np.add(workspace.max_m, -INSET_M).tolist()
        self._workspace = workspace
        self._radius_m = workspace.cylinder_radius_m + INSET_M if workspace.cylinder_radius_m else 0.0
        self._shift_m, self._turn_rad = workspace.step_limits(speed_scale, dt_s)

    def reset(self, pose: Array) -> None:
        self._pose = pose

    def step(self, goal_pose: Array) -> tuple[Array, dict[Limit, float]]:
        """The target, and the limits that changed it, each with the metres by which it did."""
        last, goal = self._pose.tolist(), goal_pose.tolist()
        boxed_m = self._box(goal[:3], last[:3])
        inside_m = self._off_the_base(boxed_m, last[:3])
        position_m = self._toward(inside_m, last[:3])
        step = plain_difference(last, goal)
        angle_rad = math.hypot(*step[3:])
        if position_m == goal[:3] and angle_rad <= self._turn_rad:
            self._pose = goal_pose
            return goal_pose, {}

        turned = goal_pose
        if angle_rad > self._turn_rad:
            turned = displace(self._pose, np.multiply(step, self._turn_rad / angle_rad))
        self._pose = np.array([*position_m, *turned[3:]])
        sizes_m = {
            LimitKind.WORKSPACE_BOX: math.dist(goal[:3], boxed_m),
            LimitKind.BASE_CYLINDER: math.dist(boxed_m, inside_m),
            LimitKind.TCP_SPEED: math.dist(inside_m, position_m),
            LimitKind.TCP_TURN_RATE: METRES_PER_RADIAN * (angle_rad - self._turn_rad),
        }
        return self._pose, {Limit(kind): size_m for kind, size_m in sizes_m.items() if size_m > 0}

    def confined(self, poses: Array) -> Array:
        """Later targets, each inside the workspace."""
        last_m = self._pose[:3].tolist()
        points_m = [self._off_the_base(self._box(point_m, last_m), last_m) for point_m in poses[:, :3].tolist()]
        return np.hstack([points_m, poses[:, 3:]])

    def _toward(self, inside_m: list[float], last_m: list[float]) -> list[float]:
        position_m, reach_m = inside_m, self._shift_m
        while math.dist(position_m, last_m) > self._shift_m * (1 + 1e-12):
            share = reach_m / math.dist(inside_m, last_m)
            on_line_m = [a + share * (b - a) for a, b in zip(last_m, inside_m, strict=True)]
            position_m = self._off_the_base(self._box(on_line_m, last_m), last_m)
            # Sliding round the cylinder can lengthen a step.
            reach_m *= 0.9
        return position_m

    def _off_the_base(self, point_m: list[float], last_m: list[float]) -> list[float]:
        radius_m = min(self._radius_m, math.hypot(*last_m[:2]))
        x, y, z = point_m
        if (found_m := math.hypot(x, y)) >= radius_m - 1e-12:
            return point_m
        outside_m = [x * radius_m / found_m, y * radius_m / found_m, z] if found_m > 1e-9 else last_m
        # The box may be tilted against the cylinder, so even a step along the cylinder can leave it.
        return next((each for each in (outside_m, [*last_m[:2], z]) if self._box(each, last_m) == each), last_m)

    def _box(self, point_m: list[float], last_m: list[float]) -> list[float]:
        space = self._workspace
        (x0, y0, z0), (x, y, z), (x1, y1, z1) = self._min_m, space.in_box_frame(point_m), self._max_m
        if x0 <= x <= x1 and y0 <= y <= y1 and z0 <= z <= z1:
            return point_m
        sides = zip((x, y, z), space.in_box_frame(last_m), self._min_m, self._max_m, strict=True)
        held_m = [min(max(value, min(low, last)), max(high, last)) for value, last, low, high in sides]
        return point_m if held_m == [x, y, z] else space.from_box_frame(held_m)
