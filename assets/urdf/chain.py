"""The arm's chain, taken out of a URDF and written again in a form that every library here accepts."""

import functools
import math
import xml.etree.ElementTree as ET
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from assets.base.schema import Array, read_only
from assets.urdf.file import Joint, Urdf, attribute, number, numbers
from assets.urdf.find import joints_between
from assets.urdf.inertia import TENSOR_KEYS, Inertia, guess_inertia, read_inertia
from assets.urdf.shapes import Part, read_shapes
from assets.urdf.skeleton import Skeleton, moved

LIMIT_KEYS = ("lower", "upper", "velocity", "effort")
MAX_RANGE_RAD = 13.0  # Two turns each way. More stands for "no limit", or is in degrees.
GUESSED_KG_PER_M, LEAST_GUESSED_KG = 4.0, 0.2
MIN_LENGTH_M = 0.05
# Names that MuJoCo, Pinocchio, Placo and the simulated tool use themselves.
_TAKEN = ("world", "universe", "root_joint", "twin_tcp", "tool", "jaw_a", "jaw_b", "jaws")


@dataclass(frozen=True)
class Chain:
    """Its names are the file's, but for one that is taken: that ends in `_link` or `_joint`."""

    urdf: Path
    bare_xml: str  # A URDF with kinematics, limits and inertias only.
    links: tuple[str, ...]  # The base, then each joint's child.
    joints: tuple[str, ...]
    flange: str
    lower_rad: Array = field(compare=False)
    upper_rad: Array = field(compare=False)
    speed_rad_s: Array = field(compare=False)
    torque_nm: Array = field(compare=False)
    skeleton: Skeleton = field(compare=False)
    parts: list[Part] = field(compare=False)


class Extract:
    """The joints from base to flange, and what the file says of them and of their links."""

    def __init__(self, urdf: Urdf, path: list[Joint]) -> None:
        self.urdf, self.path = urdf, path
        self.moving = [joint for joint in path if joint.moves]
        self.base, self.flange = path[0].parent, path[-1].child
        # For each link: its frame with every joint at zero, and the number of the joint that moves it.
        self._frames, self._numbers = {self.base: np.eye(4)}, {self.base: 0}
        for joint in path:
            self._place(joint)
        self.skeleton = Skeleton(
            axes=np.array([self._frames[joint.child][:3, :3] @ urdf.axis(joint) for joint in self.moving]),
            points_m=np.array([self._frames[joint.child][:3, 3] for joint in self.moving]),
            foot_m=self._frames[self.moving[0].parent][:3, 3],
            flange=self._frames[self.flange],
        )
        if self.skeleton.length_m < MIN_LENGTH_M:
            raise urdf.fault(f"the arm is {self.skeleton.length_m:.3f} m long; give each joint its <origin>, in metres")
        self.inertias = {name: inertia for name in self._frames if (inertia := self._inertia(name))}
        self.parts = self._parts()

    def _place(self, joint: Joint) -> None:
        self._frames[joint.child] = self._frames[joint.parent] @ self.urdf.placement(joint)
        self._numbers[joint.child] = self._numbers[joint.parent] + joint.moves

    def _inertia(self, name: str) -> Inertia | None:
        inertia = read_inertia(self.urdf.links[name])
        if inertia is None and any(joint.child == name for joint in self.moving):
            span_m = self.skeleton.span_m(self._numbers[name]) @ self._frames[name][:3, :3]
            return guess_inertia(max(GUESSED_KG_PER_M * math.hypot(*span_m), LEAST_GUESSED_KG), span_m / 2)
        return inertia

    def masses(self) -> list[tuple[int, Inertia]]:
        """As `loads` takes them."""
        return [
            (self._numbers[name], inertia._replace(center_m=moved(self._frames[name], inertia.center_m)))
            for name, inertia in self.inertias.items()
        ]

    def _parts(self) -> list[Part]:
        """With covers and brackets. The rig describes what is before the first joint and after the last."""
        for joint in self.moving[:-1]:
            for fixed in self.urdf.joints_under(joint.child, fixed_only=True):
                self._place(fixed)
        parts = []
        for name, frame in self._frames.items():
            link = self._numbers[name]
            if link or np.abs(frame[:3, 3] - self.skeleton.foot_m).max() < 1e-6:
                visual = read_shapes(self.urdf, name, "visual", link, frame)
                parts.append(Part(name, link, visual, read_shapes(self.urdf, name, "collision", link, frame)))
        return parts

    def limits(self) -> Array:
        """A row for each of `LIMIT_KEYS`, with NaN where the file gives nothing usable."""
        limits = np.array([[self._limit(joint, key) for joint in self.moving] for key in LIMIT_KEYS])
        widest = np.abs(limits[:2]).max(axis=0)
        in_degrees = (widest > MAX_RANGE_RAD) & (widest <= 360)
        if in_degrees.mean() > 0.5:
            joint = self.moving[in_degrees.argmax()]
            raise self.urdf.refuse_number(joint, "limit", "that looks like degrees, so write it in radians")
        for joint, (lower, upper) in zip(self.moving, limits[:2].T, strict=True):
            if lower > upper and (lower, upper) != (0, -1):  # That pair is Bullet's "no limit".
                raise self.urdf.refuse_number(joint, "limit", "put lower below upper")
        limits[:2, (widest > MAX_RANGE_RAD) | (limits[0] + 1e-6 >= limits[1])] = math.nan
        limits[2:][limits[2:] < 1e-6] = math.nan
        limits[2:] = limits[2:].clip(max=1e6)
        return limits

    def _limit(self, joint: Joint, key: str) -> float:
        text = attribute(joint.element, "limit", key).lower()
        if not text or (joint.kind == "continuous" and key in LIMIT_KEYS[:2]):
            return 0.0
        value = math.copysign(1e6, float(text)) if text in ("inf", "-inf") else numbers(text, 1).item()
        if math.isnan(value):
            raise self.urdf.refuse_number(joint, "limit", f"write {key} as one number, with a decimal point")
        return max(-1e6, min(value, 1e6))

    def chain(self, limits: Array) -> Chain:
        taken = set(_TAKEN)
        # Joints choose first, because episodes and policies know them by name.
        joints = {joint.child: _free(joint.name, "_joint", taken) for joint in self.moving}
        links = {name: _free(name, "_link", taken) for name in (self.base, *(joint.child for joint in self.path))}
        joints |= {joint.child: _free(joint.name, "_joint", taken) for joint in self.path if not joint.moves}
        robot = ET.Element("robot", name="arm")
        for name, written in links.items():
            _write_link(robot, written, self.inertias.get(name))
        for joint in self.path:
            element = ET.SubElement(
                robot, "joint", name=joints[joint.child], type="revolute" if joint.moves else "fixed"
            )
            ET.SubElement(element, "parent", link=links[joint.parent])
            ET.SubElement(element, "child", link=links[joint.child])
            stated = {key: attribute(joint.element, "origin", key) or "0 0 0" for key in ("xyz", "rpy")}
            ET.SubElement(element, "origin", {key: _text(numbers(text, 3)) for key, text in stated.items()})
            if joint.moves:
                ET.SubElement(element, "axis", xyz=_text(self.urdf.axis(joint)))
                _write_drive(element, joint.element, limits[:, self.moving.index(joint)])
        lower_rad, upper_rad, speed_rad_s, torque_nm = read_only(limits.copy())
        return Chain(
            urdf=self.urdf.path,
            bare_xml=ET.tostring(robot, "unicode"),
            links=(links[self.base], *(links[joint.child] for joint in self.moving)),
            joints=tuple(joints[joint.child] for joint in self.moving),
            flange=links[self.flange],
            lower_rad=lower_rad,
            upper_rad=upper_rad,
            speed_rad_s=speed_rad_s,
            torque_nm=torque_nm,
            skeleton=self.skeleton,
            parts=self.parts,
        )


