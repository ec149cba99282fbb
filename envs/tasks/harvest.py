"""The right arm holds a truss of tomatoes, the left cuts its stem, and the right lays it in the basket.

Positions are in the frame midway between the two arms' `scene_pose`.
"""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from assets.base.poses import compose, interpolate
from assets.base.schema import Array
from assets.rig import Rig
from envs.tasks import furniture
from envs.tasks.furniture import GEOM, GRASPABLE, LOOKS_ONLY
from envs.tasks.script import ArmScript, Move, Script, backed_off, pointing
from envs.tasks.task import Task

# The truss's origin is where its stem is best held.
CENTER_M, SPREAD_M = np.array([0.5, 0.0, 0.25]), np.array([0.03, 0.04, 0.025])
STEM_RADIUS_M, HANDLE_M = 0.005, (-0.03, 0.02)
CUT_M, VINE_M = 0.065, 0.11  # Above the origin: where the script cuts, and where the stem meets the vine.
FRUIT_RADIUS_M, FRUIT_KG = 0.014, 0.012
FRUITS_M = (
    (0.015, 0, -0.04),
    (-0.012, 0.01, -0.045),
    (-0.004, -0.015, -0.052),
    (0.008, 0.012, -0.066),
    (0, -0.004, -0.08),
)
BLADES_M = np.array([0.012, 0.012, 0.02])  # The stem is between the blades if it is this near their TCP, by axis.
CUTTING_GAP_M = STEM_RADIUS_M  # Between the blades.
TEARS_M = 0.04  # A truss that is pulled this far comes off torn.
BASKET_M, BASKET_SIZE_M = np.array([0.45, -0.24, 0.0]), (0.18, 0.18, 0.05)
GREEN = (0.15, 0.5, 0.15, 1)


