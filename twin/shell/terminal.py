"""The terminal's keys and the process's signals, as the control loop needs them."""

import contextlib
import os
import re
import select
import signal
import termios
import threading
import time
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
ESC_WAIT_S = 0.1  # With nothing after it for this long, Esc was the key itself.
TAIL_WAIT_S = 2.0
_UNFINISHED = re.compile(r"\x1b(\[[0-?]*|O)?\Z")
KEY_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[@-~]|O.)")  # Arrow and function keys begin with Esc, and may end in a letter.


class WholeKeys:
    """An arrow key is Esc, [ and a letter. Over a network these can come apart, and must not be read as keys."""

    def __init__(self) -> None:
        self._held, self._held_s = "", 0.0
        self._given = False  # What is held has been given as Esc, so the rest of its sequence is dropped.

    def add(self, typed: str, now_s: float) -> str:
        if not typed:
            waited_s = now_s - self._held_s
            if self._held and not self._given and waited_s > ESC_WAIT_S:
                self._given = True
                return "\x1b"
            if waited_s > TAIL_WAIT_S:
                self._held, self._given = "", False
            return ""
        text = self._held + typed
        if self._given and not _UNFINISHED.match(text):
            late = KEY_SEQUENCE.match(text)
            text, self._given = text[late.end() :] if late else typed, False
        unfinished = _UNFINISHED.search(text)
        self._held, self._held_s = unfinished[0] if unfinished else "", now_s
        return text.removesuffix(self._held)


@contextlib.contextmanager
def key_reader() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the keys typed since its last call, without waiting."""
    if not (os.isatty(0) and _in_foreground()):
        yield lambda: ""
        return
    settings = termios.tcgetattr(0)
    tty.setcbreak(0)
    keys = WholeKeys()

    def read() -> str:
        typed = os.read(0, 256).decode(errors="ignore") if select.select([0], [], [], 0)[0] else ""
        return keys.add(typed, time.monotonic())

    try:
        yield read
    finally:
        with contextlib.suppress(termios.error):  # The terminal may have closed.
            termios.tcsetattr(0, termios.TCSAFLUSH, settings)


_stdins: list[int] = []  # The process's own standard input, and then each that has taken its place.


@contextlib.contextmanager
def stdin_from(fd: int) -> Iterator[None]:
    """Several of these may end in any order."""
    _stdins.extend([fd] if _stdins else [os.dup(0), fd])
    os.dup2(fd, 0)
    try:
        yield
    finally:
        _stdins.remove(fd)
        os.dup2(_stdins[-1], 0)
        if len(_stdins) == 1:
            os.close(_stdins.pop())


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
