"""Draws an arm's links in MuJoCo. These shapes take no part in contacts."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from assets.base.poses import from_matrix
from assets.base.schema import Array
from assets.urdf.chain import Chain
from assets.urdf.shapes import Shape, ShapeError

_DRAWN = {"group": 1, "contype": 0, "conaffinity": 0, "density": 0}
_GEOM = mujoco.mjtGeom


def _solid(spec: Any, prefix: str, shape: Shape) -> dict[str, Any]:
    if shape.kind == "mesh":
        (vertices_m, faces), name = shape.mesh(), f"{prefix}mesh_{len(spec.meshes)}"
        shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # Published meshes often have no closed volume.
        spec.add_mesh(name=name, uservert=vertices_m.ravel(), userface=faces.ravel(), inertia=shell)
        return {"type": _GEOM.mjGEOM_MESH, "meshname": name}
    if shape.kind == "box":
        return {"type": _GEOM.mjGEOM_BOX, "size": shape.size / 2}
    if shape.kind == "sphere":
        return {"type": _GEOM.mjGEOM_SPHERE, "size": (shape.size[0], 0, 0)}
    kind = _GEOM.mjGEOM_CYLINDER if shape.kind == "cylinder" else _GEOM.mjGEOM_CAPSULE
    return {"type": kind, "size": (shape.size[0], shape.size[1] / 2, 0)}


def draw_links(spec: Any, prefix: str, chain: Chain, frames: list[Array], capsules: Sequence[tuple[int, Any]]) -> None:
    """A link with nothing to draw shows its capsules. `frames` are the links' with every joint at zero."""
    drawn = set()
    for part in chain.parts:
        try:
            shapes = part.drawn()
        except ShapeError:  # The user was told when the rig was loaded.
            continue
        for shape in shapes:
            x, y, z, qx, qy, qz, qw = from_matrix(np.linalg.inv(frames[part.link]) @ shape.pose)
            body, solid = spec.body(prefix + chain.links[part.link]), _solid(spec, prefix, shape)
            body.add_geom(pos=(x, y, z), quat=(qw, qx, qy, qz), rgba=shape.rgba, **solid, **_DRAWN)
            drawn.add(part.link)
    for link, capsule in capsules:
        if link not in drawn:
            capsule.parent.add_geom(
                type=capsule.type, fromto=capsule.fromto, size=capsule.size, rgba=(0.85, 0.85, 0.85, 1), **_DRAWN
            )
