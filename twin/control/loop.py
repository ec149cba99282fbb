"""The control loop: one input, the core, and the observers."""

import itertools
import re
import time
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue

from twin.control.core import Core
from twin.control.cycle import Cycle, Event, Input, Tick

STOP_REQUESTED = "stop requested by the operator"
_KEY_EVENTS = {" ": Event.TOGGLE_TAKE, "d": Event.DISCARD_TAKE, "x": Event.STOP, "\x1b": Event.STOP}
# Arrow and function keys begin with Esc and may end in a letter.
_KEY_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[@-~]|O.)")


def _drain(events: SimpleQueue[Event]) -> Sequence[Event]:
    return [events.get() for _ in range(events.qsize())]


def cycles(
    core: Core, source: Input, events: SimpleQueue[Event] | None = None, read_keys: Callable[[], str] = str
) -> Iterator[Cycle]:
    """Runs until the input is finished. Each cycle is yielded once its commands are sent, before its period passes."""
    env, world = core.env, core.env.world
    for index in itertools.count():
        t_s, started_s, keys = index / env.rig.rate_hz, time.monotonic(), read_keys()
        tick = Tick(index, t_s, started_s if env.pacer else t_s, core.views(), keys)
        requests = source.poll(tick)
        asked = [_KEY_EVENTS[key] for key in _KEY_SEQUENCE.sub("", keys).lower() if key in _KEY_EVENTS] if keys else []
        asked += _drain(events) if events else ()
        arms = core.act(t_s, tick.arms, requests, STOP_REQUESTED if Event.STOP in asked else "")
        yield Cycle(
            index,
            t_s,
            tick.now_s,
            arms,
            tuple(asked),
            None if world is None else world.data.qpos.copy(),
            time.monotonic() - started_s,
            env.pacer.late_cycles if env.pacer else 0,
        )
        env.finish_cycle()
        if source.finished:
            return
