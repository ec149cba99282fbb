"""Keeps the TCP target inside the workspace and under its speed limits."""

import math

import numpy as np

from assets.base.poses import displace, plain_difference
from assets.base.schema import Array
from assets.rig import Workspace


class TcpLimiter:
    """A target that starts outside the workspace may stay or come back, never go further out."""

    def __init__(self, workspace: Workspace, dt_s: float, speed_scale: float = 1.0) -> None:
        self._workspace = workspace
        self._shift_m = workspace.speed_m_s * speed_scale * dt_s
        self._turn_rad = math.radians(workspace.turn_deg_s) * speed_scale * dt_s

    def reset(self, pose: Array) -> None:
        self.pose = pose
        self.limiting = ""

    def step(self, goal_pose: Array) -> Array:
        self.limiting = ""
        last, goal = self.pose.tolist(), goal_pose.tolist()
        inside_m = self._confine(goal[:3], last_m := last[:3])
        position_m, reach_m = inside_m, self._shift_m
        while math.dist(position_m, last_m) > self._shift_m * (1 + 1e-12):
            self.limiting = self.limiting or "TCP speed"
            share = reach_m / math.dist(inside_m, last_m)
            position_m = self._confine([a + share * (b - a) for a, b in zip(last_m, inside_m, strict=True)], last_m)
            # Sliding round the cylinder can lengthen a step.
            reach_m *= 0.9
        step = plain_difference(last, goal)
        angle_rad = math.hypot(*step[3:])
        if angle_rad > self._turn_rad:
            self.limiting = self.limiting or "TCP turn rate"
            self.pose = displace(self.pose, np.multiply(step, self._turn_rad / angle_rad))
            self.pose[:3] = position_m
        elif self.limiting:
            self.pose = np.array([*position_m, *goal_pose[3:]])
        else:
            self.pose = goal_pose
        return self.pose

    def _confine(self, point_m: list[float], last_m: list[float]) -> list[float]:
        boxed_m = self._box(point_m, last_m)
        if boxed_m != point_m:
            self.limiting = "workspace box"
        radius_m = min(self._workspace.cylinder_radius_m, math.hypot(*last_m[:2]))
        x, y, z = boxed_m
        if (found_m := math.hypot(x, y)) >= radius_m - 1e-12:
            return boxed_m
        self.limiting = "base cylinder"
        outside_m = [x * radius_m / found_m, y * radius_m / found_m, z] if found_m > 1e-9 else last_m
        return outside_m if self._box(outside_m, last_m) == outside_m else [*last_m[:2], z]

    def _box(self, point_m: list[float], last_m: list[float]) -> list[float]:
        (x0, y0, z0), (x, y, z), (x1, y1, z1) = self._workspace.min_m, point_m, self._workspace.max_m
        if x0 <= x <= x1 and y0 <= y <= y1 and z0 <= z <= z1:
            return point_m
        sides = zip(point_m, last_m, self._workspace.min_m, self._workspace.max_m, strict=True)
        return [min(max(value, min(low, last)), max(high, last)) for value, last, low, high in sides]
