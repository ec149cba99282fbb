"""Arms on tilted mounts: the world frame in workspaces and steps, steps for each arm, the task, and swapped hosts."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from assets.base.errors import InputError
from assets.base.poses import compose, inverse, transform
from assets.rig_file import load_rig
from envs.arms import Arms, Command
from envs.model.kinematics import Kinematics
from envs.safety.workspace import outward_normals, room_m
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.tcp_limits import TcpLimiter
from twin.doctor import command as doctor
from twin.scenario.loader import load_scenario

pytest_plugins = ["tests.realman"]
TORSO = load_rig("torso")
FLOOR_M = 1.2  # Some centimetres under the start pose's TCP.
LOW_BOX = load_rig("torso", {"arms": {"right": {"workspace": {"min_m": [-0.3, -1.1, FLOOR_M]}}}})


def in_world(scenario, arm, **options):
    motion = load_scenario(scenario, TORSO, arm, **options).motion
    return transform(TORSO.arm(arm).mount, motion.poses), motion.gripper


def written(text):
    Path("steps.yaml").write_text(text)
    return "steps.yaml"


@pytest.mark.parametrize("arm", ["left", "right"])
def test_the_first_scenario_of_the_checklist_goes_down_in_the_world(arm):
    poses, _ = in_world("reach_hold", arm)
    assert poses[round(4.5 * 90), :3] - poses[0, :3] == pytest.approx([0.08, 0.1, -0.1])


def test_the_option_puts_steps_in_the_world_frame_too():
    poses, _ = in_world(
        written("steps: [move: {to: [0.4, -0.2, 1.2, 0, 1, 0, 0], seconds: 1}]"), "right", frame="world"
    )
    assert np.abs(poses[-1]) == pytest.approx([0.4, 0.2, 1.2, 0, 1, 0, 0])


def test_each_arm_plays_its_own_steps_and_waits_for_the_other():
    scenario = written("""
frame: world
steps:
  - right: [gripper: 0, hold: 0.304, hold: 0.304]
    left: {move: {by_m: [0, 0, 0.05], seconds: 1}}
  - move: {by_m: [0.02, 0, 0], seconds: 0.5}
""")
    (left, left_jaws), (right, right_jaws) = in_world(scenario, "left"), in_world(scenario, "right")
    assert len(left) == len(right) == 136
    assert np.ptp(right[:91], axis=0) == pytest.approx(0) and right[91, 0] > right[90, 0]
    assert left[90, :3] - left[0, :3] == pytest.approx([0, 0, 0.05])
    assert np.isnan(left_jaws).all() and (right_jaws[1:] == 0).all()
    with pytest.raises(InputError, match="left arm, which is not driven"):
        run(RunOptions(rig="torso", scenario=scenario))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{left: {hold: 1}, hold: 1}", "exactly one"),
        ("{left: [engage: true, hold: 1]}", "main list"),
        ("{left: [hold: 1, gripper: 0]}", "takes no time"),
    ],
)
def test_unclear_steps_for_an_arm_are_refused(step, words):
    with pytest.raises(InputError, match=words):
        in_world(written(f"steps: [{step}]"), "left")


def test_one_arm_holds_while_the_other_cuts():
    assert run(RunOptions(rig="torso", arm="both", scenario="hold_and_cut")).exit_code == 0


def test_the_faces_of_a_world_box_are_level():
    arm = LOW_BOX.arm("right")
    pose = compose(inverse(arm.mount), [0.4, -0.3, 1.25, 0, 0, 0, 1])
    rooms_m = room_m(arm.workspace, pose.tolist())
    assert rooms_m[:6] == pytest.approx([0.7, 0.8, 0.05, 0.45, 0.7, 0.85])
    for face, normal in enumerate(outward_normals(arm.workspace, pose.tolist())):
        assert room_m(arm.workspace, (pose[:3] + 0.01 * normal).tolist())[face] == pytest.approx(rooms_m[face] - 0.01)


def test_targets_stay_in_a_world_box_and_off_the_base():
    arm, rng = LOW_BOX.arm("right"), np.random.default_rng(0)
    limiter, start = TcpLimiter(arm.workspace, 0.05), Kinematics(arm).tcp_pose(arm.start_rad)
    limiter.reset(start)
    goals = [np.append(rng.uniform(-0.4, 0.4, 3), start[3:]) for _ in range(100)]
    targets = np.array([limiter.step(goal)[0] for goal in goals for _ in range(15)])
    assert arm.workspace.contains(targets) and not arm.workspace.contains(np.array(goals))
    assert transform(arm.mount, targets)[:, 2].min() == pytest.approx(FLOOR_M, abs=0.003)


def test_the_guard_holds_joint_commands_above_a_world_boxs_floor():
    arms, arm = Arms(rig=LOW_BOX, servo="ideal"), LOW_BOX.arm("right")
    arms.reset()
    kinematics, chain = Kinematics(arm), arm.robot.chain
    below = compose(inverse(arm.mount), [0.38, -0.3, 1.1, 0, 1, 0, 0])
    goal_rad, heights_m = kinematics.inverse(below, arm.start_rad, chain.lower_rad, chain.upper_rad), []
    for _ in range(120):
        heights_m.append(
            compose(arm.mount, kinematics.tcp_pose(arms.send({"right": Command(goal_rad)})["right"][0]))[2]
        )
        arms.finish_cycle()
    assert FLOOR_M <= min(heights_m) < FLOOR_M + 0.005


@pytest.mark.parametrize(("rig", "arm"), [("torso", "left"), ("torso", "right"), ("rm65", "right")])
def test_the_picker_picks(rig, arm):
    assert run(RunOptions(rig=rig, arm=arm, input="picker")).success


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("base", "installs", "expected"),
    [("torso", None, ["fail"]), ("default", None, ["warn"]), ("torso", [90, 0, 0], [])],
)
def test_the_doctor_suggests_swapped_hosts_only_if_that_explains_both_arms(emulate, capsys, base, installs, expected):
    Path("rig.yaml").write_text(yaml.safe_dump({"extends": base, "command_timeout_s": 2}))
    left, right = (emulate(load_rig(), arm=arm) for arm in ("left", "right"))
    if installs:
        right.controller.install_deg = left.controller.install_deg = installs
    hosts = [left.host, right.host] if installs else [right.host, left.host]
    doctor.main(["--json", "--arm", "both", "--host", ",".join(hosts)])
    findings = [each for each in json.loads(capsys.readouterr().out) if "swapped" in each["text"]]
    assert [each["level"] for each in findings] == expected
    assert all(f"left arm {left.host}" in each["fix"] for each in findings)
