"""The env's arguments for learning."""

import contextlib
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow.parquet
import pytest
from gymnasium.utils.env_checker import check_env

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.env import ArmEnv
from tests.recording import SMALL, needs_egl
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.export import command as export
from twin.tcp_env import TcpControl

RIG = load_rig("default", SMALL)


@pytest.mark.filterwarnings("ignore:.*(WARN|recommend)")
@pytest.mark.parametrize(
    ("obs_type", "keys"),
    [
        ("state", {"agent_pos", "environment_state"}),
        pytest.param("pixels", {"pixels"}, marks=needs_egl),
        pytest.param("pixels_agent_pos", {"pixels", "agent_pos"}, marks=needs_egl),
    ],
)
def test_observations_have_lerobots_keys(obs_type, keys):
    with gymnasium.make("envs:RM75-v0", rig=RIG, task="cube", obs_type=obs_type, control_hz=20) as env:
        check_env(env.unwrapped, skip_render_check=True)
        observation, info = env.reset(seed=0)
        assert (set(observation), info["is_success"]) == (keys, False)
        assert set(observation.get("pixels", RIG.cameras)) == set(RIG.cameras)


def test_any_rate_keeps_time_and_the_guard_acts_in_every_cycle(monkeypatch):
    env = ArmEnv(control_hz=25, time_limit_s=2)
    action, arm, sent = env.reset()[0], env.arms.world.arms["right"], []
    monkeypatch.setattr(arm, "send", lambda joints, send=arm.send: (sent.append(joints), send(joints)))
    truncated = [env.step(action + 0.5 * (step % 9 < 4))[3] for step in range(50)]
    assert (len(sent), truncated) == (180, [False] * 49 + [True])
    assert np.degrees(np.abs(np.diff(sent, 2, axis=0)).max()) * 90**2 == pytest.approx(300, abs=0.01)
    with pytest.raises(InputError, match="control_hz"):
        ArmEnv(control_hz=100)


def test_tcp_steps_add_up_and_do_not_run_away_from_a_blocked_tool():
    env = TcpControl(ArmEnv(control_hz=20), delta=True)
    start = env.reset()[1]["tcp_pose"][0]

    def go(step_m, count):
        return [env.step([0, 0, step_m, 0, 0, 0, 1]) for _ in range(count)][-1][4]["tcp_pose"][0]

    go(0.005, 10)
    np.testing.assert_allclose(go(0, 20)[:3] - start[:3], [0, 0, 0.05], atol=5e-4)
    lowest_m = go(-0.02, 60)[2]
    assert go(0.01, 15)[2] > lowest_m + 0.05
    assert env.step([np.nan] * 7)[3]


@pytest.mark.parametrize("order", [None, [1, 3, 6, 7, 2, 4, 5]])
def test_an_exported_datasets_actions_repeat_the_pick(order):
    run(RunOptions(input="picker", task="cube", seed=4, record=Path("takes")), RIG)
    assert export.main(["takes", "--out", "set", *(["--joint-order", str(order)] if order else [])]) == 0
    table = pyarrow.parquet.read_table("set/data/chunk-000/file-000.parquet").to_pydict()
    env = ArmEnv(rig=load_rig("default", {"policy": {"joint_order": order}}), task="cube", convention="dataset")
    np.testing.assert_allclose(env.reset(seed=4)[0], table["observation.state"][0], atol=1e-4)
    assert any(env.step(action)[4]["is_success"] for action in table["action"])


@needs_egl
def test_an_async_vector_env_renders_after_its_parent_has():
    arguments = {"rig": RIG, "task": "cube", "obs_type": "pixels"}
    with gymnasium.make("envs:RM75-v0", **arguments) as env:
        own = env.reset(seed=1)[0]["pixels"]["cam_high"]
    with contextlib.closing(gymnasium.make_vec("envs:RM75-v0", 2, "async", **arguments)) as envs:
        envs.reset_async(seed=0)
        np.testing.assert_array_equal(envs.reset_wait(timeout=60)[0]["pixels"]["cam_high"][1], own)


@needs_egl
@pytest.mark.parametrize("vary", ["light: 0.5", "colours: 0.3", "textures: true", "camera_m: 0.02", "camera_deg: 3"])
def test_the_seed_varies_the_look_and_the_plain_look_has_no_room(vary):
    Path("more.yaml").write_text(f"extends: tomato\nvary: {{{vary}}}")

    def pictures(task, seeds, rig=RIG):
        with ArmEnv(rig=rig, task=task, obs_type="pixels") as env:
            return [env.reset(seed=seed)[0]["pixels"]["cam_high"].astype(int) for seed in seeds]

    (usual,), (first, _, again) = pictures("tomato", [2]), pictures("more.yaml", [2, 3, 2])
    assert np.abs(first - usual).mean() > 1
    np.testing.assert_array_equal(first, again)
    assert (
        pictures("tomato", [2], load_rig("default", SMALL | {"look": "plain"}))[0][0, -1].max()
        == 0
        < usual[0, -1].min()
    )
