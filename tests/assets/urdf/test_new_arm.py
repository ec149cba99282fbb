"""Arms that the twin knows only from their file."""

from pathlib import Path

import numpy as np
import pytest
import trimesh

from assets.base.errors import InputError
from assets.rig_file import load_rig
from assets.robot import Capsule
from assets.urdf.capsules import fit_capsules, gaps_m, protrusion_m
from assets.urdf.posture import find_elbow
from assets.urdf.shapes import Wires
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from envs.sim.scene import build_scene
from tests.assets.urdf.samples import LENGTHS_M, QUARTER, joint, link, rig_of, robot, stranger
from twin.app.options import RunOptions
from twin.app.runner import run


@pytest.mark.parametrize("solver", ["predictive", "iterative"])
def test_a_new_arm_needs_only_its_file(solver):
    rig = rig_of(robot(stranger()))
    arm = rig.arm("right")
    assert (arm.robot.name, arm.robot.elbow_joint, arm.robot.elbow_straight_deg) == (Path.cwd().name, 3, 0)
    assert arm.workspace.max_m[0] == pytest.approx(0.85 * 1.35 / 0.8505, abs=0.001)
    assert arm.qp.j4_warn_deg * arm.start_deg[2] > 0
    assert run(RunOptions(duration=1.5, solver=solver), rig).arms["right"].position_rmse_mm < 5


def test_an_arm_whose_zero_pose_lies_flat_starts_with_its_elbow_up():
    shoulder = '<parent link="part1"/><child link="part2"/><origin xyz="0 0 0.1" rpy="0 {} 0"/>'
    arm = rig_of(robot(stranger().replace(shoulder.format(0), shoulder.format(QUARTER)))).arm("right")
    assert Kinematics(arm).joint_frames(arm.start_rad)[3][2, 3] > 0.7


def test_its_own_shapes_meet_an_obstacle_and_each_other():
    ball = {"boxes": [{"pose": [0.085, 0, 0.6, 0, 0, 0, 1], "size_m": [0.02] * 3}], "table_height_m": None}
    model = CollisionModel(rig_of(robot(stranger()), collisions=ball), ["right"])
    assert model.is_clear(np.zeros(6))
    assert model.first_obstacle([np.radians([0, 5, 0, 0, 0, 0])], np.zeros(99)) == "right part2 near box 'box'"
    assert "near right part" in model.first_obstacle([np.radians([0, -30, -137, 0, -130, 0])], np.zeros(99))


def test_a_low_shoulder_is_not_held_by_the_table_but_the_arm_is():
    rig = rig_of(robot(stranger().replace('xyz="0 0 0.2"', 'xyz="0 0 0.01"')))
    model = CollisionModel(rig, ["right"])
    assert model.is_clear(rig.arm("right").start_rad)
    assert "part2 near the table" in model.first_obstacle([np.radians([0, 100, -100, 0, 0, 0])], np.zeros(99))
    assert run(RunOptions(duration=0.5), rig).arms["right"].position_max_mm < 3


def test_the_arm_is_found_between_a_lift_and_a_hand():
    body = (
        link("floor")
        + joint("lift", "floor", "part0", "prismatic")
        + link("head")
        + joint("nod", "floor", "head", "revolute")
    )
    ends = (
        link("ee")
        + joint("to_ee", "part6", "ee", rpy=f"0 {QUARTER} 0")
        + link("tool0")
        + joint("to_0", "part6", "tool0", xyz="0 0 .04")
    )
    hand = link("palm", '<box size=".1 .1 .1"/>') + joint("bolts", "tool0", "palm")
    hand += link("pad") + joint("drive", "palm", "pad", "revolute")
    hand += link("pad2") + joint("follow", "palm", "pad2", "revolute", more='<mimic joint="drive"/>')
    found = rig_of(robot(body, stranger(), ends, hand)).arm("right").robot
    assert (found.base_link, found.flange_link, len(found.joints)) == ("part0", "tool0", 6)


def test_one_of_two_arms_is_chosen_by_its_flange():
    shoulders = [joint(f"{side}mount", "chest", f"{side}part0", xyz="0 0 1") for side in ("l_", "r_")]
    text = robot(link("chest"), *shoulders, stranger(prefix="l_"), stranger(prefix="r_"))
    with pytest.raises(InputError, match=r"2 limbs.*'l_part6' or 'r_part6'"):
        rig_of(text)
    assert rig_of(text, flange_link="r_part6").arm("right").robot.base_link == "r_part0"


