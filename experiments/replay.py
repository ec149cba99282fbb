"""Plays one scenario through the core and a simulated arm, and keeps what experiments judge."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from assets.base.poses import pose_error
from assets.base.schema import Array
from envs.arms import Arms
from twin.control.cycle import Cycle
from twin.control.loop import Loop
from twin.control.solver import Solver
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario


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


def play_rows(loop: Loop, arm: str, scenario: Scenario, preview: bool = False) -> Iterator[Cycle]:
    """One cycle per row, with no wait for the tool after the last."""
    return itertools.islice(loop.run(ScenarioInput({arm: scenario}, preview)), len(scenario.motion.poses))


def replay(arms: Arms, solver: Solver, scenario: Scenario, preview: bool = False) -> Replay:
    (arm,), world = arms.configs, arms.world
    assert world is not None
    arms.reset({arm: scenario.start_rad})
    poses, commands_rad, solves_s, steps_s = [], [], [], []
    for cycle in play_rows(Loop(arms, {arm: solver}), arm, scenario, preview):
        poses.append(world.tcp_pose(arm))
        commands_rad.append(arms.states[arm].limiter.position_rad)
        solves_s.append(cycle.arms[arm].solve_s)
        steps_s.append(cycle.sent_after_s)
    return Replay(scenario.motion.poses, *map(np.array, (poses, commands_rad, solves_s, steps_s)))
