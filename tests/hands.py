"""A wall-clock control loop in a thread, for tests that play the operator."""

import contextlib
import json
import threading
import time
from itertools import groupby, takewhile

from assets.rig_file import load_rig
from envs.arms import Arms
from tests.loops import make_loop
from twin.control.cycle import State
from twin.inputs.setup import InputSetup
from twin.inputs.table import INPUTS


def until(condition, seconds=30):
    deadline_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.005)
    return found


class Running:
    def __init__(self, arms, source):
        self.arms, self.source, self.cycles = arms, source, []

    @property
    def arm(self):
        return self.cycles[-1].arms["right"]

    @property
    def stops(self):
        return [stop.reason for stop in self.arms.latch.history]

    @property
    def events(self):
        return [event for cycle in self.cycles for event in cycle.events]

    def wait(self, count=12):
        """Lets this many cycles pass, and returns them."""
        start = len(self.cycles)
        until(lambda: len(self.cycles) >= start + count)
        return self.cycles[start : start + count]

    def engage(self, set_grip):
        """Releases and presses the grip, again if the input was not yet listening."""

        def attempt():
            set_grip(0.0)
            self.wait(8)
            set_grip(1.0)
            return any(self.wait(3)[0].arms["right"].state is State.ACTIVE for _ in range(30))

        until(attempt)

    def stops_once(self, fault):
        """Causes a fault while engaged, checks that nothing is sent after one stop, and returns its reason."""
        before = len(self.stops)
        assert self.arm.state is State.ACTIVE
        fault()
        until(lambda: len(self.stops) > before)
        assert all(cycle.arms["right"].command_rad is None for cycle in self.wait())
        assert len(self.stops) == before + 1
        return self.stops[-1]


@contextlib.contextmanager
def running(name, device, backend="sim", host=None, settings=None, timeout_s=2):
    """The timeout is far above the default, so that a busy machine gives no stale stop."""
    rig = load_rig(overrides={"command_timeout_s": timeout_s, "arms": {"right": settings or {}}})
    with contextlib.closing(Arms(backend, rig=rig, host=host, realtime=True)) as arms:
        setup, done = InputSetup(rig, arms.configs, arms.hardware, device), threading.Event()
        control = make_loop(arms, events=setup.events)
        with contextlib.closing(INPUTS[name](setup)) as source:
            arms.reset()
            loop, cycles = Running(arms, source), takewhile(lambda _: not done.is_set(), control.run(source))
            thread = threading.Thread(target=lambda: loop.cycles.extend(cycles))
            thread.start()
            try:
                loop.wait(1)
                yield loop
            finally:
                done.set()
                thread.join()


def motion_on_the_wire(log):
    """From the log of `twin.serve realman`, once we have left: each stream of frames, and each stop after it."""
    until(lambda: '"disconnect"' in log.read_text())
    commands = [json.loads(line).get("request", {}).get("command") for line in log.read_text().splitlines()]
    motion = [command for command in commands if command and ("move" in command or "stop" in command)]
    return [each for command, run in groupby(motion) for each in ([command] if command == "movej_canfd" else run)]
