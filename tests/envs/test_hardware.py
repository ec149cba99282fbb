"""The safe defaults that code gets when it steps a hardware env itself."""

import subprocess
import sys

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.env import ArmEnv
from envs.hardware import resolve_hosts
from hw.arm import ArmError
from tests.hands import until
from tests.realman import FRAME, HARD_STOP, MOUNTS, SLOW_STOP, rig_with, write_rig

pytest_plugins = ["tests.realman"]


def turned(action, degrees):
    return action + np.radians([degrees, 0, 0, 0, 0, 0, 0, 0])


def test_everything_missing_is_listed_at_once():
    rig = rig_with(realman={"high_follow": True}, tool={"mass_kg": 6})
    with pytest.raises(InputError) as caught:
        ArmEnv("realman", "both", rig)
    for field in ("left.host", "right.host", "left.mount", "right.mount", "high_follow", "center_of_mass_m", "5 kg"):
        assert field in str(caught.value)


def test_another_robots_rig_is_refused():
    with pytest.raises(InputError, match="is no RM75"):
        ArmEnv("realman", rig="fr3", host="localhost:1")


@pytest.mark.parametrize("host", ["127.0.1", "127.0.0.01", "127.0.0.1:0", "127.0.0.1:99999", "tcp://localhost", "a,b"])
def test_an_unclear_address_is_refused(host):
    with pytest.raises(InputError, match="host"):
        ArmEnv("realman", host=host)


def test_hosts_come_from_the_flag_or_the_rig_and_must_differ():
    rig = load_rig("default", {"arms": MOUNTS | {"left": MOUNTS["left"] | {"host": "localhost:1"}}})
    assert resolve_hosts(rig, "both", ", localhost:2") == {"left": "localhost:1", "right": "localhost:2"}
    with pytest.raises(InputError, match="same address"):
        ArmEnv("realman", "both", rig, host="localhost:1,localhost:1")


@pytest.mark.realtime
def test_quarter_speed_no_lead_and_the_stricter_limits(emulate, open_env):
    emulated = emulate()
    limits = emulated.controller.joint_limits
    limits["max_pos"][0], limits["max_speed"][1], limits["max_acc"][2] = 115_000, 10_000, 20_000
    # J1 is to meet its own speed limit before the TCP's.
    env, action = open_env(emulated, rig_with(workspace={"speed_m_s": 4, "turn_deg_s": 720}))
    assert (env.arms.servos, emulated.names(FRAME)) == ({"right": None}, [])
    assert np.degrees(env.arms.limits["right"].speed_rad_s[:3]) == pytest.approx([45, 15, 45], abs=0.1)
    assert np.degrees(env.arms.limits["right"].acceleration_rad_s2[1:3]) == pytest.approx([300, 120])
    until(lambda: np.degrees(env.step(turned(action, 40))[0][0]) > 114.9)
    env.close()
    assert 114.98 < emulated.frames_deg()[:, 0].max() <= 115
    assert np.diff(emulated.frames_deg()[:, 0]).max() == pytest.approx(0.5, abs=0.002)
    assert not [name for name in emulated.writes() if name.startswith("set_joint")]
    emulated.assert_stopped_once()


@pytest.mark.realtime
def test_the_lead_limit_slows_the_command_and_is_no_fault(emulate, open_env):
    emulated = emulate(servo="slow")
    env, action = open_env(emulated, rig_with(speed_scale=1))
    joints_rad, leads_deg, causes = action, [], set()
    while np.degrees(joints_rad[0] - action[0]) < 15:
        before_rad = joints_rad
        joints_rad, _, _, stopped, info = env.step(turned(action, 50))
        assert not stopped
        leads_deg.append(np.degrees(info["command_rad"][0] - before_rad[0]))
        causes.update(info["limiting"].split("; "))
    assert 7 < max(leads_deg) <= 10
    assert "joint 1 lead" in causes


@pytest.mark.realtime
def test_missed_steps_stop_the_arm_but_an_idle_cycle_ends_a_stream_on_purpose(emulate, open_env):
    emulated = emulate()
    env, action = open_env(emulated, rig_with(0.5))
    env.step(action)
    env.arms.send({})
    env.arms.finish_cycle()
    polls = len(emulated.names("get_arm_power_state"))
    until(lambda: len(emulated.names("get_arm_power_state")) > polls + 30)
    assert not emulated.names(SLOW_STOP)
    env.step(action)
    until(lambda: emulated.names(SLOW_STOP))
    assert "missed steps" in env.step(turned(action, 5))[4]["stop_reason"]
    env.close()
    emulated.assert_stopped_once()


@pytest.mark.realtime
def test_a_link_that_comes_back_moves_nothing_until_asked(emulate, open_env):
    emulated = emulate()
    env, action = open_env(emulated, rig_with(0.4))
    emulated.inject("silence")
    until(lambda: env.step(action)[3])
    emulated.inject(None)
    until(lambda: env.step(turned(action, 5)) and env.arms.states["right"].healthy)
    env.step(turned(action, 5))
    with pytest.raises(ArmError, match="resume"):
        env.reset()
    emulated.assert_stopped_once()
    env.resume()
    until(lambda: env.step(turned(action, 5))[0][0] > action[0] + 0.02)


@pytest.mark.realtime
def test_an_ignored_slow_stop_gets_a_hard_stop_although_nobody_steps(emulate, open_env, caplog):
    emulated = emulate()
    env, action = open_env(emulated)
    emulated.inject("ignore-stop")
    for _ in range(10):
        env.step(turned(action, 20))
    env.stop()
    until(lambda: "ALARM" in caplog.text and emulated.names(HARD_STOP))
    env.resume()
    assert "ignored the slow stop" in env.step(action)[4]["stop_reason"]
    assert emulated.names(FRAME, HARD_STOP)[-1] == HARD_STOP


@pytest.mark.realtime
def test_a_program_that_ends_without_closing_its_env_stops_the_arm(emulate):
    emulated = emulate()
    program = f"""import gymnasium
env = gymnasium.make("envs:RM75-v0", backend="realman", host="{emulated.host}")
env.step(env.reset()[0])
raise KeyError"""
    write_rig()
    assert (
        "KeyError" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60).stderr
    )
    assert emulated.names(FRAME, SLOW_STOP) == [FRAME, SLOW_STOP]
    assert emulated.controller.tool_name == "Arm_Tip"


@pytest.mark.parametrize(("servo", "lag_s"), [(None, 0.8), ({"delay_s": 0.03, "lag_s": 0.02}, 0.02)])
def test_the_guard_allows_for_a_lag_of_0_8_s_until_the_arm_is_calibrated(monkeypatch, servo, lag_s):
    given = []
    monkeypatch.setattr("envs.arms.Guard", lambda rig, limiters, servos, *_: given.append(servos["right"]))
    ArmEnv("realman", rig=rig_with(servo=servo), host="127.0.0.1:1").close()
    assert given[0].lag_s == (lag_s,)
