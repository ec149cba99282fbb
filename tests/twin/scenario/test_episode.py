from pathlib import Path

import h5py
import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import compose, pose_error, transform
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from tests.episodes import ACTIVE, POSE, QPOS, SENT, TIME, VALID, fields, save
from twin.app import runner
from twin.app.options import RunOptions
from twin.scenario.episode import read_stretch
from twin.scenario.loader import load_scenario

RIG = load_rig("default")
ELSEWHERE = np.array([0.2, -0.1, 0.4, 0, 0.6, 0, 0.8])


def read(path, frame="base", arm="right", rig=RIG):
    return read_stretch(path, rig, arm, frame)


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    assert str(path) in str(caught.value)
    return str(caught.value)


def record(scenario, **options):
    runner.run(RunOptions(scenario=scenario, record=Path("takes"), **options))
    return Path("takes/episode_0.hdf5")


def test_reads_the_longest_run_in_which_all_three_flags_hold():
    data = fields()
    data[ACTIVE][40], data[VALID][100], data[SENT][400] = 0, 0, 0
    data[POSE][100] = np.nan
    episode = read(save(data))
    assert (episode.samples, episode.rows) == (484, range(101, 400))
    assert np.allclose(episode.motion.poses, data[POSE][101:400], atol=1e-6)
    assert np.array_equal(episode.motion.start_rad, data[QPOS][101, :7])
    assert episode.motion.times_s[-1] == (data[TIME][399] - data[TIME][101]) / 1e9
    assert episode.motion.source == "unknown"
    assert episode.motion.gripper is None


def test_flags_and_arm_may_lie_anywhere_in_any_usual_type():
    data = fields()
    data["teleop_active"] = data.pop(ACTIVE).astype(bool)
    data["a/b/c/action_valid"] = data.pop(VALID).astype(float)[:, None]
    data[TIME] = data[TIME].astype(np.uint64)
    path = save(data, {"cameras": ["left_wrist", "right_wrist"], "format_version": 7, "blank": h5py.Empty("f")})
    with h5py.File(path, "a") as file:
        file["a/b"].attrs["which"] = np.bytes_("right_rm75")
        file["a/b/loop"], file["outside"] = file["a"], h5py.ExternalLink("absent.h5", "/")
    assert read(path).rows == range(1, 484)


def put(name, index, value):
    return lambda data: data[name].__setitem__(index, value)


def change(name, how):
    return lambda data: data.update({name: how(data[name])})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.pop(POSE), "final_target_pose: missing"),
        (lambda data: data.pop(SENT), "command_sent: missing"),
        (lambda data: data.update({"x/command_sent": data[SENT]}), "ambiguous, found at /x/command_sent and /debug"),
        (change(QPOS, lambda qpos: qpos[:-1]), "qpos: has 483 samples"),
        (change(QPOS, lambda qpos: qpos[:, :6]), "qpos: has 6 values"),
        (change(POSE, lambda _: "text"), "not a table of numbers"),
        (change(POSE, lambda _: h5py.ExternalLink("other.h5", "/pose")), "is a link"),
        (put(VALID, slice(None, None, 2), 0), "no two consecutive samples"),
        (lambda data: data.update({name: values[:0] for name, values in data.items()}), "no two consecutive samples"),
        (put(TIME, 200, 0), "sample 200 is not after"),
        (change(TIME, lambda times: np.repeat(times[::2], 2).astype(np.uint64)), "sample 1 is not after"),
        (change(TIME, lambda times: times / 1e9), "store nanoseconds"),
        (put(TIME, -1, 10**18), "split it"),
        (put(POSE, (9, 1), np.nan), "final_target_pose: sample 9 is NaN"),
        (put(QPOS, (300, 2), np.inf), "qpos: sample 300 is NaN or infinite"),
        (put(POSE, (9, slice(3, 7)), 0), "sample 9 has a quaternion that cannot be normalised"),
        (change(QPOS, np.degrees), "units, the joints are in degrees"),
        (change(POSE, lambda poses: poses * [1e3, 1e3, 1e3, 1, 1, 1, 1]), "units, the positions are in millimetres"),
        (change(POSE, lambda poses: poses[:, [0, 1, 2, 6, 3, 4, 5]]), "units, the quaternions start with w"),
        (
            change(POSE, lambda poses: transform(RIG.arm("right").mount, poses)),
            "cause: frame, the poses are in the rig's",
        ),
        (change(POSE, lambda poses: transform(ELSEWHERE, poses)), "cause: frame, the poses are in another fixed"),
        (change(POSE, lambda poses: [compose(pose, [0, 0, 0.03, 0, 0, 0, 1]) for pose in poses]), "cause: tool"),
        (change(POSE, lambda poses: poses[::-1]), "no single frame, tool or units fit"),
    ],
)
def test_a_bad_episode_is_refused_with_its_cause(damage, cause):
    data = fields()
    damage(data)
    assert cause in refusal(save(data))


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({}, "the arm is missing"),
        ({"arm": "right_ur5"}, "found /@arm = right_ur5"),
        ({"arm": "left_rm75"}, "use --arm left"),
        ({"arm": "right_rm75", "other": "left_rm75"}, "the arm is ambiguous"),
    ],
)
def test_the_arm_must_be_the_one_asked_for(attributes, cause):
    assert cause in refusal(save(fields(), attributes))


