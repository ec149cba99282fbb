"""Pick a cherry tomato from its plant and put it in a basket. Positions are in the frame of `scene_pose`."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from assets.base.poses import compose, to_matrix
from assets.base.schema import Array
from assets.rig import Rig
from envs.tasks import furniture
from envs.tasks.furniture import GEOM, GRASPABLE, LOOKS_ONLY
from envs.tasks.script import ArmScript, Move, Script, backed_off, own_tilt_rad, pointing
from envs.tasks.task import Task

# Narrower than the width under which a policy's gripper counts as closed.
RADIUS_M = 0.014
MASS_KG = 0.015
CENTER_M = np.array([0.43, -0.03, 0.11])
SPREAD_M = np.array([0.03, 0.05, 0.02])  # The tomato hangs up to this far from the centre, along each axis.
STEM_STIFFNESS_N_M = 200.0
STEM_DAMPING_NS_M = 2.0
STEM_BREAKS_N = 4.0
BASKET_M = np.array([0.36, 0.17, 0.0])  # The middle of its floor.
BASKET_HALF_WIDTH_M = 0.07
BASKET_HEIGHT_M = 0.05
_GREEN = (0.15, 0.5, 0.15, 1)

APPROACH_M = 0.06
PULL_M = np.array([-0.04, 0.01, 0.03])
DROP_M = BASKET_M + np.array([0.0, 0.0, BASKET_HEIGHT_M + 0.025])
# When the script's moves begin and end: above the tomato, down to it, off the stem, over the basket.
MOVES_S = ((0.0, 1.6), (0.9, 2.3), (2.9, 3.9), (3.4, 5.4))
CLOSE_S, OPEN_S, END_S = 2.05, 5.2, 6.2


class Tomato(Task):
    """Only contact and friction hold the tomato in the jaws. The stem is a spring that breaks."""

    bodies = ("tomato", "basket")
    prompt = "pick the tomato and put it in the basket"

    def __init__(self, rig: Rig, arm: str) -> None:
        self._arm, self._pose = arm, furniture.scene_pose(rig, arm)
        self._base = to_matrix(self._pose)
        corners_m = (BASKET_M + BASKET_HALF_WIDTH_M * np.array([-1, 1, 0]), np.add(CENTER_M, (0.06, -0.12, 0)))
        self.obstacles = furniture.worktop(rig, self._pose, corners_m)
        self.attached = True

    def build(self, spec: Any) -> None:
        furniture.add_worktops(spec, self.obstacles)
        basket = spec.worldbody.add_body(name="basket", **furniture.placement(self._in_world(BASKET_M)))
        size_m = (2 * BASKET_HALF_WIDTH_M, 2 * BASKET_HALF_WIDTH_M, BASKET_HEIGHT_M)
        furniture.add_tray(basket, size_m, 0.0, rgba=(0.15, 0.3, 0.7, 1))
        scene = spec.worldbody.add_body(name="task", **furniture.placement(self._pose))
        self._add_plant(scene.add_body(name="plant", pos=CENTER_M, gravcomp=1))
        tomato = spec.worldbody.add_body(name="tomato")
        tomato.add_freejoint(name="tomato")
        tomato.add_site(name="tomato", group=4)
        tomato.add_geom(name="tomato", size=(RADIUS_M, 0, 0), mass=MASS_KG, rgba=(0.9, 0.08, 0.05, 1), **GRASPABLE)
        calyx = {"type": GEOM.mjGEOM_ELLIPSOID, "pos": (0, 0, RADIUS_M), "size": (0.005, 0.005, 0.002)}
        tomato.add_geom(**calyx, rgba=_GREEN, **LOOKS_ONLY)
        # At an impedance of one half, MuJoCo's soft constraint is a spring of twice the mass times `solref`.
        stem = spec.add_equality(name="stem", type=mujoco.mjtEq.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_SITE)
        stem.name1, stem.name2, stem.solimp = "tomato", "stem", (0.5, 0.5, 0.001, 0.5, 2)
        stem.solref = (-STEM_STIFFNESS_N_M / (2 * MASS_KG), -STEM_DAMPING_NS_M / (2 * MASS_KG))
        furniture.prepare_for_grasps(spec)

    def _in_world(self, position_m: Array) -> Array:
        return compose(self._pose, [*position_m, 0, 0, 0, 1])

    @staticmethod
    def _add_plant(plant: Any) -> None:
        """Its origin is where the tomato hangs. It yields to any touch, so it has no contacts."""
        furniture.add_seeded_joints(plant)
        plant.add_site(name="stem", group=4)
        ground_m = -CENTER_M[2] - SPREAD_M[2]
        # The stalk stands aside, so that it hides the tomato from neither the wrist nor a camera in front.
        stalks = [
            ((0.05, -0.09, ground_m, 0.05, -0.09, 0.06), 0.004),
            ((0.05, -0.09, 0.0, 0.02, -0.02, 0.025), 0.002),
            ((0.02, -0.02, 0.025, 0, 0, RADIUS_M), 0.0015),
        ]
        for ends_m, radius_m in stalks:
            plant.add_geom(type=GEOM.mjGEOM_CAPSULE, fromto=ends_m, size=(radius_m, 0, 0), rgba=_GREEN, **LOOKS_ONLY)
        for x_m, y_m, z_m in ((0.05, -0.115, 0.06), (0.07, -0.11, 0.01), (0.04, -0.115, -0.04)):
            leaf = {"pos": (x_m, y_m, z_m), "size": (0.014, 0.027, 0.002), "euler": (-20, 15, 0)}
            plant.add_geom(type=GEOM.mjGEOM_ELLIPSOID, **leaf, rgba=_GREEN, **LOOKS_ONLY)

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        shift_m = rng.uniform(-SPREAD_M, SPREAD_M)
        data.qpos[model.joint("plant/x").qposadr[0] :][:3] = shift_m
        self._joint, self._stem = data.joint("tomato"), model.equality("stem").id
        self._joint.qpos[:3] = self._base[:3, :3] @ (CENTER_M + shift_m) + self._base[:3, 3]
        self._joint.qpos[2] += MASS_KG * model.opt.gravity[2] / STEM_STIFFNESS_N_M  # Where the stem carries it.
        self.attached, self._lasting = True, furniture.Lasting()

    @property
    def position_m(self) -> Array:
        """Of the tomato's centre."""
        position_m: Array = (self._joint.qpos[:3] - self._base[:3, 3]) @ self._base[:3, :3]
        return position_m

    def step(self, model: Any, data: Any) -> None:
        if self.attached:
            rows = (data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)) & (data.efc_id == self._stem)
            if np.linalg.norm(data.efc_force[rows]) > STEM_BREAKS_N:
                self.attached = data.eq_active[self._stem] = False
        x_m, y_m, z_m = self.position_m - BASKET_M
        inside = not self.attached and max(abs(x_m), abs(y_m)) <= BASKET_HALF_WIDTH_M and 0 < z_m < BASKET_HEIGHT_M
        self.success = self._lasting(bool(inside) and furniture.is_put_down(model, data, "tomato"), data.time)

    def script(self, tools: Mapping[str, Array], bodies: Mapping[str, Array]) -> Script:
        tool, tomato_m = tools[self._arm], bodies["tomato"][:3]
        turn = pointing(self._pose, tool, own_tilt_rad(self._pose, tool))
        places_m = (tomato_m, tomato_m + self._base[:3, :3] @ PULL_M, self._in_world(DROP_M)[:3])
        grasp, *later = (np.array([*place_m, *turn]) for place_m in places_m)
        poses = (backed_off(grasp, APPROACH_M), grasp, *later)
        moves = [Move(*times_s, pose) for times_s, pose in zip(MOVES_S, poses, strict=True)]
        return Script({self._arm: ArmScript(moves, [(CLOSE_S, OPEN_S)])}, END_S)
