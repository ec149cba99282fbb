import json
import os
import random
import resource
import shutil
import signal
from pathlib import Path

import pytest

from assets.base.errors import RunError
from experiments.bench_record.kills import VICTIMS, kill_once
from experiments.bench_record.terminal_run import TerminalRun
from tests.recording import SMALL, Studio, needs_egl, numbers
from twin.episodes.recorded import list_episodes, read_episode
from twin.export import command as export
from twin.record import folder, recover

TAKES = Path("takes")


@pytest.fixture(scope="module")
def _killed(tmp_path_factory):
    """An episode of 20 frames, and a take whose process was killed between its frames 87 and 120."""
    takes = tmp_path_factory.mktemp("killed")
    with Studio(takes) as studio:
        studio.take(20)
    with pytest.raises(RunError, match=r"SIGKILL.*twin\.record\.recover"), Studio(takes) as studio:
        studio.take(120)
        os.kill(studio.writer_pid, signal.SIGKILL)
    return takes


@pytest.fixture
def take(_killed):
    shutil.copytree(_killed, TAKES)
    (found,) = folder.interrupted_takes(TAKES)
    return found


def recovered_numbers():
    assert recover.main([str(TAKES)]) == 0
    _, path = list_episodes(TAKES)
    episode = read_episode(path)
    assert episode.recovered
    assert numbers(episode) == [round(state[0] * 1000) for state in episode.states]
    assert not list(TAKES.glob("take_*"))
    return numbers(episode)


def test_an_interrupted_take_enters_a_dataset_only_after_recover(take, caplog, capsys):
    assert export.main([str(TAKES), "--out", "before"]) == 0
    assert "Left out 1 interrupted take" in caplog.text
    assert "1 episode," in capsys.readouterr().out
    seen = recovered_numbers()
    assert seen == list(range(len(seen)))
    assert len(seen) >= 75
    assert export.main([str(TAKES), "--out", "after"]) == 0
    assert "2 episodes" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["rows.bin", "episode.cam_high.mp4"])
@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["cut", "zeros"])
def test_files_that_a_power_cut_left_short_are_recovered_up_to_the_cut(take, name, tail):
    whole = (take / name).read_bytes()
    (take / name).write_bytes(whole[: len(whole) // 2] + tail)
    seen = recovered_numbers()
    assert seen == list(range(len(seen)))
    assert 30 <= len(seen) <= 70


def test_a_take_with_no_whole_frames_is_dropped(take, capsys):
    (take / "episode.cam_wrist.mp4").write_bytes(b"")
    assert recover.main([str(TAKES)]) == 0
    assert "it has 0 frames" in capsys.readouterr().out


@pytest.mark.parametrize("renames", [0, 1, 2, 3])
def test_a_save_that_ends_between_any_two_renames_is_completed_once(take, monkeypatch, renames):
    done, rename = [], Path.rename

    def rename_until_killed(source, target):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(target)
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", rename_until_killed)
        assert recover.main([str(TAKES)]) == 1
    assert len(list_episodes(TAKES)) == 1
    assert len(recovered_numbers()) >= 75


def test_recover_leaves_a_running_take_alone():
    with Studio(TAKES, cameras=()) as studio:
        studio.take(60)
        assert list(TAKES.glob("take_*"))
        assert recover.main([str(TAKES)]) == 0
    (path,) = list_episodes(TAKES)
    assert not read_episode(path).recovered


def test_a_disk_that_takes_no_more_ends_the_run_and_keeps_what_was_written():
    with Studio(TAKES) as studio:
        studio.take(20)
    saved = {path: path.read_bytes() for path in TAKES.iterdir()}
    with Studio(TAKES) as studio:
        resource.prlimit(studio.writer_pid, resource.RLIMIT_FSIZE, (40_000, 40_000))
        with pytest.raises(RunError, match=r"cannot write to takes: File too large.*twin\.record\.recover"):
            studio.take(1000)
    assert all(path.read_bytes() == content for path, content in saved.items())
    assert len(recovered_numbers()) >= 15


def test_a_save_that_fails_is_not_swallowed():
    with pytest.raises(RunError, match="cannot write to takes"), Studio(TAKES, cameras=()) as studio:
        resource.prlimit(studio.writer_pid, resource.RLIMIT_FSIZE, (8000, 8000))  # The rows fit; the episode does not.
        studio.take(15)
    assert not list(TAKES.glob("episode_*"))
    assert recover.main([str(TAKES)]) == 0
    assert len(read_episode(TAKES / "episode_0.hdf5").states) == 15


@pytest.fixture
def small_rig():
    Path("small.yaml").write_text(json.dumps(SMALL | {"command_timeout_s": 2}))
    return "--rig", "small.yaml", "--cameras"


@needs_egl
@pytest.mark.realtime
def test_sigkill_at_random_moments_loses_no_episode_and_the_next_run_resumes(small_rig):
    rng = random.Random(1)
    for count, victim in enumerate(VICTIMS, 1):
        kill_once(TAKES, victim, rng, *small_rig)
        assert count <= len(list_episodes(TAKES)) <= 2 * count


@needs_egl
@pytest.mark.realtime
def test_keys_drive_takes_and_ctrl_c_saves_the_one_in_progress(small_rig):
    with TerminalRun(TAKES, *small_rig) as run:
        run.wait_for_frames(run.start_take(), 20)
        run.press("d")
        run.wait_for_frames(run.start_take(), 20)
        run.process.send_signal(signal.SIGINT)
        run.finish()
    assert run.process.returncode == 0
    assert len(list_episodes(TAKES / "discarded")) == 1
    (path,) = list_episodes(TAKES)
    episode = read_episode(path)
    assert episode.source == "teleoperation"
    assert sum(1 for _ in episode.frames("cam_wrist")) == len(episode.states) >= 20
    assert not list(TAKES.glob("take_*"))
