"""The programs and commands of the released manual still run. The files in `stored/manual_1` are never edited."""

import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from experiments.measuring import write_laps
from tests.hands import running, until

STORED = Path(__file__).parent / "stored"
RIGHT = load_rig("default").arm("right")
START_POSE = Kinematics(RIGHT).tcp_pose(RIGHT.start_rad)


@pytest.fixture(autouse=True)
def _manual(_own_folder):
    shutil.copytree(STORED / "manual_1", "manual")
    for file in Path("manual").glob("*.yaml"):
        shutil.copy(file, ".")
    shutil.copytree(STORED / "format_1" / "takes", "DIR")
    write_laps(Path("motion.csv"), START_POSE[None], seconds=0.5)


def test_the_joint_env_program():
    names = runpy.run_path("manual/joint_env.py")
    assert names["observation"][:7] == pytest.approx(names["action"][:7], abs=1e-3)


def test_the_tcp_env_program():
    names = runpy.run_path("manual/tcp_env.py")
    assert names["info"]["tcp_pose"][0, :3] == pytest.approx(names["pose"][:3], abs=1e-3)


def test_the_episode_program(capsys):
    runpy.run_path("manual/read_episodes.py")
    assert capsys.readouterr().out.count("gripper_width") == 22


@pytest.mark.realtime
def test_the_pose_source_program():
    with running("webxr", "0") as loop:
        address = loop.source.url.replace("http", "ws") + "ws"
        subprocess.run([sys.executable, "manual/pose_source.py", address], check=True, timeout=60)
        until(lambda: loop.stops)
        assert loop.arm.tcp_pose[:3] - START_POSE[:3] == pytest.approx(np.array([0, 0, 0.05]), abs=0.004)


@pytest.mark.parametrize("line", (STORED / "manual_1" / "commands.txt").read_text().splitlines())
def test_the_commands(line):
    program, *arguments = shlex.split(line)
    done = subprocess.run([Path(sys.executable).with_name(program), *arguments], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