def test_the_tool_points_out_of_a_flange_whose_z_points_in():
    text = robot(stranger()).replace(
        '<origin xyz="0 0 0.1" rpy="0 0 0"/><axis xyz="0 0 1"',
        f'<origin xyz="0 0 0.1" rpy="{2 * QUARTER} 0 0"/><axis xyz="0 0 1"',
    )
    assert Kinematics(rig_of(text).arm("right")).tcp_pose(np.zeros(6))[2] == pytest.approx(1.35 + 0.16)


@pytest.mark.parametrize(
    ("named", "saved", "kind"),
    [
        ("package://arm/meshes/{i}.STL", "meshes/{i}.stl", "stl_ascii"),
        ("C:\\Users\\me\\meshes\\{i}.dae", "meshes/{i}.dae", "dae"),
        ("$(find arm)/meshes/{i}/link.obj", "meshes/{i}/link.obj", "obj"),
    ],
)
def test_meshes_are_found_measured_and_drawn(named, saved, kind):
    for i, length_m in enumerate(LENGTHS_M):
        path = Path(saved.format(i=i))
        path.parent.mkdir(parents=True, exist_ok=True)
        trimesh.creation.box([60, 60, 1000 * length_m]).export(path, kind)
    rig = rig_of(robot(stranger(f'<mesh filename="{named}" scale="0.001 0.001 0.001"/>')))
    upper_arm = [each for each in rig.arm("right").robot.capsules if each.link == 2]
    assert -0.002 < protrusion_m(np.array([[0.03, 0.03, 0.3], [-0.03, 0.03, 0.8]]), upper_arm) <= 0
    assert build_scene(rig).compile().nmesh == 7


def test_an_unreadable_mesh_of_a_new_arm_is_refused_unless_capsules_are_stated():
    Path("link.stl").write_text("version 1\noid sha256:0\nsize 1\n")
    text = robot(stranger('<mesh filename="link.stl"/>'))
    with pytest.raises(InputError, match=r"link\.stl.*state robot\.capsules"):
        rig_of(text)
    stated = Capsule(link=2, start_m=(0, 0, 0.3), end_m=(0, 0, 0.8), radius_m=0.05)
    assert rig_of(text, capsules=[stated.model_dump()]).arm("right").robot.capsules == (stated,)


def test_fitted_capsules_hold_the_whole_surface_of_a_hammer():
    head = trimesh.creation.box([0.16, 0.16, 0.1]).apply_translation([0.03, 0, 0.3])
    hammer = trimesh.util.concatenate([trimesh.creation.cylinder(0.02, 0.6), head])
    hammer.apply_transform(trimesh.transformations.euler_matrix(0.4, 0.9, 0))
    capsules = fit_capsules(1, [Wires(hammer.vertices, hammer.edges)])
    assert protrusion_m(trimesh.sample.sample_surface(hammer, 5000, seed=0)[0], capsules) < 0
    assert min(each.radius_m for each in capsules) < 0.03


def test_gaps_between_capsules_are_mujocos():
    rig = load_rig("default", {"arms": {"left": "absent", "right": {"robot": {"never_collide": []}}}})
    bundled, model = rig.arm("right").robot, CollisionModel(rig, ["right"], reach_m=2)
    joints_rad = np.random.default_rng(0).uniform(-2, 2, (20, 7))
    for (first, second), gap_m in gaps_m(bundled.capsules, bundled.chain.skeleton.motions(joints_rad)).items():
        pair = model.labels.index(f"right {bundled.chain.links[second]} near right {bundled.chain.links[first]}")
        assert gap_m == pytest.approx([model.spare_m(each)[pair] + 0.01 for each in joints_rad], abs=1e-6)


@pytest.mark.parametrize("name", ["default", "rm65", "fr3"])
def test_the_derived_elbow_is_the_one_that_each_bundled_robot_states(name):
    if name == "fr3":
        pytest.importorskip("franky_sim")
    bundled = load_rig(name).arm("right").robot
    index, straight_rad = find_elbow(bundled.chain)
    assert (index, np.degrees(straight_rad)) == (bundled.elbow, pytest.approx(bundled.elbow_straight_deg, abs=0.5))
