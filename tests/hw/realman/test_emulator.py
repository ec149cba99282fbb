"""The emulator as a user's own SDK program meets it."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.sim.world import World
from hw.emulators.realman_motion import Drives
from hw.emulators.realman_timing import Timing
from hw.realman.link import CallError, Link
from twin.serve import realman

pytest_plugins = ["tests.realman"]

START_DEG = np.array(load_rig("default").arm("right").start_deg)


def offer(steps_deg, period_s=1 / 90, upper_deg=180):
    """Why each of these frames, given as offsets from the start, is ignored."""
    drives = Drives(World(load_rig("default"), {"right": SERVO_PRESETS["ideal"]}).arms["right"])
    limits_deg = np.full(7, -180.0), np.full(7, float(upper_deg))
    return [drives.frame(START_DEG + step, *limits_deg, i * period_s, i * period_s) for i, step in enumerate(steps_deg)]


def test_frames_that_a_controller_would_ignore_are_ignored():
    assert offer(1.99 * np.arange(30)) == [""] * 30
    assert offer([0, 0, 0, 5]) == ["", "", "", "faster than 180 deg/s"]
    assert any(offer(2.2 * np.arange(30)))
    assert offer([0, 9, 20], period_s=1) == ["", "", "a step of over 10 degrees"]
    assert offer([-1, 0], upper_deg=100) == ["", "past a joint limit"]


@pytest.mark.realtime
def test_a_users_program_runs_against_the_command(serve, closing):
    _, host = serve("realman", "--generation", 4, "--servo", "ideal", "--log", "wire.jsonl")
    link = Link(host, 2.0)
    closing.callback(link.close)
    assert host.startswith("127.0.0.1:")
    assert link.info == {"arm_dof": 7, "arm_model": "RM_75", "force_type": "B", "robot_controller_version": 4}
    link.call("movej", (START_DEG + 3).tolist(), 50, 0, 0, 1)
    assert link.call("get_joint_degree") == pytest.approx(START_DEG + 3, abs=0.1)
    link.call("movej_canfd", [float("nan")] * 7, False)
    link.call("set_gripper_position", 500, True, 2)
    with pytest.raises(CallError, match="refused"):
        link.call("set_joint_max_speed", 1, 90)
    link.call("get_joint_degree")
    entries = [json.loads(line) for line in Path("wire.jsonl").read_text().splitlines(True) if line.endswith("\n")]
    assert [entry["ignored"] for entry in entries if entry.get("ignored")] == ["past a joint limit"]


@pytest.mark.realtime
def test_the_sdk_parses_the_udp_push(emulate):
    """In a process of its own, because the SDK never gives the port back."""
    program = """import os, socket, sys, time
from Robotic_Arm import rm_robot_interface as sdk
def show(state):
    print(state.errCode, state.arm_current_status, *state.joint_status.joint_position, flush=True)
    os._exit(0)
arm = sdk.RoboticArm(sdk.rm_thread_mode_e.RM_TRIPLE_MODE_E)
arm.rm_create_robot_arm("127.0.0.1", int(sys.argv[1].split(":")[1]))
with socket.socket(type=socket.SOCK_DGRAM) as free:
    free.bind(("127.0.0.1", 0))
    port = free.getsockname()[1]
extras = sdk.rm_udp_custom_config_t(arm_current_status=1)
arm.rm_set_realtime_push(sdk.rm_realtime_push_config_t(1, True, port, -1, "127.0.0.1", extras))
arm.rm_realtime_arm_state_call_back(callback := sdk.rm_realtime_arm_state_callback_ptr(show))
time.sleep(30)"""
    emulated = emulate()
    emulated.controller.push["enable"] = False
    emulated.inject("emergency-stop")
    output = subprocess.check_output([sys.executable, "-c", program, emulated.host], timeout=60)
    sdk_emergency_stop = 9
    values = list(map(float, output.splitlines()[-1].split()))
    assert values == pytest.approx([0, sdk_emergency_stop, *START_DEG], abs=0.01)


def test_replies_take_as_long_as_a_real_controllers():
    timing = Timing("field", seed=0)
    with_sdk_ms = [2 + 1000 * timing.reply_s() for _ in range(20_000)]
    assert np.percentile(with_sdk_ms, [50, 95, 99, 100]) == pytest.approx([11, 21, 47, 50], rel=0.1)


@pytest.mark.realtime
def test_bad_requests_leave_it_serving(emulate):
    emulated = emulate()
    lines = ["nonsense", "[]", "[" * 5000, '{"command": "movej_canfd", "joint": [1]}', '{"command": "movel"}']
    lines += ['{"command": "set_joint_en_state", "joint_en_state": [9, 1]}', '{"command": "get_arm_run_mode"}']
    with socket.create_connection(("127.0.0.1", int(emulated.host.split(":")[1])), timeout=30) as client:
        client.sendall("".join(f"{line}\r\n" for line in lines).encode())
        assert json.loads(client.makefile().readline())["mode"] == 1
    assert emulated.ignored() == [*["malformed"] * 4, "not emulated", "malformed"]


def test_it_pushes_to_loopback_only(emulate):
    controller = emulate().controller
    assert not controller.set_realtime_push({"command": "set_realtime_push", "ip": "192.0.2.1", "enable": False})[
        "state"
    ]
    assert controller.push["ip"] == "127.0.0.1"


@pytest.mark.parametrize(
    "args", [["--port", "70000"], ["--start-deg", "0"], ["--fault-after", "-1"], ["--log", "no/such"]]
)
def test_bad_options_exit_with_2(args, capsys):
    assert realman.main(args) == 2
    assert args[0] in capsys.readouterr().err
