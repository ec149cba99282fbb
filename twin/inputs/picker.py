"""`--input picker`: a script that picks the tomato. It reads the tomato's true position, and its takes say so."""

from collections.abc import Mapping

import numpy as np

from assets.errors import InputError
from assets.poses import difference, displace
from assets.schema import Array
from envs.tasks.tomato import BASKET_HEIGHT_M, BASKET_M, Tomato
from twin.cycle import Event, Input, Request, State, Tick
from twin.session import Session

# The tool points down and 30 degrees forward, and its jaws open along the base's y. Either way round will do.
_COS, _SIN = np.cos(np.radians(15)), np.sin(np.radians(15))
GRASPS = ((_COS, 0.0, _SIN, 0.0), (0.0, _COS, 0.0, _SIN))
ABOVE_M = np.array([-0.03, 0.0, 0.052])  # Back along the tool.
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
        grasp = max(GRASPS, key=lambda quaternion: abs(start_pose[3:] @ quaternion))
        tomato_m = self._task.position_m
        stops_m = (tomato_m + ABOVE_M, tomato_m, tomato_m + PULL_M, DROP_M)
        reached = [difference(start_pose, np.array([*position_m, *grasp])) for position_m in stops_m]
        return start_pose, np.diff(reached, axis=0, prepend=0)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        view, t_s = tick.arms[self._task.arm], tick.t_s * self._pace
        assert view.tcp_pose is not None  # A simulated arm has feedback from the reset on.
        start_pose, moves = self._route = self._route or self._plan(view.tcp_pose)
        done = np.clip((t_s - MOVES_S[:, 0]) / (MOVES_S[:, 1] - MOVES_S[:, 0]), 0, 1)
        least_jerk = done**3 * (10 - 15 * done + 6 * done**2)
        self.finished = t_s >= END_S or view.state is State.STOPPED
        if self.finished and not self._task.success:
            self._events.put(Event.DISCARD_TAKE)
        opening = 0.0 if CLOSE_S <= t_s < OPEN_S else 1.0
        request = Request(True, pose=displace(start_pose, least_jerk @ moves), gripper=opening)
        return {name: request if name == self._task.arm else Request(False) for name in tick.arms}


def open_input(session: Session) -> Input:
    task = session.env.world and session.env.world.task
    if not isinstance(task, Tomato):
        raise InputError("--input picker: needs --backend sim and --task tomato")
    return Picker(session, task)
