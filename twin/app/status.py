"""Live status lines on the terminal, and the log beside it."""

import contextlib
import logging
import math
import os
import sys
import threading
from collections.abc import Iterator
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue

from twin.control.briefing import Board
from twin.control.cycle import Cycle, Observer

REFRESH_S = 0.2
_CLEAR = "\r\x1b[J"  # From the start of this line to the end of the screen.


@contextlib.contextmanager
def logging_aside() -> Iterator[None]:
    """Has a thread write the log, so that a paused terminal cannot hold up a cycle."""
    root, records = logging.getLogger(), SimpleQueue[logging.LogRecord]()
    handlers = root.handlers
    listener = QueueListener(records, *handlers, respect_handler_level=True)
    root.handlers = [QueueHandler(records)] if handlers else []
    listener.start()
    try:
        yield
    finally:
        root.handlers = handlers
        listener.stop()


def describe(cycle: Cycle) -> str:
    parts = [f"{cycle.t_s:6.1f} s"]
    for name, arm in cycle.arms.items():
        text = f"{name}: {arm.state}"
        if arm.error:
            text += f" {arm.error.distance_m * 1e3:5.1f} mm {math.degrees(arm.error.angle_rad):4.1f}°"
        note = arm.stop or arm.limiting
        parts.append(f"{text} ({note})" if note else text)
    return "  |  ".join([*parts, f"late {cycle.late_cycles}"])


class Status(Observer):
    """Drawn by a thread, since a paused terminal blocks whoever writes to it."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._cycle: Cycle | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)
        self._thread.start()

    def observe(self, cycle: Cycle) -> None:
        self._cycle = cycle

    def _draw(self) -> None:
        while not self._done.wait(REFRESH_S):
            if self._cycle is not None:
                width, height = os.get_terminal_size(sys.stderr.fileno())
                texts = [describe(self._cycle), *(line.text for line in self._board.briefing.lines)][: height or None]
                lines = ["".join(filter(str.isprintable, text))[: (width or 80) - 1] for text in texts]
                # The cursor goes back to the first line, so that a log message replaces them all.
                sys.stderr.write(_CLEAR + "\n".join(lines) + "\x1b[A" * (len(lines) - 1) + "\r")
                sys.stderr.flush()
        if self._cycle is not None:
            print(_CLEAR, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._done.set()
        self._thread.join(1)
