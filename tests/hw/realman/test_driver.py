"""The driver, through the vendor's SDK against the emulator. Most tests each pin one trap of that SDK."""

import contextlib
import os
import re
import socket
import threading
import time

import numpy as np
import pytest

from hw.arm import ArmError
from hw.realman.arm import RealmanArm
from hw.realman.link import CallError, Link
from hw.realman.protocol import joint_error_words
from hw.realman.settings import TOOL_FRAME
from tests.conftest import ROOT
from tests.hands import until
from tests.realman import FRAME, HARD_STOP, SLOW_STOP, fault_of, rig_with

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

THEIR_FRAME = {"pose": [0, 0, 200_000, 0, 0, 0], "payload": 700, "position": [10_000, 0, 50_000]}
PAYLOAD = {"mass_kg": 0.7, "center_of_mass_m": [0.01, 0.02, 0.06]}


@pytest.mark.parametrize("generation", [3, 4])
def test_connecting_moves_nothing_and_writes_only_frame_limits_and_push(emulate, connect, generation, capfd):
    emulated = emulate(generation=generation)
    arm = connect(emulated)
    assert np.degrees(arm.read().joints_rad) == pytest.approx(arm.config.start_deg, abs=0.01)
    limits = [f"set_arm_max_{kind}_{rate}" for kind in ("line", "angular") for rate in ("speed", "acc")]
    assert emulated.writes() == [*limits, "set_manual_tool_frame", "set_change_tool_frame", "set_realtime_push"]
    assert emulated.controller.tool_frames[TOOL_FRAME] == {
        "pose": pytest.approx([0, 0, 160_000, 0, 0, 0], abs=1),
        "payload": 0,
        "position": [0, 0, 0],
    }
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"product": "RM65-BI"}, "RM_65 with 7 joints"),
        ({"joint_count": 6}, "with 6 joints"),
        ({"product": "RM75-6FI"}, "flange pose.*differ by 28.5 mm"),
        ({"firmware": "V1.6.5"}, "V1.6.5.*1.6.7 or later"),
        ({"powered": False}, "power is off"),
        ({"run_mode": 0}, "simulation mode"),
        ({"enabled": [1, 1, 0, 1, 1, 1, 1]}, "joint 3 is disabled"),
        ({"system_error": 0x1013, "joint_errors": [0, 8] + [0] * 5}, "joint 2 error: too hot.*electronic fence"),
        ({"install_deg": [180, 0, 0]}, "tilted 180 degrees"),
        ({"tool_frames": dict.fromkeys(["Arm_Tip", *"abcdefghi"], THEIR_FRAME)}, "tool frames are all in use"),
    ],
)
def test_an_unfit_arm_is_refused_in_words_and_left_as_it_was(emulate, state, words):
    emulated = emulate(timing="instant")
    vars(emulated.controller).update(state)
    limits = dict(emulated.controller.cartesian_limits)
    arm = RealmanArm(rig_with(), "right", emulated.host)
    with pytest.raises(ArmError, match=words):
        arm.connect()
    arm.close()
    assert (emulated.controller.cartesian_limits, emulated.controller.tool_name) == (limits, "Arm_Tip")
    assert not emulated.names(FRAME)


def test_the_install_pose_is_compared_by_the_direction_of_gravity(emulate, connect):
    on_a_wall = rig_with(mount=[0, -0.35, 0.8, 0, 0.7071, 0, 0.7071])
    emulated = emulate(on_a_wall)
    emulated.controller.install_deg = [0, 90, 120]
    connect(emulated, on_a_wall).close()
    emulated.controller.install_deg = [90, 0, 0]
    with pytest.raises(ArmError, match="tilted 90 degrees"):
        connect(emulated, on_a_wall)


def test_error_flags_become_words():
    assert joint_error_words(0x0042) == "overvoltage, overcurrent (0x0042)"
    assert joint_error_words(0xF008) == "too hot, lost frames (0xF008)"


