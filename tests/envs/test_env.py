import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.utils.env_match import check_environments_match
from scipy import signal

from assets.base.errors import InputError
from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.env import ArmEnv


def make(**options):
    return gymnasium.make("envs:RM75-v0", **options)


def hold(env, action, cycles):
    return [env.step(action) for _ in range(cycles)][-1]


@pytest.mark.parametrize("arm", ["left", "both"])
def test_it_passes_gymnasiums_checker(arm):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*symmetric and normalized")  # Actions are radians.
        check_env(make(backend="sim", arm=arm).unwrapped, skip_render_check=True)


def test_it_is_deterministic():
    check_environments_match(make(arm="both"), make(arm="both"), num_steps=200, seed=3)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_batch_steps_like_one_env(mode):
    batch, single = gymnasium.make_vec("envs:RM75-v0", 2, vectorization_mode=mode), make()
    start, _ = batch.reset(seed=0)
    single.reset()
    actions = start + np.array([[0.1], [-0.1]])
    found = hold(batch, actions, 20)[0]
    batch.close()
    assert (found[1] == hold(single, actions[1], 20)[0]).all()
    assert (found[0, :7] > start[0, :7]).all()


@pytest.mark.parametrize("preset", SERVO_PRESETS)
def test_the_servos_match_the_delay_and_lag_model(preset):
    free = {
        "collisions": {"enabled": False, "table_height_m": None},
        "arms": {"right": {"limits": {"max_lead_deg": 99}}},
    }
    env = ArmEnv(servo=preset, rig=load_rig("default", free))
    start, _ = env.reset()
    steps = [env.step(start + 0.45 * np.sign(np.sin(cycle / 22 + np.arange(8)))) for cycle in range(360)]
    measured = np.array([step[0][:7] for step in steps]) - start[:7]
    commands = np.array([step[4]["command_rad"] for step in steps]) - start[:7]
    # The model on a grid a hundred times finer, written apart from ours.
    (delay_s,), (lag_s,) = SERVO_PRESETS[preset].delay_s, SERVO_PRESETS[preset].lag_s
    held = np.vstack([np.zeros((round(delay_s * 9000), 7)), commands.repeat(100, axis=0)])
    decay = np.exp(-1 / (9000 * lag_s)) if lag_s else 0
    expected = signal.lfilter([1 - decay], [1, -decay], held, axis=0)[99::100][:360]
    assert np.degrees(np.abs(np.diff(commands, axis=0)).max() * 90) > 100
    assert np.degrees(np.sqrt(((measured - expected) ** 2).mean(axis=0))).max() < 0.1


def test_a_tool_too_heavy_for_the_motors_pulls_the_arm_down():
    drops = []
    for mass_kg in (0.5, 20):
        env = ArmEnv(rig=load_rig("default", {"arms": {"right": {"tool": {"mass_kg": mass_kg}}}}))
        start, _ = env.reset()
        height_m = env.arms.world.tcp_pose("right")[2]
        hold(env, start, 90)
        drops.append(height_m - env.arms.world.tcp_pose("right")[2])
    assert abs(drops[0]) < 1e-5
    assert drops[1] > 0.005


def test_without_the_guards_collision_check_the_table_stops_the_tool():
    sunk = {"workspace": {"min_m": [-1, -1, -1]}}
    env = ArmEnv(rig=load_rig("default", {"collisions": {"enabled": False}, "arms": {"right": sunk}}))
    env.reset(options={"start_rad": {"right": np.radians([0, 40, 0, 70, 0, 70, 0])}})
    hold(env, np.append(np.radians([0, 65, 0, 60, 0, 55, 0]), 1), 120)
    assert env.arms.world.data.ncon > 0
    assert env.arms.world.tcp_pose("right")[2] > -0.02


@pytest.mark.parametrize("arm", ["left", "right"])
def test_the_jaws_close_and_open(arm):
    env = make(arm=arm)
    action, _ = env.reset()
    for asked, reached in ((0, 0), (0.5, 0.5), (np.nan, 0.5), (7, 1)):
        action[7] = asked
        assert hold(env, action, 90)[0][7] == pytest.approx(reached, abs=0.02)


def test_a_stop_latches_until_resume_and_close_shares_it():
    env = ArmEnv()
    start, _ = env.reset()
    hold(env, start + 0.5, 15)
    env.stop()
    env.stop("again")
    resting, _, _, truncated, info = hold(env, start + 0.5, 30)
    assert (truncated, info["stop_reason"]) == (True, "stop requested")
    assert hold(env, start + 0.5, 10)[0] == pytest.approx(resting, abs=1e-5)
    env.resume()
    assert hold(env, resting, 10)[0] == pytest.approx(resting, abs=1e-5)
    env.stop()
    env.close()
    assert env.arms.world.arms["right"].slow_stops == 2
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(start)


def test_after_a_resume_commands_wait_until_the_arm_has_braked():
    env = ArmEnv()
    start, _ = env.reset()
    goal = start - [1.5, 0, 0, 0, 0, 0, 0, 0]
    hold(env, goal, 35)
    env.stop()
    env.resume()
    joints = np.array([env.step(goal)[0][0] for _ in range(150)])
    assert np.degrees(np.abs(np.diff(joints, 2)).max()) * 90 < 20  # Of the 110 deg/s that it had at the stop.
    assert joints[-1] == pytest.approx(goal[0], abs=1e-3)


@pytest.mark.parametrize("start_rad", [{"left": np.zeros(7)}, {"right": np.full(7, 90.0)}, {"right": np.zeros(6)}])
def test_a_start_that_the_guard_could_not_know_of_is_refused(start_rad):
    with pytest.raises(InputError, match="start_rad"):
        ArmEnv().reset(options={"start_rad": start_rad})


def test_a_misshapen_action_stops_the_arm():
    env = ArmEnv()
    env.reset()
    with pytest.raises(InputError, match=r"give \(8,\)"):
        env.step(np.zeros(7))
    assert env.arms.world.arms["right"].slow_stops == 1


@pytest.mark.parametrize("options", [{"backend": "simm"}, {"servo": "fastt"}, {"arm": "middle"}, {"rig": "none"}])
def test_a_bad_argument_is_named(options):
    with pytest.raises(InputError, match=next(iter(options.values()))):
        ArmEnv(**options)


def test_simulation_runs_without_the_sdk():
    script = (
        "import sys; sys.modules['Robotic_Arm'] = None; from twin.run import main; sys.exit(main(['--duration', '1']))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
