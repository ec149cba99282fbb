"""A wall-clock control loop in a thread, for tests that play the operator."""

import contextlib
import importlib
import json
import threading
import time
from itertools import groupby

from assets.rig_file import load_rig
from envs.env import ArmEnv
from twin.app.options import RunOptions
from twin.app.session import Session
from twin.control.core import Core
from twin.control.cycle import State
from twin.control.loop import cycles


def until(condition, seconds=30):
    deadline_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.005)
    return found


class Loop:
    def __init__(self, env, source):
        self.env, self.source, self.cycles = env, source, []

    @property
    def arm(self):
        return self.cycles[-1].arms["right"]

    @property
    def stops(self):
        return [stop.reason for stop in self.env.stops]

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
    with contextlib.closing(ArmEnv(backend, rig=rig, host=host, realtime=True)) as env:
        session = Session(RunOptions(input=name, device=device), rig, env.configs, env, wall_clock=True)
        core = Core(env)
        with contextlib.closing(importlib.import_module(f"twin.inputs.hand.{name}").open_input(session)) as source:
            env.reset()
            loop = Loop(env, source)
            thread = threading.Thread(target=lambda: loop.cycles.extend(cycles(core, source, session.events)))
            thread.start()
            try:
                loop.wait(1)
                yield loop
            finally:
                source.finished = True
                thread.join()


def motion_on_the_wire(log):
    """From the log of `twin.serve realman`, once we have left: each stream of frames, and each stop after it."""
    until(lambda: '"disconnect"' in log.read_text())
    commands = [json.loads(line).get("request", {}).get("command") for line in log.read_text().splitlines()]
    motion = [command for command in commands if command and ("move" in command or "stop" in command)]
    return [each for command, run in groupby(motion) for each in ([command] if command == "movej_canfd" else run)]
