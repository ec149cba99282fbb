"""The recorder's process. It appends rows as they come, and saves takes in the background so that none waits."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from assets.base.errors import InputError, RunError
from twin.cameras.matching import Matcher
from twin.cameras.ring import Ring
from twin.episodes.format import Mark
from twin.record.folder import change_notes, recovery_hint
from twin.record.rows import Header
from twin.record.take import Ending, Saved, Take

SYNC_EVERY_S = 0.5
CHECK_EVERY_S = 0.05
MAX_BEHIND_S = 1.5


class Writer:
    """Its public methods are the messages that the loop sends. It answers with each `Saved`, and lines to show."""

    def __init__(self, folder: Path, header: Header, rings: dict[str, Ring]) -> None:
        self._folder, self._header, self._rings = folder, header, rings
        self._background = ThreadPoolExecutor(1)
        self._matchers: dict[str, Matcher] = {}
        self._sync_due_s = 0.0
        self._saved_number = -1
        self.jobs: list[Future[Saved | str | None]] = []
        self.take: Take | None = None

    def start(self, attributes: dict[str, Any]) -> None:
        self.take = Take(self._folder, replace(self._header, attributes=self._header.attributes | attributes))
        self._matchers = {name: Matcher(ring) for name, ring in self._rings.items()}

    def row(self, time_s: float, values: list[Any]) -> None:
        assert self.take
        self.take.append(values, {name: matcher.match(time_s) for name, matcher in self._matchers.items()})
        if not self.jobs and time.monotonic() > self._sync_due_s:
            self._sync_due_s = time.monotonic() + SYNC_EVERY_S
            self.jobs.append(self._background.submit(self.take.sync))

    def mark(self, mark: Mark) -> None:
        """The running take, or else the last one that was saved."""
        self.jobs.append(self._background.submit(self.take.mark if self.take else self._mark_saved, mark))

    def _mark_saved(self, mark: Mark) -> str | None:
        try:
            found = change_notes(self._folder, self._saved_number, lambda notes: notes._replace(mark=mark))
        except InputError as error:
            return f"The mark was not stored: {error}"
        return None if found else f"The mark was not stored: take {self._saved_number} is no longer in {self._folder}"

    def save(self, ending: Ending, last_values: list[Any] | None) -> None:
        assert self.take
        self.take.end(ending)
        if last_values:
            self.take.replace_last_row(last_values)
        self.jobs.append(self._background.submit(self._save, self.take, ending))
        self.take = None

    def _save(self, take: Take, ending: Ending) -> Saved:
        saved = take.save(ending)
        self._saved_number = saved.number
        return saved

    def drop(self) -> None:
        if self.take:
            self.jobs.append(self._background.submit(self.take.drop))
        self.take = None


def _serve(loop: Connection, writer: Writer, flat_out: bool) -> None:
    loop.send(None)
    closing, warn_after_s = False, 0.0
    while writer.jobs or not closing:
        while writer.jobs and (closing or writer.jobs[0].done()):
            if answer := writer.jobs.pop(0).result():
                loop.send(answer)
        if not closing and loop.poll(CHECK_EVERY_S):
            name, *args = loop.recv()
            closing = name == "close"
            if not closing:
                getattr(writer, name)(*args)
            if name == "row" and flat_out:
                loop.send(True)
            elif name == "row" and time.monotonic() > max(args[0] + MAX_BEHIND_S, warn_after_s):
                warn_after_s = time.monotonic() + 10
                loop.send(
                    f"The recorder is {time.monotonic() - args[0]:.1f} s behind: the machine or its disk is too busy"
                )
    loop.send(None)


def write_takes(loop: Connection, folder: Path, header: Header, rings: dict[str, Ring], flat_out: bool) -> None:
    """Sends None when it is ready and when all is saved; flat out, True for each row."""
    if rings:
        import twin.episodes.video  # noqa: F401  Loaded now, so that the first take does not wait for it.
    writer = Writer(folder, header, rings)
    try:
        _serve(loop, writer, flat_out)
    except (EOFError, ConnectionError):
        if writer.take:
            writer.take.close_videos()
            writer.take.sync()
            print(f"The run was killed during a take. To keep it, {recovery_hint(folder)}", file=sys.stderr)
        for job in writer.jobs:
            if answer := job.result():
                print(answer.line if isinstance(answer, Saved) else answer, file=sys.stderr)
    except (OSError, RuntimeError) as error:  # h5py raises both.
        raise RunError(f"cannot write to {folder}: {getattr(error, 'strerror', None) or error}") from error
