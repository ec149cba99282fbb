import json
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from experiments.measuring import command_line
from hw.openpi import serving
from tests.hands import until
from tests.recording import SMALL, needs_egl
from tests.test_docs import blocks
from twin import multiply, render, trials
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.recorded import list_episodes, read_episode
from twin.episodes.video import count_frames
from twin.export import command as export

pytestmark = needs_egl
WANDERER = """
import time
import numpy as np

def infer(request):
    time.sleep(0.02 * (time.time() % 1))
    seen = request["observation/image"].mean() / 2000
    rows = np.tile(request["observation/state"], (30, 1))
    rows[:, :7] += seen + np.random.normal(size=7) / 50
    return {"actions": rows}

def broken(request):
    return {"actions": np.full((30, 8), np.nan)}
"""


@pytest.fixture(autouse=True)
def _small_cameras(_own_folder):
    Path("rig.yaml").write_text(yaml.safe_dump(SMALL))
    Path("wanderer.py").write_text(WANDERER)


def report(capsys, module, *arguments, code=0):
    capsys.readouterr()
    assert module.main([*map(str, arguments), "--json"]) == code
    return json.loads(capsys.readouterr().out)


def contents(folder):
    found = []
    for path in list_episodes(Path(folder)):
        with h5py.File(path) as file:
            found.append((int(file.attrs["scene_seed"]), file["sim/qpos"][:].tobytes()))
    return found


def test_the_manuals_task_goes_from_its_file_to_a_dataset(capsys):
    Path("stack.yaml").write_text(blocks("tasks.md", "yaml")[0])
    assert report(capsys, trials, "--task", "stack.yaml", "--count", 2, "--record", "takes")["successes"] == 2
    Path("stack.yaml").unlink()  # The takes hold their task.
    assert run(RunOptions(scenario="takes/episode_1.hdf5")).success
    assert report(capsys, multiply, "takes", "--count", 3, "--out", "more")["attempts"] == 3
    assert multiply.main(["takes", "--out", "more", "--servo", "fast"]) == 2
    assert "has seed 100000 already" in capsys.readouterr().err
    assert multiply.main(["takes", "--out", "wrong", "--task", "cube"]) == 2
    assert export.main(["takes", "more", "--out", "set"]) == 0
    origins = [json.loads(line) for line in Path("set/meta/origins.jsonl").read_text().splitlines()]
    assert [each["source"] for each in origins] == ["scripted"] * 2 + ["generated"] * 3


def test_a_take_of_two_arms_is_multiplied(capsys):
    run(RunOptions(input="picker", task="harvest", rig="torso", arm="both", record=Path("takes")))
    assert (
        report(capsys, multiply, "takes", "--rig", "torso", "--count", 1, "--out", "more", "--no-cameras")["attempts"]
        == 1
    )
    assert multiply.main(["takes", "--out", "other"]) == 2
    assert "give its --rig" in capsys.readouterr().err


def test_kills_lose_and_double_no_seed_and_workers_change_nothing(capsys):
    run(RunOptions(input="picker", record=Path("takes")))
    arguments = ["takes", "--count", 5, "--no-cameras", "--out"]
    for episodes in (1, 3):
        process = subprocess.Popen(command_line("twin.multiply", *arguments, "killed", "--workers", 2))
        until(lambda episodes=episodes: len(list(Path("killed").glob("*.hdf5"))) >= episodes, 60)
        process.send_signal(signal.SIGKILL)
        process.wait()
    (ledger,) = Path("killed").glob("batch_*.jsonl")
    Path(f"killed/{ledger.stem.removeprefix('batch_')}_100009.pending").mkdir()
    ledger.write_bytes(ledger.read_bytes() + b'{"seed": 1000')
    assert report(capsys, multiply, *arguments, "killed")["episodes"] == 5
    report(capsys, multiply, *arguments, "whole")
    assert contents("killed") == contents("whole")
    assert not list(Path("killed").glob("*.pending"))


def test_a_policy_gives_the_same_episode_at_any_speed_and_on_any_workers(capsys):
    arguments = "--policy", "wanderer:infer", "--count", 3, "--duration", 1
    result = report(capsys, trials, *arguments, "--record", "one", "--videos")
    assert (result["failed_seeds"], result["interval_95"]) == ([0, 1, 2], pytest.approx([0, 0.5615], abs=1e-4))
    assert count_frames(Path("one/failed_seed_2.mp4")) == 30
    report(capsys, trials, *arguments, "--record", "two", "--workers", 2)
    assert contents("one") == contents("two")
    options = {"policy": "wanderer:infer", "task": "tomato", "seed": 2, "duration": 1}
    paced, quick = (run(RunOptions(**options, realtime=on)).arms["right"] for on in (True, False))
    assert paced.position_rmse_mm == quick.position_rmse_mm > 0
    assert trials.main([*map(str, arguments), "--record", "two"]) == 2


def test_a_trial_that_was_stopped_is_no_failure(capsys):
    result = report(capsys, trials, "--policy", "wanderer:broken", code=1)
    assert (result["trials"], result["failed_seeds"]) == (0, [])
    assert "not finite" in result["stopped_by"]
    with serving(dict, {}, "127.0.0.1", 0) as address:
        pass
    assert "no policy server" in report(capsys, trials, "--policy", address, code=1)["stopped_by"]


def test_stored_states_are_rendered_again():
    run(RunOptions(input="picker", task="cube", duration=1, record=Path("takes"), cameras=True))
    assert render.main(["takes", "--out", "same"]) == 0
    Path("rig.yaml").write_text(
        yaml.safe_dump({"look": "plain", "cameras": SMALL["cameras"] | {"side": {"width": 32, "height": 16}}})
    )
    assert render.main(["takes", "--out", "other"]) == 0
    first, same, other = (read_episode(Path(name, "episode_0.hdf5")) for name in ("takes", "same", "other"))
    np.testing.assert_array_equal(first.states, other.states)
    pictures = [next(each.frames("cam_high")).astype(int) for each in (first, same, other)]
    assert np.abs(pictures[1] - pictures[0]).max() == 0 < np.abs(pictures[2] - pictures[0]).mean() - 10
    other.check_video_is_intact("side")
    assert render.main(["takes", "--out", "other"]) == 2


def test_results_of_another_mjcf_file_are_not_taken_for_this_ones(capsys):
    objects = {"thing": {"mjcf": "thing.xml", "position_m": [0.4, 0, 0]}}
    Path("mine.yaml").write_text(
        yaml.safe_dump({"objects": objects, "success": [{"object": "thing", "lifted_m": 0.1}]})
    )
    for size_m, code in ((0.02, 0), (0.02, 0), (0.05, 2)):
        Path("thing.xml").write_text(f'<mujoco><worldbody><body><geom size="{size_m}"/></body></worldbody></mujoco>')
        assert trials.main(["--task", "mine.yaml", "--count", "1", "--duration", "0.1", "--out", "results"]) == code
