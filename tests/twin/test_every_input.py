"""Limits and stops are the same for every input and backend, and their causes are told truly."""

import csv
import io
import json
import re
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml

import twin
from assets.base.errors import InputError
from assets.base.poses import pose_error
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from hw.arm import ArmError
from hw.openpi import serving
from tests.browser import open_page
from tests.gello import emulated_leader
from tests.hands import until
from tests.realman import FRAME, MOUNTS, write_rig
from tests.six_joints import six_joint_arm
from twin.tcp_env import TcpControl

pytest_plugins = ["tests.realman"]

RIGHT = load_rig("default").arm("right")
FK = Kinematics(RIGHT).tcp_pose
NARROW = {"workspace": {"min_m": [-0.3, -0.15, 0.02], "max_m": [0.85, 0.15, 1.1], "speed_m_s": 0.2}}
DOWN_DEG = [0, 25, 0, 80, 0, 75, 0]
SWUNG_RAD = RIGHT.start_rad + np.radians([70, 0, 0, 0, 0, 0, 0])  # Its TCP is at y = 0.3 m.


def trace():
    with Path("trace.csv").open() as file:
        return list(csv.DictReader(file))


def traced_commands():
    return np.array([[float(row[f"cmd{i}"]) for i in range(1, 8)] for row in trace() if row["cmd1"]])


def assert_held_by_the_narrow_workspace(commands_rad):
    poses = np.array([FK(joints_rad) for joints_rad in commands_rad])
    assert 0.145 < poses[:, 1].max() <= 0.15 + 1e-9
    assert 0.15 < pose_error(poses[1:], poses[:-1])[0].max() * 90 <= 0.2


def test_env_step_keeps_the_workspace_and_the_tcp_speed():
    write_rig(right=NARROW)
    env = gymnasium.make("envs:RM75-v0")
    env.reset()
    infos = [env.step(np.append(SWUNG_RAD, 1))[4] for _ in range(200)]
    assert_held_by_the_narrow_workspace([info["command_rad"] for info in infos])
    assert ("TCP speed" in infos[30]["limiting"], infos[-1]["limiting"].split("; ")[0]) == (True, "workspace box")


def test_an_arm_that_starts_outside_the_workspace_may_stay_or_come_back():
    write_rig(right=NARROW)
    env = gymnasium.make("envs:RM75-v0")
    start, _ = env.reset(options={"start_rad": {"right": SWUNG_RAD}})
    assert [env.step(start)[0] for _ in range(20)][-1] == pytest.approx(start, abs=1e-5)
    further = [env.step(start + [0, 0, 0, -0.3, 0, 0, 0, 0])[4]["command_rad"] for _ in range(60)]  # noqa: RUF005
    assert max(FK(joints_rad)[1] for joints_rad in further) <= FK(SWUNG_RAD)[1] + 1e-6
    assert [env.step(np.append(RIGHT.start_rad, 1))[0] for _ in range(300)][-1][:7] == pytest.approx(
        RIGHT.start_rad, abs=1e-3
    )


@pytest.mark.realtime
def test_a_policy_keeps_the_workspace_and_the_tcp_speed():
    cameras = {name: {"enabled": False} for name in ("cam_high", "cam_wrist")}
    policy = {"image_keys": {}, "timeout_s": 10, "catch_up_deg_s": 180}
    Path("rig.yaml").write_text(yaml.safe_dump({"arms": {"right": NARROW}, "cameras": cameras, "policy": policy}))
    with serving(lambda _: {"actions": np.tile([*SWUNG_RAD, 0.08], (200, 1))}, {}, "127.0.0.1", 0) as address:
        assert twin.drive(policy=address, duration=2.5, trace=Path("trace.csv")).exit_code == 0
    assert_held_by_the_narrow_workspace(traced_commands())


@pytest.mark.realtime
def test_a_leader_keeps_the_workspace_and_the_tcp_speed():
    write_rig(right=NARROW | {"gello": {"approach_scale": 0.5}})
    with emulated_leader(load_rig(), SWUNG_RAD) as leader:
        assert twin.drive("gello", device=leader.device, duration=3, trace=Path("trace.csv")).exit_code == 0
    assert_held_by_the_narrow_workspace(traced_commands())


@pytest.mark.parametrize("solver", ["predictive", "iterative"])
def test_a_pose_input_glides_along_a_face(solver):
    write_rig(right=NARROW | {"start_deg": DOWN_DEG, "qp": {"j3_reference_deg": 0}})
    Path("glide.yaml").write_text(
        "steps: [move: {by_m: [0, 0.2, 0], seconds: 2}, move: {by_m: [-0.08, 0, 0], seconds: 2}, hold: 1]"
    )
    summary = twin.drive(scenario="glide.yaml", solver=solver, trace=Path("trace.csv"))
    assert_held_by_the_narrow_workspace(traced_commands())
    assert FK(traced_commands()[-1])[:3] == pytest.approx(
        FK(np.radians(DOWN_DEG))[:3] + np.array([-0.08, 0.15, 0]), abs=0.004
    )
    assert (summary.exit_code, "workspace box" in summary.ended_by) == (1, True)


