"""`python -m experiments.acceptance`: is the tool within 5 mm and 2° half a second after its target stops?"""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

from assets.base.errors import check_range
from assets.base.schema import Array
from assets.rig import HARDWARE_SPEED_SCALE, Rig
from assets.rig_file import load_rig
from envs.arms import Arms
from experiments.holds import (
    ORIENTATION_TOLERANCE_DEG,
    POSITION_TOLERANCE_MM,
    bundled_holds,
    random_holds,
    within_tolerance,
)
from experiments.replay import replay
from twin.shell.cli import command, output_folder
from twin.solvers.table import make_solver


@dataclass(frozen=True)
class Options:
    """Judge the holds in simulation, each arm alone."""

    out: Path = Path("output/acceptance")
    """Where the JSON and the plot go."""
    holds: int = 200
    """Random holds per arm."""
    seed: int = 0
    """Seeds them."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    solver_rig: str | None = None
    """The rig that the solvers are told of, to see what a wrong tool does. Unset: the same."""
    judged_only: bool = False
    """Skip the cases that are only reported. The verdict is the same."""


class Case(NamedTuple):
    label: str
    solver: str
    servo: str
    judged: bool
    with_random: bool = True
    uncalibrated: bool = False  # As a real arm starts out: no servo model, and a quarter of the speed.


CASES = (
    Case("predictive, fast", "predictive", "fast", judged=True),
    Case("single-step, ideal", "single-step", "ideal", judged=True, with_random=False),
    Case("single-step, fast", "single-step", "fast", judged=False),
    Case("uncalibrated, slow", "predictive", "slow", judged=False, uncalibrated=True),
)


class Result(NamedTuple):
    case: Case
    arm: str
    errors: Array  # One row per hold: millimetres, degrees.
    solves_ms: Array
    overruns: int  # Cycles whose step took longer than the period.

    def as_dict(self) -> dict[str, Any]:
        median_ms, p99_ms, max_ms = np.percentile(self.solves_ms, [50, 99, 100]).tolist()
        return {
            **{"case": self.case.label, "arm": self.arm, "judged": self.case.judged},
            **{"holds": len(self.errors), "met": int(within_tolerance(self.errors).sum())},
            **dict(zip(("worst_mm", "worst_deg"), self.errors.max(axis=0).tolist(), strict=True)),
            **{"solve_median_ms": median_ms, "solve_p99_ms": p99_ms, "solve_max_ms": max_ms},
            **{"cycles": len(self.solves_ms), "overruns": self.overruns, "errors_mm_deg": self.errors.tolist()},
        }


def measure(options: Options, rig: Rig, arm: str) -> list[Result]:
    bundled, random = bundled_holds(rig, arm), list(random_holds(rig, arm, options.holds, options.seed))
    results = []
    for case in CASES:
        if options.judged_only and not case.judged:
            continue
        simulated = rig.with_arm(arm, speed_scale=HARDWARE_SPEED_SCALE) if case.uncalibrated else rig
        arms = Arms(arm=arm, rig=simulated, servo=case.servo)
        believed = Arms(
            arm=arm, rig=options.solver_rig or simulated, servo="ideal" if case.uncalibrated else case.servo
        )
        solver, holds = make_solver(case.solver, believed, arm), bundled + random * case.with_random
        runs = [replay(arms, solver, hold.scenario) for hold in holds]
        errors = np.vstack([run.errors()[hold.checks] for run, hold in zip(runs, holds, strict=True)])
        overruns = sum(int((run.steps_s > rig.dt_s).sum()) for run in runs)
        results.append(Result(case, arm, errors, np.concatenate([run.solves_s for run in runs]) * 1e3, overruns))
    return results


def _print_table(rows: Sequence[dict[str, Any]]) -> None:
    table = Table("Case", "Arm", "Met", "Worst mm / °", "Solve ms", "Overruns", "Verdict", box=None, pad_edge=False)
    table.caption = f"Simulated holds within {POSITION_TOLERANCE_MM:g} mm and {ORIENTATION_TOLERANCE_DEG:g}°. "
    table.caption += "Solve: median / p99. Uncalibrated: no lag compensation, at quarter speed."
    for row in rows:
        table.add_row(
            *(row["case"], row["arm"], f"{row['met']}/{row['holds']}"),
            f"{row['worst_mm']:.2f} / {row['worst_deg']:.2f}",
            f"{row['solve_median_ms']:.2f} / {row['solve_p99_ms']:.2f}",
            str(row["overruns"]),
            ("pass" if row["met"] == row["holds"] else "FAIL") if row["judged"] else "reported",
        )
    Console(width=100).print(table)


def _plot(results: Sequence[Result], period_ms: float, path: Path) -> None:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    holds, times = figure.subplots(1, 2)
    for case, colour, marker in zip(CASES, ("#0072B2", "#009E73", "#E69F00", "#CC79A7"), "o^sx", strict=True):
        own = [result for result in results if result.case == case]
        if not own:
            continue
        errors = np.maximum(np.vstack([result.errors for result in own]), 1e-3)
        holds.loglog(*errors.T, marker, color=colour, markersize=3, alpha=0.7, label=case.label)
        label = f"{case.label}: {sum(result.overruns for result in own)} overruns"
        times.ecdf(np.concatenate([result.solves_ms for result in own]), color=colour, label=label)
    limits = [POSITION_TOLERANCE_MM] * 2, [ORIENTATION_TOLERANCE_DEG] * 2
    holds.plot([1e-3, *limits[0]], [*limits[1], 1e-3], "k--", linewidth=1, label="tolerance")
    holds.set(title="Error 0.5 s after the target stops (floor 0.001)", xlabel="position, mm", ylabel="orientation, °")
    times.axvline(period_ms, color="k", linestyle="--", linewidth=1, label="cycle period")
    times.set(title="Solve time", xlabel="ms", ylabel="share of cycles", xscale="log")
    for axes in (holds, times):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    figure.savefig(path, dpi=130)


def run(options: Options) -> int:
    check_range("--holds", options.holds, 0)
    check_range("--seed", options.seed, 0)
    rig, out = load_rig(options.rig), output_folder(options.out)
    with ProcessPoolExecutor(len(rig.arms)) as pool:
        found = [result for each in pool.map(partial(measure, options, rig), rig.arms) for result in each]
    results = sorted(found, key=lambda result: CASES.index(result.case))
    rows = [result.as_dict() for result in results]
    for row, result in zip(rows, results, strict=True):
        # Restarting from the measured joints, `single-step` can only crawl on an arm with springs.
        row["judged"] &= not (result.case.solver == "single-step" and rig.arm(result.arm).robot.impedance)
    passed = all(row["met"] == row["holds"] for row in rows if row["judged"])
    _print_table(rows)
    (out / "acceptance.json").write_text(
        json.dumps({"passed": passed, "rig": rig.source, "seed": options.seed, "results": rows}, indent=1)
    )
    _plot(results, rig.dt_s * 1e3, out / "acceptance.png")
    verdict = "passed" if passed else "FAILED"
    print(f"Acceptance {verdict} on the rig {rig.source}. Wrote acceptance.json and acceptance.png in {out}")
    return 0 if passed else 1


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run, "twin acceptance", argv)


if __name__ == "__main__":
    sys.exit(main())
