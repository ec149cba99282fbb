import logging
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

from assets.base.errors import InputError
from assets.base.poses import pose_error
from assets.rig_file import load_rig
from tests.motion_files import (
    END_DEG,
    END_M,
    HEADER,
    JOINT_NAMES,
    JOINTS_RAD,
    OPENING,
    POSES,
    RIG,
    STAMPS_NS,
    TIMES_S,
    poses_of,
    taught,
    text,
)
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer
from twin.scenario.files import text as text_reader
from twin.scenario.files.kinds import read_motion_file
from twin.scenario.loader import load_scenario
from twin.scenario.read_options import ReadOptions

XYZ, QUATERNIONS, JOINTS_DEG = POSES[:, :3], POSES[:, 3:], np.degrees(JOINTS_RAD)
EULER_RAD = Rotation.from_quat(QUATERNIONS).as_euler("ZYX")[:, ::-1]
ROS_POSE = ",".join(
    f"field.pose.{name}" for name in [*(f"position.{a}" for a in "xyz"), *(f"orientation.{a}" for a in "xyzw")]
)
ROS_JOINTS = ",".join(f"field.{kind}{number}" for kind in ("name", "position") for number in range(7))
PLAIN = text(HEADER, TIMES_S, POSES)
DATES = [f"2024-02-29 23:59:{57 + t:09.6f}" for t in TIMES_S]
TWICE = [0, 1, 2, 2, *range(3, 61)]


def joints(pattern, numbers=range(1, 8)):
    return ",".join(map(pattern.format, numbers))


def read(content, **options):
    Path("m.csv").write_text(content, encoding="utf-8")
    return read_motion_file(Path("m.csv"), RIG, "right", ReadOptions(**options))


def assert_is_the_motion(motion):
    assert len(motion.poses) == 181
    assert np.max(pose_error(motion.poses[::3], POSES)) < 2e-4


POSE_FILES = {
    "savetxt": (text("# " + HEADER, TIMES_S, POSES), {}),
    "savetxt with spaces under commas": (text("# " + HEADER, TIMES_S, POSES, delimiter=" "), {}),
    "pandas with its index": (text("," + HEADER, range(61), TIMES_S, POSES), {}),
    "pandas with dates": (text("timestamp" + HEADER[1:], DATES, POSES), {}),
    "pandas with durations": (text(HEADER, [f"0 days 00:00:{t:09.6f}" for t in TIMES_S], POSES), {}),
    "rostopic": (text("%time," + ROS_POSE, STAMPS_NS, POSES), {}),
    "rostopic with stamps": (text("%time,field.header.stamp," + ROS_POSE, range(61), STAMPS_NS, POSES), {}),
    "rostopic with empty stamps": (text("%time,field.header.stamp," + ROS_POSE, STAMPS_NS, [0] * 61, POSES), {}),
    "split stamps": (text("sec,nanosec" + HEADER[1:], [divmod(t, 10**9) for t in STAMPS_NS], POSES), {}),
    "tum": (text("# ground truth\n# timestamp tx ty tz qx qy qz qw", 1.3e9 + TIMES_S, POSES, delimiter=" "), {}),
    "bare tum": (text("", TIMES_S, POSES, delimiter="  "), {}),
    "euroc": (
        text(
            "#timestamp, "
            + ", ".join([*(f"p_RS_R_{a} [m]" for a in "xyz"), *(f"q_RS_{a} []" for a in "wxyz")])
            + ", v_RS_R_x [m s^-1]",
            *(STAMPS_NS, XYZ, np.roll(QUATERNIONS, 1, axis=1), TIMES_S),
        ),
        {},
    ),
    "euler": (text("t,x,y,z,rx,ry,rz", TIMES_S, XYZ, EULER_RAD), {}),
    "named units": (
        text(
            "Time (ms),X [mm],y_mm,z/mm,yaw°,pitch_deg,Roll（度）",
            1e3 * TIMES_S,
            1e3 * XYZ,
            np.degrees(EULER_RAD[:, ::-1]),
        ),
        {},
    ),
    "a row of units": (text(HEADER + "\nms,cm,cm,cm,-,-,,", 1e3 * TIMES_S, 100 * XYZ, QUATERNIONS), {}),
    "given units": (text(HEADER, 1e3 * TIMES_S, 1e3 * XYZ, QUATERNIONS), {"time_unit": "ms", "length_unit": "mm"}),
    "a repeated stamp": (text(HEADER, TIMES_S[TWICE], POSES[TWICE]), {}),
    "beside torques": (text(HEADER + ",tx,ty,tz", TIMES_S, POSES, EULER_RAD), {}),
    "comments": (PLAIN + "# the end\n", {}),
    "given columns": (text("", range(61), TIMES_S, POSES), {"columns": "_," + HEADER}),
    "a renamed column": (text("clock_ms" + HEADER[1:], 1e3 * TIMES_S, POSES), {"columns": "t=clock_ms"}),
    "a chosen group": (
        text(
            "t," + ",".join(f"{g}_{n}" for g in ("act", "tgt") for n in HEADER[2:].split(",")),
            TIMES_S,
            POSES[::-1],
            POSES,
        ),
        {"group": "tgt"},
    ),
    "two arms in turn": (
        text(
            HEADER + ",arm", TIMES_S.repeat(2), np.hstack([POSES, POSES[::-1]]).reshape(-1, 7), ["right", "left"] * 61
        ),
        {},
    ),
}
JOINT_FILES = {
    "radians": (text("t," + joints("q{}"), TIMES_S, JOINTS_RAD), {}),
    "degrees": (text("time," + joints("J{} (deg)"), TIMES_S, JOINTS_DEG), {}),
    "shuffled, from 0": (text("t," + joints("lbr_joint_{}", range(6, -1, -1)), TIMES_S, JOINTS_RAD[:, ::-1]), {}),
    "beside speeds": (
        text(f"t,{joints('joint{}_vel')},{joints('joint{}_pos')}", TIMES_S, 0 * JOINTS_RAD, JOINTS_RAD),
        {},
    ),
    "both arms": (text(f"t,{joints('l_joint{}')},{joints('r_joint{}')}", TIMES_S, -JOINTS_RAD, JOINTS_RAD), {}),
    "rostopic": (text("%time," + ROS_JOINTS, STAMPS_NS, [JOINT_NAMES[::-1]] * 61, JOINTS_RAD[:, ::-1]), {}),
    "passthrough": (text("", JOINTS_DEG), {"rate_hz": 30}),
    "drag teaching": (taught(), {"rate_hz": 30}),
    "a taught program": ('{"file":7}\n{"name":"Folder","num":1}\n' + taught(), {"rate_hz": 30}),
}


