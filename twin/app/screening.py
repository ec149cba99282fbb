"""A simulated scenario in the view, for a person at the terminal: it waits for them, and can be played again."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from twin.control.briefing import Board
from twin.control.events import Event, key_events
from twin.shell.terminal import Signals, key_reader
from twin.view.observer import View

POLL_S = 0.02
STARTED = "The scenario has started"  # The page shows recent messages. The last must not ask for Enter.

log = logging.getLogger("twin")


def _wait(view: View, signals: Signals, is_over: Callable[[], bool] = lambda: False) -> bool:
    """Whether to go on: true for Enter or `is_over`, false for a stop."""
    with key_reader() as read_keys:
        while not signals.received:
            view.exchange()
            events = key_events(read_keys() + view.read_keys()) + [
                view.events.get() for _ in range(view.events.qsize())
            ]
            if Event.STOP in events:
                break
            if Event.CONFIRM in events or is_over():
                return True
            time.sleep(POLL_S)
    return False


def await_viewer(view: View, signals: Signals) -> None:
    log.info("The scenario starts when that page is open. Enter starts it now")
    if _wait(view, signals, lambda: view.has_viewer or view.lost):
        log.info(STARTED)
    else:
        view.events.put(Event.STOP)


def wants_replay(view: View, board: Board, signals: Signals) -> bool:
    if signals.received or view.lost:
        return False
    board.briefing = replace(board.briefing, can_replay=True)
    log.info("%s. Enter plays it again, X or Ctrl-C quits", board.briefing.lines[0].text)
    wanted = _wait(view, signals, lambda: view.lost) and not view.lost
    board.briefing = replace(board.briefing, can_replay=False)
    if wanted:
        log.info(STARTED)
    return wanted
