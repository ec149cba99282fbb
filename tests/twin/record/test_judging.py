"""Marks, end reasons, and what the recorder says about its takes."""

from pathlib import Path

import h5py
import pytest

from envs.safety.causes import Stop, StopKind
from tests.recording import Studio
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.events import Event
from twin.episodes.notes import read_notes
from twin.episodes.status import Fate

TAKES = Path("takes")


def attribute(name, number=0):
    with h5py.File(TAKES / f"episode_{number}.hdf5") as file:
        return file.attrs.get(name)


def test_a_mark_is_for_the_running_take_or_else_the_last():
    with Studio(TAKES, cameras=()) as studio:
        studio.press(Event.MARK_FAILED)  # There is none yet.
        studio.take(20)
        studio.press()
        studio.press(Event.MARK_FAILED)
        studio.run(30)
        assert studio.recorder.status[:4] == (True, 1.0, 1, "failed")
        studio.press()
        studio.take(20)
        studio.press(Event.MARK_FAILED)
        studio.press(Event.MARK_GOOD)
        studio.run(1)
        assert studio.recorder.status.last.mark == "good"
        studio.take(3)
        studio.press(Event.MARK_FAILED)  # Meant for the dropped take, so not for the one before it.
        studio.run(1)
        assert studio.recorder.status.last.fate is Fate.TOO_SHORT
    assert [read_notes(TAKES / f"episode_{n}.hdf5").mark for n in range(3)] == [None, "failed", "good"]


def test_a_fault_or_the_stop_key_ends_the_take_and_letting_go_does_not():
    with Studio(TAKES, cameras=()) as studio:
        studio.take(20, end=Event.STOP)
        for kind in (StopKind.FAULT, StopKind.BAD_INPUT):
            studio.run(1)
            studio.press()
            studio.run(20)
            studio.stop = Stop(kind, "right", "")
            studio.run(1)
            assert not studio.recorder.status.running
            studio.stop = None
        studio.stop = Stop(StopKind.FAULT, "right", "before the take")
        studio.run(1)
        studio.press()
        for stop in (studio.stop, None, Stop(StopKind.RELEASED, "right", ""), Stop(StopKind.BAD_INPUT, "right", "")):
            studio.stop = stop
            studio.run(10)
        studio.press()
        studio.run(1)
    assert [attribute("end_reason", n) for n in range(4)] == ["stop_key", "fault", "fault", "operator"]
    assert str(studio.recorder.status.last) == "Take 3 saved, 1.3 s"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"duration": 1}, {"end_reason": "run_ended", "input": "scenario", "task": "", "scene_seed": None}),
        ({"scenario": "fault_stale_feedback"}, {"end_reason": "fault", "emulated": False}),
        (
            {"duration": 1, "task": "tomato", "seed": 7},
            {"scene_task": "tomato", "scene_seed": 7, "task": "pick the tomato and put it in the basket"},
        ),
    ],
)
def test_an_episode_says_how_it_came_about(options, expected):
    run(RunOptions(record=TAKES, **options))
    assert {name: attribute(name) for name in expected} == expected
