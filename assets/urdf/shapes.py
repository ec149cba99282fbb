"""The shapes of a URDF's links, and the mesh files that they name."""

import functools
import os
import re
import warnings
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.schema import MAX_POSITION_M, Array
from assets.urdf.file import Urdf, attribute, numbers, origin
from assets.urdf.skeleton import moved

MESH_TYPES = (".stl", ".obj", ".dae", ".ply", ".glb")
MAX_MESH_BYTES = 100_000_000
MAX_SHAPES_OF_A_LINK = 200
_SIZES = {
    "box": [("size", 3)],
    "cylinder": [("radius", 1), ("length", 1)],
    "capsule": [("radius", 1), ("length", 1)],
    "sphere": [("radius", 1)],
}
_GREY = (0.8, 0.8, 0.8, 1.0)
_SIDES = 16


class ShapeError(Exception):
    """A shape that cannot be used. The message names it and says why."""


class Mesh(NamedTuple):
    vertices_m: Array
    faces: NDArray[np.int64]


class Wires(NamedTuple):
    """The corners and edges of a solid."""

    corners_m: Array
    edges: NDArray[np.int64]  # Pairs of indices into the corners.


class Shape(NamedTuple):
    link: int  # 0 is the base; link i moves with joint i.
    pose: Array  # 4 x 4, in the base frame with every joint at zero.
    kind: str
    size: Array  # As the URDF gives it: lengths in metres, or a mesh's scale.
    rgba: tuple[float, ...]
    mesh_name: str
    urdf: Path

    def check(self) -> None:
        """Raises `ShapeError` unless it can be drawn and measured."""
        if self.kind not in (*_SIZES, "mesh"):
            raise ShapeError(f"<{self.kind:.40}> is no known shape")
        sizes = np.abs(self.size) if self.kind == "mesh" else self.size
        if not (((sizes > 1e-9) & (sizes < 1e4)).all() and np.abs(self.pose).max() < 10 * MAX_POSITION_M):
            raise ShapeError(f"a <{self.kind}> has no usable size or origin")
        if np.abs(self.mesh().vertices_m if self.kind == "mesh" else self.size).max() > MAX_POSITION_M:
            raise ShapeError(f"{self.mesh_name or self.kind!r} is over {MAX_POSITION_M:g} m, so it is not in metres")

    def mesh(self) -> Mesh:
        """In its own frame."""
        path = _find_mesh(self.urdf, self.mesh_name)
        vertices, faces = read_mesh(path, path.stat().st_mtime_ns)
        vertices_m = vertices * self.size
        corners_m = vertices_m[faces]
        if np.abs(np.cross(corners_m[:, 1] - corners_m[:, 0], corners_m[:, 2] - corners_m[:, 0])).max() < 1e-12:
            raise ShapeError(f"mesh {self.mesh_name!r} has no area")
        return Mesh(vertices_m, faces if self.size.prod() > 0 else faces[:, ::-1])

    def wires(self) -> Wires:
        """Of a solid that holds this shape, in the base frame."""
        if self.kind == "mesh":
            vertices_m, faces = self.mesh()
            return Wires(moved(self.pose, vertices_m), faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
        if self.kind == "box":
            ring_m, length_m = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * self.size[:2] / 2, self.size[2]
        else:
            angles_rad = np.arange(_SIDES) * 2 * np.pi / _SIDES
            ring_m = np.c_[np.cos(angles_rad), np.sin(angles_rad)] * self.size[0] / np.cos(np.pi / _SIDES)
            length_m = self.size[1:].sum() + (0 if self.kind == "cylinder" else 2 * self.size[0])
        rings = [(1.0, length_m / 2)]
        if self.kind in ("sphere", "capsule"):  # Half an octagon around each round end.
            slope = np.tan(np.pi / 8)
            rings = [(1.0, length_m / 2 - (1 - slope) * self.size[0]), (slope, length_m / 2)]
        rings = [(scale, -z_m) for scale, z_m in reversed(rings)] + rings
        grid_m = np.array([np.c_[scale * ring_m, np.full(len(ring_m), z_m)] for scale, z_m in rings])
        index = np.arange(grid_m.size // 3).reshape(len(rings), -1)
        around, along = np.stack([index, np.roll(index, 1, axis=1)], axis=2), np.stack([index[:-1], index[1:]], axis=2)
        return Wires(moved(self.pose, grid_m.reshape(-1, 3)), np.concatenate([around, along]).reshape(-1, 2))


def _find_mesh(urdf: Path, name: str) -> Path:
    """Paths in a URDF are often those of a ROS install or of another machine, so their ends are tried near the file."""
    plain = re.sub(r"^\w+://|\$\(find\S* +|\)(?=/)", "", name.replace("\\", "/"))
    parts = [part for part in plain.split("/") if part][-12:]
    tails = ["/".join(parts[start:]) for start in range(len(parts) - 1)]
    candidates = [urdf.parent / plain, *(folder / tail for tail in tails for folder in urdf.resolve().parents[:4])]
    candidates += [urdf.parent / folder / tail for tail in parts[-1:] for folder in ("", "meshes", "../meshes")]
    for candidate in candidates:
        # Windows does not tell .STL from .stl. Path.is_file would raise for a name that is too long.
        stem, suffix = str(candidate).removesuffix(candidate.suffix), candidate.suffix
        for path in (stem + suffix, stem + suffix.lower(), stem + suffix.upper()):
            if os.path.isfile(path):  # noqa: PTH113
                return Path(path)
    raise ShapeError(f"mesh {name!r:.200} is not found")


@functools.lru_cache(maxsize=256)
def read_mesh(path: Path, _changed_ns: int) -> Mesh:
    if path.suffix.lower() not in MESH_TYPES or path.stat().st_size > MAX_MESH_BYTES:
        raise ShapeError(f"{path} is not one of {', '.join(MESH_TYPES)}, or is over {MAX_MESH_BYTES // 10**6} MB")
    import trimesh  # It takes a while to load, and the bundled RM75 has no meshes.

    try:
        with warnings.catch_warnings(action="ignore"):
            scene = trimesh.load_scene(path, skip_materials=True)
            if path.suffix.lower() == ".dae" and scene.units:
                scene = scene.convert_units("meters")
            whole = scene.to_mesh()
            whole = trimesh.Trimesh(whole.vertices, whole.faces)  # Merges the corners that faces share.
    except Exception as error:  # Each of its readers fails in its own ways.
        raise ShapeError(f"{path} cannot be read as a mesh") from error
    if len(whole.vertices) < 4 or not len(whole.faces) or not np.abs(whole.vertices).max() < 1e9:
        raise ShapeError(f"{path} holds no mesh")
    return Mesh(np.array(whole.vertices), np.array(whole.faces))


def read_shapes(urdf: Urdf, name: str, role: Literal["visual", "collision"], link: int, frame: Array) -> list[Shape]:
    """Those of the named link, which is at `frame` and moves with `link`. No mesh is opened yet."""
    elements = urdf.links[name].findall(role)
    if len(elements) > MAX_SHAPES_OF_A_LINK:
        raise urdf.fault(f"link {name!r} has over {MAX_SHAPES_OF_A_LINK} <{role}> shapes; join them into one mesh")
    shapes = []
    for element in elements:
        if (solid := element.find("geometry/*")) is not None:
            pose, colour = frame @ origin(element), _colour(urdf, element)
            shapes.append(
                Shape(link, pose, solid.tag, _size(solid), colour, solid.get("filename", "").strip(), urdf.path)
            )
    return shapes


def _size(solid: ET.Element) -> Array:
    if solid.tag not in _SIZES:
        scale = solid.get("scale", "").split() or ["1"]
        return numbers(" ".join(scale * 3 if len(scale) == 1 else scale), 3)
    return np.concatenate([numbers(solid.get(key, ""), count) for key, count in _SIZES[solid.tag]])


def _colour(urdf: Urdf, element: ET.Element) -> tuple[float, ...]:
    named = urdf.colours.get(attribute(element, "material", "name"), "")
    rgba = numbers(attribute(element, "material/color", "rgba") or named, 4)
    return tuple(rgba.tolist()) if ((rgba >= 0) & (rgba <= 1)).all() else _GREY


class Part(NamedTuple):
    """A link of the file that belongs to the arm."""

    name: str
    link: int
    visual: list[Shape]
    collision: list[Shape]

    def moved(self, motion: Array) -> "Part":
        visual, collision = (
            [each._replace(pose=motion @ each.pose) for each in shapes] for shapes in (self.visual, self.collision)
        )
        return self._replace(visual=visual, collision=collision)

    def drawn(self) -> list[Shape]:
        """COLLADA files are slow to read and to draw, so the collision shapes are shown where there are some."""
        collada = any(shape.mesh_name.lower().endswith(".dae") for shape in self.visual)
        return _first_whole(self.collision, self.visual) if collada else _first_whole(self.visual, self.collision)

    def solid(self) -> list[Shape]:
        return _first_whole(self.collision, self.visual)


def _first_whole(wanted: list[Shape], other: list[Shape]) -> list[Shape]:
    """Raises the first `ShapeError` if neither list can be used in full."""
    errors = []
    for shapes in filter(None, (wanted, other)):
        try:
            for shape in shapes:
                shape.check()
        except ShapeError as error:
            errors.append(error)
        else:
            return shapes
    if errors:
        raise errors[0]
    return []
