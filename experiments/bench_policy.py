"""The scripted picker's success rate, motion under inference delay, and the whole learning loop."""

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from assets.base.errors import RunError, check_range
from assets.rig_file import load_rig
from experiments.measuring import served, timed
from hw.openpi import Message, serving
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Cycle, Observer
from twin.shell.cli import command

DELAYS_MS = (80, 300)
TURN_RAD_S = 0.2
SETTLING_CYCLES = 90
MIN_PICKER_RATE = 0.95
MIN_SPEED_SHARE = 0.5  # Slower than this counts as a pause.
MIN_POLICY_RATE = 0.75


@dataclass(frozen=True)
class Options:
    """Measure the picker, the policy input and the nearest-neighbour policy, on the default rig."""

    seeds: int = 100
    """Trials of the scripted picker."""
    seconds: float = 20.0
    """Of steady motion at each inference delay."""
    picks: int = 20
    """Demonstrations to record, and trials of the policy at each delay. 0 skips the loop."""


class _LastJoint(Observer):
    def __init__(self) -> None:
        self.angles_rad: list[float] = []

    def observe(self, cycle: Cycle) -> None:
        arm = cycle.arms["right"]
        if arm.command_rad is not None and arm.joints_rad is not None:
            self.angles_rad.append(arm.joints_rad[-1])


def _steady_motion(delay_ms: int, seconds: float) -> bool:
    """A policy that asks the last joint to turn on steadily from wherever it was seen."""

    def infer(request: Message) -> Message:
        time.sleep(delay_ms / 1000)
        rows = np.tile(request["observation/state"], (50, 1))
        rows[:, -2] += TURN_RAD_S * (np.arange(50) + 10) / 30
        return {"actions": rows}

    joint, on_wall_clock = _LastJoint(), load_rig("default", {"policy": {"delay_s": None}})
    with serving(infer, {}, "127.0.0.1", 0) as address:
        summary = run(RunOptions(policy=address, duration=seconds), on_wall_clock, [joint])
    if summary.exit_code:
        raise RunError(summary.ended_by)
    shares = np.diff(joint.angles_rad[SETTLING_CYCLES:]) * 90 / TURN_RAD_S
    print(
        f"{delay_ms} ms of inference: {shares.min():.0%} to {shares.max():.0%} of the asked speed, "
        f"{summary.late_cycles} of {summary.cycles} cycles late"
    )
    return bool(shares.min() >= MIN_SPEED_SHARE)


def _success_rate(label: str, *arguments: object) -> float:
    trials = timed("twin.trials", "--rig", "default", "--json", *arguments)
    result = json.loads(trials.stdout)
    print(f"{label}: {result['successes']} of {result['trials']} succeeded, in {trials.seconds:.1f} s", flush=True)
    return float(result["success_rate"])


def _learning_loop(picks: int, folder: Path) -> bool:
    demos, rates = folder / "demos", []
    _success_rate(f"Recording {picks} picks", "--count", picks, "--record", demos)
    with served("policy", demos, "--rig", "default") as address:
        for delay_ms in DELAYS_MS:
            (folder / "rig.yaml").write_text(f"policy: {{delay_s: {delay_ms / 1000}}}")
            unseen = ("--first-seed", 1000, "--count", picks, "--rig", folder / "rig.yaml")
            rates.append(_success_rate(f"Policy at {delay_ms} ms", "--policy", address, *unseen))
    return min(rates) >= MIN_POLICY_RATE


def benchmark(options: Options) -> int:
    check_range("--seeds", options.seeds, 1)
    check_range("--picks", options.picks, 0)
    check_range("--seconds", options.seconds, 3, 25)  # The joint's range allows no more.
    met = [_success_rate(f"Picker on {options.seeds} seeds", "--count", options.seeds) >= MIN_PICKER_RATE]
    met += [_steady_motion(delay_ms, options.seconds) for delay_ms in DELAYS_MS]
    if options.picks:
        with tempfile.TemporaryDirectory() as folder:
            met.append(_learning_loop(options.picks, Path(folder)))
    print("Every target was met." if all(met) else "A target was missed.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(command(Options, benchmark, "python -m experiments.bench_policy"))
