"""Runs the loop for `twin.run`, and makes sure that it ends with the arms stopped and the reason known."""

import contextlib
import gc
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from assets.base.errors import InputError, RunError, refuse
from assets.rig import Rig
from assets.rig_file import load_rig
from envs.arms import Arms
from envs.safety.causes import StopKind
from envs.tasks.table import TaskChoice
from hw.franky.arm import for_leader
from twin.app.desk import Desk
from twin.app.needs import unmet
from twin.app.options import RunOptions
from twin.app.replay import recorded_scene
from twin.app.screening import await_viewer, wants_replay
from twin.app.status import logging_aside
from twin.app.summary import Summary, Tally
from twin.app.wiring import OwnParts, Wired, complete, load_scenarios, open_arms, wire, wire_replay
from twin.control.briefing import Board, Line, Topic
from twin.control.cycle import Cycle, Input, Observer, State
from twin.control.events import Event
from twin.control.loop import STOP_REQUESTED, Loop, why
from twin.episodes.format import EndReason
from twin.inputs.table import InputChoice
from twin.shell.promptness import shorten_time_slice
from twin.shell.terminal import Signals, key_reader
from twin.solvers.table import SolverChoice

_log = logging.getLogger("twin")


def take_over(loop: Loop, closing: contextlib.ExitStack) -> None:
    """On the wall clock, reads the keys, and keeps terminal, collector and other programs from delaying a cycle."""
    if not loop.arms.pacer:
        return
    closing.enter_context(logging_aside())
    # A full collection of everything that was imported would take several cycles.
    gc.freeze()
    closing.callback(gc.unfreeze)
    shorten_time_slice()
    loop.arms.pacer.restart()
    in_terminal, in_view = closing.enter_context(key_reader()), loop.read_keys
    loop.read_keys = lambda: in_terminal() + in_view()


class _Run:
    def __init__(self, options: RunOptions, arms: Arms, signals: Signals, board: Board) -> None:
        self._options, self.arms, self._signals, self._tally = options, arms, signals, Tally(arms)
        self._ended_by, self._exit_code, self._wall_s = "", 0, 0.0
        self._wired: Wired | None = None
        self.desk = Desk(arms, board)

    def play(
        self,
        make: Callable[[contextlib.ExitStack], Wired],
        observers: Sequence[Observer],
        on_start: Callable[[Wired], None],
    ) -> Wired:
        """Wires and drives the run, and closes the arms and all else. An error of the wiring is raised."""
        try:
            with contextlib.ExitStack() as closing, self._ending_on_error():
                try:
                    with self._ending_on_error():
                        self._wired = make(closing)
                        take_over(self._wired.loop, closing)
                        on_start(self._wired)
                        self._drive(self._wired, observers)
                finally:
                    self._signals.defer()
                    self.arms.close(self._signals.received or "shutdown")
        except Exception as error:
            if self._wired is None:
                raise
            _log.error("error: %s", error, exc_info=not isinstance(error, RunError | InputError))
            self.end(why(error), failed=True)
        finally:
            self.desk.conclude()
        assert self._wired
        return self._wired

    @contextlib.contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.end(why(error), failed=True)
            raise

    def _drive(self, wired: Wired, observers: Sequence[Observer]) -> None:
        loop, approach, source = wired.loop, wired.approach, wired.source
        self._signals.defer()
        if approach and any(self._cut_short(cycle, approach) for cycle in loop.run(approach)):
            return
        duration_s, started_s = self._options.duration or math.inf, time.perf_counter()
        try:
            for cycle in loop.run(source, [*wired.observers, self._tally, *observers]):
                if self._cut_short(cycle, source):
                    return
                if cycle.index + 1 >= duration_s * self.arms.rig.rate_hz:
                    self._finish(loop, "the set duration", may_be_stopped=source.operated)
                    return
            self._finish(loop, f"the end of the {self._options.input}", may_be_stopped=False)
        finally:
            self._wall_s = time.perf_counter() - started_s
            for name, view in loop.views().items():
                self._tally.arms[name].add_error(view.error)

    def _cut_short(self, cycle: Cycle, source: Input) -> bool:
        faults = [arm.stop for arm in cycle.arms.values() if arm.stop and arm.stop.kind is StopKind.FAULT]
        if self._signals.received:
            self.end(self._signals.received, failed=not source.operated)
            if trouble := self.arms.trouble:
                self.end(trouble, failed=True)
        elif alarm := self.arms.ignored_stop:
            self.end(alarm, failed=True)
        elif faults and self.arms.hardware and not source.operated:
            self.end(faults[0].reason, failed=True)
        elif Event.STOP in cycle.events and not source.operated:
            self.end(STOP_REQUESTED, failed=True)
        return bool(self._ended_by)

    def _finish(self, loop: Loop, reason: str, may_be_stopped: bool) -> None:
        """An arm that is still stopped makes it a failure, unless its input only let go."""
        stops = [view.stop for view in loop.views().values() if view.state is State.STOPPED and not may_be_stopped]
        stops.append(None if may_be_stopped else self.arms.latch.fault)
        failure = next(
            (stop.reason for stop in stops if stop and stop.kind is not StopKind.RELEASED), self.arms.trouble
        )
        self.end(failure or reason, failed=bool(failure))

    def end(self, reason: str, failed: bool) -> None:
        """The first reason stands, unless a later one is the first failure."""
        if not self._ended_by or (failed and not self._exit_code):
            self._ended_by, self._exit_code = reason, int(failed)
            self.desk.ending = (
                Line(Topic.FAILED, f"The run failed: {reason}")
                if failed
                else Line(Topic.ENDED, f"The run is over. Ended by: {reason}")
            )
        if failed and self._wired and self._wired.recorder:
            self._wired.recorder.spoil(EndReason.STOP_KEY if self._signals.received else EndReason.FAULT)
        self.arms.stop(StopKind.ENDED, reason)

    def summary(self) -> Summary:
        options, arms, tally = self._options, self.arms, self._tally
        task = arms.world.task if arms.world else None
        if self.desk.session and self.desk.session.scenes:
            task = None  # Each take has its own verdict.
        return Summary(
            exit_code=self._exit_code,
            ended_by=self._ended_by,
            backend=options.backend,
            input=str(options.input),
            solver=str(options.solver),
            rig=arms.rig.source,
            cycles=tally.cycles,
            duration_s=tally.cycles / arms.rig.rate_hz,
            wall_s=self._wall_s,
            late_cycles=tally.late_cycles,
            arms={name: arm.summary() for name, arm in tally.arms.items()},
            stops=arms.latch.history,
            success=None if task is None else bool(task.success),
        )


