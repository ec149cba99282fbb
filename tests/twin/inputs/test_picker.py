import json
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.tasks import tomato
from twin import trials
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.recorded import list_episodes, read_episode


def pick(overrides=None, **options):
    return run(RunOptions(input="picker", **options), load_rig("default", overrides))


@pytest.mark.parametrize(
    "arguments",
    [["--count", "6"], ["--count", "2", "--arm", "left"], ["--count", "2", "--rig", "fr3"]],
    ids=" ".join,
)
def test_the_picker_succeeds(arguments, capsys):
    assert trials.main([*arguments, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["actor"], result["successes"], result["success_rate"]) == ("scripted picker", int(arguments[1]), 1)


def test_the_scene_follows_the_mount_and_the_other_arm_stays():
    summary = pick({"arms": {"right": {"mount": [0.1, -0.5, 0, 0, 0, -0.383, 0.924]}}}, arm="both")
    assert (summary.success, summary.arms["left"].commands) == (True, 0)


def test_a_take_is_labelled_as_scripted():
    assert pick(record=Path("demos")).success
    episode = read_episode(*list_episodes(Path("demos")))
    assert (episode.source, episode.success) == ("scripted", True)
    assert episode.states[:, -1].min() == pytest.approx(0.028, abs=0.002)  # The tomato stops the jaws.


def test_a_weak_grip_cannot_break_the_stem_and_the_take_is_discarded():
    summary = pick({"arms": {"right": {"tool": {"grip_force_n": 0.5}}}}, record=Path("demos"))
    assert (summary.exit_code, summary.success) == (0, False)
    assert not list(Path("demos").glob("*.hdf5"))


def test_a_tomato_that_is_held_in_the_basket_is_no_success(monkeypatch):
    monkeypatch.setattr(tomato, "PULL_M", np.array([-0.07, 0.2, 0.05]))  # Clear of the rim.
    monkeypatch.setattr(tomato, "DROP_M", tomato.BASKET_M + np.array([0, 0, 0.035]))
    assert pick().success
    monkeypatch.setattr(tomato, "OPEN_S", 99)
    assert not pick().success


def test_trials_count_a_timeout_as_a_failure_and_refuse_bad_counts(capsys):
    assert trials.main(["--count", "2", "--first-seed", "7", "--duration", "0.2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["success_rate"], result["failed_seeds"]) == (0, [7, 8])
    assert trials.main(["--count", "0"]) == 2
