"""The task that a YAML file describes."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, inverse, to_matrix
from assets.base.schema import Array
from assets.rig import Box, Rig
from assets.task import Condition
from assets.task_file import TaskData
from envs.tasks import furniture
from envs.tasks.objects import SceneObject, turned_half_m
from envs.tasks.script import ArmScript, Move, Script, backed_off, own_tilt_rad, pointing
from envs.tasks.task import Task

PLACEMENT_TRIES = 200
TOUCH_M = 1e-4  # Objects that are stacked may overlap this much.
APPROACH_M, LIFT_M, DROP_M = 0.07, 0.07, 0.012
LOWEST_GRASP_M, DEEPEST_GRASP_M = 0.023, 0.025  # The TCP above the underside, and below the top.
ROUND_S = 7.5  # For each object of a script.
_RESERVED = ("world", "left", "right", "table", "worktop")


def _level_pose(position_m: Array, yaw_rad: float) -> Array:
    return np.array([*position_m, 0, 0, math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)])


class Described(Task):
    def __init__(self, data: TaskData, rig: Rig, arm: str) -> None:
        self._name, self._arm, self._conditions = data.name, arm, data.settings.success
        self._scene = furniture.scene_pose(rig, arm)
        if taken := [name for name in _RESERVED if name in data.settings.objects]:
            raise InputError(f"{data.name}: objects.{taken[0]}: the scene uses that name; choose another")
        self._objects = {
            name: SceneObject(name, settings, data.shapes.get(name), data.name)
            for name, settings in data.settings.objects.items()
        }
        self.bodies = tuple(self._objects)
        swept_m = {each: each.swept_half_m() for each in self._objects.values()}
        places_m = [each.centre_m + side * half_m for each, half_m in swept_m.items() for side in (-1, 1)]
        places_m += [np.array(each.near_m) for each in self._conditions if each.near_m]
        self.obstacles = furniture.worktop(rig, self._scene, places_m) + tuple(
            Box(name=each.name, pose=tuple(self._in_world(each.centre_m)), size_m=tuple(2 * half_m))
            for each, half_m in swept_m.items()
            if each.settings.obstacle
        )

    def _in_world(self, position_m: Array, yaw_rad: float = 0.0) -> Array:
        return compose(self._scene, _level_pose(position_m, yaw_rad))

    def build(self, spec: Any) -> None:
        furniture.add_worktops(spec, self.obstacles)
        fixed = ["world", *("task/worktop" for box in self.obstacles if box.worktop)]
        for name, each in self._objects.items():
            yaw_rad = 0.0 if each.seeded else math.radians(each.settings.yaw_deg)
            body = spec.worldbody.add_body(name=name, **furniture.placement(self._in_world(each.centre_m, yaw_rad)))
            each.add_shapes(spec, body)
            if not each.settings.is_fixed:
                body.add_freejoint(name=name)
                continue
            if each.seeded:
                furniture.add_seeded_joints(body, turns=True)
            for other in fixed:
                spec.add_exclude(bodyname1=other, bodyname2=name)
            fixed.append(name)
        furniture.prepare_for_grasps(spec)

    def _draw_places(self, rng: np.random.Generator) -> dict[str, tuple[Array, float]]:
        """Each object's centre and yaw. An object may begin in a container, but never in a solid."""
        for _ in range(PLACEMENT_TRIES):
            places, boxes = {}, []
            for name, each in self._objects.items():
                item = each.settings
                centre_m = each.centre_m + rng.uniform(-1, 1, 3) * item.spread_m
                yaw_rad = math.radians(item.yaw_deg + rng.uniform(-1, 1) * item.spread_deg)
                places[name] = centre_m, yaw_rad
                boxes.append((each, centre_m, turned_half_m(each.half_m, yaw_rad)))
            clash = next((pair for pair in itertools.combinations(boxes, 2) if _clash(*pair)), None)
            if clash is None:
                return places
            names = " and ".join(each.name for each, _, _ in clash)
        raise InputError(f"{self._name}: objects: {names} overlap; move them further apart")

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        self._lasting, self._first_heights_m = furniture.Lasting(), {}
        self._frames = {name: (data.body(name).xpos, data.body(name).xmat.reshape(3, 3)) for name in self._objects}
        for name, (centre_m, yaw_rad) in self._draw_places(rng).items():
            each, (x, y, z, qx, qy, qz, qw) = self._objects[name], self._in_world(centre_m, yaw_rad)
            self._first_heights_m[name] = z
            if not each.settings.is_fixed:
                data.joint(name).qpos = x, y, z, qw, qx, qy, qz
            elif each.seeded:
                data.qpos[model.joint(f"{name}/x").qposadr[0] :][:4] = *(centre_m - each.centre_m), yaw_rad

    def step(self, model: Any, data: Any) -> None:
        self.success = self._lasting(all(self._holds(each, model, data) for each in self._conditions), data.time)

    def _holds(self, condition: Condition, model: Any, data: Any) -> bool:
        name, other = condition.object, condition.inside or condition.on_top_of
        centre_m, axes = self._frames[name]
        if condition.lifted_m:
            return bool(centre_m[2] - self._first_heights_m[name] >= condition.lifted_m)
        if other:
            (origin_m, other_axes), half_m = self._frames[other], self._objects[other].half_m.tolist()
            x_m, y_m, z_m = (centre_m - origin_m).dot(other_axes).tolist()
            over = abs(x_m) < half_m[0] and abs(y_m) < half_m[1]
            if self._objects[other].settings.bowl_m:
                over = math.hypot(x_m, y_m) < half_m[0]
            if not over:
                return False
            if condition.inside:  # A tall thing sticks out, so its lowest point counts.
                reach_m = np.abs(axes[2]) @ self._objects[name].half_m
                placed = -half_m[2] < z_m < half_m[2] + reach_m - furniture.WALL_M
            else:
                placed = z_m > half_m[2] and other in furniture.touching(model, data, name)
        else:
            placed = math.dist(centre_m, self._goal_m(condition, {})) <= condition.within_m
        return bool(placed) and furniture.is_put_down(model, data, name)

    def _goal_m(self, condition: Condition, bodies: Mapping[str, Array]) -> Array:
        """For the object's centre, in the world."""
        up = np.array([0, 0, 1.0])
        height_m = self._objects[condition.object].half_m[2]
        if other := condition.inside or condition.on_top_of:
            goal_m = bodies[other][:3] + (self._objects[other].half_m[2] + height_m) * up
        elif condition.near_m:
            goal_m = self._in_world(condition.near_m + height_m * up)[:3]
        else:
            goal_m = bodies[condition.object][:3] + (condition.lifted_m or 0.0) * up
        return np.asarray(goal_m)

    def script(self, tools: Mapping[str, Array], bodies: Mapping[str, Array]) -> Script:
        """Takes each condition's object from above, by its narrow side, and brings it to its place."""
        tool, bodies, moves, closed_s = tools[self._arm], dict(bodies), list[Move](), []
        for number, condition in enumerate(self._conditions):
            item, pose, t_s = self._objects[condition.object], bodies[condition.object], number * ROUND_S
            heading = to_matrix(compose(inverse(self._scene), pose))[:2, 0]
            yaw_rad, (long_m, wide_m, high_m) = math.atan2(heading[1], heading[0]), item.half_m
            square = math.isclose(long_m, wide_m, abs_tol=0.001)
            yaw_rad = math.remainder(yaw_rad + math.pi / 2 * (wide_m > long_m), math.pi / 2 if square else math.pi)
            turn = pointing(self._scene, tool, own_tilt_rad(self._scene, tool) / 2, yaw_rad)
            rise_m = max(0.0, LOWEST_GRASP_M - high_m, high_m - DEEPEST_GRASP_M)
            goal_m = self._goal_m(condition, bodies)
            grasp, drop = (np.array([*place_m[:2], place_m[2] + rise_m, *turn]) for place_m in (pose, goal_m))
            drop[2] += DROP_M if condition.inside or condition.lifted_m else DROP_M / 4
            lifted, over = grasp.copy(), drop.copy()
            lifted[2] = over[2] = max(grasp[2] + LIFT_M, drop[2] + LIFT_M / 2)
            timed = [(0, 1.6, backed_off(grasp, APPROACH_M)), (1.0, 2.4, grasp), (2.8, 3.9, lifted), (3.3, 5.0, over)]
            timed += [(4.6, 5.6, drop)] + [(6.0, 7.0, over)] * (not condition.lifted_m)
            moves += [Move(t_s + begin_s, t_s + end_s, goal) for begin_s, end_s, goal in timed]
            closed_s.append((t_s + 2.2, math.inf if condition.lifted_m else t_s + 5.6))
            bodies[condition.object] = np.array([*goal_m, *pose[3:]])
        return Script({self._arm: ArmScript(moves, closed_s)}, len(self._conditions) * ROUND_S - 0.5)


_Placed = tuple[SceneObject, Array, Array]  # With its centre, and the half sides of the upright box around it.


def _clash(first: _Placed, second: _Placed) -> bool:
    apart_m = np.abs(first[1] - second[1])
    if (first[0].settings.is_fixed and second[0].settings.is_fixed) or (apart_m > first[2] + second[2] - TOUCH_M).any():
        return False
    return not any(
        outer.settings.is_container and (apart_m + inner_m + 2 * furniture.WALL_M < outer_m)[:2].all()
        for (outer, _, outer_m), (_, _, inner_m) in ((first, second), (second, first))
    )
