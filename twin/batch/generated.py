"""Plays a demonstration that was moved to the present placement, with preview."""

from pathlib import Path

import numpy as np

from assets.base.poses import inverse, transform
from envs.arms import Arms
from twin.batch.demonstration import Demonstration, moved_to
from twin.control.cycle import Tick
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario
from twin.scenario.motion import Motion

SETTLING_S = 1.0  # What was let go of last may need this long to count.


class Generated(ScenarioInput):
    def __init__(self, source: Demonstration, arms: Arms) -> None:
        assert arms.world
        pose_of = arms.world.body_pose
        objects = {name: pose_of(name) for name in source.objects}
        times_s, tools = moved_to(source, objects, {name: pose_of(f"{name}/tool") for name in source.tools})
        scenarios = {}
        for name, poses in tools.items():
            config = arms.configs[name]
            motion = Motion(times_s, transform(inverse(config.mount), poses), np.clip(source.openings[name], 0, 1))
            scenarios[name] = Scenario(Path(source.name), motion.resampled(arms.rig.rate_hz), config.start_rad)
        super().__init__(scenarios, preview=True)
        self.source, self._last_index = "generated", self.cycles + SETTLING_S * arms.rig.rate_hz

    def is_over(self, tick: Tick) -> bool:
        return tick.index >= (self.cycles if tick.task and tick.task.success else self._last_index)