@functools.cache
def read_chain(path: Path, base: str, flange: str) -> Chain:
    """Of a URDF that gives every limit, as the bundled robots' do."""
    urdf = Urdf(path)
    extract = Extract(urdf, joints_between(urdf, base, flange))
    return extract.chain(extract.limits())


def _free(name: str, ending: str, taken: set[str]) -> str:
    while name in taken:
        name += ending
    taken.add(name)
    return name


def _text(values: Iterable[float]) -> str:
    # Parsers in C refuse numbers that are too small for their type.
    return " ".join(repr(float(value)) if abs(value) > 1e-30 else "0" for value in values)


def _write_link(robot: ET.Element, name: str, inertia: Inertia | None) -> None:
    link = ET.SubElement(robot, "link", name=name)
    if inertia is not None:
        inertial = ET.SubElement(link, "inertial")
        ET.SubElement(inertial, "origin", xyz=_text(inertia.center_m))
        ET.SubElement(inertial, "mass", value=_text([inertia.mass_kg]))
        entries = zip(np.ravel(TENSOR_KEYS).tolist(), inertia.tensor_kg_m2.flat, strict=True)
        ET.SubElement(inertial, "inertia", {key: _text([value]) for key, value in entries})


def _write_drive(joint: ET.Element, source: ET.Element, limits: Array) -> None:
    ET.SubElement(joint, "limit", {key: _text([value]) for key, value in zip(LIMIT_KEYS, limits, strict=True)})
    # Files for Gazebo hold a limp arm up with friction that its drives could hardly overcome. That is left out.
    losses = {key: number(source, "dynamics", key) for key in ("damping", "friction")}
    if kept := {key: _text([value]) for key, value in losses.items() if 0 <= value < 0.05 * limits[3]}:
        ET.SubElement(joint, "dynamics", kept)
    for curve in source.findall("position_based_velocity_limits"):  # The FR3's driver reads it.
        values = {key: numbers(curve.get(key, ""), 1) for key in ("velocity_offset", "deceleration_limit")}
        if np.isfinite(list(values.values())).all():
            ET.SubElement(joint, curve.tag, {key: _text(value) for key, value in values.items()})
