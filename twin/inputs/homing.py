"""The move to the start pose: one arm after the other, along ways that were checked first."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from assets.rig import Rig
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.inputs.arrival import PATIENCE_S
from twin.inputs.moves import JOINT_TOLERANCE_DEG, JointMove
from twin.inputs.route import Routes

REST_S, REST_DEG = 0.15, 0.1  # An arm that moves less than this in that time is at rest.


def joint_changes(now_rad: Mapping[str, Array], goals_rad: Mapping[str, Array]) -> list[str]:
    """A line for each joint of a move, in degrees."""
    return [
        f"  {name} joint {index:<2}{old:z8.1f} ->{new:z8.1f}  ({new - old:+z.1f})"
        for name, goal_rad in goals_rad.items()
        for index, (old, new) in enumerate(zip(np.degrees(now_rad[name]), np.degrees(goal_rad), strict=True), 1)
    ]


class Homing(Input):
    """Making it checks the way, and raises `Blocked`. A stop, or an arm that has moved since, is a `RunError`.

    The grippers stay as they are, so nothing is dropped.
    """

    source = "scripted"

    def __init__(self, rig: Rig, routes: Routes, arms: Mapping[str, ArmView], speed_deg_s: float) -> None:
        self._checked_rad = {name: arm.measured_rad for name, arm in arms.items()}
        self.paths_m = routes.plan(self._checked_rad)  # Empty if the arms are there already.
        self._goals_rad = {name: rig.arm(name).start_rad for name in self.paths_m}
        self._moves = {name: JointMove(goal, speed_deg_s, rig.dt_s) for name, goal in self._goals_rad.items()}
        self._speed_deg_s = speed_deg_s
        self._due_s: float | None = None  # When the current arm's turn came.
        self._engaged = False

    def describe(self) -> list[str]:
        turns_rad = [np.abs(goal - self._checked_rad[name]).max() for name, goal in self._goals_rad.items()]
        seconds = math.ceil(math.degrees(sum(turns_rad)) / self._speed_deg_s)
        title = f"The way to the start pose is clear. At {self._speed_deg_s:g} deg/s it takes {seconds} s. In degrees:"
        return [title, *joint_changes(self._checked_rad, self._goals_rad)]

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if not self._moves:
            return None
        name, move = next(iter(self._moves.items()))
        arm = tick.arms[name]
        if self._engaged and arm.stop:
            raise RunError(arm.stop.reason)
        if not self._engaged:
            first, self._due_s = self._due_s is None, tick.t_s if self._due_s is None else self._due_s
            if tick.t_s - self._due_s > PATIENCE_S:
                raise RunError(arm.stop.reason if arm.stop and not arm.coasting else "the arm does not come to rest")
            # The question took time. One idle cycle reads the arms again, and hears a waiting stop.
            if first or arm.state is not State.READY or arm.coasting:
                return {}
            self._require_unmoved(tick.arms)
            self._engaged = True
        if request := move.request(tick.t_s, arm):
            return {name: request}
        del self._moves[name]
        self._checked_rad[name], self._engaged, self._due_s = arm.measured_rad, False, None
        return {} if self._moves else None

    def _require_unmoved(self, arms: Mapping[str, ArmView]) -> None:
        for name, arm in arms.items():
            if np.degrees(np.abs(arm.measured_rad - self._checked_rad[name]).max()) > JOINT_TOLERANCE_DEG:
                raise RunError(f"the {name} arm was moved after its way was checked; ask again")


class HomeTrip:
    """Homing during a run: it waits for the arms to rest, checks the way, and moves once it is `confirmed`."""

    def __init__(self, plan: Callable[[Mapping[str, ArmView]], Homing], held: bool) -> None:
        self._plan = plan
        self.held = self.confirmed = held  # A button that must be held needs no question.
        self.homing: Homing | None = None
        self._seen: tuple[float, Array] | None = None  # When the joints were last compared, and where they were.

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self.homing is None and self._is_at_rest(tick):
            self.homing = self._plan(tick.arms)
        if self.homing and (self.confirmed or not self.homing.paths_m):
            return self.homing.poll(tick)
        return {}

    def _is_at_rest(self, tick: Tick) -> bool:
        joints_rad = np.concatenate([arm.measured_rad for arm in tick.arms.values()])
        seen_s, seen_rad = self._seen = self._seen or (tick.t_s, joints_rad)
        if tick.t_s - seen_s < REST_S:
            return False
        self._seen = tick.t_s, joints_rad
        return bool(np.degrees(np.abs(joints_rad - seen_rad).max()) < REST_DEG)
