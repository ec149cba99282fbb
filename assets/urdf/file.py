"""A URDF file as a tree of links and joints. Numbers are read on demand, so a fault outside the arm does no harm."""

import math
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import MAX_POSITION_M, Array
from assets.urdf.skeleton import turns

MAX_BYTES = 5_000_000
MAX_LINKS = 1000
EXPAND_XACRO = "expand it first, with: xacro FILE > arm.urdf"


class Joint(NamedTuple):
    name: str
    kind: str
    parent: str
    child: str
    element: ET.Element

    @property
    def moves(self) -> bool:
        return self.kind != "fixed"

    @property
    def turns(self) -> bool:
        return self.kind in ("revolute", "continuous")


def attribute(element: ET.Element, child: str, key: str, default: str = "") -> str:
    found = element.find(child)
    return (default if found is None else found.get(key, default)).strip()


def numbers(text: str, count: int) -> Array:
    """All NaN unless the text is that many finite numbers."""
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    return np.array(values if len(values) == count and all(map(math.isfinite, values)) else [math.nan] * count)


def number(element: ET.Element, child: str, key: str) -> float:
    return float(numbers(attribute(element, child, key), 1)[0])


def origin(element: ET.Element) -> Array:
    """The 4 x 4 pose in this element's <origin>. It holds NaN if that cannot be read."""
    xyz, rpy = (numbers(attribute(element, "origin", key) or "0 0 0", 3) for key in ("xyz", "rpy"))
    roll, pitch, yaw = turns(np.eye(3), rpy)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = yaw @ pitch @ roll, xyz
    return pose


def _parse(path: Path) -> ET.Element:
    # Without namespaces, as ROS reads it: published files use prefixes that they never declare.
    builder, parser = ET.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}); name a URDF file") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 1_000_000} MB; name the arm's URDF")
    try:
        parser.Parse(content.lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:  # The last two are for its declared encoding.
        raise InputError(f"{path}: not XML that can be read ({error}); fix it there, and save it as UTF-8") from error
    return builder.close()


class Urdf:
    def __init__(self, path: Path) -> None:
        root = _parse(path)
        self.path = path
        if root.tag != "robot":
            raise self.fault(f"starts with <{root.tag:.40}>, not <robot>; name a URDF file")
        self._uses_macros = any(element.tag.startswith("xacro:") for element in root)
        self.colours = {each.get("name"): attribute(each, "color", "rgba") for each in root.findall("material")}
        self.links: dict[str, ET.Element] = {}
        self.above: dict[str, Joint] = {}
        self.below: defaultdict[str, list[Joint]] = defaultdict(list)
        for link in root.findall("link"):
            name = link.get("name", "").strip()
            if not name or name in self.links:
                raise self.fault(f"link {name!r}: its name is empty or used twice; give each link its own")
            self.links[name] = link
        if max(len(self.links), len(root.findall("joint"))) > MAX_LINKS:
            raise self.fault(f"has over {MAX_LINKS} links or joints; name the arm's URDF")
        for element in root.findall("joint"):
            self._add_joint(element)
        for name in self.above:
            self.joints_to(name)  # Refuses a loop.

    def _add_joint(self, element: ET.Element) -> None:
        parent, child = (attribute(element, end, "link") for end in ("parent", "child"))
        joint = Joint(element.get("name", "").strip(), element.get("type", "").strip(), parent, child, element)
        if not (joint.name and parent and child):
            raise self.fault(f"joint {joint.name!r}: lacks its name, <parent> or <child>; give all three")
        if child in self.above:
            raise self.fault(f"link {child!r} is the child of two joints; remove {joint.name!r} or the other")
        if child not in self.links:
            raise self.lacks(f"joint {joint.name!r}: there is no link {child!r}", "add it, or correct the name")
        if parent not in self.links and parent != "world":
            raise self.lacks(f"joint {joint.name!r}: there is no link {parent!r}", "add it, or correct the name")
        self.links.setdefault(parent, ET.Element("link"))  # Gazebo's files may leave `world` undeclared.
        self.above[child] = joint
        self.below[parent].append(joint)

    def fault(self, text: str) -> InputError:
        return InputError(f"{self.path}: {text}")

    def lacks(self, problem: str, remedy: str) -> InputError:
        """What a file with macros lacks is most likely in them."""
        return self.fault(f"{problem}; {f'this is a xacro file: {EXPAND_XACRO}' if self._uses_macros else remedy}")

    def joints_to(self, link: str) -> list[Joint]:
        """From the root down to this link."""
        joints: list[Joint] = []
        while link in self.above:
            joints.append(self.above[link])
            link = joints[-1].parent
            if len(joints) > len(self.above):
                raise self.fault(f"link {link!r} hangs from itself; remove the joint that closes the loop")
        return joints[::-1]

    def joints_under(self, link: str, fixed_only: bool = False) -> Iterator[Joint]:
        """Each after the joint that it hangs from."""
        links = [link]
        for parent in links:
            for joint in self.below[parent]:
                if not (fixed_only and joint.moves):
                    links.append(joint.child)
                    yield joint

    def has_shapes(self, link: str) -> bool:
        return any(self.links[link].find(f"{kind}/geometry") is not None for kind in ("visual", "collision"))

    def refuse_number(self, joint: Joint, tag: str, remedy: str) -> InputError:
        found = joint.element.find(tag)
        stated = " ".join(f"{key}={value!r:.60}" for key, value in ({} if found is None else found.attrib).items())
        return self.fault(f"joint {joint.name!r}: <{tag} {stated}>; {EXPAND_XACRO if '$' in stated else remedy}")

    def placement(self, joint: Joint) -> Array:
        """The child's frame in the parent's, with the joint at zero."""
        pose = origin(joint.element)
        if not np.isfinite(pose).all():
            raise self.refuse_number(joint, "origin", "write three numbers in each, with spaces and decimal points")
        if np.abs(pose[:3, 3]).max() > MAX_POSITION_M:
            raise self.refuse_number(joint, "origin", f"that is over {MAX_POSITION_M:g} m, so write it in metres")
        return pose

    def axis(self, joint: Joint) -> Array:
        """A unit vector in the child's frame."""
        axis = numbers(attribute(joint.element, "axis", "xyz") or "1 0 0", 3)
        if not 1e-6 < math.hypot(*axis) < 1e6:
            raise self.refuse_number(joint, "axis", "write a direction, such as 0 0 1")
        return axis / math.hypot(*axis)