@pytest.mark.parametrize(
    ("tool", "payload", "center_um"), [({}, 700, [10_000, 0, 50_000]), (PAYLOAD, 700, [10_000, 20_000, 60_000])]
)
def test_the_payload_is_the_users_and_their_settings_come_back(emulate, connect, tool, payload, center_um):
    emulated = emulate()
    controller = emulated.controller
    theirs = THEIR_FRAME | {"payload": 123 if tool else 700}
    controller.tool_frames["omnipic"], controller.tool_name = dict(theirs), "omnipic"
    controller.cartesian_limits["line_speed"] = 700
    limits = dict(controller.cartesian_limits)
    for _ in range(2):  # The second run finds our frame there.
        arm = connect(emulated, rig_with(tool=tool))
        ours = controller.tool_frames[controller.tool_name]
        assert (controller.tool_name, ours["payload"]) == (TOOL_FRAME, payload)
        assert ours["position"] == pytest.approx(center_um, abs=1)
        assert controller.cartesian_limits == {
            "line_speed": 250,
            "line_acc": 1000,
            "angular_speed": 600,
            "angular_acc": 3142,
        }
        arm.close()
        assert (controller.tool_name, controller.tool_frames["omnipic"]) == ("omnipic", theirs)
        assert controller.cartesian_limits == limits


def test_frames_are_low_follow_and_rounded_to_the_nearest_step(emulate, connect):
    emulated = emulate()
    arm = connect(emulated)
    rng = np.random.default_rng(0)
    sent_deg = arm.config.start_deg + rng.uniform(-0.01, 0.01, (100, 7))
    for joints_deg in sent_deg:
        arm.send(np.radians(joints_deg))
    until(lambda: len(emulated.names(FRAME)) == len(sent_deg))
    assert (emulated.frames_deg() == sent_deg.round(3)).all()
    assert not any(frame["follow"] for frame in emulated.requests(FRAME))


def test_what_the_sdk_would_send_unchecked_is_refused(emulate, connect):
    emulated = emulate()
    arm = connect(emulated)
    good_rad = arm.read().joints_rad
    for bad_rad in (good_rad * np.nan, good_rad + np.inf, good_rad[:6], np.radians([999] * 7), good_rad + 0.2):
        with pytest.raises(ArmError, match="7 finite joints"):
            arm.send(bad_rad)
    arm.close()
    assert not emulated.names(FRAME)


def test_high_follow_needs_100_hz(emulate, connect):
    assert "needs 100 Hz" in RealmanArm(rig_with(realman={"high_follow": True}), "right", "").missing()[0]
    emulated = emulate()
    arm = connect(emulated, rig_with(rate_hz=100, realman={"high_follow": True}))
    assert not arm.missing()
    arm.send(arm.read().joints_rad)
    assert until(lambda: emulated.requests(FRAME))[0]["follow"]


@pytest.mark.parametrize(("fault", "words"), [("short", "incomplete"), ("silence", "no reply"), ("garbled", "garbled")])
def test_a_failed_getters_zeros_never_become_a_pose(emulate, connect, fault, words):
    emulated = emulate()
    arm = connect(emulated, rig_with(0.2))
    emulated.inject(fault)
    until(lambda: words in fault_of(arm))
    arm.send(arm.latest().joints_rad)  # The SDK reports success, which is why only feedback can tell.
    emulated.inject(None)
    seen_s = arm.latest().time_s
    while (feedback := arm.latest()).time_s == seen_s or fault_of(arm):
        assert np.degrees(feedback.joints_rad) == pytest.approx(arm.config.start_deg, abs=0.01)
        time.sleep(0.002)


@pytest.mark.parametrize("late_s", [0.13, 0.25])
def test_a_late_reply_is_never_taken_for_a_fresh_one(emulate, connect, late_s):
    emulated = emulate()
    arm = connect(emulated, rig_with(0.1, realman={"feedback": "poll"}))
    emulated.server.late_s = late_s
    emulated.inject("late")
    late_from_s = emulated.events("fault")[0]["t_s"]
    while sum(entry["t_s"] > late_from_s for entry in emulated.log[:]) < 6:
        stamped_s = arm.latest().time_s
        assert stamped_s < late_from_s or time.monotonic() - stamped_s >= late_s
        time.sleep(0.002)
    emulated.inject(None)
    until(lambda: arm.latest().time_s > late_from_s)


