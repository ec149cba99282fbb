"""A robot and its tool as data, and the arm's chain taken out of a URDF."""

import copy
import functools
import importlib.util
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from assets.base.errors import InputError, suggest
from assets.base.extras import install_line
from assets.base.schema import Array, NonNegative, Number, PerJoint, Pose, Positive, Section, Vector3
from assets.flange import with_flange_at
from assets.settings.gripper import GripperSettings

MAX_URDF_BYTES = 5_000_000


class Capsule(Section):
    """A shape that encloses part of a link. Its ends are in the base frame, with every joint at zero."""

    link: Annotated[int, Field(ge=0)]  # 0 is the base; link i moves with joint i.
    start_m: Vector3
    end_m: Vector3
    radius_m: Positive


class Impedance(Section):
    """A torque law that takes the place of the position servos in simulation."""

    stiffness_nm_rad: PerJoint
    damping_nms_rad: PerJoint
    velocity_filter: Annotated[float, Field(gt=0, le=1)]
    rate_hz: Annotated[float, Field(ge=100, le=10_000)]


class Robot(Section):
    name: str
    urdf: Path
    urdf_package: str | None = None  # The Python package that `urdf` is relative to.
    extra: str | None = None  # The extra that installs that package.
    base_link: str
    flange_link: str
    joints: tuple[str, ...]
    # By variant: from the centre of the wrist to the flange.
    flange_lengths_m: dict[str, Annotated[Positive, Field(le=1)]] = Field(default_factory=dict)
    variant: str | None = None  # Unset: as the URDF has it, until a controller names its own.
    elbow_joint: Annotated[int, Field(ge=1, strict=True)] | None = None  # Counted from 1. Solvers keep it bent.
    elbow_straight_deg: Number = 0.0  # Its angle at full reach.
    rotor_inertia_kg_m2: PerJoint
    servo_damping_nms_rad: PerJoint
    impedance: Impedance | None = None
    capsules: tuple[Capsule, ...]
    # Pairs of links, besides neighbours, that the joint ranges keep apart although their capsules overlap.
    never_collide: tuple[tuple[int, int], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """There, `elbow_straight_deg` was of the fourth of seven joints, and no field said so."""
        joints = data.get("joints") if isinstance(data, dict) and "elbow_straight_deg" in data else None
        if isinstance(joints, list) and len(joints) == 7:
            return {"elbow_joint": 4} | data
        return data

    @property
    def elbow(self) -> int | None:
        """The elbow's index in a joint vector."""
        return None if self.elbow_joint is None else self.elbow_joint - 1

    @property
    def chain(self) -> "Chain":
        path = self.urdf
        if self.urdf_package and not path.is_absolute():
            # Looking up a dotted name would import its parents, and no data file may run code.
            top, *folders = self.urdf_package.split(".")
            package = importlib.util.find_spec(top) if top else None
            if package is None or package.origin is None:
                remedy = install_line(self.extra) if self.extra else "install it"
                raise InputError(f"the {self.name} model comes from {self.urdf_package}; {remedy}")
            path = Path(package.origin).parent.joinpath(*folders, path)
        chain = _read_chain(path, self.base_link, self.flange_link, self.joints)
        return with_flange_at(chain, self.flange_link, self.flange_lengths_m[self.variant]) if self.variant else chain


class Tool(Section):
    """A two-jaw tool along the line from the flange to the TCP."""

    name: str
    tcp: Pose  # In the flange frame.
    mass_kg: Annotated[Positive, Field(le=20)] = 0.5
    center_of_mass_m: Vector3 = (0.0, 0.0, 0.05)
    radius_m: Annotated[Positive, Field(le=0.3)] = 0.04
    width_m: Annotated[Positive, Field(le=0.6)] | None = None  # Of a housing that lies across, as the jaws open.
    jaw_length_m: Annotated[Positive, Field(le=0.5)] = 0.06
    stroke_m: Annotated[Positive, Field(le=0.5)] = 0.08
    grip_force_n: Annotated[NonNegative, Field(le=500)] = 20.0
    gripper: GripperSettings = GripperSettings()


@dataclass(frozen=True, eq=False)
class Chain:
    """The links from base to flange, as a URDF of their own."""

    urdf_xml: str  # With visual shapes; mesh paths are absolute.
    bare_xml: str  # Kinematics and inertias only.
    links: tuple[str, ...]  # The base, then each joint's child.
    lower_rad: Array
    upper_rad: Array
    speed_rad_s: Array
    torque_nm: Array


def _find_mesh(urdf: Path, name: str) -> Path | None:
    """A `package://NAME/rest` path is looked for beside the URDF and in the folders above it."""
    if not name.startswith("package://"):
        candidates = [urdf.parent / name.removeprefix("file://")]
    else:
        package, _, rest = name.removeprefix("package://").partition("/")
        candidates = [folder / tail for folder in urdf.resolve().parents[:3] for tail in (rest, f"{package}/{rest}")]
    return next((path.resolve() for path in candidates if path.is_file()), None)


def _attribute(element: ET.Element, child: str, key: str) -> str:
    found = element.find(child)
    return "" if found is None else found.get(key, "")


@functools.cache
def _read_chain(path: Path, base: str, flange: str, joints: tuple[str, ...]) -> Chain:
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise InputError(f"{path}: larger than {MAX_URDF_BYTES // 1_000_000} MB; name the arm's URDF")
        source = ET.parse(path).getroot()
    except (OSError, ET.ParseError) as error:
        raise InputError(f"{path}: robot.urdf: cannot be read ({error}); name a URDF file") from error
    links = {link.get("name", ""): link for link in source.findall("link")}
    joint_above = {_attribute(joint, "child", "link"): joint for joint in source.findall("joint")}
    for field, name in (("base_link", base), ("flange_link", flange)):
        if name not in links:
            raise InputError(f"{path}: robot.{field}: no link '{name}'; {suggest(name, links)}")

    path_joints: list[ET.Element] = []
    link = flange
    while link != base:
        if link not in joint_above or link not in links:
            raise InputError(f"{path}: robot.base_link: '{flange}' does not hang from '{base}'; name this arm's base")
        path_joints.insert(0, joint_above.pop(link))
        link = _attribute(path_joints[0], "parent", "link")
    moving = [joint for joint in path_joints if joint.get("type") != "fixed"]
    found = tuple(joint.get("name", "") for joint in moving)
    if found != joints:
        raise InputError(f"{path}: robot.joints: from base to flange they are {list(found)}; list them in that order")
    try:
        keys = ("lower", "upper", "velocity", "effort")
        limits = np.array([[float(_attribute(joint, "limit", key)) for joint in moving] for key in keys])
    except ValueError:
        limits = np.zeros((4, 1))
    usable = np.isfinite(limits).all() and (limits[0] < limits[1]).all() and (limits[2:] > 0).all()
    if not usable or any(joint.get("type") != "revolute" for joint in moving):
        raise InputError(f"{path}: every joint must be revolute, with lower, upper, velocity and effort in <limit>")

    robot = ET.Element("robot", name=source.get("name", "arm"))
    robot.extend(source.findall("material"))
    robot.extend(links[name] for name in (base, *(_attribute(joint, "child", "link") for joint in path_joints)))
    robot.extend(path_joints)
    bare = copy.deepcopy(robot)
    for element in robot.findall("link"):
        # MuJoCo reads no COLLADA, so a link that is drawn with it shows its collision shapes instead.
        collada = any(mesh.get("filename", "").lower().endswith(".dae") for mesh in element.findall("visual/*/mesh"))
        for shape in element.findall("visual" if collada else "collision"):
            element.remove(shape)
        for shape in element.findall("collision"):
            shape.tag = "visual"
        for mesh in element.findall("visual/geometry/mesh"):
            file = _find_mesh(path, mesh.get("filename", ""))
            if file is None:
                raise InputError(f"{path}: mesh '{mesh.get('filename')}' not found; keep the meshes beside the URDF")
            mesh.set("filename", str(file))
    for element in bare.findall("link"):
        for shape in [*element.findall("visual"), *element.findall("collision")]:
            element.remove(shape)
    names = (base, *(_attribute(joint, "child", "link") for joint in moving))
    limits.flags.writeable = False
    return Chain(ET.tostring(robot, "unicode"), ET.tostring(bare, "unicode"), names, *limits)
