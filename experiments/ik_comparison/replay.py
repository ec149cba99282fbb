"""Replays the targets through each method: the damping sweep, the warm-up and the timed repeats."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.schema import Array
from envs.model.joint_limits import joint_limits
from envs.safety.limits import JointLimiter
from experiments.ik_comparison import methods
from experiments.ik_comparison.metrics import TIMINGS, Margin, Metrics, Samples, choose_damping, measure, summarise
from experiments.ik_comparison.trial import RATE_HZ, Trial

DAMPINGS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
TIMED_REPLAYS = 10
_AGREEMENT_RAD = 1e-5
_PROGRESS_CYCLES = 500

# Told the share of one replay that was just done.
Advance = Callable[[float], None]


class Replay(NamedTuple):
    """One row per cycle, as at its end."""

    joints_rad: Array
    solved: NDArray[np.bool_]
    limited: NDArray[np.bool_]
    solve_s: Array


@dataclass(frozen=True)
class Comparison:
    samples: dict[str, Samples]
    sweep: dict[float, Metrics]
    damping: float
    full_step: dict[str, Metrics]  # The baselines at the highest gain, which shows what the chosen one costs them.


def replay(trial: Trial, method: methods.Method, advance: Advance = lambda _: None) -> Replay:
    """The limiter's output is the next state. A failed solve holds the state, at rest."""
    count = len(trial.poses)
    result = Replay(
        np.empty((count, len(trial.start_rad))), np.zeros(count, bool), np.zeros(count, bool), np.empty(count)
    )
    limiter = JointLimiter(joint_limits(trial.config), trial.rig.dt_s)
    limiter.reset(trial.start_rad)
    for first in range(0, count, _PROGRESS_CYCLES):
        block = trial.poses[first : first + _PROGRESS_CYCLES]
        for cycle, pose in enumerate(block, first):
            started_s = time.perf_counter()
            target_rad = method(pose, limiter)
            result.solve_s[cycle] = time.perf_counter() - started_s
            if target_rad is None:
                limiter.reset(limiter.position_rad)
            else:
                limiter.step(target_rad)
                result.solved[cycle], result.limited[cycle] = True, bool(limiter.binding)
            result.joints_rad[cycle] = limiter.position_rad
        advance(len(block) / count)
    return result


def _measure(trial: Trial, name: str, runs: Replay, margin: Margin) -> Samples:
    if any(len(column) != len(trial.times_s) for column in runs):
        raise InputError(f"{name}: its result does not span the {len(trial.times_s)} cycles, so the experiment is void")
    return measure(trial, runs.joints_rad, runs.solved, runs.limited, margin)


def _check_agreement(name: str, first: Replay, again: Replay) -> None:
    if not (
        np.array_equal(first.solved, again.solved) and abs(first.joints_rad - again.joints_rad).max() < _AGREEMENT_RAD
    ):
        raise InputError(f"{name}: two replays of the same input disagree, so the experiment is void")


def replay_count(with_predictive: bool) -> int:
    return len(DAMPINGS) + 2 + (3 + with_predictive) * (1 + TIMED_REPLAYS)


def compare(trial: Trial, gain_per_s: float, margin: Margin, with_predictive: bool, advance: Advance) -> Comparison:
    def untimed(gain: float, damping: float | None) -> Metrics:
        method = methods.baseline(trial.rig, trial.arm, gain, damping)
        metrics = summarise(_measure(trial, "baseline", replay(trial, method, advance), margin))
        return {key: value for key, value in metrics.items() if key not in TIMINGS}

    sweep = {damping: untimed(gain_per_s, damping) for damping in DAMPINGS}
    damping = choose_damping(sweep)
    full_step = {"pinv": untimed(RATE_HZ, None), "dls": untimed(RATE_HZ, damping)}
    baseline = partial(methods.baseline, trial.rig, trial.arm, gain_per_s)
    # Every replay builds its method anew, so none shares any state with another.
    makers: dict[str, Callable[[], methods.Method]] = {
        "pinv": baseline,
        "dls": partial(baseline, damping),
        "qp": partial(methods.qp, trial.rig, trial.arm),
    }
    if with_predictive:
        makers["predictive"] = partial(methods.predictive, trial.rig, trial.arm, trial.start_rad)
    warm_ups = {name: replay(trial, make(), advance) for name, make in makers.items()}
    samples = {name: _measure(trial, name, warm_up, margin) for name, warm_up in warm_ups.items()}
    # The methods take turns, so that a busy moment of the machine falls on all alike.
    for _ in range(TIMED_REPLAYS):
        for name, make in makers.items():
            timed = replay(trial, make(), advance)
            _check_agreement(name, warm_ups[name], timed)
            samples[name]["solve_ms"] += 1000 * timed.solve_s / TIMED_REPLAYS
            samples[name]["solve_max_ms"] = np.maximum(samples[name]["solve_max_ms"], 1000 * timed.solve_s)
    return Comparison(samples, sweep, damping, full_step)