def test_two_arms_never_get_each_others_joints_and_every_stop_is_confirmed(emulate, connect, caplog):
    emulators = [emulate(arm="left"), emulate(arm="right")]
    arms = [connect(emulated) for emulated in emulators]
    for _ in range(20):
        for arm, emulated in zip(arms, emulators, strict=True):
            arm.slow_stop()
            assert np.degrees(arm.read().joints_rad) == pytest.approx(emulated.joints_deg, abs=0.1)
        time.sleep(0.01)
    for arm, emulated in zip(arms, emulators, strict=True):
        arm.close()
        assert len(emulated.names(SLOW_STOP)) == 20
    assert "not confirmed" not in caplog.text


def test_stops_go_out_while_the_sdk_holds_their_calls_back(emulate, connect):
    """A stop call returns only once no request is in flight on any arm, and here one stays in flight."""
    silent, moving = emulate(), emulate()
    other, arm = Link(silent.host, 2.0), connect(moving)
    silent.server.late_s = 1.5
    silent.inject("late")
    request = threading.Thread(target=other.call, args=("get_joint_degree",))
    request.start()
    until(lambda: silent.names("get_joint_degree"))
    for _ in range(5):
        arm.slow_stop()
    arm.hard_stop()
    until(lambda: len(moving.names(SLOW_STOP, HARD_STOP)) == 6)
    assert request.is_alive()
    request.join()
    other.close()


def test_closing_ends_although_another_arm_is_silent(emulate, connect):
    silent, healthy = emulate(), emulate()
    arms = [connect(emulated, rig_with(0.2)) for emulated in (healthy, silent)]
    silent.inject("silence")
    arms[0].slow_stop()
    closer = threading.Thread(target=arms[0].close, daemon=True)
    closer.start()
    closer.join(20)
    assert not closer.is_alive()
    silent.inject(None)


def test_failed_connects_free_their_slots_and_are_never_used(emulate, connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for _ in range(7):
            arm = RealmanArm(rig_with(), "right", f"127.0.0.1:{unused.getsockname()[1]}")
            with pytest.raises(ArmError, match="refused"):
                arm.connect()
            with pytest.raises(ArmError):
                arm.send(np.zeros(7))
            arm.slow_stop()
            arm.close()
    assert connect(emulate()).read()


def test_a_peer_that_is_no_controller_is_named(emulate):
    emulated = emulate()
    emulated.inject("silence")
    with pytest.raises(ArmError, match="no RealMan controller answered"):
        Link(emulated.host, 0.1)


def test_a_process_can_connect_again_at_once_and_a_closed_handle_is_dead(emulate, closing):
    emulated = emulate()
    first = Link(emulated.host, 0.05)
    with pytest.raises(ArmError, match="connected already"):
        Link(emulated.host.replace("127.0.0.1", "localhost"), 0.05)
    first.close()
    closing.callback(Link(emulated.host, 0.05).close)
    with pytest.raises(CallError):
        first.call("get_joint_degree")


def test_the_product_avoids_the_sdk_calls_that_cannot_be_trusted():
    """Pose passthrough, `rm_destroy`, and the offline algorithms with their one model per process."""
    sources = [path for folder in ("hw", "envs", "twin") for path in (ROOT / folder).rglob("*.py")]
    used = {call for path in sources for call in re.findall(r'(?:\.rm_|call\(\s*f?")(\w+)', path.read_text())}
    assert "movej_canfd" in used
    assert not [call for call in used if re.match("movep|destroy|algo", call)]


def test_replies_go_on_after_the_sdks_receiver_has_met_a_closed_socket(emulate, closing):
    emulated, link = emulate(), closing.enter_context(contextlib.closing(Link(emulate().host, 2)))
    other = closing.enter_context(contextlib.closing(Link(emulated.host, 2)))

    def is_others(fd):
        with contextlib.suppress(OSError), socket.fromfd(fd, socket.AF_INET, socket.SOCK_STREAM) as copy:
            return copy.getpeername() == other.address

    # As for an instant in `rm_delete_robot_arm`.
    fd = next(filter(is_others, range(1024)))
    kept = os.dup(fd)
    os.close(fd)
    time.sleep(0.5)
    os.dup2(kept, fd)
    os.close(kept)
    assert len(link.call("get_joint_degree")) == len(other.call("get_joint_degree")) == 7
