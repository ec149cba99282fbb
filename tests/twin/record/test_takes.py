import logging
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.recording import WRIST_OFFSET, Studio, joints_rad, numbers
from twin.control.events import Event
from twin.episodes.recorded import list_episodes, read_episode
from twin.record import folder

TAKES = Path("takes")


@pytest.fixture(autouse=True)
def _messages(caplog):
    caplog.set_level(logging.INFO, "twin")


def episodes():
    return [read_episode(path) for path in list_episodes(TAKES)]


def test_a_discarded_take_does_not_leak_into_a_shorter_one(caplog):
    with Studio(TAKES) as studio:
        studio.take(50, end=Event.DISCARD_TAKE)
        studio.take(20)
        studio.run(5)
        studio.press(Event.DISCARD_TAKE)  # With no take running, it must not touch the saved one.
        studio.run(1)
    (episode,) = episodes()
    assert numbers(read_episode(TAKES / "discarded/episode_0.hdf5")) == list(range(50))
    assert episode.path.name == "episode_1.hdf5"
    assert numbers(episode) == list(range(50, 70))
    assert numbers(episode, "cam_wrist") == list(range(50 + WRIST_OFFSET, 70 + WRIST_OFFSET))
    np.testing.assert_array_equal(episode.states, [[*joints_rad(number), 0.04] for number in range(50, 70)])
    assert len(list(TAKES.iterdir())) == 4
    assert "Discarded the take" in caplog.text
    assert "nothing was discarded" in caplog.text


def test_a_take_under_15_frames_is_dropped_with_a_message(caplog):
    with Studio(TAKES, cameras=()) as studio:
        for frames in (0, 14, 15):
            studio.take(frames)
        studio.run(1)
    assert [len(episode.states) for episode in episodes()] == [15]
    assert "Dropped a take of 0 frames" in caplog.text
    assert "Dropped a take of 14 frames" in caplog.text


def test_lost_images_are_counted_and_shift_nothing(caplog):
    lost = {5, *range(20, 30)}
    with Studio(TAKES) as studio:
        studio.take(40, lost=lost)
    (episode,) = episodes()
    seen = numbers(episode)
    assert all(seen[row] == row for row in range(40) if row not in lost)
    assert all(seen[row] in (19, 30) for row in range(20, 30))
    with h5py.File(episode.path) as file:
        high, wrist = file["cameras/cam_high"], file["cameras/cam_wrist"]
        np.testing.assert_allclose(high["capture_monotonic_ns"][:] / 1e9, np.array(seen) / 30)
        assert high.attrs["dropped_frames"] == len(lost)
        assert (
            high.attrs["late_frames"]
            == (np.abs(high["capture_monotonic_ns"][:] / 1e9 - episode.times_s) > 0.1).sum()
            >= 4
        )
        assert wrist.attrs["dropped_frames"] == wrist.attrs["late_frames"] == 0
    assert "cam_high dropped 11" in caplog.text


def test_episodes_accumulate_with_their_task_and_overwrite_nothing():
    TAKES.mkdir()
    (TAKES / "episode_9.cam_high.mp4").write_text("left over")
    for task in ("摘番茄", "second"):
        with Studio(TAKES, cameras=(), task=task) as studio:
            studio.take(15)
    assert [(it.path.name, it.task) for it in episodes()] == [
        ("episode_10.hdf5", "摘番茄"),
        ("episode_11.hdf5", "second"),
    ]
    assert (TAKES / "episode_9.cam_high.mp4").read_text() == "left over"


def test_two_recorders_share_a_folder():
    with Studio(TAKES, cameras=(), task="a") as first, Studio(TAKES, cameras=(), task="b") as second:
        for _ in range(5):
            first.take(15)
            second.take(15)
    assert sorted(episode.task for episode in episodes()) == ["a"] * 5 + ["b"] * 5


def test_the_next_take_is_written_while_the_last_is_still_being_saved():
    with Studio(TAKES) as studio, folder.locked(TAKES):  # No save can end without this lock.
        studio.take(20)
        studio.take(200)  # Flat out this waits for the recorder's process, so it would hang behind the save.
        assert not list(TAKES.glob("*.hdf5"))
    assert [len(episode.states) for episode in episodes()] == [20, 200]


def test_a_stall_of_the_loop_is_counted_at_the_save(caplog):
    with Studio(TAKES, cameras=()) as studio:
        studio.press()
        studio.run(20)
        studio.number += 3
        studio.run(5)
    with h5py.File(TAKES / "episode_0.hdf5") as file:
        assert file.attrs["off_grid_frames"] == 5
    assert "5 off the 30 Hz grid" in caplog.text


def test_a_recorder_that_falls_behind_says_so_and_loses_no_row(caplog):
    with Studio(TAKES, cameras=(), wall_clock=True) as studio:
        os.kill(studio.writer_pid, signal.SIGSTOP)
        try:
            studio.take(1000)  # More than its connection holds, so a loop that waited for it would hang here.
        finally:
            os.kill(studio.writer_pid, signal.SIGCONT)
    assert len(episodes()[0].states) == 1000
    assert "s behind" in caplog.text
