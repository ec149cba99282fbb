import json
import resource
import shutil
from pathlib import Path

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from hw.emulators.camera import image_number
from tests.recording import CAMERAS, LEAD_RAD, WRIST_OFFSET, Studio, joints_rad
from twin.export.command import main

TAKES, OUT = Path("takes"), Path("out")
NUMBERS = [range(0, 20), range(20, 55), range(0, 16)]  # Of each episode's frames.
FORMATS = ["lerobot-v3", "lerobot-v2.1", "act"]


@pytest.fixture(scope="module")
def _recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    with Studio(folder, task="pick") as studio:
        studio.take(20)
        studio.take(35)
    with Studio(folder, task='摘 "番茄"\n', success=True) as studio:
        studio.take(16)
    return folder


@pytest.fixture(autouse=True)
def _takes(_recorded, _own_folder):
    shutil.copytree(_recorded, TAKES)


def export(*args):
    return main([str(TAKES), "--out", str(OUT), *args])


def states(numbers):
    return np.array([[*joints_rad(number), 0.04] for number in numbers], np.float32)


def actions(numbers):
    """The gripper's is its command."""
    return np.array([[*joints_rad(number), 0.02] for number in numbers], np.float32)


def later(numbers, frames):
    return [min(number + frames, numbers[-1]) for number in numbers]


def column(name):
    return [np.array(pq.read_table(path)[name].to_pylist()) for path in sorted(OUT.glob("data/*/*.parquet"))]


def edit(number):
    return h5py.File(TAKES / f"episode_{number}.hdf5", "r+")


def packets(path):
    with av.open(path) as video:
        return [bytes(packet) for packet in video.demux() if packet.size]


@pytest.mark.parametrize(("name", "version"), [("lerobot-v3", "v3.0"), ("lerobot-v2.1", "v2.1")])
def test_lerobot_gets_states_later_states_and_the_very_same_video(name, version):
    assert export("--format", name) == 0
    info = json.loads((OUT / "meta/info.json").read_text())
    assert (info["codebase_version"], info["total_frames"], info["total_tasks"]) == (version, 71, 2)
    for key in ("observation.state", "action"):
        feature = info["features"][key]
        assert (feature["dtype"], feature["shape"], feature["names"][6:]) == (
            "float32",
            [8],
            ["joint_7", "gripper_width"],
        )
    assert np.concatenate(column("index")).tolist() == list(range(71))
    assert [set(tasks) for tasks in column("task_index")] == [{0}, {0}, {1}]
    for index, numbers in enumerate(NUMBERS):
        np.testing.assert_array_equal(column("observation.state")[index], states(numbers))
        np.testing.assert_array_equal(column("action")[index], actions(later(numbers, 10)))
        for camera in CAMERAS:
            place = {"chunk_index": 0, "episode_chunk": 0, "file_index": index, "episode_index": index}
            path = OUT / info["video_path"].format(video_key=f"observation.images.{camera}", **place)
            assert packets(path) == packets(TAKES / f"episode_{index}.{camera}.mp4")
            with av.open(path) as video:
                times_s = [frame.time for frame in video.decode(video=0)]
            np.testing.assert_allclose(times_s, column("timestamp")[index], atol=1e-5)
    origins = [json.loads(line) for line in (OUT / "meta/origins.jsonl").read_text().splitlines()]
    assert [origin["source"] for origin in origins] == ["scripted"] * 3


def test_statistics_match_the_data():
    export()
    stats = json.loads((OUT / "meta/stats.json").read_text())
    values = np.concatenate([states(numbers) for numbers in NUMBERS]).astype(float)
    for name, expected in {"mean": values.mean(0), "std": values.std(0), "q99": np.quantile(values, 0.99, 0)}.items():
        np.testing.assert_allclose(stats["observation.state"][name], expected)
    images = []
    for path in TAKES.glob("*.cam_high.mp4"):
        with av.open(path) as video:
            images += [frame.to_ndarray(format="rgb24") / 255 for frame in video.decode(video=0)]
    for name in ("mean", "std", "min", "max"):
        expected = getattr(np, name)(images, axis=(0, 1, 2)).reshape(3, 1, 1)
        np.testing.assert_allclose(stats["observation.images.cam_high"][name], expected, atol=0.02)


