"""Scores every setting of every method under each condition, and keeps each method's best."""

import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from assets.rig import Rig
from envs.arms import Arms
from experiments.benchmark.peers import OURS, Setting, settings
from experiments.benchmark.stops import Stops, measure_stops
from experiments.holds import bundled_holds, random_holds, within_tolerance
from experiments.replay import replay
from twin.control.solver import Solver
from twin.scenario.loader import Scenario


class Condition(NamedTuple):
    label: str
    servo: str
    scenarios: Sequence[Scenario]
    with_stops: bool = False


@dataclass(frozen=True)
class Score:
    condition: str
    method: str
    setting: str
    position_mm: float  # The geometric mean of each motion's RMSE.
    orientation_deg: float
    step_ms: float
    smooth: Stops | None = None
    abrupt: Stops | None = None
    holds_met: float | None = None

    @property
    def product(self) -> float:
        return self.position_mm * self.orientation_deg


def sped_up(scenario: Scenario, factor: float, rate_hz: float) -> Scenario:
    motion = scenario.motion
    return replace(scenario, motion=replace(motion, times_s=motion.times_s / factor).resampled(rate_hz))


def _open(rig: Rig, arm: str, condition: Condition, setting: Setting) -> tuple[Arms, Solver]:
    if setting.method != OURS:
        # The peers do not steer round obstacles, so the guard's braking would only count against them.
        rig = rig.model_copy(update={"collisions": rig.collisions.model_copy(update={"enabled": False})})
    arms = Arms(arm=arm, rig=rig, servo=condition.servo)
    return arms, setting.solver(arms, arm)


def _score(rig: Rig, arm: str, condition: Condition, setting: Setting) -> Score:
    arms, solver = _open(rig, arm, condition, setting)
    runs = [replay(arms, solver, scenario) for scenario in condition.scenarios]
    rmse = np.sqrt([(run.errors() ** 2).mean(axis=0) for run in runs])
    position_mm, orientation_deg = np.exp(np.log(np.maximum(rmse, 1e-6)).mean(axis=0)).tolist()
    step_ms = float(np.median(np.concatenate([run.steps_s for run in runs]))) * 1e3
    return Score(condition.label, setting.method, setting.label, position_mm, orientation_deg, step_ms)


def _with_stops(rig: Rig, arm: str, condition: Condition, setting: Setting, score: Score, hold_count: int) -> Score:
    if not condition.with_stops:
        return score
    arms, solver = _open(rig, arm, condition, setting)
    holds = [*bundled_holds(rig, arm), *random_holds(rig, arm, hold_count)]
    errors = np.vstack([replay(arms, solver, hold.scenario).errors()[hold.checks] for hold in holds])
    met = float(within_tolerance(errors).mean())
    return replace(
        score, smooth=measure_stops(arms, solver, True), abrupt=measure_stops(arms, solver, False), holds_met=met
    )


def compare(rig: Rig, arm: str, conditions: Sequence[Condition], hold_count: int, jobs: int) -> Iterator[list[Score]]:
    """For each condition, every method at the setting with its lowest product of the two errors; ours first."""
    # The vendor's solver knows its own arm only.
    tried = [each for each in settings() if each.method != "rm_algo_ik_remote" or rig.arm(arm).robot.name == "rm75"]
    with ProcessPoolExecutor(jobs, initializer=logging.disable) as pool:
        for condition in conditions:
            best: dict[str, tuple[Setting, Score]] = {}
            for setting, job in [(each, pool.submit(_score, rig, arm, condition, each)) for each in tried]:
                if job.result().product < (best[setting.method][1].product if setting.method in best else math.inf):
                    best[setting.method] = setting, job.result()
            more = [pool.submit(_with_stops, rig, arm, condition, *each, hold_count) for each in best.values()]
            yield [job.result() for job in more]


def lead(scores: Sequence[Score]) -> tuple[Score, float, float]:
    """The best peer, and how many times lower our position and orientation errors are."""
    ours, *peers = scores
    best = min(peers, key=lambda score: score.product)
    return best, best.position_mm / ours.position_mm, best.orientation_deg / ours.orientation_deg
