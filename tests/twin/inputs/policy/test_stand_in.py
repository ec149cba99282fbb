import contextlib
import json
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from hw.openpi import PolicyClient, PolicyError
from tests.recording import Studio, joints_rad, needs_egl
from twin import trials
from twin.episodes.recorded import list_episodes, read_episode
from twin.inputs.policy.stand_in import StandIn
from twin.serve import policy

ORDER = [1, 3, 6, 7, 2, 4, 5]


def record(skipped=0, **options):
    with Studio(Path("demos"), cameras=(), **options) as studio:
        studio.run(skipped)
        studio.take(30)
        studio.run(1)


def request(number, prompt="pick"):
    return {"observation/state": np.append(joints_rad(number), 0.04), "prompt": prompt}


def test_it_serves_the_look_ahead_actions_in_the_rigs_joint_order(serve):
    record()
    Path("rig.yaml").write_text(f"policy: {{joint_order: {ORDER}}}")
    process, address = serve("policy", "demos", "--horizon", 30)
    assert address.startswith("ws://127.0.0.1:")
    order = [*np.subtract(ORDER, 1), 7]
    with contextlib.closing(PolicyClient(address)) as client, contextlib.closing(PolicyClient(address)) as other:
        assert client.metadata["joint_names"] == [f"joint_{number}" for number in ORDER]
        actions = client.infer({"observation/state": request(5)["observation/state"][order]}, 10)["actions"]
        expected = [request(min(number, 29))["observation/state"][order] for number in range(15, 45)]
        expected = np.subtract(expected, [0] * 7 + [0.02])  # The gripper was told to close further than it did.
        np.testing.assert_allclose(actions, expected, atol=1e-5)
        with pytest.raises(PolicyError, match="no 'observation/state'"):
            client.infer({"state": np.zeros(8)}, 10)
        assert other.metadata
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_the_prompt_chooses_episodes_and_failed_ones_are_left_out():
    record(task="first")
    record(skipped=100, task="second")
    record(skipped=200, task="failed", success=False)
    stand_in = StandIn(Path("demos"), load_rig("default"), horizon=50)

    def last_angle_rad(number, prompt):
        return stand_in.infer(request(number, prompt))["actions"][-1, 0]

    assert stand_in.episode_count == 2
    assert last_angle_rad(5, "second") == pytest.approx(0.129, abs=1e-4)
    assert last_angle_rad(5, "anything") == pytest.approx(0.029, abs=1e-4)


def test_episodes_of_another_robot_or_of_mixed_arms_are_refused():
    record()
    with pytest.raises(InputError, match="give the --rig that recorded it"):
        StandIn(Path("demos"), load_rig("fr3"), horizon=50)
    record(arm="left")
    with pytest.raises(InputError, match="keep each setup in a folder"):
        StandIn(Path("demos"), load_rig("default"), horizon=50)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "holds no episode"), (["--horizon", "0"], "--horizon"), (["--delay-ms", "nan"], "--delay")],
)
def test_bad_arguments_give_one_line(arguments, cause, capsys):
    assert policy.main(["nowhere", *arguments]) == 2
    assert cause in capsys.readouterr().err


@needs_egl
@pytest.mark.realtime
def test_a_recorded_pick_is_served_and_followed(serve, capsys):
    cameras = {name: {"width": 160, "height": 120} for name in ("cam_high", "cam_wrist")}
    Path("rig.yaml").write_text(json.dumps({"cameras": cameras, "policy": {"timeout_s": 10}}))
    assert trials.main(["--count", "1", "--record", "demos"]) == 0
    assert "scripted picker succeeded in 1 of 1" in capsys.readouterr().out
    _, address = serve("policy", "demos", "--horizon", 600)
    # Success on the wall clock depends on the machine's load, so the benchmark measures it.
    assert trials.main(["--count", "1", "--policy", address, "--duration", "3", "--record", "tries"]) == 0
    assert "The policy succeeded in" in capsys.readouterr().out
    demo, attempt = (read_episode(*list_episodes(Path(folder))) for folder in ("demos", "tries"))
    distances_rad = np.abs(demo.states[:, :7] - attempt.states[-1, :7]).max(axis=1)
    assert attempt.source == "policy"
    assert distances_rad.argmin() > 15
    assert distances_rad.min() < 0.1


def test_episodes_of_two_image_sizes_are_served_together():
    for _ in range(2):
        with Studio(Path("demos")) as studio:
            studio.take(20)
    with h5py.File("demos/episode_1.hdf5", "a") as file:
        file["cameras/cam_high"].attrs["shape"] = (96, 128, 3)
    assert StandIn(Path("demos"), load_rig("default"), 10).episode_count == 2
