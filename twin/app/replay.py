"""What a run does to play a recorded motion as it was: by joints or by poses, and in its own scene."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from assets.base.errors import InputError
from assets.base.user_code import name_of
from assets.rig import Rig
from envs.arms import Arms
from envs.tasks.table import TaskChoice
from twin.app.options import RunOptions
from twin.episodes.scene import RecordedScene
from twin.scenario.loader import Scenario, load_scenario

_log = logging.getLogger("twin")


def load_for_replay(options: RunOptions, rig: Rig, arm: str) -> Scenario:
    scenario = load_scenario(
        options.scenario or rig.demo, rig, arm, options.frame, options, options.replay or "as recorded"
    )
    if options.replay == "joints" and scenario.motion.joints_rad is None:
        raise InputError(f"{scenario.path}: --replay joints: this motion is one of poses; leave the option out")
    if options.replay == "poses":
        return replace(scenario, motion=replace(scenario.motion, joints_rad=None))
    return scenario


def _scene(scenarios: Mapping[str, Scenario]) -> RecordedScene | None:
    return next((scenario.motion.scene for scenario in scenarios.values()), None)


def recorded_scene(
    options: RunOptions, scenarios: Mapping[str, Scenario], task: TaskChoice | None
) -> tuple[TaskChoice | None, int]:
    """The task and the seed: the take's, where the user gave no others."""
    scene = _scene(scenarios)
    if scene is None or options.backend != "sim":
        return task, options.seed
    if task is None and (task := scene.choice()) is None:
        _log.warning("The take's task %r is not bundled, so it plays without. Name it again with --task", scene.task)
        return None, options.seed
    if not scene.is_of(name_of(task)):
        _log.warning("The take was recorded in the task %r, so its scene is not restored", scene.task)
        return task, options.seed
    return task, options.seed or scene.seed


def reset_simulation(arms: Arms, scenarios: Mapping[str, Scenario], seed: int, task: TaskChoice | None) -> None:
    """To the scenarios' start. A take may have begun after its objects were moved, so the seed alone is not enough."""
    arms.reset({name: each.start_rad for name, each in scenarios.items()}, np.random.default_rng(seed))
    scene, world = _scene(scenarios), arms.world
    if scene and world and task and scene.is_of(name_of(task)) and seed == scene.seed:
        if len(scene.qpos) == world.model.nq:
            world.place_objects(scene.qpos)
        else:
            _log.warning("The task or the rig has other joints than in the take, so only the seed is restored")
