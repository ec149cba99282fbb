"""Step and cycle times of the default solver beside mink's, taking turns on the same motions."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from assets.rig import Rig
from envs.arms import Arms
from envs.safety.limits import JointLimiter
from experiments.benchmark.peers import OURS, Mink
from experiments.replay import play_rows
from twin.control.loop import Loop
from twin.scenario.loader import Scenario
from twin.solvers.table import make_solvers

OUR_STEP, MINK_STEP = "predictive step: supervisor, TCP limits, solver, guard", "mink step: collision limit, limiter"
OUR_CYCLE, MINK_CYCLE = "predictive, whole simulated cycle", "plain mink, limiter and MuJoCo, whole cycle"


def measure_times(rig: Rig, arm: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, float]]:
    """Median and 99th percentile in milliseconds."""
    arms, times_s = Arms(arm=arm, rig=rig), defaultdict[str, list[float]](list)
    world, limiter = arms.plant, JointLimiter(arms.limits[arm], rig.dt_s)
    minks = {MINK_STEP: Mink(arms, arm, collisions=True), MINK_CYCLE: Mink(arms, arm)}
    for scenario in scenarios:
        start = {arm: scenario.start_rad}
        arms.reset(start)
        marks_s = []
        for cycle in play_rows(Loop(arms, make_solvers(arms, OURS)), arm, scenario):
            marks_s.append(time.perf_counter())
            times_s[OUR_STEP].append(cycle.sent_after_s)
        times_s[OUR_CYCLE].extend(np.diff(marks_s))
        for label, mink in minks.items():
            arms.reset(start)
            mink.reset(scenario.start_rad)
            limiter.reset(scenario.start_rad)
            for pose in scenario.motion.poses:
                started_s = time.perf_counter()
                world.arms[arm].send(limiter.step(mink.solve(pose, {}).joints_rad))
                sent_s = time.perf_counter()
                world.advance()
                times_s[label].append((sent_s if label == MINK_STEP else time.perf_counter()) - started_s)
    return {
        label: {
            "median_ms": float(np.median(times_s[label])) * 1e3,
            "p99_ms": float(np.percentile(times_s[label], 99)) * 1e3,
        }
        for label in (OUR_STEP, MINK_STEP, OUR_CYCLE, MINK_CYCLE)
    }
