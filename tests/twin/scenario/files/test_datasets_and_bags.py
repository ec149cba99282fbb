from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from tests.motion_files import JOINT_NAMES, JOINTS_RAD, OPENING, POSES, RIG, write_act, write_bag, write_lerobot
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.export.command import main as export
from twin.scenario.loader import load_scenario
from twin.scenario.read_options import ReadOptions

FRAMES = np.column_stack([JOINTS_RAD, OPENING]).astype(np.float32)


def load(path, arm="right", **options):
    return load_scenario(path, RIG, arm, read=ReadOptions(**options))


def assert_joints(motion, joints_rad=JOINTS_RAD):
    np.testing.assert_allclose(motion.joints_rad[::3], joints_rad, atol=1e-5)


def test_an_act_episode_needs_its_rate():
    path = write_act("e.hdf5", {"observations/qpos": FRAMES, "action": FRAMES})
    with pytest.raises(InputError, match=r"ACT episode.*no times.*--rate"):
        load(path)
    motion = load(path, rate_hz=30).motion
    assert_joints(motion)
    assert motion.gripper[::3] == pytest.approx(OPENING)


def test_alohas_left_arm_comes_first_and_its_action_can_be_chosen():
    both = np.hstack([FRAMES[::-1], FRAMES])
    path = write_act("e.hdf5", {"observations/qpos": both, "action": both[::-1]})
    assert_joints(load(path, rate_hz=30).motion)
    assert_joints(load(path, "left", rate_hz=30).motion, JOINTS_RAD[::-1])
    assert_joints(load(path, "left", rate_hz=30, group="action").motion)


def test_a_gripper_is_not_taken_for_a_seventh_joint():
    with pytest.raises(InputError, match=r"7 values per frame.*--rig.*--columns"):
        load(write_act("e.hdf5", {"observations/qpos": FRAMES[:, 1:]}), rate_hz=30)


@pytest.mark.parametrize("state", [np.column_stack([POSES, OPENING]), FRAMES])
def test_values_that_may_be_a_pose_are_not_taken_for_joints(state):
    action = FRAMES[:, 1:] if state is FRAMES else state
    with pytest.raises(InputError, match="may not be joints; give --columns"):
        load(write_act("e.hdf5", {"observations/qpos": state, "action": action}), rate_hz=30)


def test_our_own_exports_play_as_they_were_recorded():
    Path("s.yaml").write_text("steps: [move: {by_m: [0, 0.05, 0], seconds: 1}, gripper: 0, hold: 1.2]")
    run(RunOptions(scenario="s.yaml", record=Path("takes")), RIG)
    recorded = load("s.yaml").motion
    for kind, path in (("act", "act/episode_0.hdf5"), ("lerobot-v3", "lerobot-v3"), ("lerobot-v2.1", "lerobot-v2.1")):
        assert export(["takes", "--format", kind, "--out", kind]) == 0
        motion = load(path).motion
        assert motion.times_s[-1] == pytest.approx(2.2, abs=0.05)
        np.testing.assert_allclose(motion.poses[[0, 45, -1], :3], recorded.poses[[0, 45, -1], :3], atol=3e-3)
        assert (motion.gripper[80], motion.gripper[-1]) == pytest.approx((1, 0), abs=0.02)


def test_one_episode_of_a_lerobot_file_is_chosen_and_its_joints_go_by_name():
    rows = np.vstack([FRAMES[::-1], FRAMES])[:, ::-1].tolist()
    feature = {"names": {"motors": [f"{name}.pos" for name in ["gripper", *JOINT_NAMES[::-1]]]}}
    columns = {"observation.state": rows, "action": rows, "episode_index": [0] * 61 + [1] * 61}
    path = write_lerobot("set", columns, {"fps": 30, "features": {"observation.state": feature, "action": feature}})
    assert_joints(load(path, episode=1).motion)
    assert_joints(load("set/data/chunk-000/file-000.parquet", episode=0).motion, JOINTS_RAD[::-1])
    for episode, message in ((None, "several episodes; choose with --episode"), (2, "no episode 2; give 0 to 1")):
        with pytest.raises(InputError, match=message):
            load(path, episode=episode)


@pytest.mark.parametrize(
    ("written", "given", "stamped"),
    [("a.bag", "a.bag", True), ("b", "b", False), ("b", "b/metadata.yaml", True), ("mcap", "mcap/mcap.mcap", True)],
)
def test_a_bags_topics_play_by_their_stamps(written, given, stamped):
    write_bag(written, stamped)
    with pytest.raises(InputError, match="--topic, one of: /tcp, /joint_states"):
        load(given)
    np.testing.assert_allclose(load(given, topic="tcp").motion.poses[::3], POSES, atol=1e-5)
    scenario = load(given, topic="/joint_states")
    assert_joints(scenario.motion)
    assert scenario.motion.gripper is None
    assert scenario.reading.endswith("Ignored: gripper.")
    gripper = load(given, topic="/joint_states", gripper_unit="opening").motion.gripper
    assert (gripper[80], gripper[100]) == (1, 0)


def test_a_bag_with_one_motion_needs_no_topic():
    assert_joints(load(write_bag("a.bag", topics=["/joint_states"])).motion)


@pytest.mark.parametrize("suffix", ["bag", "db3", "mcap", "parquet", "npy", "hdf5"])
def test_a_file_that_is_not_what_its_name_says_gets_one_line(suffix):
    Path(f"m.{suffix}").write_text("a pointer to a large file")
    with pytest.raises(InputError, match=f"^m.{suffix}: is damaged"):
        load(f"m.{suffix}")
