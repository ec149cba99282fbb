"""Background threads that keep the latest joints and the arm's health. The control thread only looks."""

import contextlib
import itertools
import json
import math
import socket
import threading
import time
from collections.abc import Callable

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import ArmError
from hw.real_arm import Finding
from hw.realman.checks import HEALTH_CHECKS
from hw.realman.link import SEND_FAILED, TIMED_OUT, CallError, Link

HEALTH_PERIOD_S = 0.025
# A stop call returns only while no request is in flight on any arm, so the reader must leave gaps.
MIN_GAP_S = 0.003
POLL_MARGIN_S = 0.0015
_SPARE_GETTER = "get_controller_state"  # Used for nothing but `_drain`.


def open_push_socket(link: Link, port: int) -> socket.socket:
    """Bound to the one interface that faces the arm, before the SDK can bind that port on every interface."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(link.address)  # Sends nothing; it only picks the route.
        own_ip = probe.getsockname()[0]
    push = socket.socket(type=socket.SOCK_DGRAM)
    try:
        push.bind((own_ip, port))
    except OSError as error:
        push.close()
        raise ArmError(f"UDP port {port}: {error.strerror}; give each arm a free realman.udp_port, or 0") from error
    push.settimeout(0.05)
    return push


class Reader:
    """What it publishes is replaced whole and never changed, so no lock is needed, and none covers a network call."""

    def __init__(self, link: Link, rig: Rig, poll_hz: float, push: socket.socket | None) -> None:
        self._link, self._dt_s, self._timeout_s, self._push = link, rig.dt_s, rig.command_timeout_s, push
        self._period_s = rig.dt_s * math.ceil(rig.rate_hz / poll_hz)
        self.cycle_s = 0.0  # When some control cycle began. Polls are timed to be in just before each.
        self.sample: tuple[Array, float] | None = None  # The joints, and when they were measured at the earliest.
        self.polls = 0
        self._started_s = self._answered_s = time.monotonic()
        self._error: CallError | None = None  # Of the last round of queries.
        self._health: dict[Callable[[Link], Finding | None], Finding | None] = dict.fromkeys(HEALTH_CHECKS)
        self._halt = threading.Event()
        jobs = [self._poll, self._listen] if push else [self._poll]
        self._threads = [threading.Thread(target=job, name="realman reader", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    @property
    def link_fault(self) -> str:
        """Sending keeps succeeding while a controller is silent or not reading, so only its replies tell."""
        error = self._error
        if error and error.code == SEND_FAILED:
            return "the connection was closed or reset; check the cable and the controller, then start again"
        if time.monotonic() - self._answered_s <= self._timeout_s:
            return ""
        if error and error.code != TIMED_OUT:
            return f"no usable feedback: {error}"
        return f"no reply for {self._timeout_s:g} s: the controller is silent, late or garbled; check the cable"

    @property
    def fault(self) -> str:
        if fault := self.link_fault or next((str(each) for each in self._health.values() if each), ""):
            return fault
        if self._push and time.monotonic() - (self.sample[1] if self.sample else self._started_s) > self._timeout_s:
            return f"no valid UDP feedback for {self._timeout_s:g} s; check the firewall, or use feedback: poll"
        return ""

    def _poll(self) -> None:
        checks, check_due_s, gap_s, trip_s = itertools.cycle(HEALTH_CHECKS), 0.0, 0.0, 0.002
        while not self._halt.wait(gap_s):
            asked_s = time.monotonic()
            try:
                if not self._push:
                    self.sample = np.radians(self._link.call("get_joint_degree")), asked_s
                    self._answered_s, self.polls = asked_s, self.polls + 1
                    trip_s += 0.1 * (time.monotonic() - asked_s - trip_s)
                if asked_s >= check_due_s:
                    check, check_due_s = next(checks), asked_s + HEALTH_PERIOD_S
                    self._health[check] = check(self._link)
                    self._answered_s = asked_s
                if self._answered_s == asked_s:
                    self._error = None
            except CallError as error:
                self._error = error
                if error.code == SEND_FAILED:
                    return  # The SDK never reconnects, and neither does this: only a new run may.
                if error.code == TIMED_OUT:
                    self._drain(error.call)
            # Polling at a pace of its own would beat against the cycle, and show as a ripple in every recording.
            due_s = asked_s + self._period_s
            due_s -= math.remainder(due_s + trip_s + POLL_MARGIN_S - self.cycle_s, self._dt_s)
            gap_s = max(due_s - time.monotonic(), MIN_GAP_S)

    def _drain(self, getter: str) -> None:
        """Wait until no late reply is on its way, since the SDK would hand it to the next call of the same getter.

        Replies come in order, so an answer to one getter proves that all earlier ones of the other have arrived.
        One that comes at the first try leaves none outstanding.
        """
        for name in itertools.cycle((_SPARE_GETTER, getter)):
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

    def _listen(self) -> None:
        assert self._push is not None
        while not self._halt.is_set():
            # A datagram that is lost, foreign or malformed is no sample; too many in a row are stale feedback.
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
                datagram, (sender, _) = self._push.recvfrom(65536)
                joints_rad = np.radians(np.array(json.loads(datagram)["joint_status"]["joint_position"], int) / 1000)
                if sender == self._link.address[0] and joints_rad.shape == (self._link.info["arm_dof"],):
                    self.sample = joints_rad, time.monotonic()

    def close(self) -> None:
        self._halt.set()
        for thread in self._threads:
            thread.join()
