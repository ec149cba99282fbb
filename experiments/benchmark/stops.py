"""How the tool comes to rest: overshoot and settling after straight strokes at 0.2 m/s."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from experiments.holds import within_tolerance
from experiments.replay import replay
from twin.control.solver import Solver
from twin.scenario.loader import Scenario
from twin.scenario.motion import Motion
from twin.scenario.script import MINIMUM_JERK_PEAK, minimum_jerk

SPEED_M_S = 0.2
SMOOTH_S, RAMP_S, ABRUPT_S, REST_S = 1.0, 0.2, 0.65, 2.0
DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])


class Stops(NamedTuple):
    """The worst over the six axis directions."""

    overshoot_mm: float
    settling_s: float  # From the target's stop until the tool stays within the acceptance tolerance.


def stroke(rig: Rig, arm: str, direction: Array, smooth: bool) -> tuple[Scenario, float]:
    """A stroke from the start pose that peaks at 0.2 m/s, and when its target stops."""
    stop_s, start_rad = SMOOTH_S if smooth else ABRUPT_S, rig.arm(arm).start_rad
    times_s = np.arange(round((stop_s + REST_S) * rig.rate_hz), dtype=float) * rig.dt_s
    moving_s = np.minimum(times_s, stop_s)
    if smooth:
        travel_s = minimum_jerk(moving_s / stop_s) * stop_s / MINIMUM_JERK_PEAK
    else:
        travel_s = np.where(moving_s < RAMP_S, moving_s**2 / (2 * RAMP_S), moving_s - RAMP_S / 2)
    poses = np.tile(Kinematics(rig.arm(arm)).tcp_pose(start_rad), (len(times_s), 1))
    poses[:, :3] += SPEED_M_S * travel_s[:, None] * direction
    return Scenario(Path("stroke"), Motion(times_s, poses, source="scripted"), start_rad), stop_s


def measure_stops(arms: Arms, solver: Solver, smooth: bool) -> Stops:
    (arm,), found = arms.configs, []
    for direction in DIRECTIONS:
        scenario, stop_s = stroke(arms.rig, arm, direction, smooth)
        run = replay(arms, solver, scenario)
        outside = ~within_tolerance(run.errors())
        past_m = (run.tcp_poses[:, :3] - run.targets[-1, :3]) @ direction
        found.append((past_m.max() * 1e3, scenario.motion.times_s[outside].max(initial=0) + arms.rig.dt_s - stop_s))
    return Stops(*np.max(found, axis=0, initial=0).tolist())
