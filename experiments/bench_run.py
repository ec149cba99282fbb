"""`python -m experiments.bench_run`: start-up and replay speed of `twin.run`, on a short motion and a long one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from assets.rig_file import load_rig
from twin.cli import command
from twin.pose_csv import COLUMNS
from twin.scenario import load_scenario


@dataclass(frozen=True)
class Options:
    """Replay the demo's path as a 30 Hz pose CSV, once and then over and over."""

    seconds: float = 3600
    """The length of the long motion."""


def _measure(folder: Path, seconds: float) -> float:
    """Prints the figures, and returns the speed as a multiple of real time."""
    lap = load_scenario("demo", load_rig("default"), "right").motion.poses[:-1:3]
    rows = np.arange(round(seconds * 30) + 1)
    path = folder / "motion.csv"
    np.savetxt(
        path, np.column_stack([rows / 30, lap[rows % len(lap)]]), "%.6f", ",", header=",".join(COLUMNS), comments=""
    )
    started_s = time.perf_counter()
    arguments = [sys.executable, "-m", "twin.run", "--rig", "default", "--scenario", str(path), "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        summary = json.load(process.stdout)
        memory_mb = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    outside_s, speed = time.perf_counter() - started_s - summary["wall_s"], summary["duration_s"] / summary["wall_s"]
    print(
        f"{seconds:6.0f} s of motion: {speed:.1f}x real time, {summary['wall_s'] / summary['cycles'] * 1e3:.3f} ms a "
        f"cycle, {outside_s:.2f} s to start and end, {memory_mb:.0f} MB"
    )
    return float(speed)


def run(options: Options) -> int:
    with tempfile.TemporaryDirectory() as folder:
        speeds = [_measure(Path(folder), seconds) for seconds in (10, options.seconds)]
    return int(min(speeds) < 20)


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run, "experiments.bench_run", argv)


if __name__ == "__main__":
    sys.exit(main())
