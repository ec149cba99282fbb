"""Chooses the baselines' shared gain and the DLS damping on the trajectory, both by one rule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from experiments.ik_comparison.metrics import Metrics

GAINS_PER_S = (12.0, 18.0, 30.0, 45.0, 90.0)  # The last is a full step. Lower ones mostly run out of iterations.
DAMPINGS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)

# From a gain and a damping, the metrics of a whole replay. No damping is the pseudo-inverse.
Score = Callable[[float, float | None], Metrics]


@dataclass(frozen=True)
class Tuning:
    gain_per_s: float
    damping: float
    gains: dict[float, dict[str, Metrics]]  # Both baselines at each gain, DLS with the chosen damping.
    dampings: dict[float, Metrics]  # DLS at the chosen gain.


def rank(results: Iterable[Metrics]) -> tuple[float, ...]:
    """Lower is better: by success rate, then normalised error, then peak joint speed, each as a mean of the results."""
    success, error, speed = zip(
        *((each["success_percent"], each["normalised_error"], each["max_joint_speed_deg_s"]) for each in results),
        strict=True,
    )
    return round(-fmean(success), 9), round(fmean(error), 9), fmean(speed)


def best_gain(gains: dict[float, dict[str, Metrics]]) -> float:
    return min(gains, key=lambda gain: rank(gains[gain].values()))


def tune(score: Score, given_gain_per_s: float | None = None) -> Tuning:
    """Starts at the pseudo-inverse's best gain, then chooses damping and gain in turn until neither changes.

    Each change improves the rank of the pair, so this ends. `score` is asked for the same replay more than once.
    """
    candidates = sorted({*GAINS_PER_S, given_gain_per_s or GAINS_PER_S[0]})
    gain = given_gain_per_s or min(candidates, key=lambda each: rank([score(each, None)]))
    while True:
        dampings = {each: score(gain, each) for each in DAMPINGS}
        damping = min(dampings, key=lambda each: rank([dampings[each]]))
        gains = {each: {"pinv": score(each, None), "dls": score(each, damping)} for each in candidates}
        better = best_gain(gains)
        if given_gain_per_s or rank(gains[better].values()) >= rank(gains[gain].values()):
            return Tuning(gain, damping, gains, dampings)
        gain = better
