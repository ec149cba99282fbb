"""The env's speed beside robosuite's Lift and gym-aloha's insertion, and what a second worker gains."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from assets.rig_file import load_rig
from envs.env import ArmEnv
from experiments import other_envs
from experiments.measuring import command_line, timed
from twin.shell.cli import command
from twin.tcp_env import TcpControl

PIXELS = 128


@dataclass(frozen=True)
class Options:
    """In simulated seconds per CPU second. Ours gets each other env's rate, kind of action and number of arms."""

    robosuite: Path | None = None
    """A Python that has robosuite."""
    aloha: Path | None = None
    """A Python that has gym-aloha."""
    seconds: float = 5.0
    """Of CPU time for each figure."""
    episodes: int = 100
    """To multiply with one worker and with two. 0 skips that."""


def _ours(like: str, pixels: int) -> other_envs.Stepper:
    size, rng = {"width": pixels or PIXELS, "height": pixels or PIXELS}, np.random.default_rng(0)
    rig = load_rig("default", {"cameras": dict.fromkeys(("cam_high", "cam_wrist"), size)})
    arm, rate_hz = ("right", 20) if like == "robosuite" else ("both", 50)
    env = ArmEnv(arm=arm, rig=rig, task="cube", obs_type="pixels_agent_pos" if pixels else "state", control_hz=rate_hz)
    start = env.reset(seed=0)[0]["agent_pos"]
    if like == "aloha":
        return env.reset, lambda: env.step(start + rng.uniform(-0.02, 0.02, len(start))), 1 / rate_hz
    tcp, longest = TcpControl(env, delta=True), np.array([0.01] * 3 + [0.1] * 3 + [1])  # As robosuite scales its 0.2.
    return tcp.reset, lambda: tcp.step(rng.uniform(-longest, longest)), 1 / rate_hz


def _compare(name: str, python: Path | None, pixels: int, seconds: float) -> None:
    ours, beside = other_envs.speed(_ours(name, pixels), seconds), ""
    if python:
        line = [str(python), "-P", other_envs.__file__, name, str(pixels), str(seconds)]
        environment = os.environ | {"MUJOCO_GL": "egl", "LP_NUM_THREADS": "0", "PYTHONPATH": ""}
        theirs = float(subprocess.run(line, env=environment, stdout=subprocess.PIPE, check=True).stdout.split()[-1])
        beside = f", theirs {theirs:.2f}: {ours / theirs:.1f} times"
    print(f"{name}, {f'two cameras of {pixels} px' if pixels else 'state'}: ours {ours:.2f}{beside}", flush=True)


def _workers(episodes: int, folder: Path) -> None:
    rig = folder / "rig.yaml"
    rig.write_text(
        json.dumps({"cameras": {name: {"width": PIXELS, "height": PIXELS} for name in ("cam_high", "cam_wrist")}})
    )
    timed("twin.trials", "--rig", rig, "--task", "cube", "--count", 10, "--workers", 2, "--record", folder / "takes")
    seconds = []
    for workers in (1, 2):
        out = folder / str(workers)
        arguments = folder / "takes", "--rig", rig, "--count", episodes, "--workers", workers, "--out", out
        started_s = time.monotonic()
        # Not with `timed`, whose watch of the memory would take from the second worker's core.
        subprocess.run(command_line("twin.multiply", *arguments), capture_output=True, check=True)
        seconds.append(time.monotonic() - started_s)
    megabytes = sum(path.stat().st_size for path in out.iterdir()) / 1e6 / episodes
    print(f"An episode takes {seconds[0] / episodes:.2f} s and {megabytes:.2f} MB.")
    print(f"Two workers are {seconds[0] / seconds[1]:.2f} times as quick as one.")


def benchmark(options: Options) -> int:
    for name, python in (("robosuite", options.robosuite), ("aloha", options.aloha)):
        for pixels in (0, PIXELS):
            _compare(name, python, pixels, options.seconds)
    if options.episodes:
        with tempfile.TemporaryDirectory() as folder:
            _workers(options.episodes, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(command(Options, benchmark, "python -m experiments.bench_env"))
