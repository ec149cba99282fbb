"""The view's process. `twin.view.observer` starts it, and it ends with the run."""

import threading
import time
from multiprocessing.connection import Connection

from assets.rig import Rig
from twin.view.handle import Handle
from twin.view.messages import Setup
from twin.view.panel import Panel
from twin.view.scene import Scene
from twin.view.server import LocalServer

FRAME_S = 1 / 30
PANEL_S = 0.2


def serve(connection: Connection, setup: Setup) -> None:
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:  # Buttons send from viser's thread.
            connection.send(message)

    server = LocalServer(setup.page.port)
    scene, panel = Scene(server, setup), Panel(server.gui, setup, send)
    with panel.controls:
        handles = {name: Handle(server, name) for name in setup.servos if setup.page.gizmos}
        workspace = server.gui.add_checkbox("Workspace", True)
    send(f"http://127.0.0.1:{server.get_port()}")
    refreshed_s = 0.0
    while True:
        time.sleep(FRAME_S)
        latest = None
        while connection.poll():
            message = connection.recv()
            if isinstance(message, str):
                panel.add_message(message)
            elif isinstance(message, Rig):
                scene.park(message)
            else:
                panel.add_cycle(latest := message)
        if latest is None:
            continue
        if handles:
            send({name: handle.grab for name, handle in handles.items() if handle.grab})
        with server.atomic():
            scene.show(latest)
            for name, handle in handles.items():
                handle.show(latest.arms[name])
            for lines in scene.workspaces:
                lines.visible = workspace.value
            if time.monotonic() > refreshed_s + PANEL_S:
                refreshed_s = time.monotonic()
                panel.refresh()
