"""Hands each press to the recorder or the session, answers those that can do nothing, and briefs the operator."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from envs.arms import Arms
from twin.app.session import Session
from twin.control.briefing import Board, Briefing, Line, Topic
from twin.control.cycle import Cycle, Input, Observer
from twin.control.events import Event
from twin.episodes.status import Fate, TakeStatus

if TYPE_CHECKING:
    from twin.record.recorder import Recorder

NOTICE_S = 6.0
REFRESH_S = 0.1
MAX_LINE_CHARACTERS = 500
_SWITCHES = (Event.TOGGLE_TAKE, Event.DISCARD_TAKE)
_ONE_WAY = (Event.START_TAKE, Event.END_TAKE)
_MARKS = (Event.MARK_GOOD, Event.MARK_FAILED)

log = logging.getLogger("twin")


class Desk(Observer):
    """It is there from the start of a run, and is given the parts that the run turns out to have."""

    def __init__(self, arms: Arms, board: Board) -> None:
        self.board, self._arms = board, arms
        self._task = arms.world.task if arms.world else None
        self.recorder: Recorder | None = None
        self.session: Session | None = None
        self.take_button = Input.take_button
        self.ending = Line(Topic.FAILED, "The run was interrupted")
        self._notice, self._noticed_s = "", -math.inf
        self._now_s = self._due_s = 0.0

    @property
    def _recording(self) -> bool:
        return bool(self.recorder and self.recorder.recording)

    def say(self, text: str) -> None:
        self._notice, self._noticed_s, self._due_s = text, math.inf, 0.0
        log.info("%s", text)

    def observe(self, cycle: Cycle) -> None:
        self._now_s, was_recording = cycle.now_s, self._recording
        self._noticed_s = min(self._noticed_s, cycle.now_s)  # Not from `say`, which may come after a long wait.
        if cycle.events:
            cycle = replace(cycle, events=tuple(self._accepted(cycle.events)))
        if self.recorder:
            self.recorder.observe(cycle)
        if self.session:
            self.session.act(cycle, self._recording)
            if self._task and was_recording and not self._recording:
                self.session.next_scene()
        if cycle.events or was_recording != self._recording or cycle.now_s >= self._due_s:
            self._due_s = cycle.now_s + REFRESH_S
            self._brief()

    def _accepted(self, events: tuple[Event, ...]) -> Iterator[Event]:
        """Keys that were typed quickly arrive in one cycle, so each is judged by what those before it did."""
        recording, ended = self._recording, False
        for event in events:
            if event in _ONE_WAY:
                if recording == (event is Event.START_TAKE):
                    self.say("A take is running already" if recording else "No take is running, so none was ended")
                    continue
                event = Event.TOGGLE_TAKE
            if answer := self._answer(event, recording, ended):
                self.say(answer)
                continue
            if event in _SWITCHES:
                recording, ended = not recording, ended or recording
            self._notice = ""
            yield event

    def _answer(self, event: Event, recording: bool, ended: bool) -> str:
        """For a press that does not do what it asks for."""
        session, recorder = self.session, self.recorder
        if event is Event.HOME and not session:
            return "Only a run that a person drives can go home; use twin home afterwards"
        if event is Event.HAND_OVER and not session:
            return "Only a run that a person drives can hand over to a policy"
        if event not in (*_SWITCHES, *_MARKS):
            return ""
        if event is Event.TOGGLE_TAKE and session and not recording:
            if session.busy or (ended and self._task):
                return f"No take was started: {session.busy or 'the scene is being reset'}"
            if self._task and (self._task.success or not recorder):
                session.next_scene()
                why = "The task was done already" if recorder else "Nothing is recorded without --record"
                return f"{why}, so no take was started. The scene was reset"
        if recorder is None:
            return "Nothing is recorded; start the run with --record DIR"
        last = recorder.status.last
        if event is Event.TOGGLE_TAKE and not session:
            return "This whole run is one take"
        if event is Event.DISCARD_TAKE and not recording:
            return "No take is running, so nothing was discarded. You can mark the last one failed"
        if event in _MARKS and not (recording or ended) and (last is None or last.fate is Fate.TOO_SHORT):
            return "There is no take to mark"
        return ""

    def _lines(self) -> Iterator[Line]:
        session = self.session
        if self.recorder:
            take = self.recorder.status
            if take.running:
                mark = f", marked {take.mark}" if take.mark else ""
                yield Line(Topic.RECORDING, f"Recording take {take.number}: {int(take.seconds)} s{mark}")
            else:
                start = f". {self.take_button} starts take {take.number}" if session and not session.busy else ""
                yield Line(Topic.IDLE, f"No take is running{start}")
        yield from self._results()
        if session and self._arms.trouble:
            yield Line(Topic.PROBLEM, self._arms.trouble)
        if self._notice and self._now_s - self._noticed_s < NOTICE_S:
            yield Line(Topic.NOTICE, self._notice)
        if session and self._recording and self._task and self._task.success:
            yield Line(Topic.ADVICE, f"Press {self.take_button} to end the take")
        elif session and (advice := session.advice()):
            yield Line(Topic.ADVICE, advice)

    def _results(self) -> Iterator[Line]:
        if self.recorder and (last := self.recorder.status.last):
            yield Line(Topic.LAST_TAKE, str(last))
        if self._task:
            yield Line(Topic.SUCCESS, "Task done") if self._task.success else Line(Topic.TASK, "Task not done")

    def _brief(self) -> None:
        lines, session = _shortened(self._lines()), self.session
        before, take = self.board.briefing, self._take()
        if (lines, take) != (before.lines, before.take) or (session and session.scenes != before.scene):
            homing = session.trip.homing if session and session.trip else None
            move, paths_m = (tuple(homing.describe()), homing.paths_m) if homing else ((), {})
            self.board.briefing = Briefing(lines, move, paths_m, session.scenes if session else 0, take=take)

    def _take(self) -> TakeStatus | None:
        """In whole seconds, or every refresh would be news."""
        take = self.recorder.status if self.recorder else None
        return take._replace(seconds=int(take.seconds)) if take else None

    def conclude(self) -> None:
        """The last briefing, once the recorder has closed."""
        if self.recorder and (failure := self.recorder.status.failure):
            # What became of the last take is not known.
            self.board.briefing = Briefing(_shortened([Line(Topic.FAILED, f"The run failed: {failure}")]))
        else:
            self.board.briefing = Briefing(_shortened([self.ending, *self._results()]), take=self._take())


def _shortened(lines: Iterable[Line]) -> tuple[Line, ...]:
    return tuple(Line(topic, text[:MAX_LINE_CHARACTERS]) for topic, text in lines)
