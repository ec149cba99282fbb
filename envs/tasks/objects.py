"""The objects of a task file in MuJoCo. Each is a body whose origin is the middle of the box around it."""

import itertools
import math
from typing import Any

import mujoco
import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.task import TaskObject
from assets.task_file import MAX_OBJECT_M, Mjcf
from assets.urdf.shapes import Mesh
from envs.tasks.furniture import GEOM, GRASPABLE, add_bowl, add_tray

_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def turned_half_m(half_m: Array, yaw_rad: float) -> Array:
    """Of the upright box around a box that is turned."""
    cos, sin = abs(math.cos(yaw_rad)), abs(math.sin(yaw_rad))
    return np.array([cos * half_m[0] + sin * half_m[1], sin * half_m[0] + cos * half_m[1], half_m[2]])


class SceneObject:
    def __init__(self, name: str, settings: TaskObject, shape: Mesh | Mjcf | None, source: str) -> None:
        self.name, self.settings, self._shape = name, settings, shape
        self._offset_m: Array = np.zeros(3)
        try:
            low_m, high_m = self._bounds_m()
        except ValueError as error:
            raise InputError(f"{source}: objects.{name}: MuJoCo cannot use it ({error}); fix its file") from error
        self._offset_m, self.half_m = -(low_m + high_m) / 2, (high_m - low_m) / 2
        if 2 * self.half_m.max() > MAX_OBJECT_M + 0.01:
            raise InputError(f"{source}: objects.{name}: is {2 * self.half_m.max():.0f} m long; give it in metres")
        self.centre_m = np.add(settings.position_m, (0, 0, self.half_m[2]))
        self.seeded = any(settings.spread_m) or bool(settings.spread_deg)

    def _bounds_m(self) -> tuple[Array, Array]:
        spec = mujoco.MjSpec()
        body = spec.worldbody.add_body()
        body.add_freejoint()
        self.add_shapes(spec, body)
        model = spec.compile()
        data, points_m = mujoco.MjData(model), []
        mujoco.mj_kinematics(model, data)
        for geom in range(model.ngeom):
            own_m = model.geom_aabb[geom, :3] + _CORNERS * model.geom_aabb[geom, 3:]
            if model.geom_type[geom] == int(GEOM.mjGEOM_MESH):
                mesh = model.geom_dataid[geom]
                own_m = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            points_m.append(data.geom_xpos[geom] + own_m @ data.geom_xmat[geom].reshape(3, 3).T)
        return np.vstack(points_m).min(axis=0), np.vstack(points_m).max(axis=0)

    def add_shapes(self, spec: Any, body: Any) -> None:
        item, shape = self.settings, self._shape
        looks: dict[str, Any] = {"rgba": (*item.colour, 1)}
        solid = {"mass": item.mass_kg, **looks, **({} if item.is_fixed else GRASPABLE)}
        if isinstance(shape, Mjcf):
            self._attach(spec, body, shape)
        elif shape is not None:
            spec.add_mesh(name=self.name, uservert=shape.vertices_m.ravel(), userface=shape.faces.ravel())
            body.add_geom(type=GEOM.mjGEOM_MESH, meshname=self.name, pos=self._offset_m, **solid)
        elif item.box_m:
            body.add_geom(type=GEOM.mjGEOM_BOX, size=np.divide(item.box_m, 2), **solid)
        elif item.sphere_m:
            body.add_geom(size=(item.sphere_m / 2, 0, 0), **solid)
        elif item.cylinder_m:
            body.add_geom(type=GEOM.mjGEOM_CYLINDER, size=(*np.divide(item.cylinder_m, 2), 0), **solid)
        else:
            if item.bowl_m:
                add_bowl(body, *item.bowl_m, **looks)
            elif item.tray_m:
                add_tray(body, item.tray_m, -item.tray_m[2] / 2, **looks)
            for geom in body.geoms:
                geom.mass = item.mass_kg / len(body.geoms)

    def _attach(self, spec: Any, body: Any, mjcf: Mjcf) -> None:
        source = mujoco.MjSpec.from_string(mjcf.xml, assets=mjcf.files)
        if len(source.worldbody.bodies) != 1:
            raise ValueError(f"its <worldbody> has {len(source.worldbody.bodies)} bodies, not one")
        for joint in [each for each in source.joints if each.type == mujoco.mjtJoint.mjJNT_FREE]:
            source.delete(joint)
        for key in list(source.keys):
            source.delete(key)
        spec.assets = {**spec.assets, **mjcf.files}
        body.add_frame(pos=self._offset_m).attach_body(source.worldbody.bodies[0], f"task/{self.name}/", "")

    def swept_half_m(self) -> Array:
        """Of the upright box around all its placements."""
        item = self.settings
        yaws_rad = np.radians(item.yaw_deg + np.linspace(-1, 1, 361) * item.spread_deg)
        halves_m: Array = np.array([turned_half_m(self.half_m, yaw_rad) for yaw_rad in yaws_rad])
        half_m: Array = halves_m.max(axis=0) + item.spread_m
        return half_m