@pytest.mark.realtime
def test_the_views_stop_ends_the_move_to_the_start(emulate, caplog):
    caplog.set_level("INFO", "twin")
    emulated, summaries = emulate(start_deg=(-70, *RIGHT.start_deg[1:])), []
    write_rig(left="absent", right={"workspace": {"min_m": [-1, -1, 0]}})
    options = {
        "backend": "realman",
        "host": emulated.host,
        "yes": True,
        "move_to_start": True,
        "view": True,
        "view_port": 0,
    }
    run = threading.Thread(target=lambda: summaries.append(twin.drive("scenario", **options)))
    with open_page() as page:
        run.start()
        page.goto(until(lambda: re.findall(r"View: (\S+)", caplog.text))[0])
        until(lambda: emulated.joints_deg[0] > -69)
        page.get_by_role("button", name="Stop").dispatch_event("click", timeout=60_000)
        run.join(60)
    assert (summaries[0].exit_code, summaries[0].ended_by, summaries[0].cycles) == (
        1,
        "stop requested by the operator",
        0,
    )
    assert emulated.joints_deg[0] < 100
    emulated.assert_stopped_once()


@pytest.mark.parametrize(
    ("arguments", "named", "stopped"),
    [
        (("halt", "right"), {}, ["right"]),
        (("halt", ["left"]), {}, ["left"]),
        (("halt", "rihgt"), {}, ["left", "right"]),
        (("halt", ["right", "middle"]), {}, ["left", "right"]),
        (("halt", []), {}, ["left", "right"]),
        ((None, 7, 8), {}, ["left", "right"]),
        (("", [["left"]]), {}, ["left", "right"]),
        ((), {"arm": "right"}, ["left", "right"]),
    ],
)
def test_a_stop_never_fails_on_its_arguments(arguments, named, stopped):
    env = gymnasium.make("envs:RM75-v0", arm="both")
    start, _ = env.reset()
    env.unwrapped.stop(*arguments, **named)
    observation, _, _, truncated, info = [env.step(start + 0.1) for _ in range(20)][-1]
    still = [name for name, joint in (("left", 0), ("right", 8)) if abs(observation[joint] - start[joint]) < 1e-4]
    assert (still, truncated, bool(info["stop_reason"])) == (stopped, True, True)


@pytest.mark.realtime
def test_reset_clears_a_stop_and_missed_steps_but_never_a_fault(emulate):
    write_rig(0.4)
    emulated = emulate()
    env = gymnasium.make("envs:RM75-v0", backend="realman", host=emulated.host)
    action, _ = env.reset()
    for pause in (env.unwrapped.stop, lambda: until(lambda: env.unwrapped.arms.latch.holding("right"))):
        assert not env.step(action)[3]
        pause()
        assert env.step(action)[3]
        env.reset()
    env.unwrapped.stop()  # A fault that comes during a deliberate stop counts too.
    emulated.inject("silence")
    until(lambda: "no reply" in env.step(action)[4]["stop_reason"])
    emulated.inject(None)
    until(lambda: env.step(action) and env.unwrapped.arms.states["right"].healthy)
    with pytest.raises(ArmError, match="call resume"):
        env.reset()
    env.unwrapped.resume()
    env.reset()
    assert not env.step(action)[3]
    env.close()


@pytest.mark.realtime
@pytest.mark.parametrize(("servo", "leads"), [("slow", False), ({"delay_s": 0.15, "lag_s": 0.38}, True)])
def test_only_stated_numbers_make_a_real_arms_commands_lead(emulate, capsys, servo, leads):
    write_rig(right={"servo": servo})
    Path("up.yaml").write_text("steps: [move: {by_m: [0, 0, 0.03], seconds: 1}]")
    options = {"backend": "realman", "host": emulate(servo="slow").host, "yes": True, "trace": Path("trace.csv")}
    assert twin.drive("scenario", scenario="up.yaml", **options).exit_code == 0
    ahead_m = max(FK(joints)[2] - float(row["z"]) for joints, row in zip(traced_commands(), trace(), strict=True))
    assert (ahead_m > 0.005, "calibrated" in capsys.readouterr().err) == (leads, leads)


@pytest.mark.parametrize("solver", ["predictive", "iterative", "single-step"])
def test_a_scenario_that_does_not_arrive_fails_and_names_the_cause(cli, solver):
    wall = {"name": "wall", "pose": [0.5, -0.35, 0.3, 0, 0, 0, 1], "size_m": [0.002, 0.6, 0.6]}
    Path("rig.yaml").write_text(yaml.safe_dump({"collisions": {"boxes": [wall]}}))
    Path("push.yaml").write_text("steps: [move: {by_m: [0.25, 0, 0], seconds: 0.3}, hold: 2]")
    done = cli("twin.run", "--scenario", "push.yaml", "--solver", solver)
    assert done.returncode == 1
    assert re.search(r"error: the right arm ended 1\d\d\.\d mm .*box 'wall'", done.stderr)