def run(
    options: RunOptions,
    rig: Rig | None = None,
    observers: Sequence[Observer] = (),
    *,
    input: InputChoice | None = None,
    solver: SolverChoice | None = None,
    task: TaskChoice | None = None,
    at_terminal: bool = False,
    on_start: Callable[[Wired], None] = lambda _: None,
) -> Summary:
    """All of `twin.run`. What goes wrong before the first cycle is raised; after that it is in the summary.

    With `at_terminal`, a simulated scenario waits for its view's first page, and can be played again.
    `on_start` is called just before the first cycle.
    """
    rig, own = rig or load_rig(options.rig), OwnParts(input, solver, task)
    options = complete(options, rig, own)
    refuse(unmet(options, rig))
    if (options.backend, options.input) == ("franky", "gello"):
        rig = for_leader(rig)
    scenarios = load_scenarios(options, rig)
    task, seed = recorded_scene(options, scenarios, task or options.task)
    options, own = replace(options, seed=seed), replace(own, task=task)
    with Signals() as signals, contextlib.ExitStack() as lasting:
        arms, board = open_arms(options, rig, own), Board()
        first = _Run(options, arms, signals, board)
        screened = at_terminal and options.input == "scenario" and not arms.hardware

        def wire_first(closing: contextlib.ExitStack) -> Wired:
            wired = wire(options, own, arms, scenarios, first.desk, closing, lasting)
            if screened and wired.view:
                await_viewer(wired.view, signals)
            return wired

        def wire_again(again: _Run, _: contextlib.ExitStack) -> Wired:
            return wire_replay(options, own, again.arms, scenarios, wired, again.desk)

        wired = first.play(wire_first, observers, on_start)
        while screened and wired.view and wants_replay(wired.view, board, signals):
            again = _Run(options, open_arms(options, rig, own), signals, board)
            again.play(partial(wire_again, again), (), on_start)
    return first.summary()
