"""The terminal's keys and the process's signals, as the control loop needs them."""

import contextlib
import os
import select
import signal
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from types import FrameType

_ENDING_SIGNALS = {
    signal.SIGINT: "Ctrl-C",
    signal.SIGTERM: "SIGTERM",
    signal.SIGHUP: "SIGHUP",
    signal.SIGTSTP: "Ctrl-Z",
    signal.SIGQUIT: "SIGQUIT",
}


@contextlib.contextmanager
def key_reader() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the keys typed since its last call, without waiting."""
    if not (os.isatty(0) and _in_foreground()):
        yield lambda: ""
        return
    settings = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield lambda: os.read(0, 256).decode(errors="ignore") if select.select([0], [], [], 0)[0] else ""
    finally:
        with contextlib.suppress(termios.error):  # The terminal may have closed.
            termios.tcsetattr(0, termios.TCSAFLUSH, settings)


def _in_foreground() -> bool:
    """A background job that touches the terminal is suspended, which would freeze the loop."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True  # Not the controlling terminal, so job control does not apply.


class Signals:
    """Ending signals raise `KeyboardInterrupt` until `defer`; from then on they are only noted.

    So neither a cycle nor the stop that follows it is ever cut in half. Ctrl-Z ends the run too, since a suspended
    process could not stop its arm.
    """

    def __init__(self, on_signal: Callable[[], None] = lambda: None) -> None:
        self.received, self._on_signal = "", on_signal
        self._deferred = False

    def defer(self) -> None:
        self._deferred = True

    def _handle(self, number: int, _: FrameType | None) -> None:
        self.received = _ENDING_SIGNALS[signal.Signals(number)]
        self._on_signal()
        if not self._deferred:
            raise KeyboardInterrupt

    def __enter__(self) -> "Signals":
        numbers = _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        self._previous = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
