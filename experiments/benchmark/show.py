"""Prints and draws the benchmark's results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table
from rich.text import Text

from experiments.benchmark.peers import PREVIEWING
from experiments.benchmark.timing import MINK_CYCLE, MINK_STEP, OUR_CYCLE, OUR_STEP
from experiments.benchmark.tracking import Figures, Ratios, Score, ratios_to_peer

_COLOURS = ("#0072B2", "#BBBBBB", "#888888", "#E69F00", "#CC79A7", "#009E73")
_console = Console(width=160)


def _cells(figures: Figures) -> list[str]:
    errors = f"{figures.position_mm:.2f} / {figures.orientation_deg:.3f}"
    return [errors, f"{figures.jerk_deg_s3:.0f}", f"{figures.at_limit:.0%}"]


def print_scores(scores: Sequence[Score]) -> None:
    ours = scores[0]
    stops = ("Overshoot mm\nsmooth / abrupt", "Settling s\nsmooth / abrupt", "Holds\nmet") if ours.smooth else ()
    table = Table(
        ours.condition, "Error\nmm / °", "Jerk\n°/s³", "At\nlimit", "Step\nms", *stops, "Best setting", box=None
    )
    for score in scores:
        cells = [*_cells(score.all), f"{score.step_ms:.2f}"]
        if score.smooth and score.abrupt:
            cells += [
                f"{score.smooth.overshoot_mm:.1f} / {score.abrupt.overshoot_mm:.1f}",
                f"{score.smooth.settling_s:.2f} / {score.abrupt.settling_s:.2f}",
                f"{score.holds_met:.0%}",
            ]
        elif stops:
            cells += [""] * len(stops)
        table.add_row(score.method, *cells, score.setting)
    _console.print(table)


def print_ratios(ours: Score, by_group: Mapping[str, Ratios]) -> None:
    columns = "Error\nmm / °", "Jerk\n°/s³", "At\nlimit", "Times lower:\nposition / orientation / jerk", "Than"
    table = Table(ours.method, *columns, box=None)
    for group, found in by_group.items():
        ratios = f"{found.position:.2f} / {found.orientation:.2f} / {found.jerk:.2f}"
        table.add_row(Text(group), *_cells(ours.groups[group]), ratios, found.peer)
    _console.print(table, "")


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
    figure = Figure(figsize=(10, 1.55 * len(results) + 0.2), layout="constrained")
    grid = figure.subplots(len(results), 3, sharey=True, squeeze=False)
    for row, every in zip(grid, results, strict=True):
        scores = [score for score in every if score.method != PREVIEWING]
        columns, names = np.array([score.all[:3] for score in scores]).T, ("error, mm", "error, °", "jerk, 1000 °/s³")
        columns[2] /= 1000
        for axes, values, ratio, name in zip(row, columns, ratios_to_peer(scores[0], scores)[1:], names, strict=True):
            _bars(axes, scores, values, f"{name}: {ratio:.1f} times lower")
        row[0].set_title(scores[0].condition, loc="left", fontsize=11, fontweight="bold")
    grid[0, 0].invert_yaxis()
    figure.savefig(path, dpi=130)


def draw_stops(results: Sequence[Sequence[Score]], path: Path) -> None:
    stopped = [[each for each in scores if each.smooth] for scores in results if scores[0].smooth]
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
