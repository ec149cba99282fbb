"""The reader process of a PICO headset, started by `hw.xr.Reader`."""

import contextlib
import os
import select
import signal
import socket
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import xrobotoolkit_sdk as sdk

from hw.xr import Controller, Link, Sample

POLL_S = 0.0004  # The SDK has no callback.
BUTTONS = {"left": (sdk.get_X_button, sdk.get_Y_button), "right": (sdk.get_A_button, sdk.get_B_button)}


def _controller(side: str) -> Controller:
    pose, grip, trigger = (getattr(sdk, f"get_{side}_{part}")() for part in ("controller_pose", "grip", "trigger"))
    primary, secondary = BUTTONS[side]
    (_, stick), stick_pressed = (getattr(sdk, f"get_{side}_{part}")() for part in ("axis", "axis_click"))
    return Controller(tuple(pose), grip, trigger, primary(), secondary(), stick, stick_pressed)


def read(parent: Connection, link_fd: int, host: str, port: int) -> None:
    link = Link(socket.socket(fileno=link_fd))
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # Discarded, or the SDK would print a line per bad sample.
    # The SDK takes its address only from this file in the working directory.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("PXREASetting.ini").write_text(f"[Client]\nconnectAddr={host}\nconnectPort={port}\n")
        sdk.init()
    sent_ns = 0
    while not select.select([parent], [], [], POLL_S)[0]:
        stamp_ns = sdk.get_time_stamp_ns()
        if stamp_ns != sent_ns:
            hands, head = {side: _controller(side) for side in BUTTONS}, tuple(sdk.get_headset_pose())
            # Each getter is a read of its own, so a new stamp means that these may mix two samples.
            if sdk.get_time_stamp_ns() == stamp_ns:
                link.send(Sample(time.monotonic(), stamp_ns / 1e9, hands, head))
                sent_ns = stamp_ns
    signal.alarm(1)  # `close` can hang on a service that has stopped answering.
    sdk.close()
