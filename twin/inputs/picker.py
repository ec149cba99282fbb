"""`--input picker`: a script that picks the tomato. It reads the tomato's true position, and its takes say so."""

from collections.abc import Mapping

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import difference, displace, to_matrix
from assets.base.schema import Array
from envs.tasks.tomato import BASKET_HEIGHT_M, BASKET_M, Tomato
from twin.app.session import Session
from twin.control.cycle import Event, Input, Request, State, Tick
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

    def __init__(self, session: Session, task: Tomato) -> None:
        self._task, self._events = task, session.events
        self._pace = session.env.speed_scales[task.arm]
        self._route: tuple[Array, Array] | None = None

    def _plan(self, start_pose: Array) -> tuple[Array, Array]:
        """The start, and the shift and turn of each move."""
        # The tool points down and as far forward as it does at the start, which suits the arm's length.
        forward, _, up = to_matrix(start_pose)[:3, 2]
        tilt_rad = np.clip(np.arctan2(forward, -up), 0, MAX_TILT_RAD)
        back_m = APPROACH_M * np.array([-np.sin(tilt_rad), 0, np.cos(tilt_rad)])
        # The jaws open along the base's y, either way round.
        cos, sin = np.cos(tilt_rad / 2), np.sin(tilt_rad / 2)
        grasp = max((cos, 0, sin, 0), (0, cos, 0, sin), key=lambda quaternion: abs(start_pose[3:] @ quaternion))
        tomato_m = self._task.position_m
        stops_m = (tomato_m + back_m, tomato_m, tomato_m + PULL_M, DROP_M)
        reached = [difference(start_pose, np.array([*position_m, *grasp])) for position_m in stops_m]
        return start_pose, np.diff(reached, axis=0, prepend=0)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        view, t_s = tick.arms[self._task.arm], tick.t_s * self._pace
        assert view.tcp_pose is not None  # A simulated arm has feedback from the reset on.
        start_pose, moves = self._route = self._route or self._plan(view.tcp_pose)
        done = np.clip((t_s - MOVES_S[:, 0]) / (MOVES_S[:, 1] - MOVES_S[:, 0]), 0, 1)
        self.finished = t_s >= END_S or view.state is State.STOPPED
        if self.finished and not self._task.success:
            self._events.put(Event.DISCARD_TAKE)
        opening = 0.0 if CLOSE_S <= t_s < OPEN_S else 1.0
        request = Request(True, pose=displace(start_pose, minimum_jerk(done) @ moves), gripper=opening)
        return {name: request if name == self._task.arm else Request(False) for name in tick.arms}


def open_input(session: Session) -> Input:
    task = session.env.world and session.env.world.task
    if not isinstance(task, Tomato):
        raise InputError("--input picker: needs --backend sim and --task tomato")
    return Picker(session, task)
