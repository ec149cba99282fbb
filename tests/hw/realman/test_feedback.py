"""Feedback by UDP push, polling when none arrives, and the heartbeat on TCP."""

import copy
import json
import os
import socket
from pathlib import Path

import numpy as np
import pytest

from hw.arm import ArmError
from hw.realman.arm import RealmanArm
from hw.realman.push import parse
from tests.hands import until
from tests.realman import FRAME, HEARTBEAT, POLL, SLOW_STOP, fault_of, rig_with

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime


def own_udp_sockets():
    """This process's, as the kernel lists them: the local address, and the only sender that it takes."""
    with os.scandir("/proc/self/fd") as entries:
        inodes = {Path(entry).readlink().name for entry in entries}
    rows = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return {(row[1], row[2]) for row in rows if f"socket:[{row[9]}]" in inodes}


def test_two_arms_that_already_push_to_one_port_get_a_private_port_each_and_their_settings_back(
    emulate, connect, closing, capfd
):
    theirs = closing.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    theirs.bind(("127.0.0.1", 0))
    emulators = [emulate(arm=side, push_port=theirs.getsockname()[1]) for side in ("left", "right")]
    stored = copy.deepcopy((emulators[0].controller.push, emulators[0].controller.push_extras))
    before = own_udp_sockets()
    arms = [connect(emulated) for emulated in emulators]
    ports = [emulated.controller.push["port"] for emulated in emulators]
    assert own_udp_sockets() - before == {(f"0100007F:{port:04X}", "0100007F:0000") for port in ports}
    for arm, emulated in zip(arms, emulators, strict=True):
        emulated.await_more(HEARTBEAT, 5)
        assert np.degrees(arm.read().joints_rad) == pytest.approx(emulated.joints_deg, abs=0.01)
        assert len(emulated.names(POLL)) < len(emulated.names(HEARTBEAT)) / 2
        arm.close()
        assert (emulated.controller.push, emulated.controller.push_extras) == stored
    assert own_udp_sockets() == before
    assert "bind" not in "".join(capfd.readouterr())


def test_polling_takes_over_while_no_datagram_arrives_and_says_so(emulate, connect, caplog):
    emulated = emulate()
    emulated.inject("no-push")
    arm = connect(emulated, rig_with(0.3))
    for lines in (1, 2):  # From the start, and then in the middle of a run.
        until(lambda lines=lines: arm.read() and caplog.text.count("so the joints are polled") == lines)
        emulated.controller.enabled[2] = 0
        until(lambda: "joint 3 is disabled" in fault_of(arm))
        emulated.controller.enabled[2] = 1
        emulated.inject(None)
        until(lambda lines=lines: caplog.text.count("arrives again") == lines and not fault_of(arm))
        emulated.inject("no-push")


@pytest.mark.parametrize(("fault", "words"), [("deaf", "no reply"), ("power-off", "power is off")])
def test_the_heartbeat_finds_what_the_push_does_not_show(emulate, connect, fault, words):
    emulated = emulate()
    arm = connect(emulated, rig_with(0.2))
    emulated.inject(fault)
    until(lambda: words in fault_of(arm))
    seen_s = arm.latest().time_s
    until(lambda: arm.latest().time_s > seen_s)
    emulated.inject(None)


def test_the_pendants_emergency_stop_ends_the_stream_until_it_is_released_and_the_program_resumes(emulate, open_env):
    emulated = emulate()
    env, action = open_env(emulated)
    env.step(action)
    emulated.inject("emergency-stop")
    until(lambda: env.step(action)[3])
    assert emulated.controller.powered and not emulated.controller.system_error
    env.resume()
    assert env.step(action)[3]
    emulated.inject(None)
    for _ in range(10):
        assert env.step(action)[3]
    assert emulated.names(FRAME, SLOW_STOP)[-1] == SLOW_STOP
    env.resume()
    assert not env.step(action)[3]
    until(lambda: emulated.names(FRAME, SLOW_STOP)[-1] == FRAME)


@pytest.mark.parametrize(("cause", "words"), [("emergency-stop", "emergency stop"), ("pause", "paused")])
def test_a_stop_or_pause_between_two_reads_is_not_missed(emulate, connect, cause, words):
    emulated = emulate()
    arm = connect(emulated)
    for fault in (cause, None):
        emulated.inject(fault)
        emulated.await_more(HEARTBEAT, 3)
    with pytest.raises(ArmError, match=words):
        arm.read()
    assert arm.read()


def test_a_paused_or_guided_arm_is_sent_nothing_until_the_program_resumes(emulate, open_env):
    emulated = emulate()
    env, action = open_env(emulated)
    for fault, words in {"pause": "paused", "drag": "by hand", "force-drag": "by hand", "teach": "teach mode"}.items():
        assert not env.step(action)[3]
        emulated.inject(fault)
        until(lambda: env.step(action)[3])
        assert words in env.arms.latch.fault.reason
        emulated.inject(None)
        emulated.await_more(HEARTBEAT, 3)
        assert env.step(action)[3]
        assert emulated.names(FRAME, SLOW_STOP)[-1] == SLOW_STOP
        env.resume()


def test_a_guided_arm_can_still_be_inspected(emulate):
    emulated = emulate()
    emulated.inject("drag")
    seen = RealmanArm(rig_with(), "right", emulated.host).inspect()
    assert np.degrees(seen.joints_rad) == pytest.approx(emulated.joints_deg, abs=0.01)
    assert not emulated.writes()


def test_our_slow_stop_is_no_fault_and_our_hard_stop_is_named_until_the_arm_is_jogged(emulate, connect):
    emulated = emulate()
    arm, drives = connect(emulated), emulated.controller.drives
    arm.slow_stop()
    until(lambda: drives.status == "slow_stop")
    emulated.await_more(HEARTBEAT, 3)
    assert arm.read()
    arm.hard_stop()
    until(lambda: "a stop button or from a hard stop" in fault_of(arm))
    arm.slow_stop()
    arm.close()
    arm = connect(emulated)
    until(lambda: "a stop button or from a hard stop" in fault_of(arm))
    jog = {"command": "movej", "joint": (emulated.joints_deg * 1000 + 100).tolist(), "v": 50}
    with socket.create_connection(("127.0.0.1", int(emulated.host.split(":")[1])), timeout=30) as pendant:
        pendant.sendall(f"{json.dumps(jog)}\r\n".encode())
        until(lambda: not fault_of(arm))


@pytest.mark.parametrize("generation", [3, 4])
def test_a_datagram_gives_the_health_and_a_broken_one_gives_nothing(emulate, generation):
    controller = emulate(generation=generation).controller
    good = controller.datagram()
    assert parse(json.dumps(good).encode(), 7, 0).fault is None
    assert parse(json.dumps(good).encode(), 6, 0) is None
    for broken in ([], {}, good | {"err": None}, good | {"joint_status": {"joint_position": [0] * 7}}):
        assert parse(json.dumps(broken).encode(), 7, 0) is None
    assert parse(json.dumps(good | {"arm_current_status": []}).encode(), 7, 0) is None
    controller.system_error = 0x100D
    assert "collision" in parse(json.dumps(controller.datagram()).encode(), 7, 0).fault.text
