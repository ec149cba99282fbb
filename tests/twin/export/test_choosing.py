"""Which takes and rows reach a dataset, and adding to one."""

import json
import logging
import shutil
from pathlib import Path

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

from envs.safety.causes import Stop, StopKind
from hw.emulators.camera import image_number
from tests.recording import Studio, joints_rad
from twin.control.events import Event
from twin.export import choosing
from twin.export.command import main

DAY, OUT = Path("day"), Path("out")
STORED = Path(__file__).parents[2] / "stored/format_1/takes"


@pytest.fixture(scope="module")
def _recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with Studio(folder / "day", cameras=["cam_high"], task="") as studio:
        studio.press()  # Take 0 is engaged in rows 7 to 26 and 37 to 56.
        for idle in (7, 10):
            studio.pause(idle)
            studio.run(20)
        studio.pause(8)
        studio.press()
        studio.take(20, end=Event.DISCARD_TAKE)
        studio.take(20)
        studio.press(Event.MARK_FAILED)
        studio.take(20, end=Event.STOP)
        studio.run(1)
        studio.press()
        studio.run(20)
        studio.stop = Stop(StopKind.FAULT, "right", "no feedback")
        studio.run(1)
        studio.press()
        studio.pause(20)
        studio.press()
        studio.press()
        studio.run(10)
        studio.number += 6
        studio.run(10)
    with Studio(folder / "next", cameras=["cam_high"], task="place") as studio:
        studio.number = 200
        studio.take(21)
    return folder


@pytest.fixture(autouse=True)
def _takes(_recorded, _own_folder, caplog):
    shutil.copytree(_recorded, ".", dirs_exist_ok=True)
    caplog.set_level(logging.INFO, "twin")


def export(*args, out=OUT):
    return main([*map(str, args), "--out", str(out)])


def column(name, out=OUT):
    return [np.array(pq.read_table(path)[name].to_pylist()) for path in sorted(out.glob("data/*/*.parquet"))]


def row_numbers():
    """Of each episode's rows. Its video must show the same ones, on time."""
    numbers = [np.round(states[:, 0] * 1000).astype(int).tolist() for states in column("observation.state")]
    for path, own in zip(sorted(OUT.glob("videos/**/*.mp4")), numbers, strict=True):
        with av.open(path) as video:
            frames = list(video.decode(video=0))
        assert [image_number(frame.to_ndarray(format="rgb24")) for frame in frames] == own
        np.testing.assert_allclose([frame.time for frame in frames], np.arange(len(own)) / 30, atol=1e-6)
    return numbers


def test_only_the_good_take_is_exported_and_every_other_is_named(caplog):
    assert export(DAY) == 0
    assert row_numbers() == [list(range(6, 57))]  # Row 6 is the key frame that row 7 needs.
    for said in (
        "episode_0.hdf5: kept 1 pause(s) of 0.3 s",
        "episode_0.hdf5 has no task text",
        "episode_1.hdf5: it was discarded",
        "episode_2.hdf5: it is marked failed",
        "episode_3.hdf5: it ended by the stop key",
        "episode_4.hdf5: it ended by a fault",
        "episode_5.hdf5: it was never engaged",
        "episode_6.hdf5: it stalled 0.20 s",
        "Exporting: 100%",
    ):
        assert said in caplog.text


def test_each_rule_has_its_option():
    assert export(DAY, "--keep-idle", "--keep-failed", "--keep-stopped", "--max-stall-s", 1) == 0
    assert list(map(len, row_numbers())) == [65, 20, 20, 20, 20]


def test_pauses_are_cut_on_request_from_rows_actions_and_images():
    assert export(DAY, "--cut-pauses") == export(DAY, "--cut-pauses", "--format", "act", out="act") == 0
    assert row_numbers() == [[*range(6, 27), *range(36, 57)]]
    np.testing.assert_array_equal(column("action")[0][:-10, :7], column("observation.state")[0][10:, :7])
    with h5py.File("act/episode_0.hdf5") as file:
        assert list(map(image_number, file["observations/images/cam_high"])) == [*range(7, 27), *range(37, 57)]
        np.testing.assert_allclose(file["observations/qpos"][19:21, 0], [0.026, 0.037], atol=1e-6)


def test_a_take_too_long_for_float32_timestamps_is_split(monkeypatch):
    times_s = (np.arange(choosing.MAX_LEROBOT_FRAMES + 1) / 30).astype(np.float32)
    assert np.abs(np.diff(times_s) - 1 / 30).max() < 1e-4  # LeRobot's own check.
    monkeypatch.setattr(choosing, "MAX_LEROBOT_FRAMES", 20)
    assert export(DAY) == 0
    assert row_numbers() == [list(range(6, 22)), list(range(22, 40)), list(range(40, 57))]
    assert column("action")[0][-1, 0] == pytest.approx(0.031)


