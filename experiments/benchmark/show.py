"""Prints and draws the benchmark's results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

from experiments.benchmark.timing import MINK_CYCLE, MINK_STEP, OUR_CYCLE, OUR_STEP
from experiments.benchmark.tracking import Score, lead

_COLOURS = ("#0072B2", "#BBBBBB", "#888888", "#E69F00", "#CC79A7", "#009E73")
_console = Console(width=140)


def print_scores(scores: Sequence[Score]) -> None:
    ours = scores[0]
    stops = ("Overshoot mm\nsmooth / abrupt", "Settling s\nsmooth / abrupt", "Holds\nmet") if ours.smooth else ()
    table = Table(ours.condition, "Error\nmm / °", "Times\nours", "Step\nms", *stops, "Best setting", box=None)
    for score in scores:
        cells = [
            f"{score.position_mm:.2f} / {score.orientation_deg:.3f}",
            f"{score.position_mm / ours.position_mm:.2f} / {score.orientation_deg / ours.orientation_deg:.2f}",
            f"{score.step_ms:.2f}",
        ]
        if score.smooth and score.abrupt:
            cells += [
                f"{score.smooth.overshoot_mm:.1f} / {score.abrupt.overshoot_mm:.1f}",
                f"{score.smooth.settling_s:.2f} / {score.abrupt.settling_s:.2f}",
                f"{score.holds_met:.0%}",
            ]
        table.add_row(score.method, *cells, score.setting)
    _console.print(table)
    best, position, orientation = lead(scores)
    print(f" Against the best peer, {best.method}: {position:.2f}x in position, {orientation:.2f}x in orientation\n")


def print_times(times: Mapping[str, Mapping[str, float]]) -> None:
    table = Table("Time, one process at a time", "Median ms", "p99 ms", box=None)
    for label, found in times.items():
        table.add_row(label, f"{found['median_ms']:.3f}", f"{found['p99_ms']:.3f}")
    _console.print(table)
    step, cycle = (
        times[a]["median_ms"] / times[b]["median_ms"] for a, b in ((OUR_STEP, MINK_STEP), (OUR_CYCLE, MINK_CYCLE))
    )
    print(f" Ours over mink's: step {step:.2f}x, whole cycle {cycle:.2f}x")


def _bars(axes: Axes, scores: Sequence[Score], values: Sequence[float], label: str) -> None:
    bars = axes.barh([score.method for score in scores], values, color=_COLOURS[: len(scores)])
    axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.set(xlim=(0, 1.35 * max(*values, 0.01)), xticks=[], xlabel=label)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw_tracking(results: Sequence[Sequence[Score]], path: Path) -> None:
    figure = Figure(figsize=(2.3 * len(results) + 1.5, 4.6), layout="constrained")
    grid = figure.subplots(2, len(results), sharey=True, squeeze=False)
    for column, scores in enumerate(results):
        _, *ratios = lead(scores)
        errors = [score.position_mm for score in scores], [score.orientation_deg for score in scores]
        for axes, values, ratio, unit in zip(grid[:, column], errors, ratios, ("mm", "°"), strict=True):
            _bars(axes, scores, values, f"RMS error, {unit}: {ratio:.1f}x ahead")
        grid[0, column].set_title(scores[0].condition, fontsize=11)
    grid[0, 0].invert_yaxis()
    figure.savefig(path, dpi=130)


def draw_stops(results: Sequence[Sequence[Score]], path: Path) -> None:
    stopped = [scores for scores in results if scores[0].smooth]
    labels = ("overshoot, smooth stop, mm", "overshoot, abrupt stop, mm", "settling, abrupt stop, s", "step time, ms")
    figure = Figure(figsize=(12, 2 * len(stopped) + 0.5), layout="constrained")
    grid = figure.subplots(len(stopped), len(labels), sharey=True, squeeze=False)
    for row, scores in zip(grid, stopped, strict=True):
        columns = np.array([(s.smooth[0], *s.abrupt, s.step_ms) for s in scores if s.smooth and s.abrupt]).T
        for axes, values, label in zip(row, columns, labels, strict=True):
            _bars(axes, scores, values, label)
        row[0].set_ylabel(scores[0].condition)
    grid[0, 0].invert_yaxis()
    figure.savefig(path, dpi=130)