def test_a_scenario_waits_for_a_lagging_tool():
    Path("dash.yaml").write_text("steps: [move: {by_m: [0.1, 0, 0], seconds: 0.2}]")
    summary = twin.drive(scenario="dash.yaml", servo="slow")
    assert (summary.exit_code, summary.duration_s > 0.5, 3 < summary.arms["right"].position_final_mm <= 5) == (
        0,
        True,
        True,
    )


# The left arm lies across the table, through the place that the right one is sent to.
ACROSS_DEG = (-62, 80, 0, 10, 0, 0, 0)


@pytest.mark.realtime
@pytest.mark.parametrize("has_host", [True, False])
def test_an_arm_that_is_not_driven_is_read_or_else_said_to_be_assumed(emulate, capsys, has_host):
    left, right = emulate(arm="left", start_deg=ACROSS_DEG), emulate()
    write_rig(left=MOUNTS["left"] | {"host": left.host if has_host else None}, right={"speed_scale": 1})
    Path("over.yaml").write_text("steps: [move: {by_m: [0, 0.2, 0], seconds: 1}]")
    summary = twin.drive("scenario", scenario="over.yaml", backend="realman", host=right.host, yes=True)
    assert bool(re.search("collision: .*left", summary.ended_by)) == has_host
    assert ("ASSUMED" in capsys.readouterr().err) != has_host
    assert not left.writes()


@pytest.mark.realtime
def test_the_question_before_the_move_to_the_start_states_the_assumption_too(emulate, monkeypatch, capsys):
    write_rig()
    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\nno\n"))
    with pytest.raises(InputError, match="not confirmed"):
        twin.drive(
            "scenario", backend="realman", host=emulate(start_deg=(90, *RIGHT.start_deg[1:])).host, move_to_start=True
        )
    assert capsys.readouterr().err.count("ASSUMED") == 2


@pytest.mark.realtime
def test_an_arm_that_is_not_driven_and_cannot_be_read_is_refused(emulate):
    right = emulate()
    write_rig(left={"host": "127.0.0.1:1"})
    with pytest.raises(ArmError, match="left arm: it is not driven, but"):
        twin.drive("scenario", backend="realman", host=right.host, yes=True)
    assert not right.names(FRAME)


@pytest.mark.parametrize(
    ("x_m", "order"), [(0.9, ["out of reach", "workspace box"]), (2, ["workspace box", "out of reach"])]
)
def test_every_limit_that_binds_is_reported_the_largest_first(x_m, order):
    env = TcpControl(gymnasium.make("envs:RM75-v0"))
    pose = env.reset()[1]["tcp_pose"][0]
    info = [env.step([x_m, *pose[1:], 1]) for _ in range(400)][-1][4]
    assert [limit for limit in info["limiting"].split("; ") if limit in order] == order


def test_the_acceptance_finds_the_local_rig_and_names_it(cli):
    write_rig(left="absent")
    done = cli("twin", "acceptance", "--holds", 0, "--out", "out")
    found = json.loads(Path("out/acceptance.json").read_text())
    assert ("on the rig rig.yaml" in done.stdout, found["rig"]) == (True, "rig.yaml")
    assert {row["arm"] for row in found["results"]} == {"right"}


def test_trace_columns_stay_in_place_when_the_arms_differ_in_joint_count():
    write_rig(left=six_joint_arm())
    twin.drive(arm="both", duration=0.1, trace=Path("trace.csv"))
    left, right = trace()[:2]
    assert (left["q7"], left["cmd7"], left["gripper"], float(left["cmd1"])) == (
        "",
        "",
        "1.0",
        pytest.approx(0, abs=1e-6),
    )
    assert float(right["cmd7"]) == pytest.approx(RIGHT.start_rad[6])
    assert float(left["tcp_z"]) == pytest.approx(float(left["z"]))


@pytest.mark.parametrize("solver", ["predictive", "iterative"])
@pytest.mark.parametrize("elbow", [{}, {"elbow_joint": None}])
def test_a_six_joint_arm_rolls_its_fourth_joint_through_zero(elbow, solver):
    write_rig(left="absent", right=six_joint_arm(**elbow))
    Path("turn.yaml").write_text(
        "steps: [move: {by_m: [0, 0.1, 0], turn_deg: [25, 0, 0], seconds: 1}, "
        "move: {by_m: [0, -0.2, 0], turn_deg: [-50, 0, 0], seconds: 2}, hold: 0.6]"
    )
    summary = twin.drive(scenario="turn.yaml", solver=solver, trace=Path("trace.csv"))
    rolls_deg = np.degrees([float(row["q4"]) for row in trace()])
    assert (summary.exit_code, rolls_deg.min() < -15, rolls_deg.max() > 15) == (0, True, True)
    assert "out of reach" not in summary.arms["right"].limited_cycles


@pytest.mark.parametrize("elbow", [{}, {"elbow_joint": None}])
def test_a_six_joint_arm_is_told_when_it_really_is_out_of_reach(elbow):
    write_rig(left="absent", right=six_joint_arm(**elbow))
    Path("far.yaml").write_text("steps: [move: {by_m: [0.4, 0, 0], seconds: 2}]")
    assert "out of reach" in twin.drive(scenario="far.yaml").ended_by