def test_several_folders_a_prompt_and_a_joint_order():
    assert export(DAY, "next", "./next/", "--prompt", "pick", "--joint-order", "[1,3,6,7,2,4,5]") == 0
    assert pq.read_table(OUT / "meta/tasks.parquet")["task"].to_pylist() == ["pick", "place"]
    names = json.loads((OUT / "meta/info.json").read_text())["features"]["action"]["names"]
    assert names == [*(f"joint_{number}" for number in (1, 3, 6, 7, 2, 4, 5)), "gripper_width"]
    _, actions = column("action")
    np.testing.assert_allclose(actions[0], [*joints_rad(210)[[0, 2, 5, 6, 1, 3, 4]], 0.02], atol=1e-6)
    assert export(DAY, "--joint-order", 1, 2, 3, out="short") == 2


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["lerobot-v3", "lerobot-v2.1", "act"])
def test_adding_gives_the_same_dataset_as_one_export(name, capsys):
    assert export(DAY, "next", "--format", name, out="whole") == 0
    assert export(DAY, "--format", name) == 0
    before = contents(OUT)
    assert export("next", "--format", name, "--append", "--look-ahead", 3) == 2
    assert export("next", "--format", name, "--append", "--joint-order", "2,1,3,4,5,6,7") == 2
    assert "--joint-order: the dataset has" in capsys.readouterr().err
    assert contents(OUT) == before
    for _ in range(2):
        assert export(DAY, "next", "--format", name, "--append") == 0
        assert contents(OUT) == contents("whole")
    assert sorted(path.name for path in Path().iterdir()) == ["day", "next", "out", "whole"]


@pytest.mark.parametrize(
    ("kind", "setup"),
    [
        ("tools", {"rig": {"arms": {"right": {"tool": "minisci"}}}}),
        ("mounts", {"rig": {"arms": {"right": {"mount": [0, -0.4, 0, 0, 0, 0, 1]}}}}),
        ("backends", {"backend": "franky"}),
    ],
)
def test_a_mix_of_setups_is_refused_unless_asked_for(kind, setup, capsys):
    with Studio(Path("other"), cameras=["cam_high"], **setup) as studio:
        studio.take(15)
    assert export("next", "other") == 2
    assert export("next") == 0
    assert export("other", "--append") == 2
    assert capsys.readouterr().err.count(f"--allow {kind}") == 2
    assert export("other", "--append", "--allow", kind) == 0


@pytest.mark.parametrize("stated", [True, False], ids=["format 2", "format 1"])
def test_a_close_with_no_gripper_driver_is_refused_unless_asked_for(stated, capsys):
    with Studio(Path("real"), cameras=(), backend="realman") as studio:
        studio.opening = 1.0
        studio.take(15)
    if not stated:
        with h5py.File("real/episode_0.hdf5", "r+") as file:
            del file.attrs["gripper_driven"]
    assert export("real") == 2
    assert "no gripper driver" in capsys.readouterr().err
    assert export("real", "--allow", "no-gripper") == 0


def test_a_grasp_is_kept_through_a_pause_and_a_light_squeeze_closes():
    with Studio(Path("wide"), cameras=()) as studio:
        studio.press()
        for studio.opening, studio.grip in ((0.7, 0.7), (0.75, 0.0), (1.0, 1.0), (0.75, 0.6)):
            studio.run(20)
            studio.pause(5)
    assert export("wide", "--look-ahead", 0) == 0
    widths_m = column("action")[0][:, 7]
    np.testing.assert_allclose(widths_m[:75], np.repeat([0.056, 0, 0.08], 25), atol=1e-6)
    assert not widths_m[76:].any()


@pytest.mark.parametrize("folder", ["next", "stored"])
def test_one_damaged_frame_is_refused(folder, capsys):
    shutil.copytree(STORED, "stored")
    path = Path(folder, "episode_0.cam_high.mp4")
    with av.open(path) as video:
        packet = list(video.demux())[5]
    data = bytearray(path.read_bytes())
    data[packet.pos + 5 : packet.pos + packet.size] = bytes(packet.size - 5)
    path.write_bytes(data)
    assert export(folder) == 2
    assert "frame 5 is damaged" in capsys.readouterr().err


def test_damage_that_still_decodes_is_refused(capsys):
    path = Path("next/episode_0.cam_high.mp4")
    path.write_bytes(path.read_bytes().replace(b"x264 - core", b"x264 + core"))
    assert export("next") == 2
    assert "was changed after the take" in capsys.readouterr().err
