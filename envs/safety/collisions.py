"""Distances between the arms, their tools and the surroundings, from MuJoCo's collision routines."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.model.kinematics import Kinematics
from envs.sim.scene import add_arm, add_surroundings, can_collide, freeze_arm
from envs.sim.shoulder import low_capsules
from envs.sim.tool import add_tool_envelope

# The jaws may come this near the table, so that they can pick things up from it.
JAW_TABLE_MARGIN_M = 0.003
# MuJoCo's routine for hulls can overstate a distance by 3% of the range that it looks over.
HULL_DOUBT = 0.05


class _Part(NamedTuple):
    label: str
    geom: Any
    arm: str | None = None
    link: int = 0
    hull: Any = None  # The same box as a mesh. Between two boxes, MuJoCo misses corners that are near but apart.


def _add_hull(spec: Any, box: Any) -> Any:
    name, corners_m = f"{box.name}_hull", np.array(list(itertools.product((-1, 1), repeat=3))) * box.size
    spec.add_mesh(name=name, uservert=corners_m.ravel())
    return box.parent.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, pos=box.pos, mass=0)


def _against(first: _Part, second: _Part) -> tuple[_Part, _Part]:
    both_boxes = second.hull is not None and first.geom.type == mujoco.mjtGeom.mjGEOM_BOX
    return first, second._replace(geom=second.hull) if both_boxes else second


class Nearby(NamedTuple):
    """Places where two parts are near each other."""

    spare_m: Array  # Distance beyond the margin; negative inside it.
    gradient_m_rad: Array  # Of each distance, by the stacked joints.
    pairs: Array  # Indices into `CollisionModel.labels`.


class CollisionModel:
    """Joint vectors are the driven arms' joints, stacked in the given order. Other arms stand at their start pose.

    Pairs count as near while they are less than `reach_m` beyond their margin.
    """

    def __init__(self, rig: Rig, driven: Sequence[str], reach_m: float = 0.0) -> None:
        spec = mujoco.MjSpec()
        parts = [_Part(*found) for found in add_surroundings(spec, rig)]
        order = [*driven, *(name for name in rig.arms if name not in driven)]
        for name in order:
            arm = rig.arm(name)
            capsules, tool = add_arm(spec, name, arm, visual=False)
            if name not in driven:
                freeze_arm(spec, name, arm)
            links = arm.robot.chain.links
            parts += [_Part(f"{name} {links[link]}", geom, name, link) for link, geom in capsules]
            housing, jaws = add_tool_envelope(tool, arm.tool, f"{name}/")
            parts.append(_Part(f"{name} tool", housing, name, len(links)))
            parts.append(_Part(f"{name} jaws", jaws, name, len(links), _add_hull(spec, jaws)))

        pairs = [_against(*pair) for pair in itertools.combinations(parts, 2) if self._can_meet(rig, driven, *pair)]
        low = {("table", capsule) for name in driven for capsule in low_capsules(rig, name)}
        pairs = [(first, second) for first, second in pairs if (first.geom.name, second.geom.name) not in low]
        self.labels = [f"{second.label} near {first.label}" for first, second in pairs]
        tops = {"table", *(f"box_{index}" for index, box in enumerate(rig.collisions.boxes) if box.worktop)}
        margins_m = [
            JAW_TABLE_MARGIN_M if a.geom.name in tops and "/jaws" in b.geom.name else rig.collisions.margin_m
            for a, b in pairs
        ]
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
        for (first, second), margin_m in zip(pairs, margins_m, strict=True):
            spec.add_pair(geomname1=first.geom.name, geomname2=second.geom.name, margin=margin_m + reach_m)
        self.model = spec.compile()
        self._data = mujoco.MjData(self.model)
        self._margins_m, self._reach_m = np.array(margins_m), reach_m
        self._pair_of = np.zeros((self.model.ngeom,) * 2, int)
        for index, (first, second) in enumerate(pairs):
            self._pair_of[first.geom.id, second.geom.id] = self._pair_of[second.geom.id, first.geom.id] = index

        owners = [(name, joint) for name in driven for joint in range(len(rig.arm(name).robot.joints))]
        self.slices = {
            name: slice(owners.index((name, 0)), owners.index((name, 0)) + len(rig.arm(name).robot.joints))
            for name in driven
        }
        self._first, self._joints_rad = driven[0], self._data.qpos
        self._axes, self._anchors_m = self._data.xaxis, self._data.xanchor
        self._moves = np.zeros((self.model.ngeom, len(owners)))
        for part in [*parts, *(part._replace(geom=part.hull) for part in parts if part.hull)]:
            self._moves[part.geom.id] = [name == part.arm and joint < part.link for name, joint in owners]
        # For each pair and joint, the part that this joint moves against the other, if there is one.
        first, second = np.array([(a.geom.id, b.geom.id) for a, b in pairs], int).reshape(-1, 2).T
        self._movers = np.where(self._moves[first], first[:, None], second[:, None]), np.arange(len(owners))
        self._doubt_m = HULL_DOUBT * (self._margins_m + reach_m) * [b.geom is b.hull for _, b in pairs]
        self._apart = self._moves[first] != self._moves[second]
        # How far from each joint's axis any part that it moves can be.
        self.lever_m = np.concatenate(
            [Kinematics(arm).levers_m() + arm.tool.stroke_m / 2 + arm.tool.radius_m for arm in map(rig.arm, driven)]
        )

    @staticmethod
    def _can_meet(rig: Rig, driven: Sequence[str], first: _Part, second: _Part) -> bool:
        if not any(part.arm in driven and part.link > 0 for part in (first, second)):
            return False
        if first.arm is not None and first.arm == second.arm:
            return can_collide(rig.arm(first.arm).robot, first.link, second.link)
        return True

    def stack(self, joints_rad: Mapping[str, Array]) -> Array:
        if len(self.slices) == 1:
            return joints_rad[self._first]
        return np.concatenate([joints_rad[name] for name in self.slices])

    def is_clear(self, joints_rad: Array) -> bool:
        """Whether no pair is near."""
        self._joints_rad[:] = joints_rad
        mujoco.mj_kinematics(self.model, self._data)
        mujoco.mj_collision(self.model, self._data)
        return not self._data.ncon

    def _spare(self) -> tuple[Array, Any]:
        contact = self._data.contact
        pairs = self._pair_of[contact.geom1, contact.geom2]
        return contact.dist - self._margins_m[pairs], pairs

    def spare_m(self, joints_rad: Array) -> Array:
        """For each pair, how far it is outside its margin, up to the reach."""
        least_m = np.full(len(self.labels), self._reach_m, float)
        if not self.is_clear(joints_rad):
            spare_m, pairs = self._spare()
            np.minimum.at(least_m, pairs, spare_m)
        return least_m

    def survey(self, joints_rad: Array) -> tuple[Array, Array]:
        """`spare_m`, and for each pair and joint the most of it that a radian can take, however far the joints turn.

        Turned in order from the base, each joint finds the parts beyond it as far from its axis as they are now.
        """
        spare_m, centres_m = self.spare_m(joints_rad), self._data.geom_xpos[:, None] - self._anchors_m
        squares_m2 = np.vecdot(centres_m, centres_m) - np.vecdot(centres_m, self._axes) ** 2
        radii_m = np.sqrt(np.abs(squares_m2)) + self.model.geom_rbound[:, None]
        return spare_m - self._doubt_m, radii_m[self._movers] * self._apart

    def first_obstacle(self, path_rad: Iterable[Array], allowed_m: Array) -> str:
        """The first pair on the path that is further inside its margin than allowed, or ""."""
        for joints_rad in path_rad:
            if not self.is_clear(joints_rad):
                spare_m, pairs = self._spare()
                excess_m = -spare_m - allowed_m[pairs]
                if excess_m.max() > 0:
                    return str(self.labels[pairs[excess_m.argmax()]])
        return ""

    def nearby(self, joints_rad: Array) -> Nearby | None:
        if self.is_clear(joints_rad):
            return None
        contact = self._data.contact
        spare_m, pairs = self._spare()
        normals = contact.frame[:, :3]
        # n . (axis x (point - anchor)), split so that it is two matrix products.
        rates = _cross(contact.pos, normals) @ self._axes.T + normals @ _cross(self._anchors_m, self._axes).T
        return Nearby(spare_m, rates * (self._moves[contact.geom2] - self._moves[contact.geom1]), pairs)


_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)


def _cross(first: Array, second: Array) -> Array:
    """`np.cross` of rows, at a fifth of its cost."""
    return (first[:, :, None] * second[:, None, :]).reshape(-1, 9) @ _LEVI_CIVITA
