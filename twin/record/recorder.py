"""`--record`: the loop's side of the recorder. It only picks rows and hands them to another process."""

from __future__ import annotations

import contextlib
import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.base.errors import InputError, RunError
from assets.rig import ArmConfig, Rig
from hw.worker import Worker
from twin.cameras.matching import FrameClock
from twin.cameras.ring import SLOTS, Ring
from twin.control.cycle import Cycle, Input, Observer
from twin.control.events import Event
from twin.episodes.format import END_REASON, FPS, MIN_FRAMES, RIG, SCENE_SEED, SUCCESS, EndReason, Mark
from twin.episodes.lookup import MAX_ROWS
from twin.episodes.notes import check_task_text
from twin.episodes.status import Fate, LastTake, TakeStatus
from twin.record.folder import finish_saves, interrupted_takes, next_number, recovery_hint
from twin.record.rows import Header, Origin, describe_rig, make_header, note_openings, row_values
from twin.record.take import Ending, Saved
from twin.record.trouble import TroubleWatch
from twin.record.writer import write_takes

if TYPE_CHECKING:
    from envs.arms import Arms

log = logging.getLogger("twin")
MAX_ROWS_AHEAD = SLOTS // 2  # Flat out, so that no image is overwritten before it is encoded.
MAX_SEED = 2**63  # HDF5 holds 64 bits, and each take counts one up.
_MARKS = {Event.MARK_GOOD: Mark.GOOD, Event.MARK_FAILED: Mark.FAILED}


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
    """An operator starts and stops takes, and a fault or the stop key ends one. Otherwise the whole run is one take."""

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
        success: Callable[[], bool | None] = lambda: None,
    ) -> None:
        _prepare(folder)
        self.recording = not operated
        self.frames = 0  # Of the take in progress.
        self._folder, self._arms, self._success = folder, arms, success
        self._operated, self._wall_clock, self._shared = operated, wall_clock, header.shared
        self._clock = FrameClock(dt_s)
        self._last_cycle: Cycle | None = None  # Of the take in progress.
        self._found: dict[str, Any] = {}  # Attributes of the next takes that the header could not know.
        self._openings: dict[str, float] = {}
        self._trouble = TroubleWatch()
        self._spoiled_by: EndReason | None = None
        self._mark: Mark | None = None
        self._number, self._unsaved = next_number(folder), 0
        self._last_take: LastTake | None = None
        self._rows_ahead = 0
        self._failure = ""
        fds = [ring.fd for ring in rings.values()]
        self._writer = Worker("the recorder", write_takes, folder, header, rings, not wall_clock, fds=fds)
        self._writer.receive()
        if operated:
            log.info(
                "Space starts and stops a take, D discards it, 1 and 2 mark it good or failed. Episodes go to %s",
                folder,
            )

    @property
    def status(self) -> TakeStatus:
        """Any thread may read it."""
        return TakeStatus(self.recording, self.frames / FPS, self._number, self._mark, self._last_take, self._failure)

    def scene_was_reset(self, seed: int) -> None:
        """Takes that start from now on have this seed."""
        self._found[SCENE_SEED] = seed
        self._openings.clear()

    def rig_was_found(self, rig: Rig) -> None:
        """Connecting can change a rig: a controller names its flange."""
        self._found[RIG] = describe_rig(rig)

    def observe(self, cycle: Cycle) -> None:
        with self._reporting_failure():
            events: Sequence[Event] = cycle.events
            if (trouble := self._trouble.found_in(cycle)) and self.recording:
                self.spoil(trouble)
                if self._operated:
                    self.end_take()
                    events = [event for event in events if event is not Event.TOGGLE_TAKE]
            for event in events:
                self._handle(event)
            note_openings(cycle, self._openings)
            due = self._clock.due(cycle.now_s)
            if not self.recording:
                self._clock.skip_to(cycle.now_s)
            elif all(arm.joints_rad is not None for arm in cycle.arms.values()):
                self._last_cycle = cycle
                if due:
                    self._add_row(cycle)
            if due:
                for message in self._writer.received():
                    self._hear(message)
            while self._rows_ahead > MAX_ROWS_AHEAD:
                self._hear(self._writer.receive())

    def _values(self, cycle: Cycle) -> list[Any]:
        return row_values(cycle, self._arms, self._openings, self._shared)

    def _add_row(self, cycle: Cycle) -> None:
        if not self.frames:
            self._writer.send(("start", dict(self._found)))
            if self._mark:
                self._writer.send(("mark", self._mark))
        self._writer.send(("row", cycle.now_s, self._values(cycle)))
        self.frames += 1
        self._rows_ahead += not self._wall_clock
        if self.frames == MAX_ROWS:  # No longer episode could be read, so it goes on in the next.
            self._end(EndReason.LENGTH_LIMIT)
            self.recording = True

    def _handle(self, event: Event) -> None:
        if event in _MARKS:
            self._set_mark(_MARKS[event])
        elif event is Event.DISCARD_TAKE:
            if self.recording:
                self._end(EndReason.OPERATOR, discarded=True)
            else:
                log.info("No take is running, so nothing was discarded")
        elif event is Event.TOGGLE_TAKE and self._operated:
            if self.recording:
                self.end_take()
            else:
                self.recording = True
                log.info("Recording")

    def _set_mark(self, mark: Mark) -> None:
        last = self._last_take
        if self.recording:
            self._mark, number = mark, self._number
        elif last and last.fate is not Fate.TOO_SHORT:
            self._last_take, number = last._replace(mark=mark), last.number
        else:
            log.info("There is no take to mark")
            return
        if self.frames or not self.recording:  # Otherwise it goes out with the first row.
            self._writer.send(("mark", mark))
        log.info("Marked take %d %s", number, mark)

    def spoil(self, reason: EndReason) -> None:
        """However the running take ends, this is its end reason, unless it has one already."""
        if self.recording and not self._spoiled_by:
            self._spoiled_by = reason

    def end_take(self) -> None:
        """Saves the running take, if there is one, as the operator's key does."""
        if self.recording:
            self._end(EndReason.OPERATOR)

    def _end(self, reason: EndReason, discarded: bool = False, last_values: list[Any] | None = None) -> None:
        reason, success = self._spoiled_by or reason, self._success()
        fate = Fate.TOO_SHORT if self.frames < MIN_FRAMES else Fate.DISCARDED if discarded else Fate.SAVING
        self._last_take = LastTake(self._number, self.frames / FPS, fate, reason, self._mark, success)
        if fate is Fate.TOO_SHORT:
            log.info("Dropped a take of %d frames: an episode needs at least %d", self.frames, MIN_FRAMES)
            self._writer.send(("drop",))
        else:
            attributes = {END_REASON: reason.value} | ({} if success is None else {SUCCESS: success})
            self._writer.send(("save", Ending(attributes, discarded), last_values))
            self._number, self._unsaved = self._number + 1, self._unsaved + 1
        self.recording, self.frames, self._mark, self._spoiled_by, self._last_cycle = False, 0, None, None, None

    def _hear(self, message: Saved | str | bool) -> None:
        if message is True:
            self._rows_ahead -= 1
        elif isinstance(message, Saved):
            log.info("%s", message.line)
            self._unsaved -= 1
            self._number = message.number + 1 + self._unsaved
            last = self._last_take
            if last and last.fate is not Fate.TOO_SHORT and not self._unsaved:
                fate = Fate.SAVED if last.fate is Fate.SAVING else last.fate
                self._last_take = last._replace(number=message.number, fate=fate)
        else:
            log.info("%s", message)

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except RunError as error:
            hint = recovery_hint(self._folder)
            self._failure = f"{error}. Saved episodes are safe; to keep the take in progress, {hint}"
            self.recording = False
            raise RunError(self._failure) from error

    def close(self) -> None:
        """Saves the take in progress, and waits until all is on disk."""
        if self._failure:
            self._writer.close(patience_s=0)
            return
        with self._reporting_failure(), contextlib.closing(self._writer):
            if self._last_cycle:
                # The run's last cycle takes the last row, so that a replay ends where the run did.
                self._end(EndReason.RUN_ENDED, last_values=self._values(self._last_cycle))
            self.recording = False
            self._writer.send(("close",))
            for message in iter(self._writer.receive, None):
                self._hear(message)


def _is_emulated(arms: Arms) -> bool:
    """No real controller has this computer's own address."""
    return any(re.match(r"127\.|localhost\b", host, re.IGNORECASE) for host in arms.hosts.values())


def open_recorder(
    folder: Path,
    arms: Arms,
    rings: dict[str, Ring],
    source: Input,
    prompt: str,
    input_name: str,
    task_name: str | None,
    seed: int,
) -> Recorder:
    """`task_name` and `seed` are those of a simulation's task scene."""
    check_task_text(prompt)
    if seed > MAX_SEED:
        raise InputError(f"--seed: an episode stores seeds up to {MAX_SEED}; give a smaller one")
    world = arms.world
    task = world.task if world else None
    origin = Origin(source.source, arms.backend, prompt, input_name, _is_emulated(arms))
    if world:
        origin = origin.in_scene(world, task_name)
    recorder = Recorder(
        folder,
        make_header(arms.rig, arms.configs, list(rings), origin),
        arms.configs,
        rings,
        dt_s=arms.rig.dt_s,
        wall_clock=arms.pacer is not None,
        operated=source.operated,
        success=lambda: None if task is None else bool(task.success),
    )
    if task:
        recorder.scene_was_reset(seed)
    return recorder