@pytest.mark.parametrize("name", POSE_FILES)
def test_poses_are_read_however_they_were_saved(name):
    motion = read(POSE_FILES[name][0], **POSE_FILES[name][1]).motion
    assert_is_the_motion(motion)
    assert motion.joints_rad is None


@pytest.mark.parametrize("name", JOINT_FILES)
def test_joints_are_read_however_they_were_saved(name):
    motion = read(JOINT_FILES[name][0], **JOINT_FILES[name][1]).motion
    assert_is_the_motion(motion)
    np.testing.assert_allclose(motion.joints_rad[::3], JOINTS_RAD, atol=2e-5)


def test_replay_chooses_between_a_tables_poses_and_its_joints():
    Path("m.csv").write_text(text(f"{HEADER},{joints('q{}')}", TIMES_S, POSES, JOINTS_RAD))
    assert load_scenario("m.csv", RIG, "right").motion.joints_rad is None
    assert load_scenario("m.csv", RIG, "right", whole="joints").motion.joints_rad[-1] == pytest.approx(JOINTS_RAD[-1])


def test_numpy_and_parquet_files_go_the_same_way():
    np.save("m.npy", np.column_stack([TIMES_S, POSES]))
    assert_is_the_motion(load_scenario("m.npy", RIG, "right", read=ReadOptions(columns=HEADER)).motion)
    columns = {"time": pa.array(STAMPS_NS, pa.timestamp("ns")), "note": ["a"] * 61}
    pq.write_table(pa.table(columns | dict(zip(JOINT_NAMES, JOINTS_RAD.T, strict=True))), "m.parquet")
    assert_is_the_motion(load_scenario("m.parquet", RIG, "right").motion)


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("gripper", OPENING, {}),
        ("gripper_width", 0.08 * OPENING, {}),
        ("Gripper (mm)", 80 * OPENING, {}),
        ("gripper [%]", 100 * OPENING, {}),
        ("gripper", 1 - OPENING, {"gripper_unit": "closure"}),
        ("gripper", 1000 * OPENING, {"gripper_unit": "permille"}),
    ],
)
def test_a_gripper_becomes_an_opening(name, values, options):
    motion = read(text(f"{HEADER},{name}", TIMES_S, POSES, values), **options).motion
    np.testing.assert_allclose(motion.gripper[::3], OPENING, atol=1e-9)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (text(HEADER, (1e3 * TIMES_S).round(), POSES), {}, "t: looks like milliseconds.*--time-unit ms"),
        (text(HEADER, range(61), POSES), {}, "t: looks like milliseconds"),
        (text("", STAMPS_NS, POSES, delimiter=" "), {}, "looks like nanoseconds.*--time-unit ns"),
        (PLAIN, {"time_unit": "ms"}, "no arm can follow"),
        (text("t_ms" + HEADER[1:], 1e3 * TIMES_S, POSES), {"time_unit": "s"}, "is in ms by its name"),
        (text("t [min]" + HEADER[1:], TIMES_S, POSES), {}, "'min'.*--time-unit"),
        (text(HEADER, TIMES_S.round(), POSES), {}, "too many rows share a time.*--rate"),
        (text(HEADER, TIMES_S[::-1], POSES), {}, "line 3: t: is not after"),
        (text(HEADER, TIMES_S, 1e3 * XYZ, QUATERNIONS), {}, "--length-unit"),
        (PLAIN, {"length_unit": "mm"}, "within 2 cm"),
        (text("t,x,y,z,rx,ry,rz", TIMES_S, XYZ, np.degrees(EULER_RAD)), {}, "--angle-unit"),
        (text("t," + joints("q{}"), TIMES_S, JOINTS_DEG), {}, "looks like degrees.*--angle-unit deg"),
        (text("t," + joints("q{}"), TIMES_S, JOINTS_DEG / 60 - JOINTS_DEG[0] / 60), {}, "radians or degrees"),
        (text("t," + joints("q{}_deg"), TIMES_S, JOINTS_RAD), {}, "look like radians"),
        (text("t," + joints("q{}_deg"), TIMES_S, 1.7 * JOINTS_DEG), {}, "line 2.: q1_deg: .* of joint_1"),
        (text("t," + joints("q{}", range(6)), TIMES_S, JOINTS_RAD[:, :6]), {}, "has 6 joints.*--rig"),
        (text("t," + joints("left_q{}"), TIMES_S, JOINTS_RAD), {}, "only the other arm"),
        (POSE_FILES["a chosen group"][0], {}, "--group, one of: act, tgt"),
        (taught(), {}, "no times.*--rate"),
        (taught() + '{"name":"MOVEJ"}', {"rate_hz": 30}, "line 62"),
        (text("", JOINTS_DEG), {}, "no times.*--rate"),
        (text("", JOINTS_RAD), {"rate_hz": 30}, "--columns.*--angle-unit"),
        (text("", 1e3 * XYZ, QUATERNIONS), {"rate_hz": 30}, "--columns"),
        (text("", TIMES_S, POSES), {}, "no names.*--columns"),
        (text("0,1,2,3,4,5,6", JOINTS_DEG), {"rate_hz": 30}, "--columns"),
        (text(HEADER + ",gripper", TIMES_S, POSES, 0.08 * OPENING), {}, "width in metres.*--gripper-unit"),
        (text(HEADER + ",gripper", TIMES_S, POSES, 255 * OPENING), {}, "255 is beyond.*--gripper-unit"),
        (text(HEADER + ",gripper_width", TIMES_S, POSES, OPENING), {}, "1 is beyond.*--gripper-unit"),
        (text(HEADER + ",child_frame_id", TIMES_S, POSES, ["a"] * 60 + ["b"]), {}, "mixes a, b"),
        (PLAIN + "#REF!,0,0,0,0,0,0,1\n", {}, "line 63: t: '#REF!'"),
        (PLAIN, {"topic": "/tcp"}, "--topic"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_missing_or_in_another_unit_is_refused_with_its_option(content, options, message):
    with pytest.raises(InputError, match=f"^m.csv: .*{message}"):
        read(content, **options)


def test_waypoints_may_lie_seconds_apart():
    assert read(text(HEADER, [0, 10], POSES[[0, 0]])).motion.times_s[-1] == 10
    assert read(text(HEADER, range(12), POSES[[0, -1] * 6])).motion.times_s[-1] == 11


def test_a_file_past_the_limit_is_refused_before_its_first_bad_cell_is_seen(monkeypatch):
    monkeypatch.setattr(text_reader, "MAX_ROWS", 50)
    with pytest.raises(InputError, match="line 51: past the limit"):
        read(PLAIN.replace("\n0.0,", "\nnone,"))


def test_a_large_file_that_lasts_too_long_is_refused_from_its_ends():
    header, first, second = PLAIN.splitlines(keepends=True)[:3]
    with pytest.raises(InputError, match="last row: t: read in s, is over 14400 seconds"):
        read(header + first + ("none" + second) * 10_000 + first.replace("0.0,", "20000,", 1))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize("name", ["m.csv", "m.yaml"])
def test_text_that_is_not_utf_8_gets_the_remedy(name, encoding):
    Path(name).write_bytes(("# 轨迹\n" + (PLAIN if name == "m.csv" else "steps: [hold: 1]")).encode(encoding))
    try:
        load_scenario(name, RIG, "right")
        assert (name, encoding) == ("m.yaml", "utf-16")  # YAML itself allows this one.
    except InputError as error:
        assert "save it as UTF-8" in str(error)


def test_a_scenario_can_hold_the_options_and_the_command_line_goes_first():
    Path("taught.txt").write_text(taught())
    Path("s.yaml").write_text("motion: taught.txt\nread: {rate_hz: 30}")
    assert_is_the_motion(load_scenario("s.yaml", RIG, "right").motion)
    assert load_scenario("s.yaml", RIG, "right", read=ReadOptions(rate_hz=60)).motion.times_s[-1] == 1
    Path("s.yaml").write_text("motion: taught.txt\nread: {rate_hz: 30}\nstart_deg: [0, 25, 0, 80, 0, 75, 0]")
    with pytest.raises(InputError, match="from the motion's first joints"):
        load_scenario("s.yaml", RIG, "right")
    Path("s.yaml").write_text("motion: taught.txt\nread: {rate: 30}")
    with pytest.raises(InputError, match=r"read\.rate: unknown key; did you mean 'rate_hz'"):
        load_scenario("s.yaml", RIG, "right")


class Cycles(list, Observer):
    def observe(self, cycle):
        self.append(cycle.arms["right"])


def play(content, rig=RIG, **options):
    Path("m.csv").write_text(content)
    cycles = Cycles()
    summary = run(RunOptions(scenario="m.csv", **options), rig, [cycles])
    assert summary.exit_code == 0
    return summary.arms["right"], cycles


def test_the_run_closes_the_gripper_on_time_and_says_how_it_read_the_file(caplog):
    caplog.set_level(logging.INFO, "twin")
    _, cycles = play(text(HEADER + ",gripper,force", TIMES_S, POSES, OPENING, TIMES_S))
    assert (cycles[86].gripper_command, cycles[90].gripper_command) == (1, 0)
    assert cycles[-1].gripper < 0.05
    assert cycles[-1].tcp_pose[:3] == pytest.approx(END_M, abs=5e-4)
    assert "x,y,z in m" in caplog.text
    assert "Ignored: force." in caplog.text


def test_taught_joints_are_replayed_and_so_is_their_trace():
    _, cycles = play(taught(), rate_hz=30, trace=Path("trace.csv"))
    assert np.degrees(cycles[-1].joints_rad) == pytest.approx(END_DEG, abs=0.05)
    again = load_scenario("trace.csv", RIG, "right", read=ReadOptions(group="q")).motion
    assert np.degrees(again.joints_rad[-1]) == pytest.approx(END_DEG, abs=0.05)


@pytest.mark.parametrize("length_m", [0, 0.02])
def test_a_bare_flange_or_a_short_tool_has_no_jaws_in_the_wrist(length_m):
    rig = load_rig("default", {"arms": {"right": {"tool": {"name": "bare", "tcp": [0, 0, length_m, 0, 0, 0, 1]}}}})
    arm, _ = play(text(HEADER, TIMES_S, poses_of(rig)), rig)
    assert arm.position_max_mm < 1


def test_a_run_under_an_ascii_locale_prints_its_summary(cli):
    Path("m.csv").write_text(text(HEADER + ",备注", TIMES_S, POSES, TIMES_S), encoding="utf-8")
    Path("台架.yaml").write_text(
        "collisions: {boxes: [{name: 箱子, pose: [0.39, -0.3, 0.2, 0, 0, 0, 1], size_m: [0.1, 0.01, 0.2]}]}",
        encoding="utf-8",
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = cli("twin.run", "--scenario", "m.csv", "--rig", "台架.yaml", env=ascii_only)
    assert "Traceback" not in result.stderr
    assert "??" in result.stdout
    assert "slow stops:" in result.stdout
