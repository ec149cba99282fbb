"""`--record`: the loop's side of the recorder. It only picks rows and hands them to another process."""

from __future__ import annotations

import contextlib
import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.base.errors import InputError, RunError
from assets.rig import ArmConfig
from hw.worker import Worker
from twin.cameras.matching import FrameClock
from twin.cameras.ring import SLOTS, Ring
from twin.control.cycle import Cycle, Input, Observer
from twin.control.events import Event
from twin.episodes.format import SUCCESS
from twin.episodes.lookup import MAX_ROWS
from twin.record.folder import finish_saves, interrupted_takes, recovery_hint
from twin.record.rows import Header, make_header, row_values
from twin.record.writer import write_takes

if TYPE_CHECKING:
    from envs.arms import Arms

log = logging.getLogger("twin")
MAX_ROWS_AHEAD = SLOTS // 2  # Flat out, so that no image is overwritten before it is encoded.


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(1 << 20))
        for episode in finish_saves(folder):
            log.info("Finished saving %s", episode)
    except OSError as error:
        raise InputError(
            f"{folder}: --record: {error.strerror}; name a folder that has room and that you can write to"
        ) from error
    if takes := interrupted_takes(folder):
        log.warning("%s holds %d interrupted take(s). To keep them, %s", folder, len(takes), recovery_hint(folder))


class Recorder(Observer):
    """An operator starts and stops takes. With any other input the whole run is one."""

    def __init__(
        self,
        folder: Path,
        header: Header,
        arms: Mapping[str, ArmConfig],
        rings: dict[str, Ring],
        *,
        dt_s: float,
        wall_clock: bool,
        operated: bool,
        outcome: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        _prepare(folder)
        self.recording = not operated
        self.frames = 0  # Of the take in progress.
        self._folder, self._arms, self._outcome = folder, arms, outcome
        self._operated, self._wall_clock = operated, wall_clock
        self._clock = FrameClock(dt_s)
        self._last: Cycle | None = None
        self._rows_ahead = 0
        self._failed = False
        fds = [ring.fd for ring in rings.values()]
        self._writer = Worker("the recorder", write_takes, folder, header, rings, not wall_clock, fds=fds)
        self._writer.receive()
        if operated:
            log.info("Space starts and stops a take, D discards it. Episodes go to %s", folder)

    def observe(self, cycle: Cycle) -> None:
        with self._reporting_failure():
            for event in cycle.events:
                self._handle(event)
            due = self._clock.due(cycle.now_s)
            if self.recording and all(arm.joints_rad is not None for arm in cycle.arms.values()):
                self._last = cycle
                if due:
                    self._writer.send(("row", cycle.now_s, row_values(cycle, self._arms)))
                    self.frames += 1
                    self._rows_ahead += not self._wall_clock
                    if self.frames == MAX_ROWS:  # No longer episode could be read, so it goes on in the next.
                        self._end_take("save", self._outcome(), None)
                        self.recording = True
            if due:
                for message in self._writer.received():
                    self._hear(message)
            while self._rows_ahead > MAX_ROWS_AHEAD:
                self._hear(self._writer.receive())

    def _handle(self, event: Event) -> None:
        if event is Event.DISCARD_TAKE:
            if self.recording:
                self._end_take("discard")
            else:
                log.info("No take is running, so nothing was discarded")
        elif event is Event.TOGGLE_TAKE and self._operated:
            if self.recording:
                self._end_take("save", self._outcome(), None)
            else:
                self.recording = True
                log.info("Recording")

    def _end_take(self, *message: Any) -> None:
        self._writer.send(message)
        self.recording, self.frames = False, 0

    def _hear(self, message: str | bool) -> None:
        if message is True:
            self._rows_ahead -= 1
        else:
            log.info("%s", message)

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            self._failed = True
            hint = recovery_hint(self._folder)
            raise RunError(f"{error}. Saved episodes are safe; to keep the take in progress, {hint}") from error

    def close(self) -> None:
        """Saves the take in progress, and waits until all is on disk."""
        if self._failed:
            self._writer.close(patience_s=0)
            return
        with self._reporting_failure(), contextlib.closing(self._writer):
            if self.recording and self._last:
                # The run's last cycle takes the last row, so that a replay ends where the run did.
                self._end_take("save", self._outcome(), row_values(self._last, self._arms))
            self._writer.send(("close",))
            for message in iter(self._writer.receive, None):
                self._hear(message)


def open_recorder(folder: Path, arms: Arms, rings: dict[str, Ring], source: Input, prompt: str) -> Recorder:
    # Found out now, since HDF5 would refuse it only when the take is saved.
    if re.search("[\0\ud800-\udfff]", prompt):
        raise InputError("--prompt: holds bytes that are not text; type it in a UTF-8 terminal")

    def outcome() -> dict[str, Any]:
        task = arms.world.task if arms.world else None
        return {} if task is None else {SUCCESS: bool(task.success)}

    return Recorder(
        folder,
        make_header(arms.rig, arms.configs, list(rings), source.source, arms.backend, prompt),
        arms.configs,
        rings,
        dt_s=arms.rig.dt_s,
        wall_clock=arms.pacer is not None,
        operated=source.operated,
        outcome=outcome,
    )
