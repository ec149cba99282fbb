"""A simulated take with its scene rebuilt, so that any row's state can be looked at again."""

from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from assets.rig import Rig
from envs.sim.world import World
from envs.tasks.table import TaskChoice, make_task, self_contained
from twin.episodes import format as fmt
from twin.episodes import lookup
from twin.episodes.recorded import read_episode
from twin.episodes.scene import read_scene, read_states


class StoredTake:
    """`task` takes the place of the recorded one. Hand in the `last` take, to use its world again if that fits."""

    def __init__(self, path: Path, rig: Rig, task: TaskChoice | None, last: "StoredTake | None" = None) -> None:
        self.episode = episode = read_episode(path)
        with lookup.opened(path) as file:
            if fmt.SCENE_QPOS not in file:
                raise InputError(
                    f"{path}: holds no simulation states; give takes that this version recorded in simulation"
                )
            self.scene, self.states = read_scene(file), read_states(file, slice(lookup.MAX_ROWS))
        self.arm = "both" if len(episode.arms) > 1 else episode.arms[0]
        for name, recorded in episode.rig["arms"].items():
            own = rig.arms.get(name)
            same = own and (own.robot.name, own.tool.name) == (recorded["robot"]["name"], recorded["tool"]["name"])
            if not (own and same and np.allclose(own.mount, recorded["mount"], atol=1e-6)):
                raise InputError(f"{path}: has another {name} arm, tool or mount than {rig.source}; give its --rig")
        given, task = bool(task), task or (self.scene and self.scene.choice())
        if self.scene and not task:
            raise InputError(f"{path}: its task {self.scene.task!r} is not stored with it; name it again with --task")
        self.task = self_contained(task) if task else None
        self.key = self.arm, self.scene and (self.scene.task, self.scene.data)
        if last and last.key == self.key:
            self.world: World = last.world
        else:
            self.world = World(rig, {}, make_task(self.task, rig, self.arm) if self.task else None)
            stored = self.scene.choice() if self.scene and given else None
            if stored and self.world.task and make_task(stored, rig, self.arm).bodies != self.world.task.bodies:
                raise InputError(f"{path}: --task: has other objects than the take's own task; give one with the same")
        if self.states.shape != (len(episode.states), self.world.model.nq):
            raise InputError(f"{path}: its scene had other objects or arms; give the --task and --rig that recorded it")
