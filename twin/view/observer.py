"""The run's end of the view: starts its process, hands it each cycle and takes back what the operator did."""

import logging
import math
import threading
from collections import deque
from multiprocessing.connection import Connection

from assets.base.errors import InputError, RunError
from envs.sim.world import World
from hw.worker import Worker
from twin.app.session import Session
from twin.control.cycle import Cycle, Event, Observer
from twin.view.messages import Grab, Setup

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
    def __init__(self, session: Session) -> None:
        port = session.options.view_port
        if port != 0 and not 1024 <= port <= 65_000:
            raise InputError(f"--view-port: is {port}; give 1024 to 65000, or 0 for a free one")
        self.grabs: dict[str, Grab] = {}
        self.heard_s = -math.inf  # When they last came.
        self._events, self._lines, self._lost = session.events, _Lines(), False
        world = session.env.world or World(session.rig, {})
        setup = Setup(session.options, session.rig, session.env.servos, world.model, world.data.qpos)
        self._worker = Worker("the view", _serve, setup)
        try:
            log.info("View: %s", self._worker.receive())
        except BaseException:
            self.close()
            raise
        log.addHandler(self._lines)

    def observe(self, cycle: Cycle) -> None:
        if self._lost:
            return
        try:
            while self._lines.waiting:
                self._worker.send(self._lines.waiting.popleft())
            self._worker.send(cycle)
            for message in self._worker.received():
                if isinstance(message, Event):
                    self._events.put(message)
                else:
                    self.grabs, self.heard_s = message, cycle.now_s
        except RunError as error:
            self._lost = True
            log.warning("No stop button: %s. The run goes on, and X stops the arms", error)
            # A frozen view must not wake up and pass for a live one. Waiting for its end would delay this cycle.
            threading.Thread(target=self.close).start()

    def close(self) -> None:
        log.removeHandler(self._lines)
        self._worker.close(kill=True)
