"""`python -m experiments.bench_run`: start-up and replay speed of `twin.run`, on a short motion and a long one."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from assets.rig_file import load_rig
from experiments.measuring import timed, write_laps
from twin.scenario.loader import load_scenario
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Replay the demo's path as a 30 Hz pose CSV, once and then over and over."""

    seconds: float = 3600
    """The length of the long motion."""


def _measure(folder: Path, seconds: float) -> float:
    """Prints the figures, and returns the speed as a multiple of real time."""
    lap = load_scenario("demo", load_rig("default"), "right").motion.poses[:-1:3]
    path = write_laps(folder / "motion.csv", lap, seconds)
    whole_s, memory_mb, printed = timed("twin.run", "--rig", "default", "--scenario", path, "--json")
    summary = json.loads(printed)
    outside_s, speed = whole_s - summary["wall_s"], summary["duration_s"] / summary["wall_s"]
    print(
        f"{seconds:6.0f} s of motion: {speed:.1f}x real time, {summary['wall_s'] / summary['cycles'] * 1e3:.3f} ms a "
        f"cycle, {outside_s:.2f} s to start and end, {memory_mb:.0f} MB"
    )
    return float(speed)


def run(options: Options) -> int:
    with tempfile.TemporaryDirectory() as folder:
        speeds = [_measure(Path(folder), seconds) for seconds in (10, options.seconds)]
    return int(min(speeds) < 20)


if __name__ == "__main__":
    sys.exit(command(Options, run, "python -m experiments.bench_run"))
