"""`twin.run --record` on a terminal of its own, driven by keys as an operator would."""

import contextlib
import os
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from assets.base.errors import RunError
from experiments.measuring import command_line
from twin.record.folder import ROWS, UNFINISHED
from twin.record.take import read_header

TIMEOUT_S = 60.0


class TerminalRun:
    def __init__(self, folder: Path, *args: object) -> None:
        self.folder = folder
        self.lines: list[str] = []  # Of its stderr, so far.
        self._keyboard, terminal = os.openpty()
        command = command_line("twin.run", "--input", "keyboard", "--json", "--record", folder, *args)
        self.process = subprocess.Popen(
            command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self._terminal = terminal
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        for line in self.process.stderr or ():
            self.lines.append(line.strip())

    def __enter__(self) -> Self:
        # The loop takes the terminal out of line mode as it starts, and drops what was typed before.
        self.wait_until(lambda: not termios.tcgetattr(self._terminal)[3] & termios.ICANON)
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()
            self._reader.join(TIMEOUT_S)
        os.close(self._keyboard)
        os.close(self._terminal)

    def press(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def jog(self, seconds: float) -> None:
        """Keeps the arm moving to and fro."""
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s:
            self.press("ik"[int(now_s) % 2])
            time.sleep(min(0.03, end_s - now_s))

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + TIMEOUT_S
        while not condition():
            if time.monotonic() > deadline_s or self.process.poll() is not None:
                raise RunError(f"the run ended or hung: {self.lines[-3:]}")
            time.sleep(0.005)

    def start_take(self) -> Path:
        """Returns the new take's folder once its first row is in it."""
        known = set(self.folder.glob("take_*"))
        started: list[Path] = []

        def has_a_row() -> bool:
            with contextlib.suppress(FileNotFoundError):  # The take before may be saved meanwhile.
                takes = set(self.folder.glob(f"take_*{UNFINISHED}")) - known
                started.extend(take for take in takes if (take / ROWS).stat().st_size)
            return bool(started)

        self.press(" ")
        self.wait_until(has_a_row)
        return started[0]

    def wait_for_frames(self, take: Path, frames: int) -> None:
        size = frames * read_header(take).row_type.itemsize
        self.wait_until(lambda: (take / ROWS).stat().st_size >= size)

    def finish(self) -> str:
        """Waits until the run and all its processes have ended. Returns its summary."""
        self.process.wait(TIMEOUT_S)
        self._reader.join(TIMEOUT_S)
        assert self.process.stdout
        return str(self.process.stdout.read())
