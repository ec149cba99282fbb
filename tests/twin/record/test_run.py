import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from assets.base.poses import pose_error
from assets.rig_file import load_rig
from tests.recording import SMALL, needs_egl
from twin import run as run_command
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer
from twin.episodes.recorded import read_episode

TAKES = Path("takes")
EPISODE = TAKES / "episode_0.hdf5"


class Kept(Observer):
    def __init__(self):
        self.cycles = []

    def observe(self, cycle):
        self.cycles.append(cycle)


def test_a_scenario_is_one_take_of_every_third_cycle_and_the_last():
    kept = Kept()
    rig = load_rig("default", {"arms": {"right": {"host": "127.0.0.9"}}, "cameras": {"cam_high": {"device": "secret"}}})
    assert run(RunOptions(record=TAKES, duration=2), rig, [kept]).exit_code == 0
    cycles = [*kept.cycles[:-3:3], kept.cycles[-1]]
    arms = [cycle.arms["right"] for cycle in cycles]
    with h5py.File(EPISODE) as file:
        for field, expected in {
            "observations/qpos": [[*arm.joints_rad, arm.gripper * 0.08] for arm in arms],
            "debug/tcp/final_target_pose": [arm.target_pose for arm in arms],
            "debug/tcp/current_pose": [arm.tcp_pose for arm in arms],
            "debug/qp/raw_target": [arm.raw_target_rad for arm in arms],
            "debug/timestamps/control_monotonic_ns": [round(cycle.t_s * 1e9) for cycle in cycles],
        }.items():
            np.testing.assert_array_equal(file[field], expected)
        np.testing.assert_array_equal(file["action"][:, :7], [arm.command_rad for arm in arms])
        assert all(file[f"debug/flags/{flag}"][:].all() for flag in ("teleop_active", "action_valid", "command_sent"))
        assert (file.attrs["arm"], file.attrs["source"], file.attrs["backend"]) == ("right_rm75", "scripted", "sim")
        assert tuple(file.attrs["joint_names"]) == rig.arm("right").robot.joints
        assert json.loads(file.attrs["rig"])["arms"]["right"]["tool"]["name"] == "omnipic"
        assert file.attrs["format_version"] == 2
        assert "success" not in file.attrs
    assert b"secret" not in EPISODE.read_bytes()
    assert b"127.0.0.9" not in EPISODE.read_bytes()


@pytest.mark.parametrize("arm", ["right", "both"])
def test_an_episode_replays_as_a_scenario(arm):
    first, second = Kept(), Kept()
    run(RunOptions(record=TAKES, duration=2, arm=arm), observers=[first])
    assert run(RunOptions(scenario=str(EPISODE), arm=arm), observers=[second]).exit_code == 0
    for recorded, replayed in zip(first.cycles, second.cycles, strict=True):
        for name, cycle in recorded.arms.items():
            assert pose_error(cycle.target_pose, replayed.arms[name].target_pose)[0] < 1e-3
    assert read_episode(EPISODE).states.shape == (60, 8 * len(first.cycles[0].arms))


def test_the_flags_fall_when_the_arm_is_stopped():
    run(RunOptions(record=TAKES, scenario="fault_grip_release"))
    with h5py.File(EPISODE) as file:
        sent = file["debug/flags/command_sent"][:]
        assert sent[0] and not sent.all()
        np.testing.assert_array_equal(file["debug/flags/teleop_active"], sent)
        np.testing.assert_array_equal(file["action"][:, :7][~sent], file["observations/qpos"][:, :7][~sent])


@needs_egl
def test_success_is_stored_and_each_image_shows_its_own_row():
    rig = load_rig("default", SMALL)
    run(RunOptions(input="picker", record=TAKES, cameras=True), rig)
    run(RunOptions(task="tomato", record=TAKES, duration=1), rig)
    assert [read_episode(TAKES / f"episode_{number}.hdf5").success for number in (0, 1)] == [True, False]
    with h5py.File(EPISODE) as file:
        times_ns = file["debug/timestamps/control_monotonic_ns"][:-1]
        for camera in file["cameras"].values():
            np.testing.assert_array_equal(camera["capture_monotonic_ns"][:-1], times_ns)
    first, *_, last = read_episode(EPISODE).frames("cam_wrist")
    assert (
        last[..., 2].mean() - last[..., 0].mean() > first[..., 2].mean() - first[..., 0].mean() + 10
    )  # The blue basket.


def test_the_base_install_records_and_names_the_extra_for_cameras():
    Path("blocked").mkdir()
    for name in ("av", "pyarrow"):
        Path(f"blocked/{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    env = os.environ | {"PYTHONPATH": f"blocked:{os.environ['PYTHONPATH']}"}

    def twin(*args):
        return subprocess.run(
            [sys.executable, "-m", "twin", *args], env=env, capture_output=True, text=True, check=False
        )

    assert twin("run", "--record", "takes", "--duration", "1").returncode == 0
    assert twin("export", "takes", "--format", "act", "--out", "act").returncode == 0
    refused = twin("export", "takes", "--out", "lerobot")
    assert refused.returncode == 2
    assert 'pip install ".[learn]"' in refused.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["--record", "file"], "file: --record"), (["--record", "takes", "--prompt", "\udcff"], "--prompt")],
)
def test_what_could_not_be_saved_is_refused_before_the_run(capsys, args, cause):
    Path("file").write_text("mine")
    assert run_command.main(args) == 2
    assert cause in capsys.readouterr().err
    assert Path("file").read_text() == "mine"
