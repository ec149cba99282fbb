"""Scores the methods under each condition, each at its best setting."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from envs.arms import Arms
from experiments.benchmark.conditions import Condition
from experiments.benchmark.peers import OURS, OUTSIDE, PREVIEWING, Setting, settings
from experiments.benchmark.stops import Stops, measure_stops
from experiments.holds import bundled_holds, random_holds, within_tolerance
from experiments.replay import errors_mm_deg, replay
from experiments.smoothness import jerk_deg_s3, share_at_limit
from twin.control.solver import Solver
from twin.scenario.loader import Scenario

ALL = "all"
SCREENED_EVERY = 5  # Every setting runs on each fifth motion, and the most promising ones on all.
PROMISING = 1.1  # Times the best outside library's product of errors there.


class Figures(NamedTuple):
    """Of one motion. Of several, the geometric mean of the first three, and the mean of the last."""

    position_mm: float  # RMS
    orientation_deg: float
    jerk_deg_s3: float
    at_limit: float  # The share of cycles with a joint at its acceleration limit.

    @property
    def product(self) -> float:
        return self.position_mm * self.orientation_deg


@dataclass(frozen=True)
class Score:
    condition: str
    method: str
    setting: str
    groups: dict[str, Figures]  # Of all motions, of each folder and of each source.
    step_ms: float
    smooth: Stops | None = None
    abrupt: Stops | None = None
    holds_met: float | None = None

    @property
    def all(self) -> Figures:
        return self.groups[ALL]


class Ratios(NamedTuple):
    """How many times lower ours are than those of the best outside library."""

    peer: str
    position: float
    orientation: float
    jerk: float


def _groups(scenario: Scenario) -> set[str]:
    """A motion's source is its file's name up to the first underscore."""
    folder = scenario.path.parent.name
    return {ALL, scenario.path.stem.split("_")[0], f"{folder}/" if folder else ALL}


def _mean(figures: Sequence[Figures]) -> Figures:
    table = np.array(figures)
    position_mm, orientation_deg, jerk = np.exp(np.log(np.maximum(table[:, :3], 1e-6)).mean(axis=0)).tolist()
    return Figures(position_mm, orientation_deg, jerk, float(table[:, 3].mean()))


def _open(condition: Condition, setting: Setting) -> tuple[Arms, Solver]:
    # The peers do not steer round obstacles, so the guard's braking would only count against them.
    arms = condition.open(collisions=setting.method in (OURS, PREVIEWING))
    return arms, setting.solver(arms, condition.arm)


def _score(condition: Condition, every: int, setting: Setting) -> Score:
    arms, solver = _open(condition, setting)
    dt_s, limits_rad_s2 = arms.rig.dt_s, arms.limits[condition.arm].acceleration_rad_s2
    groups, steps_s = defaultdict[str, list[Figures]](list), []
    for wanted, given in list(zip(condition.scenarios, condition.inputs or condition.scenarios, strict=True))[::every]:
        run = replay(arms, solver, given, preview=setting.method == PREVIEWING)
        rms_mm, rms_deg = np.sqrt((errors_mm_deg(wanted.motion.poses, run.tcp_poses) ** 2).mean(axis=0)).tolist()
        smoothness = jerk_deg_s3(run.commands_rad, dt_s), share_at_limit(run.commands_rad, dt_s, limits_rad_s2)
        for group in _groups(wanted):
            groups[group].append(Figures(rms_mm, rms_deg, *smoothness))
        steps_s.append(run.steps_s)
    means = {
        group: _mean(groups[group]) for group in sorted(groups, key=lambda name: (name != ALL, "/" not in name, name))
    }
    return Score(condition.label, setting.method, setting.label, means, float(np.median(np.concatenate(steps_s))) * 1e3)


def _with_stops(condition: Condition, hold_count: int, setting: Setting, score: Score) -> Score:
    if not condition.with_stops or setting.method == PREVIEWING:
        return score
    arms, solver = _open(condition, setting)
    holds = [*bundled_holds(condition.rig, condition.arm), *random_holds(condition.rig, condition.arm, hold_count)]
    errors = np.vstack([replay(arms, solver, hold.scenario).errors()[hold.checks] for hold in holds])
    met = float(within_tolerance(errors).mean())
    return replace(
        score, smooth=measure_stops(arms, solver, True), abrupt=measure_stops(arms, solver, False), holds_met=met
    )


def _best_of_each(tried: Sequence[Setting], scores: Sequence[Score]) -> dict[Setting, Score]:
    pairs, methods = list(zip(tried, scores, strict=True)), dict.fromkeys(each.method for each in tried)
    return dict(
        min((pair for pair in pairs if pair[0].method == method), key=lambda pair: pair[1].all.product)
        for method in methods
    )


def _promising(pool: Executor, condition: Condition) -> list[Setting]:
    # The vendor's solver knows its own arm only.
    left_out = {"rm_algo_ik_remote"} if condition.rig.arm(condition.arm).robot.name != "rm75" else set()
    left_out |= set() if condition.with_preview else {PREVIEWING}
    tried = [each for each in settings() if each.method not in left_out]
    scores = list(pool.map(partial(_score, condition, SCREENED_EVERY), tried))
    best, bar = _best_of_each(tried, scores), min(each.all.product for each in scores if each.method in OUTSIDE)
    return [
        setting
        for setting, score in zip(tried, scores, strict=True)
        if setting in best or (setting.method in OUTSIDE and score.all.product < PROMISING * bar)
    ]


def compare(conditions: Sequence[Condition], hold_count: int, jobs: int) -> Iterator[tuple[list[Score], list[Score]]]:
    """For each condition, each method at its lowest product of the two errors, ours first; and all that ran in full."""
    with ProcessPoolExecutor(jobs, initializer=logging.disable) as pool:
        for condition in conditions:
            tried = _promising(pool, condition)
            scores = list(pool.map(partial(_score, condition, 1), tried))
            best = _best_of_each(tried, scores)
            yield list(pool.map(partial(_with_stops, condition, hold_count), best, best.values())), scores


def ratios_to_peer(ours: Score, scores: Sequence[Score], group: str = ALL) -> Ratios:
    """Each group of motions is compared with the library and setting that do best on that group."""
    best = min((each for each in scores if each.method in OUTSIDE), key=lambda each: each.groups[group].product)
    position, orientation, jerk = np.divide(best.groups[group][:3], ours.groups[group][:3]).tolist()
    return Ratios(best.method, position, orientation, jerk)
