"""samples.csv and summary.json, and the check that the two agree."""

import csv
import json
import math
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from assets.base.errors import InputError
from experiments.ik_comparison.causes import NAMED, NEAR_SINGULAR
from experiments.ik_comparison.comparison import TIMED_REPLAYS, Comparison
from experiments.ik_comparison.events import find_events
from experiments.ik_comparison.metrics import Margin, Samples, summarise
from experiments.ik_comparison.trial import ACCELERATION_DEG_S2, RATE_HZ, SPEED_DEG_S, Trial
from experiments.ik_comparison.tuning import best_gain
from twin.solvers.iteration import MAX_ITERATIONS, ORIENTATION_TOLERANCE_RAD, POSITION_TOLERANCE_M
from twin.solvers.iterative import GUIDE_DEG_S

SAMPLES, SUMMARY, ANALYSIS = "samples.csv", "summary.json", "analysis_2.3.4.md"
FIGURES = ("figure_2_11_tracking_error", "figure_2_12_joint_constraints", "figure_2_13_summary")
FILES = (SAMPLES, SUMMARY, *(f"{figure}.{kind}" for figure in FIGURES for kind in ("svg", "png")), ANALYSIS)
_PROJECT = Path(__file__).parents[2]

Summary = dict[str, Any]


def _git_commit() -> str | None:
    """With `-dirty` after uncommitted changes; None for an installed copy."""
    if not (_PROJECT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=_PROJECT, capture_output=True, text=True, check=False).stdout.strip() or None


def make_summary(trial: Trial, comparison: Comparison, gain_given: bool, margin: Margin) -> Summary:
    tuning = comparison.tuning
    return {
        "input": trial.origin,
        "git_commit": _git_commit(),
        "versions": {name: metadata.version(name) for name in ("rm75-twin", "placo", "pin", "numpy")},
        "parameters": {
            "rate_hz": RATE_HZ,
            "max_iterations": MAX_ITERATIONS,
            "position_tolerance_m": POSITION_TOLERANCE_M,
            "orientation_tolerance_rad": ORIENTATION_TOLERANCE_RAD,
            "speed_deg_s": SPEED_DEG_S,
            "acceleration_deg_s2": ACCELERATION_DEG_S2,
            "gain_per_s": tuning.gain_per_s,
            "near_singular": NEAR_SINGULAR,
            "margin": margin,
            "timed_replays": TIMED_REPLAYS,
            "urdf": str(trial.config.robot.urdf),
            "tcp": trial.config.tool.tcp,
            "elbow_joint": None if trial.config.robot.elbow is None else trial.config.robot.elbow + 1,
            "qp": trial.config.qp.model_dump() | {"j3_guide_deg_s": GUIDE_DEG_S},
        },
        "gain": {
            "gain_per_s": tuning.gain_per_s,
            "given": gain_given,
            "best_per_s": best_gain(tuning.gains),
            "sweep": [{"gain_per_s": gain} | results for gain, results in tuning.gains.items()],
        },
        "dls": {
            "damping": tuning.damping,
            "sweep": [{"damping": damping} | metrics for damping, metrics in tuning.dampings.items()],
        },
        "metrics": {name: summarise(samples) for name, samples in comparison.samples.items()},
        "events": {name: find_events(samples) for name, samples in comparison.samples.items()},
        "files": FILES,
    }


def _names(key: str) -> list[str]:
    """What the file has for each number of a named column."""
    return [member.name.lower() if member else "" for member in NAMED[key]]


def write_tables(folder: Path, samples: dict[str, Samples], summary: Summary) -> None:
    with (folder / SAMPLES).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["method", *next(iter(samples.values()))])
        for name, columns in samples.items():
            cells = (np.take(_names(key), column) if key in NAMED else column for key, column in columns.items())
            writer.writerows((name, *row) for row in zip(*(column.tolist() for column in cells), strict=True))
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", "utf-8", "replace")


def read_tables(folder: Path) -> tuple[dict[str, Samples], Summary]:
    """The two files as saved, once they are seen to agree. Figures and text are made from nothing else."""
    summary: Summary = json.loads((folder / SUMMARY).read_text("utf-8"))
    names = list(summary["metrics"])
    with (folder / SAMPLES).open(encoding="utf-8") as file:
        header = file.readline().strip().split(",")
        converters: dict[int | str, Any] = {0: names.index}
        converters |= {header.index(key): _names(key).index for key in NAMED}
        table = np.loadtxt(file, delimiter=",", converters=converters)
    samples = {name: dict(zip(header, table[table[:, 0] == index].T, strict=True)) for index, name in enumerate(names)}
    for name, columns in samples.items():
        for key, value in summarise(columns).items():
            if not math.isclose(value, summary["metrics"][name][key], rel_tol=1e-9):
                raise InputError(f"{SAMPLES} and {SUMMARY} disagree on {name}'s {key}, so the experiment is void")
        if find_events(columns) != summary["events"][name]:
            raise InputError(f"{SAMPLES} and {SUMMARY} disagree on {name}'s events, so the experiment is void")
    return samples, summary