class Harvest(Task):
    """Only a truss that was held while it was cut counts. The blades cut by closing on the stem, with no contact."""

    bodies = ("truss", "basket")
    prompt = "hold the truss, cut its stem and lay it in the basket"
    needs_both_arms = True

    def __init__(self, rig: Rig, arm: str) -> None:
        self._scene = interpolate(furniture.scene_pose(rig, "left"), furniture.scene_pose(rig, "right"), 0.5)
        corners_m = (BASKET_M - np.divide(BASKET_SIZE_M, 2), CENTER_M + SPREAD_M + (0.1, 0.1, 0))
        self.obstacles = furniture.worktop(rig, self._scene, corners_m)

    def _in_world(self, position_m: Array) -> Array:
        return compose(self._scene, [*position_m, 0, 0, 0, 1])

    def build(self, spec: Any) -> None:
        furniture.add_worktops(spec, self.obstacles)
        basket = spec.worldbody.add_body(name="basket", **furniture.placement(self._in_world(BASKET_M)))
        furniture.add_tray(basket, BASKET_SIZE_M, 0.0, rgba=(0.15, 0.3, 0.7, 1))
        hanging = furniture.placement(self._in_world(CENTER_M))
        vine, truss = (spec.worldbody.add_body(name=name, **hanging) for name in ("vine", "truss"))
        furniture.add_seeded_joints(vine)
        ground_m, top_m = -CENTER_M[2] - SPREAD_M[2], VINE_M + 0.03
        for body, ends_m, radius_m in (
            (vine, (0.11, 0.03, ground_m, 0.11, 0.03, top_m + 0.1), 0.007),
            (vine, (0.11, 0.03, top_m, 0, 0, VINE_M), STEM_RADIUS_M),
            (vine, (0, 0, VINE_M, 0, 0, CUT_M), 0.003),
            (truss, (0, 0, CUT_M, 0, 0, 0), 0.003),
        ):
            body.add_geom(type=GEOM.mjGEOM_CAPSULE, fromto=ends_m, size=(radius_m, 0, 0), rgba=GREEN, **LOOKS_ONLY)
        for y_m, z_m in ((0.07, 0.2), (-0.01, 0.22), (0.07, 0.06), (-0.01, -0.02), (0.07, -0.1)):
            leaf = {"pos": (0.115, y_m, z_m), "size": (0.02, 0.04, 0.002), "euler": (math.copysign(25, y_m), -30, 0)}
            vine.add_geom(type=GEOM.mjGEOM_ELLIPSOID, **leaf, rgba=GREEN, **LOOKS_ONLY)
        truss.add_freejoint(name="truss")
        handle = {"fromto": (0, 0, HANDLE_M[0], 0, 0, HANDLE_M[1]), "size": (STEM_RADIUS_M, 0, 0), "mass": 0.01}
        truss.add_geom(type=GEOM.mjGEOM_CAPSULE, **handle, rgba=GREEN, **GRASPABLE)
        for position_m in FRUITS_M:
            fruit = {"pos": position_m, "size": (FRUIT_RADIUS_M, 0, 0), "mass": FRUIT_KG}
            truss.add_geom(**fruit, rgba=(0.9, 0.08, 0.05, 1), **GRASPABLE)
        for body in (vine, truss):
            body.add_site(name=f"{body.name}_end", group=4)
        stem = spec.add_equality(name="stem", type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_SITE)
        stem.name1, stem.name2, stem.solimp, stem.solref = (
            "truss_end",
            "vine_end",
            (0.5, 0.5, 0.001, 0.5, 2),
            (-15000, -250),
        )
        furniture.prepare_for_grasps(spec)

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        shift_m = rng.uniform(-SPREAD_M, SPREAD_M)
        data.qpos[model.joint("vine/x").qposadr[0] :][:3] = shift_m
        data.joint("truss").qpos[:3] = self._in_world(CENTER_M + shift_m)[:3]
        self.attached, self.cut_while_held, self._lasting = True, False, furniture.Lasting()

    def step(self, model: Any, data: Any) -> None:
        truss_m = data.body("truss").xpos
        if self.attached:
            cut = self._is_cut(data)
            if cut or math.dist(truss_m, data.body("vine").xpos) > TEARS_M:
                self.attached = data.eq_active[model.equality("stem").id] = False
                held = any(name.startswith("right/") for name in furniture.touching(model, data, "truss"))
                self.cut_while_held = cut and held
        elif self.cut_while_held:
            basket = data.body("basket")
            offset_m = (data.body("truss").xipos - basket.xpos) @ basket.xmat.reshape(3, 3)
            inside = (np.abs(offset_m) < np.multiply(BASKET_SIZE_M, (0.5, 0.5, 1))).all()
            self.success = self._lasting(bool(inside) and furniture.is_put_down(model, data, "truss"), data.time)

    @staticmethod
    def _is_cut(data: Any) -> bool:
        if 2 * data.joint("left/jaw_a").qpos[0] > CUTTING_GAP_M:
            return False
        blades, stem_m = data.body("left/tool"), data.body("vine").xpos.copy()
        stem_m[2] = np.clip(blades.xpos[2], stem_m[2] + HANDLE_M[1], stem_m[2] + VINE_M)
        return bool((np.abs((stem_m - blades.xpos) @ blades.xmat.reshape(3, 3)) < BLADES_M).all())

    def script(self, tools: Mapping[str, Array], bodies: Mapping[str, Array]) -> Script:
        """The tools come from the two sides and nearly level, so that their housings stay clear of each other."""
        truss_m, up = bodies["truss"][:3], np.array([0, 0, 1.0, 0, 0, 0, 0])
        hold = np.array([*truss_m, *pointing(self._scene, tools["right"], math.radians(70), math.radians(35))])
        cut = (
            np.array([*truss_m, *pointing(self._scene, tools["left"], math.radians(60), math.radians(-45))])
            + CUT_M * up
        )
        lay = np.array([*bodies["basket"][:3], *pointing(self._scene, hold, math.radians(55))]) + 0.105 * up
        right = [(0, 2.2, backed_off(hold, 0.08)), (1.6, 3.0, hold), (5.0, 6.6, lay + 0.1 * up), (6.0, 7.4, lay)]
        right.append((7.8, 8.8, backed_off(lay, 0.06) + 0.03 * up))
        left = [(0.3, 3.0, backed_off(cut, 0.08)), (2.6, 4.2, cut), (4.7, 6.2, backed_off(cut, 0.1))]
        return Script(
            {
                "left": ArmScript([Move(*each) for each in left], [(4.2, 5.4)]),
                "right": ArmScript([Move(*each) for each in right], [(2.8, 7.3)]),
            },
            end_s=9.5,
        )
