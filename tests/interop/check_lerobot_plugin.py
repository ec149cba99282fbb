"""LeRobot's own commands, unchanged, with our plugin. `nox -s interop` names their Python in LEROBOT_V3."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import yaml

from assets.rig_file import load_rig
from tests.attended import Terminal
from tests.gello import emulated_leader
from tests.realman import FRAME, MOUNTS

pytest_plugins = ["tests.realman"]
RIG = {
    "command_timeout_s": 2,
    "cameras": {name: {"width": 64, "height": 64} for name in ("cam_high", "cam_wrist")},
    "arms": {
        "right": MOUNTS["right"]
        | {"speed_scale": 1, "gello": {"robot": "rm75", "signs": [1] * 7, "offsets_deg": [0] * 7}}
    },
}
START_RAD = load_rig("default").arm("right").start_rad
DATASET = ["--dataset.repo_id=lab/takes", "--dataset.root=takes", "--play_sounds=false"]
RECORD = [*DATASET, "--dataset.single_task=loops", "--dataset.push_to_hub=false", "--dataset.reset_time_s=1"]
TINY_ACT = """
import sys
from lerobot.datasets import LeRobotDatasetMetadata
from lerobot.policies import ACTConfig, make_policy, make_pre_post_processors
config = ACTConfig(device="cpu", pretrained_backbone_weights=None, dim_model=32, dim_feedforward=32, n_heads=2)
meta = LeRobotDatasetMetadata("lab/takes", root="takes")
for part in (make_policy(config, ds_meta=meta), *make_pre_post_processors(config, dataset_stats=meta.stats)):
    part.save_pretrained("policy")
"""


@pytest.fixture(autouse=True)
def _lab(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("PYTHONPATH")  # The plugin must be found by its install.
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(RIG))


def line(name, *arguments):
    return [str(Path(os.environ["LEROBOT_V3"]).with_name(name)), *arguments]


def lerobot(name, *arguments, code=0):
    done = subprocess.run(line(name, *arguments), input="", capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == code, done.stderr[-3000:]
    return done.stderr


def columns():
    table = pyarrow.parquet.read_table("takes/data")
    return (np.array(table[name].to_pylist()) for name in ("observation.state", "action", "episode_index"))


def sent_rad(arm):
    return np.radians([each["joint"] for each in arm.requests(FRAME)]) / 1000


def test_record_replay_and_eval_in_simulation_and_a_replay_on_the_emulated_arm(serve, emulate):
    headset = ["--teleop.type=rm75", f"--teleop.device={serve('xr')[1]}"]
    times = ["--dataset.num_episodes=2", "--dataset.episode_time_s=5"]
    lerobot("lerobot-record", "--robot.type=rm75", "--robot.task=cube", *headset, *RECORD, *times)
    states, actions, episodes = columns()
    assert set(episodes) == {0, 1}
    assert np.ptp(states[:, :7], axis=0).max() > 0.05
    assert np.abs(states - actions)[:, :7].max() < 0.1
    assert len(list(Path("takes/videos").rglob("*.mp4"))) == 2

    lerobot("lerobot-replay", "--robot.type=rm75", *DATASET, "--dataset.episode=1")
    arm = emulate(start_deg=tuple(np.degrees(START_RAD) + 12))
    real = ["--robot.type=rm75", "--robot.backend=realman", f"--robot.host={arm.host}", "--robot.rig_cameras=false"]
    replay = ["lerobot-replay", *real, "--robot.yes=true", *DATASET, "--dataset.episode=0"]
    assert "degrees at joint" in lerobot(*replay, code=1)
    assert not arm.names(FRAME)
    lerobot(*replay, "--robot.move_to_start=true")
    misses_rad = np.abs(sent_rad(arm)[:, None] - actions[episodes == 0, :7]).max(axis=2).min(axis=0)
    assert misses_rad.max() < 0.09 > 3 * np.median(misses_rad)

    lerobot("python", "-c", TINY_ACT)
    trying = [
        "--env.type=rm75",
        "--env.task=cube",
        "--env.time_limit_s=1",
        "--eval.n_episodes=2",
        "--eval.batch_size=2",
    ]
    lerobot("lerobot-eval", "--policy.path=policy", *trying, "--output_dir=tried")
    assert json.loads(Path("tried/eval_info.json").read_text())["overall"]["n_episodes"] == 2


@pytest.mark.parametrize("direct", ["true", "false"])
def test_teleoperate_takes_the_emulated_arm_to_a_leader_only_after_enter(direct, emulate, closing):
    arm, leader = emulate(), closing.enter_context(emulated_leader(load_rig()))
    leader.joints_rad = START_RAD + 0.2
    real = ["--robot.type=rm75", "--robot.backend=realman", f"--robot.host={arm.host}", "--robot.rig_cameras=false"]
    gello = ["--teleop.type=rm75", "--teleop.input=gello", f"--teleop.device={leader.device}"]
    terminal = Terminal(*line("lerobot-teleoperate", *real, *gello, f"--teleop.direct={direct}"), is_module=False)
    closing.callback(terminal.close)
    terminal.shows("Type yes")
    terminal.press("yes\n")
    terminal.shows("press Enter")
    assert not arm.names(FRAME)
    terminal.confirm_until(lambda: arm.names(FRAME) and np.abs(sent_rad(arm)[-1] - leader.joints_rad).max() < 0.01)
    terminal.press("x")
    terminal.shows("stop requested")
    assert terminal.quit() == 0


def test_record_on_the_emulated_arm_shares_the_keys(serve, emulate, closing):
    arm = emulate()
    real = ["--robot.type=rm75", "--robot.backend=realman", f"--robot.host={arm.host}", "--robot.rig_cameras=false"]
    headset = ["--teleop.type=rm75", f"--teleop.device={serve('xr')[1]}", "--robot.yes=true"]
    terminal = Terminal(*line("lerobot-record", *real, *headset, *RECORD, "--dataset.num_episodes=1"), is_module=False)
    closing.callback(terminal.close)
    terminal.shows("Recording episode 0")
    terminal.confirm_until(lambda: len(arm.names(FRAME)) > 200)
    terminal.press("x")
    terminal.shows("stop requested")
    terminal.press("\x1b[C")
    terminal.shows("Right arrow key pressed")
    assert terminal.process.wait(60) == 0
    states, actions, _ = columns()
    assert np.ptp(states[:, :7], axis=0).max() > 0.02 < np.ptp(actions[:, :7], axis=0).max()
