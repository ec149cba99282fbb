"""A run in a process of its own, which a program observes and sends joint targets to at its own pace."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Mapping
from dataclasses import replace

from assets.base.errors import InputError, RunError, refuse, suggest
from assets.base.units import WIDEST_GRIPPER_M
from assets.rig_file import load_rig
from assets.settings.cameras import Image
from hw.remote import Command, Order, Target, Targets
from hw.worker import Worker
from twin.app.background_child import Report, serve
from twin.app.options import RunOptions
from twin.cameras.ring import EMPTY, Ring
from twin.episodes.recorded import column_names
from twin.inputs.remote.stream import checked
from twin.shell.terminal import stdin_from

POLL_S = 0.005
PATIENCE_S = 5.0
PROGRESS_RAD = 0.01
MAX_IMAGE_AGE_S = 1.0
_NO_TERMINAL = (
    "There is no terminal to ask in. For the first target, yes engages, and move_to_start allows a distant one"
)


class BackgroundRun:
    """Values are by the names of a dataset's columns: joints in radians, and the gripper's width in metres.

    `names` and `cameras` are known before `start`. The end of the run raises `RunError`. So does a fault of an
    arm, unless there is a terminal: then calls wait until the operator has brought the arm back.
    """

    def __init__(self, options: RunOptions) -> None:
        self._options, rig = options, load_rig(options.rig)
        self._configs = rig.select(options.arm)
        self.names = column_names({name: config.robot.joints for name, config in self._configs.items()})
        self.cameras = {name: each.shape for name, each in rig.cameras.items() if each.enabled and options.cameras}
        self._worker: Worker | None = None
        self._closing = contextlib.ExitStack()
        self._has_arrived = False

    @property
    def running(self) -> bool:
        return self._worker is not None

    def start(self, input: str | None = None, device: str | None = None) -> None:
        """With an `input` that a person drives, they move the arms. Otherwise `send` does.

        The run reads the terminal, so that its stop key never waits for this process. Each key is also passed on to
        this process's standard input.
        """
        if self.running:
            raise RunError("the run has been started already")
        keyboard, screen = os.openpty()
        self._closing.callback(os.close, keyboard)
        self._closing.callback(os.close, screen)
        try:
            options = replace(self._options, input=input, device=device, move_to_start=False)
            self._worker = Worker("the run", serve, options, keyboard, fds=[keyboard], urgent=True, attended=True)
            self._closing.callback(self._worker.close)
            self._closing.callback(self._worker.process.terminate)
            places: dict[str, str] = self._worker.receive()
            self._rings = {name: Ring(os.open(path, os.O_RDWR), self.cameras[name]) for name, path in places.items()}
            for ring in self._rings.values():
                self._closing.callback(ring.close)
            if os.isatty(0):
                self._closing.enter_context(stdin_from(screen))  # Two readers would take keys from each other.
            self._await_first_report()
        except BaseException:
            self.close()
            raise

    def _await_first_report(self) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while self._ask() is None or any(ring.newest_s() == EMPTY for ring in self._rings.values()):
            if time.monotonic() > deadline_s:
                raise RunError(f"no feedback or image came within {PATIENCE_S:g} s")
            time.sleep(POLL_S)

    def _ask(self, *packets: Targets | Order) -> Report | None:
        if self._worker is None:
            raise RunError("the run is not running; start it first")
        self._worker.send(packets)
        report: Report | None = self._worker.receive()
        return report

    def _report(self, *packets: Targets | Order) -> Report:
        report = self._ask(*packets)
        assert report, "`start` has waited for the first"
        if report.fault:
            if not os.isatty(0):
                raise RunError(report.fault)
            # The run tells the operator what to do. An error would cost the program whatever it has not saved.
            while (report := self._ask()) is None or report.fault:
                time.sleep(POLL_S)
            logging.getLogger("twin").warning("The arm is back. If an episode was being recorded, record it again")
        return report

    def observe(self) -> dict[str, float | Image]:
        """The measured values, and each camera's newest image."""
        values: dict[str, float | Image] = dict(zip(self.names, self._report().measured, strict=True))
        for name, ring in self._rings.items():
            values[name], captured_s = ring.nearest(ring.newest_s())
            if (age_s := time.monotonic() - captured_s) > MAX_IMAGE_AGE_S:
                raise RunError(f"camera {name}: its newest image is {age_s:.1f} s old")
        return values

    def commands(self) -> dict[str, float]:
        """What the arms were last sent, after the guard. For an arm that is not engaged, where it stands."""
        return dict(zip(self.names, self._report().commanded, strict=True))

    def _targets(self, values: Mapping[str, float]) -> tuple[dict[str, Target], list[float]]:
        """Inside the ranges: by arm, and as one row."""
        refuse([f"'{name}' is no joint; {suggest(name, self.names)}" for name in values if name not in self.names][:1])
        if missing := [name for name in self.names if name not in values]:
            raise InputError(f"the target has no {missing[0]}; give each of {', '.join(self.names)}")
        given, targets, row = (float(values[name]) for name in self.names), {}, []
        for arm, config in self._configs.items():
            joints, stroke_m = dict(zip(config.robot.joints, given, strict=False)), config.tool.stroke_m
            if not -stroke_m / 2 <= (width_m := next(given)) <= max(2 * stroke_m, WIDEST_GRIPPER_M):
                raise InputError(f"the {arm} gripper's target is {width_m:.3g}; give a width of 0 to {stroke_m:g} m")
            width_m = min(max(width_m, 0.0), stroke_m)
            targets[arm] = Target(joints=joints, gripper=width_m / stroke_m)
            row += [*checked(targets[arm], config).values.tolist(), width_m]
        return targets, row

    def send(self, values: Mapping[str, float]) -> dict[str, float]:
        """Sets the target, which stands until the next. Gives the target if the arms follow it, or else `commands`.

        The first call waits until the arms are engaged and have reached it. Later calls do not wait for that.
        """
        (targets, row), now_s = self._targets(values), time.monotonic()
        consent = Order(now_s, Command.APPROACH if self._options.move_to_start else Command.ENGAGE)
        report = self._report(Targets(now_s, targets), *[consent] * (self._options.yes and not self._has_arrived))
        if not self._has_arrived:
            report, self._has_arrived = self._await_arrival(row), True
        self._check(report)
        return dict(zip(self.names, row if report.following else report.commanded, strict=True))

    def _check(self, report: Report) -> None:
        if report.waiting_for and not os.isatty(0):
            raise RunError(f"{report.waiting_for}. {_NO_TERMINAL}")

    def _await_arrival(self, row: list[float]) -> Report:
        least, nearer_s = math.inf, time.monotonic()
        while not (report := self._report()).following:
            self._check(report)
            if (left := math.dist(row, report.commanded)) < least - PROGRESS_RAD or report.waiting_for:
                least, nearer_s = left, time.monotonic()
            if time.monotonic() - nearer_s > PATIENCE_S:
                raise RunError("the arms do not get to the first target; an obstacle or the workspace is in the way")
            time.sleep(POLL_S)
        return report

    def close(self) -> None:
        """Stops the arms, and waits for the run's end."""
        self._worker, self._has_arrived = None, False
        self._closing.close()
