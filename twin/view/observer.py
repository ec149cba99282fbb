"""The run's end of the view: starts its process, hands it each cycle and takes back what the operator did."""

import contextlib
import logging
import math
import os
import pickle
import select
import socket
import subprocess
import sys
import tempfile

from assets.errors import InputError, RunError, import_extra
from envs.sim import World
from twin.cycle import Cycle, Event, Observer
from twin.session import Session
from twin.view.link import Grab, Link, Setup

log = logging.getLogger("twin")

START_TIMEOUT_S = 60.0
MAX_LOG_CHARACTERS = 300


class _LogToView(logging.Handler):
    """An operator who watches the page must see prompts and the recorder's messages too."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        self._link.send(record.getMessage()[:MAX_LOG_CHARACTERS])


class View(Observer):
    def __init__(self, session: Session) -> None:
        port = session.options.view_port
        if not 0 <= port <= 65_000:
            raise InputError(f"--view-port: is {port}; give 1024 to 65000, or 0 for a free one")
        import_extra("viser", "view")
        self.grabs: dict[str, Grab] = {}
        self.heard_s = -math.inf  # When they last came.
        self._events = session.events
        world = session.env.world or World(session.rig, {})
        setup = Setup(session.options, session.rig, session.env.servos, world.model, world.data)
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with contextlib.ExitStack() as stack:
            self._link = Link(stack.enter_context(ours))
            with theirs, tempfile.TemporaryFile() as file:
                pickle.dump(setup, file)
                file.seek(0)
                self.process = subprocess.Popen(
                    [sys.executable, "-m", "twin.view.process", str(theirs.fileno())],
                    stdin=file,
                    stdout=subprocess.DEVNULL,  # viser prints a banner.
                    pass_fds=[theirs.fileno()],
                    process_group=0,  # Ctrl-C is for the run, which then ends the view.
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                )
            stack.callback(self.process.wait)
            stack.callback(self.process.kill)
            select.select([ours], [], [], START_TIMEOUT_S)
            self.url: str = next(self._link.receive(), "")
            if not self.url:
                raise RunError("the view did not start; see its message above, or run without --view")
            log.info("View: %s", self.url)
            handler = _LogToView(self._link)
            log.addHandler(handler)
            stack.callback(log.removeHandler, handler)
            self._stack = stack.pop_all()
        self._lost = False

    def observe(self, cycle: Cycle) -> None:
        if self._lost:
            return
        self._link.send(cycle)
        for message in self._link.receive():
            if isinstance(message, Event):
                self._events.put(message)
            else:
                self.grabs, self.heard_s = message, cycle.now_s
        if self._link.closed:
            self._lost = True
            log.warning("The view has ended, and its stop button with it; the run goes on, and X stops the arms")

    def close(self) -> None:
        self._stack.close()
