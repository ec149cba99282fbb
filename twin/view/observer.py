"""The run's end of the view: starts its process, hands it each cycle and takes back what the operator did."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Mapping
from multiprocessing.connection import Connection
from queue import SimpleQueue

from assets.base.errors import RunError
from envs.arms import Arms
from envs.sim.world import World
from hw.worker import Worker
from twin.cameras.ring import Ring
from twin.control.briefing import Board, Briefing, Line, Topic
from twin.control.cycle import Cycle, Observer
from twin.control.events import Event
from twin.view.messages import Gizmos, Keys, Page, Setup, Signal

log = logging.getLogger("twin")

MAX_LOG_CHARACTERS = 300
FAREWELL_S = 3.0


class _Lines(logging.Handler):
    """An operator who watches the page must see prompts and the recorder's messages too."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: deque[str] = deque(maxlen=10)

    def emit(self, record: logging.LogRecord) -> None:
        self.waiting.append(record.getMessage()[:MAX_LOG_CHARACTERS])


def _serve(connection: Connection, setup: Setup) -> None:
    """Runs in the view's process, so that only that one pays for importing viser."""
    from twin.view.process import serve

    serve(connection, setup)


class View(Observer):
    def __init__(
        self,
        arms: Arms,
        page: Page,
        events: SimpleQueue[Event],
        board: Board | None = None,
        rings: Mapping[str, Ring] | None = None,
    ) -> None:
        page.check()
        rings = rings or {}
        self.gizmos, self.events, self._arms, self._rig = Gizmos(), events, arms, arms.rig
        self._board, self._briefing = board or Board(), Briefing()
        self._lines, self._keys = _Lines(), ""
        self.lost = self.has_viewer = False
        world = arms.world or World(arms.rig, {})
        setup = Setup(page, arms.backend, arms.rig, arms.servos, world.model, world.data.qpos, rings)
        self._worker = Worker("the view", _serve, setup, fds=[ring.fd for ring in rings.values()])
        try:
            self.url: str = self._worker.receive()
        except BaseException:
            self._end_process()
            raise
        log.info("View: %s", self.url)
        log.addHandler(self._lines)

    def read_keys(self) -> str:
        """Those pressed in the page since the last call."""
        keys, self._keys = self._keys, ""
        return keys

    def observe(self, cycle: Cycle) -> None:
        self.exchange(cycle)

    def exchange(self, cycle: Cycle | None = None) -> None:
        """Sends the news, and takes what the operator did. It never waits."""
        if self.lost:
            return
        try:
            self._send_news()
            if cycle:
                self._worker.send(cycle)
            for message in self._worker.received():
                if isinstance(message, Event):
                    self.events.put(message)
                elif isinstance(message, Keys):
                    self._keys += message.text
                elif message is Signal.VIEWER:
                    self.has_viewer = True
                elif cycle:
                    self.gizmos.grabs, self.gizmos.heard_s = message, cycle.now_s
        except RunError as error:
            self.lost = True
            log.warning("No stop button: %s. The run goes on, and X stops the arms", error)
            # A frozen view must not wake up and pass for a live one. Waiting for its end would delay this cycle.
            threading.Thread(target=self._end_process).start()

    def _send_news(self) -> None:
        while self._lines.waiting:
            self._worker.send(self._lines.waiting.popleft())
        if self._arms.rig is not self._rig:
            self._rig = self._arms.rig
            self._worker.send(self._rig)
        if self._board.briefing is not self._briefing:
            self._briefing = self._board.briefing
            self._worker.send(self._briefing)

    def close(self) -> None:
        """Open pages are told how the run ended, and keep showing that."""
        if not self._board.briefing.ended:
            self._board.briefing = Briefing((Line(Topic.ENDED, "The run has ended"),))
        deadline_s = time.monotonic() + FAREWELL_S
        with contextlib.suppress(RunError):
            if not self.lost:
                self._send_news()
                self._worker.send(Signal.CLOSE)
                while time.monotonic() < deadline_s and Signal.CLOSE not in self._worker.received():
                    time.sleep(0.01)
        self._end_process()

    def _end_process(self) -> None:
        log.removeHandler(self._lines)
        self._worker.close(patience_s=0)
