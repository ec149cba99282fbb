"""The view's process. `twin.view.observer` starts it, and it ends with the run."""

import os
import pickle
import socket
import sys
import time

from twin.view.handle import Handle
from twin.view.link import Link, Setup
from twin.view.panel import Panel
from twin.view.scene import Scene
from twin.view.server import LocalServer

FRAME_S = 1 / 30
PANEL_S = 0.2


def serve(link: Link, setup: Setup) -> None:
    # Never preempt the control loop, also when the run has a real-time priority that this process inherited.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.nice(5)
    server = LocalServer(setup.options.view_port)
    scene, panel = Scene(server, setup), Panel(server.gui, setup, link.send)
    with panel.controls:
        handles = {name: Handle(server, name) for name in setup.servos if setup.options.input == "gizmo"}
        workspace = server.gui.add_checkbox("Workspace", True)
    link.send(f"http://127.0.0.1:{server.get_port()}")
    refreshed_s = 0.0
    while not link.closed:
        time.sleep(FRAME_S)
        latest = None
        for message in link.receive():
            if isinstance(message, str):
                panel.add_message(message)
            else:
                panel.add_cycle(latest := message)
        if latest is None:
            continue
        if handles:
            link.send({name: handle.grab for name, handle in handles.items() if handle.grab})
        with server.atomic():
            scene.show(latest)
            for name, handle in handles.items():
                handle.show(latest.arms[name])
            for lines in scene.workspaces:
                lines.visible = workspace.value
            if time.monotonic() > refreshed_s + PANEL_S:
                refreshed_s = time.monotonic()
                panel.refresh()


if __name__ == "__main__":
    serve(Link(socket.socket(fileno=int(sys.argv[1]))), pickle.load(sys.stdin.buffer))
