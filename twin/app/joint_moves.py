"""Joint moves that a command makes by itself. They run through the control loop, so its guard and stop keys apply."""

from collections.abc import Callable, Iterator, Mapping
from queue import SimpleQueue

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from envs.env import ArmEnv
from twin.control.core import Core
from twin.control.cycle import Cycle, Event, Input, Request, State, Tick
from twin.control.loop import cycles
from twin.shell.terminal import key_reader

START_TOLERANCE_DEG = 1.0

Plan = Callable[[Tick], Mapping[str, Array] | None]  # Each arm's joint target, or None at the end.


class _PlanInput(Input):
    def __init__(self, plan: Plan) -> None:
        self._plan, self._targets_rad = plan, dict[str, Array]()

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        targets_rad = self._plan(tick)
        self._targets_rad.update(targets_rad or {})
        self.finished = targets_rad is None
        return {name: Request(True, joints_rad=target_rad) for name, target_rad in self._targets_rad.items()}


def measure(env: ArmEnv) -> dict[str, Array]:
    """The joints now, from a cycle that commands nothing."""
    env.advance({})
    if env.fault:
        raise RunError(env.fault)
    return {name: state.measured_rad for name, state in env.states.items()}


def run_plan(
    env: ArmEnv, plan: Plan, shown_rad: Mapping[str, Array], events: SimpleQueue[Event] | None = None
) -> Iterator[Cycle]:
    """`shown_rad` is where the arms were when the user agreed. A stop raises `RunError`."""
    core = Core(env)
    for name, joints_rad in measure(env).items():
        if np.degrees(np.abs(joints_rad - shown_rad[name]).max()) > START_TOLERANCE_DEG:
            raise RunError(f"the {name} arm was moved after the question was asked; start again")
    with key_reader() as read_keys:
        for cycle in cycles(core, _PlanInput(plan), events, read_keys):
            for arm in cycle.arms.values():
                if arm.state is State.STOPPED:
                    raise RunError(arm.stop_reason)
            yield cycle
    # Also tells the watchdog that the stream ended on purpose.
    measure(env)
    if env.stops:
        raise RunError(env.stops[0].reason)
