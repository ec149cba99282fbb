"""Pick a cherry tomato from its plant and put it in a basket. Positions are in the frame of `scene_pose`."""

from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from assets.base.errors import InputError
from assets.base.poses import from_matrix, to_matrix
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from envs.model.kinematics import Kinematics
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
WALL_M = 0.004
RESTING_M_S = 0.05
RESTING_FOR_S = 0.2
HANGING = -0.1  # The base's z points further down than this.

_GEOM = mujoco.mjtGeom
_LOOKS_ONLY = {"contype": 0, "conaffinity": 0, "mass": 0}
_GREEN = (0.15, 0.5, 0.15, 1)


def scene_pose(arm: ArmConfig) -> Array:
    """The base in the world, if the arm were turned upright about its shoulder. That keeps the scene in reach."""
    base, shoulder = to_matrix(arm.mount), Kinematics(arm).joint_frames(arm.start_rad)[1]
    righting = pin.Quaternion.FromTwoVectors(base[:3, 2].copy(), np.array([0.0, 0.0, 1.0])).matrix()
    shoulder_m = base[:3, :3] @ shoulder[:3, 3]
    return from_matrix(pin.SE3(righting @ base[:3, :3], base[:3, 3] + shoulder_m - righting @ shoulder_m).homogeneous)


