"""The process behind `BackgroundRun`: a run, and a thread that answers the program."""

import contextlib
import logging
import os
import re
import signal
import threading
from collections.abc import Iterator, Mapping
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import NamedTuple

from assets.base.errors import InputError, RunError
from envs.arm_state import ArmState
from hw.remote import Order, Targets
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.app.wiring import Wired
from twin.control.cycle import Cycle, Input, Observer, Tick
from twin.inputs.remote.input import TargetInput
from twin.inputs.setup import InputSetup
from twin.shell.cli import log_to_terminal

# LeRobot ends or repeats an episode on these keys. The keyboard's jog leaves them to it, and has E in place of R.
_NOT_OURS = re.compile(r"\x1b[\[O][CD]|[rR]")


class Report(NamedTuple):
    measured: list[float]
    commanded: list[float]
    following: bool
    waiting_for: str  # What a person must do before the arms follow.
    fault: str


class _Answerer(Observer):
    def __init__(self, connection: Connection, keyboard: int, keys_jog: bool) -> None:
        self._keys_jog = keys_jog
        self._connection, self._keyboard, self._packets = connection, keyboard, SimpleQueue[Targets | Order]()
        self._input: TargetInput | None = None
        self._cycle: Cycle | None = None
        self._openings: dict[str, float] = {}
        self._states: Mapping[str, ArmState] = {}
        self._parent = os.getppid()
        self.lock = threading.Lock()  # Held while answering.

    def program(self, setup: InputSetup) -> Input:
        """The input."""
        self._input = TargetInput(setup, self._arrived, holds=True)
        return self._input

    def _arrived(self, _: Tick) -> Iterator[Targets | Order]:
        return (self._packets.get() for _ in range(self._packets.qsize()))

    def begin(self, wired: Wired) -> None:
        if not wired.source.operated:
            raise InputError("input: choose one that a person drives, such as xr, webxr, gello or keyboard")
        self._arms, read_keys = wired.loop.arms, wired.loop.read_keys
        os.set_blocking(self._keyboard, False)
        wired.loop.read_keys = lambda: self._shared(read_keys())
        if self._keys_jog:
            logging.getLogger("twin").info("R and the arrows ← → are left to LeRobot. Use E, J and L in their place")
        rings = wired.cameras.rings if wired.cameras else {}
        self._connection.send({name: f"/proc/{os.getpid()}/fd/{ring.fd}" for name, ring in rings.items()})
        threading.Thread(target=self._answer, daemon=True).start()

    def _shared(self, keys: str) -> str:
        if keys:
            with contextlib.suppress(BlockingIOError):  # The program need not read them.
                os.write(self._keyboard, keys.encode())
        return _NOT_OURS.sub("", keys).replace("e", "r")

    def observe(self, cycle: Cycle) -> None:
        if os.getppid() != self._parent:  # A process that the program forked would keep the connection open.
            raise RunError("the program that started this run is gone")
        for name, arm in cycle.arms.items():
            if arm.command_rad is not None and arm.gripper_command is not None:
                self._openings[name] = arm.gripper_command
            elif self._arms.states[name] is not self._states.get(name):  # The scene was reset.
                self._openings.pop(name, None)
        self._cycle, self._states = cycle, self._arms.states

    def _report(self) -> Report | None:
        measured, commanded, source = list[float](), list[float](), self._input
        for name, arm in self._cycle.arms.items() if self._cycle else ():
            if arm.joints_rad is None:
                return None
            stroke_m = self._arms.configs[name].tool.stroke_m
            command_rad = arm.joints_rad if arm.command_rad is None else arm.command_rad
            measured += [*arm.joints_rad.tolist(), arm.gripper * stroke_m]
            commanded += [*command_rad.tolist(), self._openings.get(name, arm.gripper) * stroke_m]
        if not measured:
            return None
        following, waiting_for = (source.following, source.waiting_for) if source else (False, "")
        return Report(measured, commanded, following, waiting_for, self._arms.trouble)

    def _answer(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                for packet in self._connection.recv():
                    self._packets.put(packet)
                with self.lock:
                    self._connection.send(self._report())
        os.kill(os.getpid(), signal.SIGTERM)  # The program has closed, or is gone.


def serve(connection: Connection, options: RunOptions, keyboard: int) -> None:
    """For a `Worker`. Each key that is typed is also written to `keyboard`."""
    log_to_terminal()
    answerer = _Answerer(connection, keyboard, options.input == "keyboard")
    source = None if options.input else answerer.program
    try:
        ending = run(options, observers=[answerer], input=source, on_start=answerer.begin).ended_by
    except KeyboardInterrupt:
        ending = "Ctrl-C"
    answerer.lock.acquire()
    raise RunError(f"the run is over. Ended by: {ending}")
