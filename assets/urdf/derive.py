"""A `Robot` from a user's URDF. What the rig leaves out comes from the file, or from a known robot that it matches."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assets.base.poses import from_matrix, to_matrix
from assets.base.yaml_file import validate
from assets.robot import Capsule, Robot, RobotSource, Tool
from assets.urdf.chain import Chain, Extract
from assets.urdf.envelope import always_near, link_capsules, tool_capsule
from assets.urdf.file import Urdf
from assets.urdf.find import find_arm
from assets.urdf.inertia import guess_inertia, loads
from assets.urdf.match import Match, match
from assets.urdf.posture import find_elbow, outward
from assets.urdf.shapes import ShapeError
from assets.urdf.skeleton import moved, turn_onto

POSES = 300
VARIANT_SHIFT_M = 0.05  # A flange up to this far from a known robot's is that of a variant.
# Simulated drives are sized like the RM75's.
SERVO_RATE_PER_S, ROTOR_KG_M2_PER_NM, ACCELERATION_RAD_S2 = 400.0, 0.01, 15.0


class Derivation:
    """`known` are the robots that the file may describe, the likeliest first. `notes` say what was assumed."""

    def __init__(
        self, stated: Mapping[str, Any], known: Sequence[Robot], tool: Tool, tcp_stated: bool, where: str
    ) -> None:
        self._stated, self._known, self._where = stated, known, where
        self.notes: list[str] = []
        source = validate(RobotSource, {key: stated[key] for key in RobotSource.model_fields if key in stated}, where)
        self._urdf = Urdf(source.path)
        self._extract = self._find(source)
        self.match = self._match(self._extract)
        self.tool = tool if tcp_stated else self._pointed_outward(tool)
        self.chain = self._chain()

    def _match(self, extract: Extract) -> Match | None:
        return next(filter(None, (match(robot, extract.skeleton) for robot in self._known)), None)

    def _find(self, source: RobotSource) -> Extract:
        urdf = self._urdf
        found = Extract(urdf, find_arm(urdf, source.base_link, source.flange_link, source.joints))
        names = tuple(joint.name for joint in found.moving)
        above = [joint.parent for joint in urdf.joints_to(found.moving[0].child)]
        for robot in self._known[:1]:  # A file with the replaced robot's names has that robot's base and flange.
            if robot.joints == names and robot.base_link in above and robot.flange_link in urdf.links:
                ends = source.base_link or robot.base_link, source.flange_link or robot.flange_link
                return Extract(urdf, find_arm(urdf, *ends, None))
        if source.flange_link is None and found.flange != found.moving[-1].child:
            # On a known robot the last link is the flange, so a frame beyond it is somebody's tool.
            short = Extract(urdf, find_arm(urdf, found.base, found.moving[-1].child, None))
            known = self._match(short)
            if known and not known.flange_turned and math.hypot(*known.flange_shift_m) < VARIANT_SHIFT_M:
                return short
        return found

    def _pointed_outward(self, tool: Tool) -> Tool:
        """A tool lies along the flange's z, but in some files that points sideways or into the arm."""
        skeleton, flange = self._extract.skeleton, self._extract.flange
        direction = outward(skeleton, self._extract.masses()[-1][1].center_m)
        if direction is not None and direction @ skeleton.flange[:3, 2] > 0.99:
            return tool
        if direction is None or "flange_link" in self._stated:
            self.notes.append(f"the tool lies along the z of {flange}, which may not point outward; check tool.tcp")
            return tool
        turn = np.eye(4)
        turn[:3, :3] = turn_onto(direction @ skeleton.flange[:3, :3])
        tcp = from_matrix(turn @ to_matrix(tool.tcp))
        self.notes.append(f"the z of {flange} does not point outward; using tool.tcp {(tcp.round(4) + 0.0).tolist()}")
        center_m = moved(turn, np.array(tool.center_of_mass_m))
        return tool.model_copy(update={"tcp": tuple(tcp.tolist()), "center_of_mass_m": tuple(center_m.tolist())})

    def _names(self, chosen: Any) -> str:
        joints = [joint.name for joint, each in zip(self._extract.moving, chosen, strict=True) if each]
        return "every joint" if all(chosen) else ", ".join(joints)

    def _chain(self) -> Chain:
        extract, limits = self._extract, self._extract.limits()
        skeleton, count = extract.skeleton, len(extract.moving)
        assumed = np.outer([-math.pi, math.pi, math.pi, 0], np.ones(count))
        assumed[:2] *= [2 if joint.kind == "continuous" else 1 for joint in extract.moving]
        if self.match:
            known = self.match.robot.chain
            assumed = np.array([known.lower_rad, known.upper_rad, known.speed_rad_s, known.torque_nm])
        lacking = np.isnan(limits)
        limits = np.where(lacking, assumed, limits)
        self._motions = skeleton.motions(np.random.default_rng(0).uniform(limits[0], limits[1], (POSES, count)))

        own_nm, _ = loads(skeleton, extract.masses(), self._motions)
        tool = guess_inertia(self.tool.mass_kg, moved(skeleton.flange, np.array(self.tool.center_of_mass_m)))
        weight_nm, self._inertia_kg_m2 = loads(skeleton, [*extract.masses(), (count, tool)], self._motions)
        needed_nm = np.maximum(2 * weight_nm + ACCELERATION_RAD_S2 * self._inertia_kg_m2, 1).round(1)
        # An effort that cannot hold the bare arm is a placeholder, or the masses are.
        weak = limits[3] <= own_nm
        limits[3] = np.where(weak, needed_nm, limits[3])

        unknown = ("half a turn each way, or a whole one for a continuous joint", "180 deg/s", "")
        for row, what, guess in zip((0, 2, 3), ("range", "velocity", "effort"), unknown, strict=True):
            if (chosen := lacking[row] & (~weak if what == "effort" else True)).any():
                used = f"the {self.match.robot.name}'s" if self.match else guess
                self.notes.append(f"no {what} limit for {self._names(chosen)}; using {used}")
        if weak.any():
            self.notes.append(f"no effort limit that holds the arm for {self._names(weak)}; simulating one that does")
        if guessed := [name for name, inertia in extract.inertias.items() if inertia.guessed and name != extract.base]:
            self.notes.append(f"no possible inertia for {', '.join(guessed)}; simulating an estimate")
        return extract.chain(limits)

    def robot(self, collisions_enabled: bool) -> Robot:
        extract, chain = self._extract, self.chain
        found = {"base_link": extract.base, "flange_link": extract.flange, "joints": chain.joints}
        fields = (self._of_match(self.match) if self.match else self._of_file()) | dict(self._stated) | found
        if "elbow_joint" in self._stated and "elbow_straight_deg" not in self._stated:
            elbow = find_elbow(chain)
            if elbow is None or elbow[0] + 1 != self._stated["elbow_joint"]:
                fields["elbow_straight_deg"] = 0.0
        if "capsules" not in fields:
            fields["capsules"] = self._capsules(collisions_enabled)
        robot = validate(Robot, fields, self._where).with_chain(chain)
        if "never_collide" not in self._stated:
            robot = robot.model_copy(update={"never_collide": self._never_collide(robot)})
        self._describe(robot)
        return robot

    def _of_match(self, known: Match) -> dict[str, Any]:
        return known.robot.model_dump(exclude={*RobotSource.model_fields, "capsules", "variant"})

    def _of_file(self) -> dict[str, Any]:
        name = self._urdf.path.stem
        rotor_kg_m2 = np.minimum(ROTOR_KG_M2_PER_NM * self.chain.torque_nm, np.maximum(self._inertia_kg_m2, 0.1))
        rotor_kg_m2 = np.maximum(rotor_kg_m2, 1e-3)
        elbow = find_elbow(self.chain)
        return {
            # Drivers, leaders and episodes know a robot by its name, so another arm must not pass for a known one.
            "name": f"{name}_urdf" if name in ("fr3", *(robot.name for robot in self._known)) else name,
            "elbow_joint": elbow[0] + 1 if elbow else None,
            "elbow_straight_deg": round(math.degrees(elbow[1]), 1) + 0.0 if elbow else 0.0,
            "rotor_inertia_kg_m2": rotor_kg_m2.round(4).tolist(),
            "servo_damping_nms_rad": (SERVO_RATE_PER_S * (self._inertia_kg_m2 + rotor_kg_m2)).round(2).tolist(),
        }

    def _capsules(self, needed: bool) -> list[Capsule]:
        remedy = "put the file's meshes beside it, state robot.capsules, or set collisions.enabled: false"
        capsules = []
        for link, name in enumerate(self.chain.links):
            try:
                kept, fitted = link_capsules(self.chain, link, self.match)
            except ShapeError as error:
                if not needed:
                    continue
                why = "this is no bundled arm, so collision checks need its shapes"
                raise self._urdf.fault(f"link {name!r}: {error}, and {why}; {remedy}") from error
            capsules += kept + fitted
            if self.match and fitted:
                self.notes.append(f"{name} is larger than the {self.match.robot.name}'s, so it has further capsules")
        if needed and not any(capsule.link for capsule in capsules):
            raise self._urdf.fault(f"its links have no shapes for collision checks; {remedy}")
        return capsules

    def _never_collide(self, robot: Robot) -> tuple[tuple[int, int], ...]:
        capsules = [capsule for capsule in robot.capsules if capsule.link < len(self.chain.links)]
        pairs = always_near([*capsules, tool_capsule(self.chain, self.tool)], self._motions)
        if added := [pair for pair in pairs if pair not in robot.never_collide]:
            names = (*self.chain.links, "the tool")
            listed = "; ".join(f"{names[first]} and {names[second]}" for first, second in added)
            self.notes.append(f"not checked against each other, as their capsules meet in most poses: {listed}")
        return (*robot.never_collide, *added)

    def _describe(self, robot: Robot) -> None:
        extract = self._extract
        kind = f"the axes of the {self.match.robot.name}" if self.match else "a new robot"
        self.notes.insert(0, f"{len(robot.joints)} joints from {extract.base} to {extract.flange}: {kind}")
        arm = {part.name for part in self.chain.parts}
        if others := [name for name in self._urdf.links if name not in arm and self._urdf.has_shapes(name)]:
            listed = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if len(others) > 3 else "")
            self.notes.append(f"left out: {listed}; describe them as the rig's tool or as boxes")
        undrawn = []
        for part in self.chain.parts:
            try:
                part.drawn()
            except ShapeError as error:
                undrawn.append(error)
        if undrawn:
            self.notes.append(f"the shapes of {len(undrawn)} links are not drawn, only their capsules: {undrawn[0]}")
