"""Background threads that keep the latest joints and the arm's health. The control thread only looks.

Both come from the UDP push while it arrives, and from queries while it does not. Commands and stops travel by TCP, so
one query, the heartbeat, goes on either way.
"""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from hw.real_arm import Finding
from hw.realman.checks import HEALTH_CHECKS, check_power
from hw.realman.link import MIN_GAP_S, SEND_FAILED, TIMED_OUT, CallError, Link
from hw.realman.push import Pushed, PushListener

HEARTBEAT_S = 0.02
PUSH_GAP_S = 0.03  # Polling takes over after this. The longest gap measured on a real controller is 22 ms.
PUSH_LOST_S = 0.5  # A gap that is worth telling the user about.
POLL_MARGIN_S = 0.0015
BAD_REPLIES_FOR_A_FAULT = 3

log = logging.getLogger("twin")


class _Queries:
    """A thread that calls `ask` over and over. It is given the time, and returns when it wants its next turn.

    `spare_getter` is used by no other thread.
    """

    def __init__(
        self, link: Link, ask: Callable[[float], float], spare_getter: str, timeout_s: float, halt: threading.Event
    ) -> None:
        self._link, self._ask, self._spare_getter, self._timeout_s = link, ask, spare_getter, timeout_s
        self._halt = halt
        self.errors: tuple[CallError, ...] = ()  # The last few, since the last good turn.
        self.thread = threading.Thread(target=self._run, name="realman reader", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        gap_s = 0.0
        while not self._halt.wait(gap_s):
            try:
                gap_s = max(self._ask(time.monotonic()) - time.monotonic(), MIN_GAP_S)
                self.errors = ()
            except CallError as error:
                gap_s, self.errors = MIN_GAP_S, (*self.errors, error)[-BAD_REPLIES_FOR_A_FAULT:]
                if error.code == SEND_FAILED:
                    return  # The SDK never reconnects a handle.
                if error.code == TIMED_OUT:
                    self._drain(error.call)

    def _drain(self, getter: str) -> None:
        """Wait until no late reply is on its way, since the SDK would hand it to the next call of the same getter.

        Replies come in order, so an answer to one getter proves that all earlier ones of the other have arrived.
        One that comes at the first try leaves none outstanding.
        """
        for name in itertools.cycle((self._spare_getter, getter)):
            if self._answered(name):
                return
            while not self._halt.wait(self._timeout_s) and not self._answered(name):
                pass
            if self._halt.is_set():
                return

    def _answered(self, getter: str) -> bool:
        try:
            self._link.call(getter)
        except CallError as error:
            return error.code != TIMED_OUT
        return True


class Reader:
    """What it publishes is replaced whole and never changed, so no lock is needed, and none covers a network call."""

    def __init__(self, link: Link, rig: Rig, name: str, push: PushListener | None) -> None:
        self._link, self._name, self._push = link, name, push
        self._dt_s, self._timeout_s = rig.dt_s, rig.command_timeout_s
        self._period_s = rig.dt_s * math.ceil(rig.rate_hz / rig.arm(name).realman.poll_hz)
        self.cycle_s = 0.0  # When some control cycle began. Polls are timed to be in just before each.
        self.polls, self._trip_s = 0, 0.0
        self._polled: tuple[Array, float] | None = None
        self._answered_s = time.monotonic()  # When the last heartbeat that got its reply was sent.
        self._health: dict[Callable[[Link], Finding | None], Finding | None] = dict.fromkeys(HEALTH_CHECKS)
        self._checks = itertools.cycle(HEALTH_CHECKS)
        self._told_interrupted: Pushed | None = None
        self._told_polling = False
        self._halt = threading.Event()
        # Two threads, so that a slow answer about the health does not age the joints.
        self._queries = [
            _Queries(link, self._beat, "get_controller_state", self._timeout_s, self._halt),
            _Queries(link, self._poll, "get_arm_run_mode", self._timeout_s, self._halt),
        ]

    def _pushed(self, within_s: float = math.inf) -> Pushed | None:
        pushed = self._push.latest if self._push else None
        return pushed if pushed and time.monotonic() - pushed.time_s <= within_s else None

    @property
    def sample(self) -> tuple[Array, float] | None:
        """The joints, and when they were measured."""
        polled, pushed = self._polled, self._pushed()
        if pushed and (polled is None or pushed.time_s > polled[1]):
            return pushed.joints_rad, pushed.time_s
        return polled

    @property
    def link_fault(self) -> str:
        """Sending keeps succeeding while a controller is silent or not reading, so only its replies tell."""
        for errors in (queries.errors for queries in self._queries):
            if errors and errors[-1].code == SEND_FAILED:
                return "the connection was closed or reset; check the cable and the controller"
            if sum(error.code != TIMED_OUT for error in errors) == BAD_REPLIES_FOR_A_FAULT:
                return f"no usable feedback: {errors[-1]}"
        sample = self.sample
        if time.monotonic() - min(self._answered_s, sample[1] if sample else math.inf) > self._timeout_s:
            return f"no reply for {self._timeout_s:g} s: the controller is silent, late or garbled; check the cable"
        return ""

    def take_fault(self) -> str:
        """What the controller says is wrong. A stop, pause or drag that has ended since the last call counts once."""
        pushed = self._pushed(PUSH_GAP_S)
        findings = [self._health[check_power], pushed.fault if pushed else None, *self._health.values()]
        if self._push and (last := self._push.latest):
            interrupted = self._push.last_interrupted
            if interrupted and (last.status_fault or interrupted is not self._told_interrupted):
                findings.insert(0, interrupted.status_fault)
            self._told_interrupted = interrupted
        return next((str(each) for each in findings if each), "")

    def _beat(self, asked_s: float) -> float:
        if self._pushed(PUSH_GAP_S):
            # A datagram has everything but the power.
            self._health = dict.fromkeys(HEALTH_CHECKS) | {check_power: check_power(self._link)}
        else:
            check = next(self._checks)
            self._health[check] = check(self._link)
        self._answered_s = asked_s
        return asked_s + HEARTBEAT_S

    def _poll(self, asked_s: float) -> float:
        if pushed := self._pushed(PUSH_GAP_S):
            self._tell_source(polling=False)
            return pushed.time_s + PUSH_GAP_S
        self._polled = np.radians(self._link.call("get_joint_degree")), asked_s
        self.polls += 1
        self._trip_s += 0.1 * (time.monotonic() - asked_s - self._trip_s)
        if self._push and not self._pushed(PUSH_LOST_S):
            self._tell_source(polling=True)
        # Polling at a pace of its own would beat against the cycle, and show as a ripple in every recording.
        due_s = asked_s + self._period_s
        return due_s - math.remainder(due_s + self._trip_s + POLL_MARGIN_S - self.cycle_s, self._dt_s)

    def _tell_source(self, polling: bool) -> None:
        if polling == self._told_polling or self._push is None:
            return
        self._told_polling = polling
        if polling:
            log.warning(
                "%s arm: no UDP feedback arrives at %s:%d, so the joints are polled. They are older, and the pendant's "
                "emergency stop goes unseen; set realman.udp_port, and open that port to the arm in the firewall",
                self._name, *self._push.address,
            )  # fmt: skip
        else:
            log.warning("%s arm: UDP feedback arrives again", self._name)

    def close(self) -> None:
        self._halt.set()
        for queries in self._queries:
            queries.thread.join()