@pytest.mark.parametrize("pad", [False, True])
def test_act_gets_decoded_images(pad):
    assert export("--format", "act", *["--pad"] * pad) == 0
    for index, recorded in enumerate(NUMBERS):
        numbers = [*recorded, *[recorded[-1]] * (35 - len(recorded)) * pad]
        with h5py.File(OUT / f"episode_{index}.hdf5") as file:
            assert file.attrs["sim"]
            assert file["action"].dtype == file["observations/qvel"].dtype == np.float32
            np.testing.assert_array_equal(file["observations/qpos"], states(numbers))
            np.testing.assert_array_equal(file["action"], actions(later(numbers, 10)))
            np.testing.assert_allclose(file["observations/qvel"][: len(recorded), :7], 0.03, atol=1e-4)
            assert [image_number(rgb) - WRIST_OFFSET for rgb in file["observations/images/cam_wrist"]] == numbers


def test_the_look_ahead_is_an_option():
    export("--look-ahead", "3")
    np.testing.assert_array_equal(column("action")[1], actions(later(NUMBERS[1], 3)))


def test_the_sent_command_is_an_option():
    export("--action", "command")
    np.testing.assert_allclose(column("action")[0], states(NUMBERS[0]) + np.array([LEAD_RAD] * 7 + [-0.02]), atol=1e-6)


def test_joints_are_matched_by_name():
    order = [0, 2, 5, 6, 1, 3, 4]
    with edit(1) as file:
        file.attrs["joint_names"] = file.attrs["joint_names"][order]
        file["observations/qpos"][:, :7] = file["observations/qpos"][:][:, order]
    export()
    np.testing.assert_array_equal(column("observation.state")[1], states(NUMBERS[1]))


@pytest.mark.parametrize(
    ("args", "lengths"), [([], [35]), (["--keep-failed", "--max-late-percent", "15"], [20, 35, 16])]
)
def test_failed_and_mismatched_episodes_are_left_out_unless_asked_for(args, lengths, caplog):
    with edit(0) as first, edit(2) as last:
        first["cameras/cam_high"].attrs["late_frames"] = 3
        last.attrs["success"] = False
    assert export(*args) == 0
    assert [len(rows) for rows in column("index")] == lengths
    assert "3 of 20 images are late" in caplog.text
    assert ("failed its task" in caplog.text) == (not args)


def test_two_arms_without_cameras():
    shutil.rmtree(TAKES)
    with Studio(TAKES, cameras=(), arm="both") as studio:
        studio.take(15)
    assert export() == 0
    names = json.loads((OUT / "meta/info.json").read_text())["features"]["action"]["names"]
    assert names[7:9] == ["left_gripper_width", "right_joint_1"]
    assert column("action")[0].shape == (15, 16)


def cut(name):
    (TAKES / name).write_bytes((TAKES / name).read_bytes()[:3000])


def change(action):
    with edit(2) as file:
        action(file)


def declare_a_terabyte(file):
    del file["action"]
    file.create_dataset("action", (10**10, 8), float, chunks=(8, 8))


DAMAGE = {
    "episode_2.cam_wrist.mp4: has": lambda: cut("episode_2.cam_wrist.mp4"),
    "episode_2.cam_high.mp4: is missing": lambda: (TAKES / "episode_2.cam_high.mp4").unlink(),
    "episode_2.hdf5: is damaged": lambda: cut("episode_2.hdf5"),
    "format_version": lambda: change(lambda file: file.attrs.pop("format_version")),
    "arm: ['left_rm75'] differs": lambda: change(lambda file: file.attrs.update(arm="left_rm75")),
    "cameras: {} differs": lambda: change(lambda file: file.pop("cameras")),
    "action lacks a finite value": lambda: change(lambda file: file["action"].write_direct(np.full((16, 8), np.nan))),
    "declares the size": lambda: change(declare_a_terabyte),
    "holds no episode": lambda: shutil.rmtree(TAKES),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("cause", DAMAGE)
def test_bad_input_names_its_cause_and_leaves_no_half_dataset(name, cause, capsys):
    DAMAGE[cause]()
    assert export("--format", name) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert {path.name for path in Path().iterdir()} <= {"takes"}


@pytest.mark.parametrize("name", FORMATS)
def test_a_disk_that_takes_no_more_leaves_no_half_dataset(name, cli):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    done = cli("twin.export", TAKES, "--format", name, "--out", OUT, preexec_fn=limit)
    assert done.returncode == 1
    assert "nothing was exported" in done.stderr.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["takes"]


def test_an_existing_dataset_is_never_overwritten(capsys):
    assert export() == 0
    before = {path: path.stat().st_mtime_ns for path in OUT.rglob("*")}
    assert export("--format", "act") == 2
    assert "--out: is in use" in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in OUT.rglob("*")} == before
