"""Step and cycle times of the default solver beside mink's, taking turns on the same motions."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from assets.rig import Rig
from envs.env import ArmEnv
from envs.safety.limits import JointLimiter
from experiments.benchmark.peers import OURS, Mink
from twin.control.core import Core
from twin.control.loop import cycles
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario

OUR_STEP, MINK_STEP = "predictive step: supervisor, TCP limits, solver, guard", "mink step: collision limit, limiter"
OUR_CYCLE, MINK_CYCLE = "predictive, whole simulated cycle", "plain mink, limiter and MuJoCo, whole cycle"


def measure_times(rig: Rig, arm: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, float]]:
    """Median and 99th percentile in milliseconds."""
    env, times_s = ArmEnv(arm=arm, rig=rig), defaultdict[str, list[float]](list)
    world, limiter = env.plant, JointLimiter(env.limits[arm], rig.dt_s)
    minks = {MINK_STEP: Mink(env, arm, collisions=True), MINK_CYCLE: Mink(env, arm)}
    for scenario in scenarios:
        start = {"start_rad": {arm: scenario.start_rad}}
        env.reset(options=start)
        marks_s = []
        for cycle in cycles(Core(env, OURS), ScenarioInput({arm: scenario}, env)):
            marks_s.append(time.perf_counter())
            times_s[OUR_STEP].append(cycle.sent_after_s)
        times_s[OUR_CYCLE].extend(np.diff(marks_s))
        for label, mink in minks.items():
            env.reset(options=start)
            mink.reset(scenario.start_rad)
            limiter.reset(scenario.start_rad)
            for pose in scenario.motion.poses:
                started_s = time.perf_counter()
                world.arms[arm].send(limiter.step(mink.solve(pose, {})))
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
