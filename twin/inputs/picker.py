"""`--input picker`: a script that picks the tomato. It reads the tomato's true position, and its takes say so."""

from collections.abc import Mapping

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, difference, displace, inverse, to_matrix
from assets.base.schema import Array
from envs.tasks.tomato import BASKET_HEIGHT_M, BASKET_M, scene_pose
from twin.control.cycle import Input, Request, State, Tick
from twin.control.events import Event
from twin.inputs.setup import InputSetup
from twin.scenario.script import minimum_jerk

MAX_TILT_RAD = np.radians(30)
APPROACH_M = 0.06
PULL_M = np.array([-0.04, 0.01, 0.03])
DROP_M = BASKET_M + np.array([0.0, 0.0, BASKET_HEIGHT_M + 0.025])
# When each move begins and ends: above the tomato, down to it, off the stem, over the basket. They overlap, as
# a demonstration that stands still teaches a policy to stand still.
MOVES_S = np.array([(0.0, 1.6), (0.9, 2.3), (2.9, 3.9), (3.4, 5.4)])
CLOSE_S, OPEN_S, END_S = 2.05, 5.2, 6.2


class Picker(Input):
    source = "scripted"

    def __init__(self, setup: InputSetup) -> None:
        if "tomato" not in setup.task_bodies:
            raise InputError("--input picker: needs --backend sim and --task tomato")
        *_, (self._arm, config) = setup.arms.items()
        self._events, self._pace = setup.events, config.speed_scale or 1.0
        self._world_in_scene = inverse(scene_pose(config))
        self._base_in_scene = compose(self._world_in_scene, config.mount)
        self._route: tuple[Array, Array] | None = None
        self._ended = False

    def _plan(self, start_pose: Array, tomato_pose: Array) -> tuple[Array, Array]:
        """The start, and the shift and turn of each move, in the scene's level frame."""
        start_pose = compose(self._base_in_scene, start_pose)
        # The tool points down and as far forward as it does at the start, which suits the arm's length.
        forward, _, up = to_matrix(start_pose)[:3, 2]
        tilt_rad = np.clip(np.arctan2(forward, -up), 0, MAX_TILT_RAD)
        back_m = APPROACH_M * np.array([-np.sin(tilt_rad), 0, np.cos(tilt_rad)])
        # The jaws open along the scene's y, either way round.
        cos, sin = np.cos(tilt_rad / 2), np.sin(tilt_rad / 2)
        grasp = max((cos, 0, sin, 0), (0, cos, 0, sin), key=lambda quaternion: abs(start_pose[3:] @ quaternion))
        tomato_m = compose(self._world_in_scene, tomato_pose)[:3]
        stops_m = (tomato_m + back_m, tomato_m, tomato_m + PULL_M, DROP_M)
        reached = [difference(start_pose, np.array([*position_m, *grasp])) for position_m in stops_m]
        return start_pose, np.diff(reached, axis=0, prepend=0)

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self._ended:
            return None
        view, t_s = tick.arms[self._arm], tick.t_s * self._pace
        assert view.tcp_pose is not None and tick.task  # A simulated arm has feedback from the reset on.
        start_pose, moves = self._route = self._route or self._plan(view.tcp_pose, tick.task.poses["tomato"])
        done = np.clip((t_s - MOVES_S[:, 0]) / (MOVES_S[:, 1] - MOVES_S[:, 0]), 0, 1)
        self._ended = t_s >= END_S or view.state is State.STOPPED
        if self._ended and not tick.task.success:
            self._events.put(Event.DISCARD_TAKE)
        opening = 0.0 if CLOSE_S <= t_s < OPEN_S else 1.0
        pose = compose(inverse(self._base_in_scene), displace(start_pose, minimum_jerk(done) @ moves))
        return {self._arm: Request(True, pose=pose, gripper=opening)}
