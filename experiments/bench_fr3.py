"""`python -m experiments.bench_fr3`: how closely an FR3 follows an emulated GELLO, in simulation and through franky."""

import contextlib
import sys
import time
from dataclasses import dataclass

import numpy as np

from assets.base.errors import check_range
from assets.base.schema import Array
from assets.rig import Backend
from assets.rig_file import load_rig
from assets.settings.gello import Baud
from experiments.measuring import lateness, report, served
from hw.emulators.gello import GelloEmulator
from hw.gello import Assembly
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Cycle, Observer
from twin.serve.gello import PAUSE_S, SWAY_DEG, SWAY_S, sway
from twin.shell.cli import command

LAGS_S = np.arange(0, 0.6, 0.001)


@dataclass(frozen=True)
class Options:
    """Time the whole way from the leader's shafts to the follower's measured joints, on a scripted sway."""

    seconds: float = 64.0
    """Per backend."""
    baud: Baud = 57_600
    """Of the leader's bus."""


class _Log(Observer):
    def __init__(self) -> None:
        self.rows: list[list[float]] = []

    def observe(self, cycle: Cycle) -> None:
        arm = cycle.arms["right"]
        if arm.joints_rad is not None and arm.command_rad is not None:
            self.rows.append([cycle.now_s, *arm.command_rad, *arm.joints_rad])


def lags_ms(times_s: Array, moved_deg: Array) -> Array:
    """For each joint, the delay of the sway that fits its motion best."""
    grid_s = np.arange(times_s[0] - LAGS_S[-1], times_s[-1], 0.005)
    shares, followed = [sway(t_s) for t_s in grid_s], moved_deg / SWAY_DEG
    misfits = [(followed - np.interp(times_s - lag_s, grid_s, shares)[:, None]).var(axis=0) for lag_s in LAGS_S]
    best_s: Array = LAGS_S[np.argmin(misfits, axis=0)]
    return 1000 * best_s


def _row(label: str, values: Array, digits: int) -> None:
    print(f"  {label:<26}" + "".join(f"{value:7.{digits}f}" for value in values))


def measure(backend: Backend, host: str | None, options: Options) -> bool:
    stock = load_rig("fr3").arm("right")
    rig = load_rig("fr3", {"arms": {"right": {"gello": {"robot": "fr3", "baud": options.baud}}}})
    assembly, log, began_s = Assembly(rig, "right"), _Log(), list[float]()

    def angles_rad(t_s: float) -> Array:
        if t_s and not began_s:
            began_s.append(time.monotonic() - t_s)
        return assembly.raw_rad(stock.start_rad + sway(t_s) * np.radians(SWAY_DEG), 1 - sway(t_s))

    with contextlib.closing(GelloEmulator(assembly.ids, angles_rad, options.baud)) as leader:
        driven = RunOptions(backend, input="gello", device=leader.device, host=host, duration=options.seconds, yes=True)
        summary = run(driven, rig, [log])
    if stops := [stop.reason for stop in summary.stops if stop.reason != summary.ended_by] or summary.exit_code:
        return report(False, f"{backend}: the arm was stopped: {stops}. Ended by: {summary.ended_by}")
    met, late = lateness(summary.late_cycles, summary.cycles)
    report(met, f"{backend}: {late}")
    rows = np.array(log.rows)
    times_s = rows[:, 0] - began_s[0]
    commands_deg, joints_deg = (np.degrees(part - stock.start_rad) for part in np.hsplit(rows[:, 1:], 2))
    errors_deg = joints_deg - np.outer([sway(t_s) for t_s in times_s], SWAY_DEG)
    at_rest = (times_s > SWAY_S) & (np.abs(times_s % (PAUSE_S + SWAY_S) - 0.9 * PAUSE_S) < 0.1 * PAUSE_S)
    _row("joint", np.arange(1, 8, dtype=np.float64), 0)
    _row("lag of the command, ms", lags_ms(times_s, commands_deg), 0)
    _row("lag of the joint, ms", lags_ms(times_s, joints_deg), 0)
    _row("error, degrees RMS", np.sqrt((errors_deg**2).mean(axis=0)), 2)
    _row("error, degrees at worst", np.abs(errors_deg).max(axis=0), 2)
    _row("error at rest, degrees", np.abs(errors_deg[at_rest]).max(axis=0), 2)
    return met


def bench(options: Options) -> int:
    check_range("--seconds", options.seconds, 10, 3600)
    met = measure("sim", None, options)
    with served("franky") as host:
        met &= measure("franky", host, options)
    return int(not met)


if __name__ == "__main__":
    sys.exit(command(Options, bench, "python -m experiments.bench_fr3"))