def test_a_missing_truncated_or_foreign_file_is_refused():
    assert "no such episode" in refusal(Path("absent.hdf5"))
    path = save(fields())
    content = path.read_bytes()
    for broken in (content[: len(content) // 2], b"t,x,y,z\n", b""):
        path.write_bytes(broken)
        assert "not a readable HDF5 file" in refusal(path)


@pytest.mark.parametrize(("shape", "chunks"), [((10**12, 7), (1, 7)), ((484, 10**9), (1, 7)), ((484, 7), (10**7, 7))])
def test_absurd_sizes_are_refused_unread(shape, chunks):
    path = save(fields())
    with h5py.File(path, "a") as file:
        del file[POSE]
        file.create_dataset(POSE, shape, "f4", chunks=chunks, maxshape=(None, None))
    assert "declares" in refusal(path)


def test_images_are_never_read():
    path = save(fields())
    with h5py.File(path, "a") as file:
        # Reading any of these would fail, since their bytes are in a file that does not exist.
        file.create_dataset("observations/images/high", (484, 4800, 6400, 3), "u1", external=[("absent", 0, 2**40)])
    assert read(path).rows == range(1, 484)


def test_world_and_first_bring_poses_into_the_base_frame():
    data = fields()
    expected = read(save(data)).motion.poses
    assert "use --frame base" in refusal(save(data), frame="world")
    for frame, placement in (("world", RIG.arm("right").mount), ("first", ELSEWHERE)):
        moved = save(data | {POSE: transform(placement, data[POSE])})
        assert np.max(pose_error(read(moved, frame).motion.poses, expected)) < 1e-5


def test_frame_first_does_not_hide_a_wrong_tool():
    rig = load_rig("default", {"arms": {"right": {"tool": {"tcp": [0, 0, 0, 0, 0, 0, 1]}}}})
    assert "tool, the poses fit a TCP at [" in refusal(save(fields()), frame="first", rig=rig)


def test_half_a_second_of_lag_is_no_mismatch():
    data = fields()
    data[QPOS][15:] = data[QPOS][:-15].copy()
    assert np.median(pose_error(data[POSE][15:], data[POSE][:-15])[0]) > 0.03
    assert read(save(data)).fit.distance_m < 0.002


def test_a_minimal_episode_drives_twin_run(cli):
    data = fields(60)
    path = save(data | {POSE: transform(RIG.arm("right").mount, data[POSE])})
    assert cli("twin.run", "--scenario", path, "--frame", "world", "--trace", "trace.csv").returncode == 0
    last = np.genfromtxt("trace.csv", delimiter=",", names=True)[-1]
    reached = Kinematics(RIG.arm("right")).tcp_pose(np.array([last[f"q{joint}"] for joint in range(1, 8)]))
    assert pose_error(reached, data[POSE][-1])[0] < 0.005


@pytest.fixture
def short():
    Path("short.yaml").write_text("steps: [{move: {by_m: [0.04, 0, 0.02], seconds: 0.7}}, {gripper: 0}, {hold: 0.3}]")
    return "short.yaml"


def test_each_arm_of_a_recorded_take_replays_its_scenario(short):
    path = record(short, arm="both")
    for arm in ("left", "right"):
        played, replayed = (load_scenario(name, RIG, arm).motion for name in (short, path))
        assert len(replayed.poses) == len(played.poses)
        assert np.max(pose_error(replayed.poses, played.poses)) < 2e-4
        assert (replayed.source, replayed.gripper[0], replayed.gripper[-1]) == ("scripted", 1, 0)


def test_our_episode_is_refused_for_another_arm_tool_or_format(short):
    path = record(short)
    assert "use --arm right" in refusal(path, arm="left")
    assert "tool" in refusal(path, rig=load_rig("default", {"arms": {"right": {"tool": "minisci"}}}))
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    assert "format_version: is 99" in refusal(path)


def test_our_episode_replays_although_the_arm_could_not_follow():
    Path("far.yaml").write_text("steps: [{move: {by_m: [0.45, 0, 0.3], seconds: 0.6}}, {hold: 3}]")
    assert read(record("far.yaml")).fit.excess > 1
