"""What users stored with each released format opens whole. The files in `stored/` are never written again."""

import shutil
from pathlib import Path

import pytest

from assets.rig_file import load_rig
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.recorded import list_episodes, read_episode
from twin.export.command import export
from twin.export.options import ExportOptions
from twin.record.recover import RecoverOptions, recover


@pytest.fixture(autouse=True)
def _format_1(_own_folder):
    shutil.copytree(Path(__file__).parent / "stored" / "format_1", ".", dirs_exist_ok=True)


def test_a_rig_keeps_its_tool_and_calibrations():
    arm = load_rig().arm("right")
    assert (arm.tool.tcp[2], arm.gello.offsets_deg[6], arm.gello.signs[1]) == (0.165, 270, -1)
    assert (arm.servo.delay_s[0], arm.servo.lag_s[6]) == (0.0282, 0.0133)


@pytest.mark.parametrize("scenario", ["scenario.yaml", "takes/episode_0.hdf5"])
def test_a_scenario_and_its_episode_play(scenario):
    summary = run(RunOptions(scenario=scenario))
    assert (summary.exit_code, summary.cycles) == (0, 64)
    assert summary.arms["right"].position_final_mm < 1


def test_an_episode_and_an_interrupted_take_reach_a_dataset():
    assert recover(RecoverOptions(Path("takes"))) == 0
    saved, recovered = map(read_episode, list_episodes(Path("takes")))
    assert (saved.task, saved.states.shape, len(list(saved.frames("cam_high")))) == ("摘番茄", (22, 8), 22)
    assert (recovered.recovered, len(recovered.states)) == (True, 29)
    assert export(ExportOptions((Path("takes"),), Path("dataset"))) == 0
