"""`--input picker`: plays the task's own script, which knows the objects' true poses. Its takes say so."""

from collections.abc import Mapping

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, difference, displace, inverse
from assets.base.schema import Array
from envs.tasks.script import ArmScript
from twin.control.cycle import Input, Request, State, Tick
from twin.control.events import Event
from twin.inputs.setup import InputSetup
from twin.scenario.script import minimum_jerk


class _Route:
    """One arm's script in its base frame, as a sum of smooth steps from the first pose."""

    def __init__(self, script: ArmScript, first_pose: Array, mount: tuple[float, ...]) -> None:
        self._first_pose, self._closed_s = first_pose, script.closed_s
        reached = [difference(first_pose, compose(inverse(mount), move.pose)) for move in script.moves]
        self._steps = np.diff(reached, axis=0, prepend=0)
        self._begins_s, self._ends_s = np.array([move[:2] for move in script.moves]).T

    def request(self, t_s: float) -> Request:
        done = np.clip((t_s - self._begins_s) / (self._ends_s - self._begins_s), 0, 1)
        closed = any(begin_s <= t_s < end_s for begin_s, end_s in self._closed_s)
        return Request(True, pose=displace(self._first_pose, minimum_jerk(done) @ self._steps), gripper=1.0 - closed)


class Picker(Input):
    source = "scripted"

    def __init__(self, setup: InputSetup) -> None:
        self._setup, self._pace = setup, min(config.speed_scale or 1.0 for config in setup.arms.values())
        self._routes: dict[str, _Route] = {}
        self._end_s, self._ended = 0.0, False

    def _plan(self, tick: Tick) -> None:
        arms = self._setup.arms
        poses = {name: np.asarray(view.tcp_pose) for name, view in tick.arms.items()}
        tools = {name: compose(arms[name].mount, pose) for name, pose in poses.items()}
        script = self._setup.script(tools, tick.task.poses) if tick.task else None
        if script is None:
            raise InputError("--input picker: this task has no script; drive it with another input, or a --policy")
        self._routes = {name: _Route(each, poses[name], arms[name].mount) for name, each in script.arms.items()}
        self._end_s = script.end_s

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self._ended:
            return None
        if not self._routes:
            self._plan(tick)
        t_s = tick.t_s * self._pace
        self._ended = t_s >= self._end_s or any(view.state is State.STOPPED for view in tick.arms.values())
        if self._ended and not (tick.task and tick.task.success):
            self._setup.events.put(Event.DISCARD_TAKE)
        return {name: route.request(t_s) for name, route in self._routes.items()}
