"""What users stored with format 2 opens whole. The files in `stored/` are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.recorded import read_episode
from twin.export import command as export
from twin.record import recover
from twin.record.folder import ENDING, interrupted_takes
from twin.takes import command as takes


@pytest.fixture(autouse=True)
def _format_2(_own_folder):
    shutil.copytree(Path(__file__).parent / "stored" / "format_2", ".", dirs_exist_ok=True)


def test_an_episode_keeps_its_notes_and_plays_in_its_scene():
    episode = read_episode(Path("takes/episode_0.hdf5"))
    assert (episode.task, episode.facts.mark, episode.facts.end_reason) == ("摘番茄", "good", "run_ended")
    assert (episode.input, episode.emulated, episode.success) == ("scenario", False, False)
    summary = run(RunOptions(scenario=str(episode.path)))
    assert (summary.exit_code, summary.success) == (0, False)


def test_a_discarded_and_an_interrupted_take_reach_a_dataset():
    assert recover.main(["takes"]) == takes.main(["takes", "--restore", "1"]) == 0
    assert export.main(["takes", "--out", "dataset", "--keep-failed"]) == 0
    origins = map(json.loads, Path("dataset/meta/origins.jsonl").read_text().splitlines())
    assert [origin["end_reason"] for origin in origins] == ["run_ended", "run_ended", "interrupted"]


def test_a_take_that_was_killed_while_it_was_saved_keeps_its_ending():
    (take,) = interrupted_takes(Path("takes"))
    (take / ENDING).write_text('[{"end_reason": "fault"}, true]')
    assert recover.main(["takes"]) == 0
    assert read_episode(Path("takes/discarded/episode_2.hdf5")).facts.end_reason == "fault"
