from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from hypothesis import given
from hypothesis import strategies as st

from assets.base.errors import InputError
from assets.rig_file import load_rig
from assets.task_file import parse_task
from envs.env import ArmEnv
from envs.tasks import harvest
from tests.test_docs import blocks
from twin.app.options import RunOptions
from twin.app.runner import run

BLOCK = {"box_m": [0.04] * 3, "position_m": [0.42, -0.05, 0], "spread_m": [0.02, 0.02, 0]}
TRAY = {"tray_m": [0.14, 0.14, 0.03], "position_m": [0.38, 0.17, 0]}
INSIDE = {"object": "block", "inside": "tray"}
PEG = """<mujoco><compiler meshdir="parts"/><asset><mesh file="peg.stl" scale=".001 .001 .001"/></asset>
<worldbody><body name="peg" pos="1 2 3"><freejoint/>
<geom type="mesh" mesh="peg" mass=".05"/></body></worldbody></mujoco>"""


def write(success=INSIDE, objects=None, **fields):
    objects = {"block": BLOCK, "tray": TRAY} | (objects or {})
    Path("mine.yaml").write_text(yaml.safe_dump({"objects": objects, "success": [success], **fields}))
    return "mine.yaml"


def pick(task, rig="default", **options):
    return run(RunOptions(input="picker", task=task, **options), load_rig(rig))


@pytest.mark.parametrize(("task", "rig", "arm"), [("cube", "torso", "right"), ("harvest", "torso", "both")])
def test_the_bundled_scripts_succeed(task, rig, arm):
    assert pick(task, rig, arm=arm).success


def test_a_truss_that_is_cut_before_it_is_held_does_not_count(monkeypatch):
    monkeypatch.setattr(harvest, "BASKET_M", np.array([0.5, 0, 0]))  # It falls into the basket.
    env = ArmEnv(arm="both", rig="torso", task="harvest")
    action, world = env.reset(seed=0)[0], env.arms.world
    monkeypatch.setattr(harvest.Harvest, "_is_cut", staticmethod(lambda data: True))
    assert not any(env.step(action)[2] for _ in range(180))
    assert np.linalg.norm(world.body_pose("truss")[:3] - world.body_pose("basket")[:3]) < 0.1
    with pytest.raises(InputError, match="--arm both"):
        ArmEnv(rig="torso", task="harvest")


@pytest.mark.parametrize(
    ("success", "block"),
    [
        ({"on_top_of": "base"}, {"mesh": "parts/peg.stl", "mesh_scale": 0.001}),
        ({"near_m": [0.35, 0.04, 0]}, {"mjcf": "peg.xml"}),
        ({"lifted_m": 0.1}, {"cylinder_m": [0.04, 0.06]}),
    ],
)
def test_each_shape_and_condition_can_be_done(success, block):
    Path("parts").mkdir()
    trimesh.creation.box((30, 30, 50)).apply_translation((100, 0, 0)).export("parts/peg.stl")
    Path("peg.xml").write_text(PEG)
    base = {"box_m": [0.08, 0.08, 0.03], "position_m": [0.5, 0.06, 0], "fixed": True, "spread_deg": 20}
    task = write({"object": "block"} | success, {"block": block | {"position_m": [0.42, -0.08, 0]}, "base": base})
    assert not pick(task, duration=1).success
    assert pick(task).success


def test_an_obstacle_enters_the_guard_wherever_the_seed_puts_it_and_a_container_does_not():
    post = {"box_m": [0.04, 0.04, 0.3], "position_m": [0.42, -0.14, 0], "spread_m": [0, 0.01, 0], "obstacle": True}
    env = ArmEnv(task=write(objects={"post": post}))
    (box,) = env.arms.rig.collisions.boxes
    assert box.size_m == pytest.approx((0.04, 0.06, 0.3))
    Path("into.yaml").write_text("steps: [move: {by_m: [0, -0.2, 0], seconds: 2}]")
    summary = run(RunOptions(scenario="into.yaml", task="mine.yaml"))
    assert "box 'post'" in str(summary.arms["right"].limited_cycles)


def test_nothing_moves_in_an_untouched_cube_or_harvest_scene():
    for task in ("cube", "harvest"):
        env = ArmEnv(arm="both", rig="torso", task=task)
        env.reset(seed=1)
        states = []
        for cycles in (180, 60 * 90):
            for _ in range(cycles):
                env.arms.world.advance()
            states.append(env.arms.world.data.qpos.copy())
        assert np.abs(states[1] - states[0]).max() < 2e-5


def test_the_seed_varies_joints_and_lag_and_leaves_the_placement_alone():
    Path("more.yaml").write_text("extends: cube\nvary: {joints_deg: 5, servo_scale: [1, 3]}")
    plain, varied = (ArmEnv(task=task, obs_type="state") for task in ("cube", "more.yaml"))
    usual, first, again = (env.reset(seed=3)[0] for env in (plain, varied, varied))
    np.testing.assert_array_equal(first["agent_pos"], again["agent_pos"])
    np.testing.assert_array_equal(first["environment_state"], usual["environment_state"])
    assert 1 < np.degrees(np.abs(first["agent_pos"] - usual["agent_pos"]).max()) <= 5
    moved = [
        [env.step(start["agent_pos"] + 0.1)[0] for _ in range(9)][-1]["agent_pos"][6] - start["agent_pos"][6]
        for env, start in ((plain, usual), (varied, first))
    ]
    assert moved[1] < 0.9 * moved[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objects": {"block": BLOCK | {"box_m": [40, 40, 40]}}}, r"block\.box_m"),
        ({"objects": {"block": BLOCK | {"position_m": [420, 0, 0]}}}, "write metres"),
        ({"objects": {"block": BLOCK | {"sphere_m": 0.03}}}, "exactly one of"),
        ({"objects": {"tray": TRAY | {"obstacle": True}}}, "no container"),
        ({"objects": {"other": BLOCK | {"box_m": [0.1] * 3}}}, "block and other overlap"),
        ({"objects": {"other": {"mesh": "gone.stl", "position_m": [0, 0, 0]}}}, r"other\.mesh"),
        ({"objects": {"other": {"mjcf": "mine.yaml", "position_m": [0, 0, 0]}}}, r"other\.mjcf"),
        ({"success": INSIDE | {"inside": "trey"}}, "did you mean 'tray'"),
        ({"success": {"object": "tray", "lifted_m": 0.1}}, "could never change"),
        ({"objects": {"block": BLOCK | {"spread_m": [0.05] * 3}}}, "inside the table"),
        ({"success": {"object": "block", "on_top_of": "tray"}}, "write inside"),
        ({"extends": "lab:Mine"}, "extends"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        ArmEnv(task=write(**changes)).reset()


@given(st.data())
def test_any_value_in_any_field_is_read_or_refused(data):
    fields = yaml.safe_load(blocks("tasks.md", "yaml")[0])
    section = data.draw(st.sampled_from([fields, *fields["objects"].values(), *fields["success"]]))
    values = st.recursive(st.none() | st.booleans() | st.floats() | st.text(max_size=5), st.lists, max_leaves=4)
    section[data.draw(st.sampled_from(sorted(section)))] = data.draw(values)
    try:
        assert parse_task(fields, "mine.yaml", "mine.yaml", Path()).settings.success
    except InputError as error:
        assert str(error).startswith("mine.yaml: ")
