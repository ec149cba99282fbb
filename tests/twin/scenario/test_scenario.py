from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import pose_error
from assets.rig_file import load_rig
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from twin.scenario.loader import load_scenario
from twin.scenario.motion import Motion

RIG = load_rig("default")
CLEAN = "t,x,y,z,qx,qy,qz,qw\n0.5,0.3,0.1,0.2,0,1,0,0\n0.566667,0.31,0.1,0.2,0,-1,0,0\n"


def load(text, name="motion.csv", encoding="utf-8", **options):
    Path(name).write_bytes(text.encode(encoding))
    return load_scenario(name, RIG, "right", **options)


def test_a_csv_is_resampled_from_first_pose_to_last_and_starts_at_an_ik_solution():
    scenario = load(CLEAN)
    assert scenario.motion.poses[:, 0] == pytest.approx(np.linspace(0.3, 0.31, 7), abs=1e-7)
    assert np.abs(scenario.motion.poses[:, 4]) == pytest.approx(1)
    assert max(pose_error(Kinematics(RIG.arm("right")).tcp_pose(scenario.start_rad), scenario.motion.poses[0])) < 1e-6


def test_a_real_arm_that_is_at_a_csvs_first_pose_need_not_move_to_our_solution():
    scenario, arm = load(CLEAN), RIG.arm("right")
    other_rad = Kinematics(arm).inverse(scenario.motion.poses[0], scenario.start_rad + 0.4, *joint_limits(arm)[:2])
    assert np.abs(other_rad - scenario.start_rad).max() > 0.1
    assert scenario.start_near(arm, other_rad) == pytest.approx(other_rad)
    assert (load_scenario("demo", RIG, "right").start_near(arm, other_rad) == arm.start_rad).all()


def test_resampling_keeps_a_last_pose_that_falls_between_cycles():
    motion = Motion(np.array([0, 0.105]), np.array([[0, 0, 0, 0, 0, 0, 1.0], [1, 0, 0, 1, 0, 0, 0]])).resampled(90)
    assert (len(motion.poses), motion.poses[-1].tolist()) == (11, [1, 0, 0, 1, 0, 0, 0])


def test_world_poses_go_through_the_mount():
    assert load(CLEAN.replace("0.1,", "-0.25,"), frame="world").motion.poses == pytest.approx(load(CLEAN).motion.poses)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        "My motion,,\n\n" + CLEAN.replace("\n", "\n,,,,,,,\n"),
        CLEAN.replace("\n", ",,\n").replace(",", ", "),
        "\n".join(",".join(f'"{cell}"' for cell in ["note", *reversed(line.split(","))]) for line in CLEAN.split()),
    ],
)
def test_a_spreadsheets_csv_reads_like_a_clean_one(text):
    assert (load(text).motion.poses == load(CLEAN).motion.poses).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("qw", "w"), "no column qw"),
        (CLEAN.replace("qw", "qw,X"), "column x appears twice"),
        (CLEAN.replace("0.31", "#REF!"), "line 3: x: '#REF!' is not a number"),
        (CLEAN.replace("0.31", "nan"), "line 3: x"),
        (CLEAN.replace(".", ","), "line 2: has 12 cells"),
        (CLEAN[:-5], "line 3: has 6 cells"),
        (CLEAN.replace(",", ";").replace("0.31", "0,31"), "one decimal mark"),
        (CLEAN.replace("0.566667", "0.5"), "line 3: t: is not after"),
        (CLEAN.replace("0.566667", "1e9"), "t: looks like nanoseconds"),
        (CLEAN.replace("0.31", "310"), "line 3: x,y,z: .* metres"),
        (CLEAN.replace("-1", "0"), "line 3: qx,qy,qz,qw"),
        (CLEAN.replace("0.3,", "3,"), "cannot reach"),
        (CLEAN.replace(",0.2,", ",0.35,"), "cannot reach .* but its flange can"),
        (CLEAN.replace(",0.2,", ",-0.05,"), "cannot reach .* near the table"),
        (CLEAN.split()[0], "no rows"),
        (CLEAN.replace("qw", "qw,note").replace("1,0,0\n", '1,0,0,"open\n', 1), "close the quote"),
        pytest.param("x" * 20_000, "past the limit", id="long line"),
    ],
)
def test_a_bad_csv_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=f"^motion.csv: .*{message}"):
        load(text)


def test_another_encoding_is_named():
    with pytest.raises(InputError, match="UTF-8"):
        load(CLEAN, encoding="utf-16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step: []", "did you mean 'steps'"),
        ("steps: [mov: {}]", "steps.0.mov: unknown key; did you mean 'move'"),
        ("steps: [move: {by_m: [0, 0, 1]}]", "steps.0.move.seconds: is missing"),
        ("steps: [{hold: 1, gripper: 0}]", "exactly one"),
        ("steps: [fault: {kind: stale}]", "stale_input"),
        ("steps: [hold: 9000, hold: 9000]", "split the scenario"),
        ("motion: none.csv", "motion: no file"),
        ("start_deg: [0, 0]\nsteps: [hold: 1]", "start_deg: has 2 values"),
        ("", "needs either"),
        ("steps:\n  - hold:\u00a01", "line 2: has a no-break space"),
        ("steps: [hold: 1, gripper: 0]", "add a hold"),
    ],
)
def test_a_bad_scenario_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=f"^s.yaml: .*{message}"):
        load(text, "s.yaml")
