"""Reads a task's YAML file and the files that it names, into one value that another machine can use."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from assets.base.errors import InputError
from assets.base.yaml_file import read_yaml, validate
from assets.rig_file import beside, bundled, merge
from assets.rig_units import check_units
from assets.task import TaskSettings
from assets.urdf.shapes import MAX_MESH_BYTES, Mesh, ShapeError, read_mesh

SUFFIXES = (".yaml", ".yml")
MAX_MJCF_BYTES = 2_000_000
MAX_OBJECT_M = 3.0


class Mjcf(NamedTuple):
    xml: str
    files: dict[str, bytes]


@dataclass(frozen=True, eq=False)
class TaskData:
    name: str
    settings: TaskSettings
    shapes: Mapping[str, Mesh | Mjcf] = field(default_factory=dict)  # By object.

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def as_json(self) -> str | None:
        """For an episode, unless it needs other files."""
        return None if self.shapes else self.settings.model_dump_json(exclude_unset=True)


def is_task_file(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _read(path: Path, most_bytes: int) -> bytes:
    if path.stat().st_size > most_bytes or not path.is_file():
        raise ShapeError(f"{path.name} is no file of under {most_bytes // 10**6} MB")
    return path.read_bytes()


def _read_mjcf(path: Path, prefix: str) -> Mjcf:
    """With its meshes and textures under flat names."""
    root, files = ET.fromstring(_read(path, MAX_MJCF_BYTES)), dict[str, bytes]()
    if root.find(".//include") is not None:
        raise ShapeError(f"{path.name} has an <include>, whose content belongs in the file itself")
    folders: dict[str, str] = {
        key: compiler.attrib.pop(key)
        for compiler in root.iter("compiler")
        for key in ("assetdir", "meshdir", "texturedir")
        if key in compiler.attrib
    }
    for element in root.iterfind(".//*[@file]"):
        name = Path(element.attrib["file"])
        folder = folders.get(f"{element.tag}dir", folders.get("assetdir", ""))
        element.attrib.setdefault("name", name.stem)
        key = element.attrib["file"] = f"{prefix}_{len(files)}{name.suffix}"
        files[key] = _read(path.parent / folder / name, MAX_MESH_BYTES - sum(map(len, files.values())))
    return Mjcf(ET.tostring(root, "unicode"), files)


def _read_scaled(path: Path, scale: float) -> Mesh:
    vertices, faces = read_mesh(path, path.stat().st_mtime_ns)
    if (size_m := scale * (vertices.max(axis=0) - vertices.min(axis=0)).max()) > MAX_OBJECT_M:
        raise ShapeError(f"it is {size_m:.0f} m long, so a file in millimetres needs mesh_scale: 0.001")
    return Mesh(scale * vertices, faces)


def parse_task(fields: Any, name: str, source: object, folder: Path | None = None) -> TaskData:
    """Without a `folder`, it may name no files."""
    settings, shapes = validate(TaskSettings, fields, source), dict[str, Mesh | Mjcf]()
    check_units(settings.model_dump(), source)
    for number, (key, item) in enumerate(settings.objects.items()):
        if (file := item.mesh or item.mjcf) is not None:
            where = f"{source}: objects.{key}.{'mesh' if item.mesh else 'mjcf'}"
            if folder is None:
                raise InputError(f"{where}: needs its file; name the task again with --task")
            try:
                path = beside(folder, file)
                shapes[key] = _read_scaled(path, item.mesh_scale) if item.mesh else _read_mjcf(path, str(number))
            except (OSError, ValueError, LookupError, ShapeError, ET.ParseError) as error:
                raise InputError(f"{where}: {error}; check that file") from error
    return TaskData(name, settings, shapes)


def load_task(source: str | Path) -> TaskData:
    """A file, or a bundled one by its name. `extends` with such a name keeps what the file does not change."""
    files = bundled("tasks")
    path = files.get(str(source), Path(source))
    fields = read_yaml(path)
    if str(fields.get("extends")) in files:
        fields = merge(read_yaml(files[fields.pop("extends")]), fields)
    return parse_task(fields, Path(source).name, source, path.parent)
