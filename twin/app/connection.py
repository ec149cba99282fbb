"""What `twin.connect` gives a script, and the threads that run behind it."""

import contextlib
import sys
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from queue import SimpleQueue

import numpy as np

from assets.base.errors import RunError, refuse, suggest
from assets.base.extras import missing_extras
from envs.arms import Arms
from envs.safety.causes import StopKind
from twin.app import preflight
from twin.app.arm_handle import ArmHandle, Motion
from twin.control.briefing import Board, Briefing, Line, Topic
from twin.control.cycle import ArmView
from twin.control.events import Event, key_events
from twin.control.loop import STOP_REQUESTED, Loop, why
from twin.inputs.mover import Mover
from twin.inputs.moves import JointMove, Move
from twin.inputs.route import HomeMove, Routes
from twin.shell.promptness import shorten_time_slice
from twin.shell.terminal import Signals, key_reader
from twin.solvers.table import SolverChoice, make_solvers
from twin.view.messages import Page
from twin.view.observer import View

KEY_PERIOD_S = 0.01
CLOSED = "the connection is closed; use the arms inside the with block"


class Connection(Mapping[str, ArmHandle]):
    """The arms by name. After a stop by the operator or a fault, every move raises."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._arms = loop, loop.arms
        self._routes = Routes(loop.arms.rig, list(loop.arms.configs))
        self._handles = {
            name: ArmHandle(
                name, loop.arms, partial(self._view, name), partial(self._start, name), partial(self._checked, name)
            )
            for name in loop.arms.configs
        }
        self._mover = Mover(self._handles)
        self._mover.latest = loop.views()
        self._unwaited: list[Motion] = []
        self._closing, self._ending = threading.Event(), list[BaseException]()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._run, self._read_keys)]
        for thread in self._threads:
            thread.start()

    def __getitem__(self, name: str) -> ArmHandle:
        if name not in self._handles:
            raise KeyError(f"'{name}' is no driven arm; {suggest(name, self._handles)}")
        return self._handles[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._handles)

    def __len__(self) -> int:
        return len(self._handles)

    @property
    def success(self) -> bool | None:
        """Of the task, if there is one."""
        world = self._arms.world
        return bool(world.task.success) if world and world.task else None

    def stop(self) -> None:
        """Slow-stops the arms and drops their moves. New moves may follow."""
        self._unwaited.clear()
        self._mover.cancel(RunError("the script stopped the move"), for_good=False)
        self._arms.stop(StopKind.REQUESTED, "stop requested by the script")

    def _view(self, name: str) -> ArmView:
        """Raises rather than give old values."""
        if self._ending:
            raise self._ending[0]
        arm = self._mover.latest[name]
        if arm.stop and not arm.healthy:
            raise RunError(arm.stop.reason)
        return arm

    def _checked(self, name: str, move: JointMove) -> Move:
        return HomeMove(name, move, self._routes, lambda: self._mover.latest)

    def _start(self, name: str, move: Move, wait: bool) -> Motion:
        self.raise_unseen()
        motion = Motion(self._mover.submit(name, move))
        if wait:
            motion.wait()
        else:
            self._unwaited.append(motion)
        return motion

    def raise_unseen(self) -> None:
        """The failure of a move that nobody waited for must not pass unnoticed."""
        for motion in [motion for motion in self._unwaited if motion.done]:
            self._unwaited.remove(motion)
            if not motion.seen:
                motion.wait()
        if self._ending:
            raise self._ending[0]

    def _run(self) -> None:
        shorten_time_slice()
        try:
            for cycle in self._loop.run(self._mover):
                if fault := self._arms.latch.fault:
                    self._mover.cancel(RunError(fault.reason), for_good=True)
                if Event.STOP in cycle.events:
                    self._mover.cancel(RunError(STOP_REQUESTED), for_good=True)
                if self._closing.is_set():
                    raise RunError(CLOSED)
        except BaseException as error:
            self._ending.append(error)
            self._mover.cancel(error, for_good=True)

    def _read_keys(self) -> None:
        """Only during a move, so that the terminal is the script's at other times."""
        while not self._closing.wait(KEY_PERIOD_S):
            if self._mover.busy:
                with key_reader() as read_keys:
                    while self._mover.busy and not self._closing.wait(KEY_PERIOD_S):
                        if Event.STOP in key_events(read_keys()):
                            self._loop.events.put(Event.STOP)

    def close(self) -> None:
        self._mover.cancel(RunError(CLOSED), for_good=True)
        self._arms.stop(StopKind.ENDED, "the script left the with block")
        self._closing.set()
        for thread in self._threads:
            thread.join()


@contextlib.contextmanager
def connected(arms: Arms, solver: SolverChoice | None, view: bool, seed: int, yes: bool) -> Iterator[Connection]:
    events, board, observers = SimpleQueue[Event](), Board(), []
    # A script may catch the KeyboardInterrupt, and the arms must stop all the same.
    with Signals(lambda: events.put(Event.STOP)) as signals, contextlib.ExitStack() as closing:
        closing.callback(arms.close)
        rig, solvers = arms.rig, make_solvers(arms, solver)
        if view:
            refuse(missing_extras("view"))
            observers.append(page := View(arms, Page("script"), events, board))
            closing.callback(page.close)
            print(f"View: {page.url}", file=sys.stderr)
        if arms.hardware:
            preflight.confirm_motion("This script", arms, yes)
        arms.reset(rng=np.random.default_rng(seed))
        if arms.rig is not rig:
            solvers = make_solvers(arms, solver)
        connection = Connection(Loop(arms, solvers, events, observers))
        try:
            yield connection
            connection.raise_unseen()
        except Exception as error:
            board.briefing = Briefing((Line(Topic.FAILED, f"The script failed: {why(error):.500}"),))
            raise
        finally:
            signals.defer()
            connection.close()