class Tomato(Task):
    """Only contact and friction hold the tomato in the jaws. The stem is a spring that breaks."""

    bodies = ("tomato",)
    prompt = "pick the tomato and put it in the basket"

    def __init__(self, rig: Rig, arm: str) -> None:
        self._pose = scene_pose(rig.arm(arm))
        self._base = to_matrix(self._pose)
        table_m = rig.collisions.table_height_m
        if to_matrix(rig.arm(arm).mount)[2, 2] < HANGING or (table_m is not None and table_m > self._pose[2] + WALL_M):
            raise InputError(
                f"{rig.source}: arms.{arm}.mount: the tomato task stands level with the base; "
                "mount this arm neither hanging nor below the table"
            )
        self.attached = True
        self._resting_since_s: float | None = None

    def build(self, spec: Any) -> None:
        x, y, z, qx, qy, qz, qw = self._pose
        scene = spec.worldbody.add_body(name="task", pos=(x, y, z), quat=(qw, qx, qy, qz))
        self._add_basket(scene.add_body(name="basket", pos=BASKET_M))
        self._add_plant(scene.add_body(name="plant", pos=CENTER_M, gravcomp=1))
        tomato = spec.worldbody.add_body(name="tomato")
        tomato.add_freejoint(name="tomato")
        tomato.add_site(name="tomato", group=4)
        # Rolling friction lets it come to rest.
        tomato.add_geom(
            name="tomato",
            size=(RADIUS_M, 0, 0),
            mass=MASS_KG,
            rgba=(0.9, 0.08, 0.05, 1),
            condim=6,
            friction=(1.0, 0.005, 0.002),
            solref=(0.008, 1),
            solimp=(0.98, 0.995, 0.001, 0.5, 2),
            priority=1,
        )
        calyx = {"type": _GEOM.mjGEOM_ELLIPSOID, "pos": (0, 0, RADIUS_M), "size": (0.005, 0.005, 0.002)}
        tomato.add_geom(**calyx, rgba=_GREEN, **_LOOKS_ONLY)
        # At an impedance of one half, MuJoCo's soft constraint is a spring of twice the mass times `solref`.
        stem = spec.add_equality(name="stem", type=mujoco.mjtEq.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_SITE)
        stem.name1, stem.name2, stem.solimp = "tomato", "stem", (0.5, 0.5, 0.001, 0.5, 2)
        stem.solref = (-STEM_STIFFNESS_N_M / (2 * MASS_KG), -STEM_DAMPING_NS_M / (2 * MASS_KG))
        # Without the elliptic cone and a stiff friction, a pinched object creeps out of the jaws.
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        spec.option.timestep = 0.004

    @staticmethod
    def _add_basket(basket: Any) -> None:
        half_m, rise_m = BASKET_HALF_WIDTH_M, BASKET_HEIGHT_M / 2
        boxes = [((0.0, 0.0, WALL_M / 2), (half_m, half_m, WALL_M / 2))]
        for side_m in (-half_m, half_m):
            boxes += [((side_m, 0, rise_m), (WALL_M, half_m, rise_m)), ((0, side_m, rise_m), (half_m, WALL_M, rise_m))]
        for position_m, size_m in boxes:
            basket.add_geom(type=_GEOM.mjGEOM_BOX, pos=position_m, size=size_m, rgba=(0.15, 0.3, 0.7, 1))

    @staticmethod
    def _add_plant(plant: Any) -> None:
        """Its origin is where the tomato hangs. It yields to any touch, so it has no contacts."""
        # These joints only put the seeded placement into qpos. Their damping keeps the fruit from dragging them down.
        for axis, name in zip(np.eye(3), "xyz", strict=True):
            plant.add_joint(
                name=f"plant_{name}", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, armature=1000, damping=1e10
            )
        plant.explicitinertial, plant.mass, plant.inertia, plant.ipos = True, 1, (1, 1, 1), (0, 0, 0)
        plant.add_site(name="stem", group=4)
        ground_m = -CENTER_M[2] - SPREAD_M[2]
        # The stalk stands aside, so that it hides the tomato from neither the wrist nor a camera in front.
        stalks = [
            ((0.05, -0.09, ground_m, 0.05, -0.09, 0.06), 0.004),
            ((0.05, -0.09, 0.0, 0.02, -0.02, 0.025), 0.002),
            ((0.02, -0.02, 0.025, 0, 0, RADIUS_M), 0.0015),
        ]
        for ends_m, radius_m in stalks:
            plant.add_geom(type=_GEOM.mjGEOM_CAPSULE, fromto=ends_m, size=(radius_m, 0, 0), rgba=_GREEN, **_LOOKS_ONLY)
        for x_m, y_m, z_m in ((0.05, -0.115, 0.06), (0.07, -0.11, 0.01), (0.04, -0.115, -0.04)):
            leaf = {"pos": (x_m, y_m, z_m), "size": (0.014, 0.027, 0.002), "euler": (-20, 15, 0)}
            plant.add_geom(type=_GEOM.mjGEOM_ELLIPSOID, **leaf, rgba=_GREEN, **_LOOKS_ONLY)

    def reset(self, model: Any, data: Any, rng: np.random.Generator) -> None:
        shift_m = rng.uniform(-SPREAD_M, SPREAD_M)
        data.qpos[model.joint("plant_x").qposadr[0] :][:3] = shift_m
        self._joint, self._stem = data.joint("tomato"), model.equality("stem").id
        self._joint.qpos[:3] = self._base[:3, :3] @ (CENTER_M + shift_m) + self._base[:3, 3]
        self._joint.qpos[2] += MASS_KG * model.opt.gravity[2] / STEM_STIFFNESS_N_M  # Where the stem carries it.
        self.attached, self._resting_since_s = True, None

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
        if self.attached or not self._rests_in_basket(model, data):
            self._resting_since_s = None
        elif self._resting_since_s is None:
            self._resting_since_s = data.time
        self.success = self._resting_since_s is not None and data.time - self._resting_since_s >= RESTING_FOR_S

    def _rests_in_basket(self, model: Any, data: Any) -> bool:
        """Inside it, still, and touching nothing else: a tomato that the jaws hold there does not count."""
        x_m, y_m, z_m = self.position_m - BASKET_M
        if max(abs(x_m), abs(y_m)) > BASKET_HALF_WIDTH_M or not 0 < z_m < BASKET_HEIGHT_M:
            return False
        pairs, tomato = model.geom_bodyid[data.contact.geom], model.body("tomato").id
        touching = set(pairs[(pairs == tomato).any(axis=1)].flat) - {tomato}
        return touching == {model.body("basket").id} and bool(np.linalg.norm(self._joint.qvel[:3]) < RESTING_M_S)
