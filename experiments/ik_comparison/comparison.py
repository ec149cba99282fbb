"""The whole experiment: the sweeps, then one warm-up and the timed replays of each method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from assets.base.errors import InputError
from experiments.ik_comparison import methods
from experiments.ik_comparison.causes import diagnose
from experiments.ik_comparison.metrics import TIMINGS, Margin, Metrics, Samples, measure, summarise
from experiments.ik_comparison.replay import Replay, replay, timed_s
from experiments.ik_comparison.trial import Trial
from experiments.ik_comparison.tuning import DAMPINGS, GAINS_PER_S, Tuning, tune

TIMED_REPLAYS = 10


@dataclass(frozen=True)
class Comparison:
    samples: dict[str, Samples]
    tuning: Tuning


def replay_count(added: Sequence[str]) -> int:
    """At least. The sweeps may take another round."""
    sweeps = 2 * len(GAINS_PER_S) + len(DAMPINGS) - 1
    return sweeps + 1 + len(added) + (len(methods.COMPARED) + len(added)) * TIMED_REPLAYS


def compare(
    trial: Trial, gain_per_s: float | None, margin: Margin, added: Sequence[str], advance: Callable[[], None]
) -> Comparison:
    """`advance` is called after each replay."""

    def replayed(name: str, method: methods.Method) -> Replay:
        result = replay(trial, method)
        if any(len(column) != len(trial.times_s) for column in result):
            raise InputError(
                f"{name}: its result does not span the {len(trial.times_s)} cycles, so the experiment is void"
            )
        advance()
        return result

    @cache
    def swept(gain: float, damping: float | None) -> Replay:
        return replayed("baseline", methods.baseline(trial, gain, damping))

    @cache
    def score(gain: float, damping: float | None) -> Metrics:
        metrics = summarise(measure(trial, swept(gain, damping), margin))
        return {key: value for key, value in metrics.items() if key not in TIMINGS}

    # A user's code runs first, so that a mistake in it shows at once.
    warm_ups = {name: replayed(name, methods.Added(trial, name)) for name in added}
    tuning = tune(score, gain_per_s)
    warm_ups |= {"pinv": swept(tuning.gain_per_s, None), "dls": swept(tuning.gain_per_s, tuning.damping)}
    swept.cache_clear()
    warm_ups["qp"] = replayed("qp", methods.qp(trial))
    # Every replay builds its method anew, so none shares any state with another.
    makers: dict[str, Callable[[], methods.Method]] = {
        "pinv": partial(methods.baseline, trial, tuning.gain_per_s),
        "dls": partial(methods.baseline, trial, tuning.gain_per_s, tuning.damping),
        "qp": partial(methods.qp, trial),
        **{name: partial(methods.Added, trial, name) for name in added},
    }
    samples = {
        name: measure(trial, warm_ups[name], margin) | diagnose(trial, warm_ups[name], make().bounds_rad)
        for name, make in makers.items()
    }
    # The methods take turns, so that a busy moment of the machine falls on all alike.
    for _ in range(TIMED_REPLAYS):
        for name, make in makers.items():
            solve_ms = 1000 * timed_s(trial, name, make(), warm_ups[name])
            samples[name]["solve_ms"] += solve_ms / TIMED_REPLAYS
            samples[name]["solve_max_ms"] = np.maximum(samples[name]["solve_max_ms"], solve_ms)
            advance()
    return Comparison(samples, tuning)
