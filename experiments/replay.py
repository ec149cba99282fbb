"""Plays one scenario through the core and a simulated env, and keeps what experiments judge."""

from typing import NamedTuple

import numpy as np

from assets.base.poses import pose_error
from assets.base.schema import Array
from envs.env import ArmEnv
from twin.control.core import Core
from twin.control.loop import cycles
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario
from twin.solvers import Solver


def errors_mm_deg(targets: Array, tcp_poses: Array) -> Array:
    """One row per pose."""
    distance_m, angle_rad = pose_error(targets, tcp_poses)
    return np.column_stack([distance_m * 1e3, np.degrees(angle_rad)])


class Replay(NamedTuple):
    """One row per cycle."""

    targets: Array
    tcp_poses: Array  # From MuJoCo's state, at the end of the cycle.
    commands_rad: Array
    solves_s: Array
    steps_s: Array  # From reading the target to sending the command.

    def errors(self) -> Array:
        return errors_mm_deg(self.targets, self.tcp_poses)


def replay(env: ArmEnv, solver: Solver, scenario: Scenario) -> Replay:
    (arm,), world = env.configs, env.world
    assert world is not None
    env.reset(options={"start_rad": {arm: scenario.start_rad}})
    poses, commands_rad, solves_s, steps_s = [], [], [], []
    for cycle in cycles(Core(env, {arm: solver}), ScenarioInput({arm: scenario}, env)):
        poses.append(world.tcp_pose(arm))
        commands_rad.append(env.states[arm].limiter.position_rad)
        solves_s.append(cycle.arms[arm].solve_s)
        steps_s.append(cycle.sent_after_s)
    poses.append(world.tcp_pose(arm))
    return Replay(scenario.motion.poses, *map(np.array, (poses[1:], commands_rad, solves_s, steps_s)))
