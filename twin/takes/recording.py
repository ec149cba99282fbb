"""A take as the view draws it: its rig, its scene, and each row as a cycle. Nothing is simulated."""

import logging
from pathlib import Path

from assets.base.errors import InputError
from assets.rig import Rig
from envs.sim.world import World
from envs.tasks.table import make_task
from twin.control.cycle import ArmCycle, Cycle, State
from twin.episodes import format as fmt
from twin.episodes import lookup
from twin.episodes.recorded import Episode, column_names, read_episode
from twin.episodes.scene import read_scene, read_states

log = logging.getLogger("twin")


def _as_recorded(rig: Rig, episode: Episode) -> Rig:
    """The episode knows where its arms stood, but only a rig has their shapes."""
    robots = {arm: rig.arm(arm).robot for arm in episode.arms}
    labels = [fmt.arm_label(arm, robot.name) for arm, robot in robots.items()]
    names = column_names({arm: robot.joints for arm, robot in robots.items()})
    if (labels, names) != (episode.labels, episode.names):
        raise InputError(f"{episode.path}: is of {', '.join(episode.labels)}; give the --rig that recorded it")
    for arm, recorded in episode.rig["arms"].items():
        if arm in rig.arms:
            if recorded["tool"]["name"] != rig.arm(arm).tool.name:
                log.warning("The %s arm is drawn with another tool; give the --rig that recorded the take", arm)
            rig = rig.with_arm(arm, mount=tuple(map(float, recorded["mount"])))
    return rig


class Recording:
    def __init__(self, path: Path, rig: Rig, task: str | None) -> None:
        self.episode = episode = read_episode(path)
        with lookup.opened(path) as file:
            self.rig, scene = _as_recorded(rig, episode), read_scene(file)
            states = read_states(file, slice(lookup.MAX_ROWS)) if fmt.SCENE_QPOS in file else None
            self._tables = {
                (arm, field): lookup.read_table(file[fmt.arm_group(episode.arms, arm)], field, str(path))
                for arm in episode.arms
                for field in (fmt.QPOS, fmt.TARGET_POSE, fmt.CURRENT_POSE, fmt.TELEOP_ACTIVE)
            }
        choice = task or (scene.choice() if scene else None)
        driven = "both" if len(episode.arms) > 1 else episode.arms[0]
        self.world = World(self.rig, {}, make_task(choice, self.rig, driven) if choice else None)
        fits = states is not None and states.shape == (len(episode.states), self.world.model.nq)
        self._states = states if fits else None
        if scene and not fits:
            log.warning("The objects of the task %r are not played; give the take's --task and --rig", scene.task)

    def cycle(self, row: int) -> Cycle:
        arms = {}
        for arm, gripper in zip(self.episode.arms, self.episode.grippers, strict=True):
            qpos, engaged = self._tables[arm, fmt.QPOS][row], self._tables[arm, fmt.TELEOP_ACTIVE][row, 0]
            arms[arm] = ArmCycle(
                state=State.ACTIVE if engaged else State.READY,
                joints_rad=qpos[:-1],
                gripper=qpos[-1] / gripper.stroke_m,
                tcp_pose=self._tables[arm, fmt.CURRENT_POSE][row],
                target_pose=self._tables[arm, fmt.TARGET_POSE][row] if engaged else None,
            )
        t_s = row / fmt.FPS
        return Cycle(row, t_s, t_s, arms, world_qpos=None if self._states is None else self._states[row])
