"""The real LeRobot loads our exports. `nox -s interop` names its environments' Pythons in two variables."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.recorded import list_episodes, read_episode
from twin.export import command as export


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for options in ({"input": "picker"}, {"duration": 1.0, "prompt": "摘番茄"}, {"duration": 2.0}):
        assert run(RunOptions(rig="default", record=folder, cameras=True, **options)).exit_code == 0
    return folder


@pytest.mark.parametrize(("name", "variable"), [("lerobot-v3", "LEROBOT_V3"), ("lerobot-v2.1", "LEROBOT_V21")])
def test_lerobot_returns_our_frames_states_and_actions(takes, name, variable):
    assert export.main([str(takes), "--format", name, "--out", "dataset"]) == 0
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("cache").absolute()), "PYTHONPATH": ""}
    script = Path(__file__).with_name("lerobot_load.py")
    subprocess.run([os.environ[variable], "-P", script, "dataset", "loaded.npz"], env=env, check=True)

    loaded, episodes = np.load("loaded.npz"), [read_episode(path) for path in list_episodes(takes)]
    states = np.concatenate([episode.states for episode in episodes]).astype(np.float32)
    np.testing.assert_array_equal(loaded["observation.state"], states)
    for step in (0, 1):
        held = [np.pad(it.states, ((0, 10 + step), (0, 0)), "edge")[10 + step :] for it in episodes]
        np.testing.assert_array_equal(loaded["action"][:, step], np.concatenate(held).astype(np.float32))
    assert loaded["task"].tolist() == [episode.task for episode in episodes for _ in episode.states]
    for camera in ("cam_wrist", "cam_high"):
        ours = np.array([rgb for episode in episodes for rgb in episode.frames(camera)])
        np.testing.assert_array_equal(loaded[f"observation.images.{camera}"], ours)
    np.testing.assert_allclose(loaded["state_mean"], states.mean(0, dtype=float), atol=1e-6)
    np.testing.assert_allclose(loaded["image_mean"].ravel(), ours.mean((0, 1, 2)) / 255, atol=0.02)
    assert loaded["second_episode_frames"] == 30
