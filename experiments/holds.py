"""The holds of the acceptance: a motion, and the cycles at which its target has been still for half a second."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.schema import Array
from assets.rig import Rig
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from twin.inputs.arrival import TOLERANCE
from twin.scenario.loader import Scenario, bundled_scenarios, load_scenario
from twin.scenario.motion import Motion
from twin.scenario.script import smooth_progress

SETTLE_S = 0.5
POSITION_TOLERANCE_MM = 1000 * TOLERANCE.distance_m
ORIENTATION_TOLERANCE_DEG = math.degrees(TOLERANCE.angle_rad)
BUNDLED_HOLDS = ("reach_hold", "orientation_sweep", "circle")
START_SPREAD_DEG = 40.0
MOVE_SPREAD_DEG = 25.0
MOVE_S = 1.0


class Holds(NamedTuple):
    scenario: Scenario
    checks: list[int]  # The TCP is judged at the end of each of these cycles.


def within_tolerance(errors: Array) -> NDArray[np.bool_]:
    """For each row of millimetres and degrees."""
    return np.asarray((errors <= [POSITION_TOLERANCE_MM, ORIENTATION_TOLERANCE_DEG]).all(axis=1))


def _with_checks(scenario: Scenario, rig: Rig) -> Holds:
    moved = np.abs(np.diff(scenario.motion.poses, axis=0)).max(axis=1) > 1e-12
    wait = round(SETTLE_S * rig.rate_hz)
    # Row i + 1 is the first at the final pose. Its cycle and wait - 1 more make up the settling time.
    stops = [
        i + 1 for i in np.flatnonzero(moved).tolist() if i + wait <= len(moved) and not moved[i + 1 : i + wait].any()
    ]
    return Holds(scenario, [row + wait - 1 for row in stops])


def bundled_holds(rig: Rig, arm: str) -> list[Holds]:
    return [_with_checks(load_scenario(bundled_scenarios()[name], rig, arm), rig) for name in BUNDLED_HOLDS]


def random_holds(rig: Rig, arm: str, count: int, seed: int = 0) -> Iterator[Holds]:
    """Each is a smooth one-second move between two random joint poses, given to the arm as TCP poses.

    Reachable means that this joint path stays inside the joint ranges and the workspace, and 2 cm clear of the
    collision margins. Nothing else is filtered: it may pass near singularities.
    """
    config = rig.arm(arm)
    kinematics, limits = Kinematics(config), joint_limits(config)
    collisions, rng = CollisionModel(rig, [arm], reach_m=0.02), np.random.default_rng(seed)
    progress = np.array([0, *smooth_progress(round(MOVE_S * rig.rate_hz)), *[1] * round(SETTLE_S * rig.rate_hz)])

    def spread_rad(degrees: float) -> Array:
        return np.radians(rng.uniform(-degrees, degrees, len(config.start_deg)))

    while count:
        path_rad = config.start_rad + spread_rad(START_SPREAD_DEG) + progress[:, None] * spread_rad(MOVE_SPREAD_DEG)
        poses = np.array([kinematics.tcp_pose(joints_rad) for joints_rad in path_rad])
        if (
            ((path_rad > limits.lower_rad) & (path_rad < limits.upper_rad)).all()
            and config.workspace.contains(poses)
            and all(map(collisions.is_clear, path_rad[::3]))
        ):
            count -= 1
            motion = Motion(np.arange(len(poses), dtype=float) * rig.dt_s, poses, source="scripted")
            yield _with_checks(Scenario(Path(f"random_{count}"), motion, path_rad[0]), rig)
