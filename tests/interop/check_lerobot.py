"""The real LeRobot loads our exports. `nox -s interop` names its environments' Pythons in two variables."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.recording import Studio
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Input, Request
from twin.episodes.recorded import list_episodes, read_episode
from twin.export import command as export
from twin.inputs.table import INPUTS


class Pausing(Input):
    """Engaged in the cycles of these frames."""

    def __init__(self, *stretches):
        self.stretches = stretches

    def poll(self, tick):
        frame, arm = tick.index // 3, tick.arms["right"]
        if not tick.index:
            self.start_rad = arm.joints_rad
        joints_rad = self.start_rad + 0.1 * np.sin(tick.t_s)
        engaged = any(frame in stretch for stretch in self.stretches)
        return (
            {"right": Request(engaged, joints_rad=joints_rad, gripper=1.0)}
            if frame < self.stretches[-1].stop + 9
            else None
        )


def record(folder, source=None, **options):
    with pytest.MonkeyPatch.context() as patch:
        if source:  # In the picker's place it runs flat out.
            patch.setitem(INPUTS, "picker", lambda _: source)
        assert run(RunOptions(rig="default", record=folder, **options)).exit_code == 0


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    record(folder / "first", cameras=True, input="picker")
    record(folder / "first", cameras=True, duration=1.0, prompt="摘番茄")
    record(folder / "later", cameras=True, duration=2.0)
    record(folder / "later", Pausing(range(7, 27), range(47, 66)), cameras=True, input="picker")
    return folder


def offline():
    return os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("cache").absolute()), "PYTHONPATH": ""}


def load(variable):
    script = Path(__file__).with_name("lerobot_load.py")
    subprocess.run([os.environ[variable], "-P", script, "dataset", "loaded.npz"], env=offline(), check=True)
    return np.load("loaded.npz")


@pytest.mark.parametrize(("name", "variable"), [("lerobot-v3", "LEROBOT_V3"), ("lerobot-v2.1", "LEROBOT_V21")])
def test_lerobot_returns_our_frames_states_and_actions(takes, name, variable):
    """Of a dataset that was added to, with one take cut at its ends and in the middle."""
    options = ["--format", name, "--out", "dataset", "--append", "--cut-pauses", "--keep-failed"]
    for folder in ("first", "later"):
        assert export.main([str(takes / folder), *options]) == 0

    loaded = load(variable)
    episodes = [read_episode(path) for folder in ("first", "later") for path in list_episodes(takes / folder)]
    rows = [*(list(range(len(it.states))) for it in episodes[:-1]), [*range(6, 27), *range(46, 66)]]
    kept = list(zip(episodes, rows, strict=True))
    states = np.concatenate([it.states[own] for it, own in kept]).astype(np.float32)
    np.testing.assert_array_equal(loaded["observation.state"], states)
    actions = [np.hstack([it.states[own, :-1], it.commands[own, -1:]]) for it, own in kept]
    for step in (0, 1):
        held = [np.pad(table, ((0, 10 + step), (0, 0)), "edge")[10 + step :] for table in actions]
        np.testing.assert_array_equal(loaded["action"][:, step], np.concatenate(held).astype(np.float32))
    assert loaded["task"].tolist() == [it.task for it, own in kept for _ in own]
    for camera in ("cam_wrist", "cam_high"):
        ours = np.concatenate([np.array(list(it.frames(camera)))[own] for it, own in kept])
        np.testing.assert_array_equal(loaded[f"observation.images.{camera}"], ours)
    np.testing.assert_allclose(loaded["state_mean"], states.mean(0, dtype=float), atol=1e-6)
    np.testing.assert_allclose(loaded["image_mean"].ravel(), ours.mean((0, 1, 2)) / 255, atol=0.02)
    assert loaded["second_episode_frames"] == 30


def test_lerobot_accepts_the_timestamps_of_a_take_of_over_1024_seconds():
    """Version 0.3 checks every step of them as it opens a dataset."""
    with Studio(Path("long"), cameras=()) as studio:
        studio.take(1100 * 30)
    assert export.main(["long", "--format", "lerobot-v2.1", "--out", "dataset"]) == 0
    opening = (
        "from lerobot.datasets.lerobot_dataset import LeRobotDataset as D; assert len(D('a/b', 'dataset')) == 33000"
    )
    subprocess.run([os.environ["LEROBOT_V21"], "-P", "-c", opening], env=offline(), check=True)
