import mujoco
import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.model.joint_limits import joint_limits
from envs.safety.clearance import SIGHT_M, Clearance
from envs.safety.collision_check import FINE_SPACING_M, CollisionCheck
from envs.safety.collisions import CollisionModel
from envs.safety.limits import JointLimiter


def cluttered(base, count, rng):
    turns = rng.normal(size=(count, 4))
    boxes = [
        {"pose": [*rng.uniform(-0.9, 0.9, 2), rng.uniform(0, 1), *turn], "size_m": rng.uniform(0.002, 0.3, 3).tolist()}
        for turn in turns / np.linalg.norm(turns, axis=1, keepdims=True)
    ]
    return load_rig(base, {"collisions": {"boxes": boxes}})


def true_spare_m(model, joints_rad):
    """From MuJoCo's distance query, which the survey does not use."""
    scene, data = model.model, mujoco.MjData(model.model)
    data.qpos[:] = joints_rad
    mujoco.mj_kinematics(scene, data)
    pairs = zip(scene.pair_geom1, scene.pair_geom2, scene.pair_margin, strict=True)
    return min(mujoco.mj_geomDistance(scene, data, a, b, 1.0, None) - margin for a, b, margin in pairs)


@pytest.mark.parametrize(("base", "arm"), [("default", "right"), ("default", "both"), ("fr3", "right")])
def test_no_pose_between_the_corners_is_nearer_than_the_bound(base, arm):
    rng = np.random.default_rng(0)
    rig = cluttered(base, 4, rng)
    arms = rig.select(arm)
    model, clearance, proved = CollisionModel(rig, list(arms)), Clearance(rig, list(arms)), 0
    for _ in range(60):
        here = model.stack({name: config.start_rad + rng.uniform(-1, 1, 7) for name, config in arms.items()})
        for _ in range(10):
            there = here + rng.normal(size=len(here)) * rng.choice([0.01, 0.3]) * (rng.random(len(here)) < 0.3)
            if (bound_m := clearance.at_least_m(np.array([here, there]), 0)) > 0:
                proved += 1
                between = np.where(rng.random(len(here)) < 0.8, there, here)
                assert true_spare_m(model, between) >= bound_m - 1e-6
    assert proved > 10


@pytest.mark.parametrize("reach_m", [0, SIGHT_M])
def test_a_corner_of_a_box_is_seen_near_the_jaws(reach_m):
    rng = np.random.default_rng(0)
    model = CollisionModel(cluttered("fr3", 1, rng), ["right"], reach_m)
    scene, start_rad, near = model.model, load_rig("fr3").arm("right").start_rad, 0
    box, jaws, data = scene.geom("box_0"), scene.geom("right/jaws").id, mujoco.MjData(scene)
    pair, data.qpos[:] = model.labels.index("right jaws near box 'box'"), start_rad
    mujoco.mj_kinematics(scene, data)
    scene.geom_sameframe[box.id] = 0
    for _ in range(4000):
        turn = rng.normal(size=4)
        box.pos, box.quat = data.geom_xpos[jaws] + rng.uniform(-0.2, 0.2, 3), turn / np.linalg.norm(turn)
        spare_m = model.survey(start_rad)[0][pair] if reach_m else model.spare_m(start_rad)[pair]
        true_m = mujoco.mj_geomDistance(scene, model._data, box.id, jaws, 1.0, None) - 0.01
        near += -0.01 < true_m < 0
        assert spare_m <= max(true_m, -0.009) + 5e-4
    assert near > 50


def test_a_survey_misses_no_pair_among_the_most_boxes():
    box = {"pose": [0.2, -0.35, 0.3, 0, 0, 0, 1], "size_m": [0.6, 0.6, 0.6]}
    rig = load_rig("default", {"collisions": {"boxes": [box] * 200}})
    model = CollisionModel(rig, ["left", "right"], SIGHT_M)
    spare_m, _ = model.survey(model.stack({name: config.start_rad for name, config in rig.arms.items()}))
    near = [each for each, label in zip(spare_m, model.labels, strict=True) if label == "right jaws near box 'box'"]
    assert len(near) == 200
    assert max(near) < 0


@pytest.mark.parametrize("servo", SERVO_PRESETS)
def test_the_corners_enclose_every_pose_that_the_guard_would_check(servo):
    rig, rng = load_rig("default"), np.random.default_rng(0)
    limiters = {name: JointLimiter(joint_limits(config), rig.dt_s) for name, config in rig.arms.items()}
    check = CollisionCheck(rig, limiters, dict.fromkeys(limiters, SERVO_PRESETS[servo]))
    asked = []
    check._clearance.at_least_m = lambda corners, _: asked.append(corners)
    for _ in range(40):
        for limiter in limiters.values():
            target = rng.uniform(-1, 1, 7)
            for _ in range(rng.integers(1, 25)):
                limiter.step(target)
        velocities = {name: rng.uniform(-3, 3, 7) * rng.choice([0.003, 0.03, 1]) for name in limiters}
        offsets = rng.normal(size=(2, 7)) * rng.choice([0, 0.1])
        measured = {name: limiters[name].position_rad + offset for name, offset in zip(limiters, offsets, strict=True)}
        check.begin(velocities, measured)
        corners, poses = asked.pop(), np.array(list(check._path(velocities, FINE_SPACING_M)))
        assert (poses >= corners.min(axis=0) - 1e-9).all()
        assert (poses <= corners.max(axis=0) + 1e-9).all()
