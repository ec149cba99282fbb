"""The run's end of the view: starts its process, hands it each cycle and takes back what the operator did."""

import logging
import threading
from collections import deque
from multiprocessing.connection import Connection
from queue import SimpleQueue

from assets.base.errors import RunError
from envs.arms import Arms
from envs.sim.world import World
from hw.worker import Worker
from twin.control.cycle import Cycle, Observer
from twin.control.events import Event
from twin.view.messages import Gizmos, Page, Setup

log = logging.getLogger("twin")

MAX_LOG_CHARACTERS = 300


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
    def __init__(self, arms: Arms, page: Page, events: SimpleQueue[Event]) -> None:
        page.check()
        self.gizmos, self._arms, self._rig = Gizmos(), arms, arms.rig
        self._events, self._lines, self._lost = events, _Lines(), False
        world = arms.world or World(arms.rig, {})
        setup = Setup(page, arms.backend, arms.rig, arms.servos, world.model, world.data.qpos)
        self._worker = Worker("the view", _serve, setup)
        try:
            self.url: str = self._worker.receive()
        except BaseException:
            self.close()
            raise
        log.info("View: %s", self.url)
        log.addHandler(self._lines)

    def observe(self, cycle: Cycle) -> None:
        if self._lost:
            return
        try:
            while self._lines.waiting:
                self._worker.send(self._lines.waiting.popleft())
            if self._arms.rig is not self._rig:
                self._rig = self._arms.rig
                self._worker.send(self._rig)
            self._worker.send(cycle)
            for message in self._worker.received():
                if isinstance(message, Event):
                    self._events.put(message)
                else:
                    self.gizmos.grabs, self.gizmos.heard_s = message, cycle.now_s
        except RunError as error:
            self._lost = True
            log.warning("No stop button: %s. The run goes on, and X stops the arms", error)
            # A frozen view must not wake up and pass for a live one. Waiting for its end would delay this cycle.
            threading.Thread(target=self.close).start()

    def close(self) -> None:
        log.removeHandler(self._lines)
        self._worker.close(patience_s=0)
