"""The view's process. `twin.view.observer` starts it, and it ends with the run."""

import threading
import time
from multiprocessing.connection import Connection

from assets.rig import Rig
from twin.control.briefing import Briefing, Line, Topic
from twin.control.cycle import Cycle
from twin.view.handle import Handle
from twin.view.messages import Setup, Signal
from twin.view.panel import Panel
from twin.view.scene import Scene
from twin.view.server import LocalServer

FRAME_S = 1 / 30
PANEL_S = 0.2
SILENCE_S = 2.0
DELIVERY_S = 0.2  # viser sends from a thread, and does not tell when a message is out.
KILLED = Briefing((Line(Topic.FAILED, "The run was killed, or crashed. A take that was running needs twin recover"),))


class _Process:
    def __init__(self, connection: Connection, setup: Setup) -> None:
        self._connection, self._sending = connection, threading.Lock()
        server = self._server = LocalServer(setup.page.port)
        self._scene, self._panel = Scene(server, setup), Panel(server.gui, setup, self._send)
        with self._panel.controls:
            self._handles = {name: Handle(server, name) for name in setup.servos if setup.page.gizmos}
        self._panel.add_toggle("Show or hide the workspace", self._scene.toggle_workspaces)
        self._briefing = Briefing()
        self._refreshed_s, self._heard_s = 0.0, time.monotonic()
        self._send(f"http://127.0.0.1:{server.get_port()}")
        server.on_client_connect(lambda _: self._send(Signal.VIEWER))

    def _send(self, message: object) -> None:
        with self._sending:  # Buttons send from viser's thread.
            self._connection.send(message)

    def run(self) -> None:
        try:
            while self._frame():
                time.sleep(FRAME_S)
        except (EOFError, ConnectionError):
            if not self._briefing.ended:
                self._brief(KILLED)
        self._panel.refresh()
        self._server.flush()
        time.sleep(DELIVERY_S if self._server.get_clients() else 0)
        self._send(Signal.CLOSE)

    def _frame(self) -> bool:
        latest, closing = None, False
        while not closing and self._connection.poll():
            message = self._connection.recv()
            if isinstance(message, Signal):
                closing = True
            elif isinstance(message, str):
                self._panel.add_message(message)
            elif isinstance(message, Rig):
                self._scene.park(message)
            elif isinstance(message, Briefing):
                self._brief(message)
            else:
                self._panel.add_cycle(latest := message)
        now_s = time.monotonic()
        if latest:
            self._heard_s = now_s
            self._show(latest)
        if now_s > self._refreshed_s + PANEL_S:
            self._refreshed_s, silent_s = now_s, now_s - self._heard_s
            with self._server.atomic():
                self._panel.refresh(silent_s if silent_s > SILENCE_S else 0.0)
        return not closing

    def _show(self, cycle: Cycle) -> None:
        if self._handles:
            self._send({name: handle.grab for name, handle in self._handles.items() if handle.grab})
        with self._server.atomic():
            self._scene.show(cycle)
            for name, handle in self._handles.items():
                handle.show(cycle.arms[name])

    def _brief(self, briefing: Briefing) -> None:
        if briefing.scene > self._briefing.scene:
            for handle in self._handles.values():
                handle.open_jaws()
        self._briefing = briefing
        self._panel.brief(briefing)
        self._scene.show_paths(briefing.paths_m)


def serve(connection: Connection, setup: Setup) -> None:
    _Process(connection, setup).run()
