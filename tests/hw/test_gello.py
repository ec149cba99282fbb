import contextlib
import math
import os
import time

import dynamixel_sdk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets.base.errors import InputError
from hw import dynamixel
from hw.dynamixel import GOAL_CURRENT, GOAL_POSITION, OPERATING_MODE, RAD_PER_PULSE, TORQUE_ENABLE, Bus, ServoError
from hw.emulators.gello import GelloEmulator, status_packet
from hw.gello import Assembly, Leader, wrap
from tests.gello import SKEWED, emulated_leader, rig_with
from tests.hands import until

pytestmark = pytest.mark.realtime


@contextlib.contextmanager
def sampled(rig, **emulator_options):
    assembly = Assembly(rig, "right")
    with (
        emulated_leader(rig, **emulator_options) as emulator,
        contextlib.closing(Leader(assembly, emulator.device, assembly.settings.hold)) as leader,
    ):
        yield emulator, leader


@given(st.floats(-100, 100), st.floats(-3, 3))
def test_the_wrap_keeps_the_direction_and_lands_around_the_middle(angle, middle):
    wrapped = wrap(angle, middle)
    assert abs(wrapped - middle) <= math.pi + 1e-9
    assert np.exp(1j * wrapped) == pytest.approx(np.exp(1j * angle))


def test_offsets_made_for_the_shifted_wrap_carry_over_by_half_a_turn():
    theirs_deg = np.array([0, 0, 180, 180, 180, 270, 0])
    assembly = Assembly(rig_with(signs=SKEWED["signs"], offsets_deg=((theirs_deg + 180) % 360).tolist()), "right")
    for raw in np.random.default_rng(0).uniform(-7, 7, (50, 7)):
        middle = assembly.middle_rad
        theirs = np.mod((raw - np.radians(theirs_deg)) * assembly.signs - middle, 2 * np.pi) - np.pi + middle
        assert assembly.joints_rad(raw) == pytest.approx(theirs)


@pytest.mark.parametrize("base", ["default", "fr3"])
def test_field_report_9_any_power_up_pose_and_turn_gives_the_same_joints(base):
    rig = rig_with(base, **SKEWED)
    assembly, chain, rng = Assembly(rig, "right"), rig.arm("right").robot.chain, np.random.default_rng(9)
    lower, upper = np.maximum(chain.lower_rad, -3.13), np.minimum(chain.upper_rad, assembly.middle_rad + 3.13)
    for joints in [lower, upper, *rng.uniform(lower, upper, (500, 7))]:
        opening = rng.uniform()
        raw = assembly.raw_rad(joints, opening) % (2 * np.pi) + 2 * np.pi * rng.integers(-3, 4, 8)
        assert assembly.joints_rad(raw) == pytest.approx(joints)
        assert assembly.opening(raw) == pytest.approx(opening)


@pytest.mark.parametrize("turns", [-2, 0, 5])
def test_field_report_9_through_the_sdk(turns):
    rig, pose = rig_with(**SKEWED), np.radians([170, -120, 5, 100, -175, 60, -30])
    with sampled(rig, joints_rad=-pose, turns=turns) as (emulator, leader):
        first = until(leader.take_samples)[0].raw_rad
        assert (first // (2 * np.pi) == turns).all()
        emulator.joints_rad = pose
        moved = until(lambda: [each for each in leader.take_samples() if each.raw_rad[0] != first[0]])[0]
    assert Assembly(rig, "right").joints_rad(moved.raw_rad) == pytest.approx(pose, abs=RAD_PER_PULSE)


@pytest.mark.parametrize(("closed", "opened"), [(114.6, 184.5), (20, -22), (340, 400)])
def test_the_trigger_maps_linearly_and_clips(closed, opened):
    assembly = Assembly(rig_with(gripper={"closed_deg": closed, "open_deg": opened}), "right")
    for share, opening in [(-0.3, 0), (0, 0), (0.25, 0.25), (1, 1), (1.3, 1)]:
        raw = np.radians([0] * 7 + [(closed + share * (opened - closed)) % 360])
        assert assembly.opening(raw) == pytest.approx(opening, abs=1e-9)


def test_a_leader_without_a_trigger_and_with_ids_of_its_own():
    rig = rig_with(gripper=None, ids=[11, 12, 13, 14, 15, 16, 8])
    with sampled(rig) as (_, leader):
        raw = until(leader.take_samples)[0].raw_rad
    assert raw.shape == (7,)
    assert Assembly(rig, "right").opening(raw) is None


def test_field_report_10_the_baud_rate_is_the_rigs_and_only_fresh_samples_count():
    with emulated_leader(rig_with(baud=1_000_000)) as emulator:
        with contextlib.closing(Leader(Assembly(rig_with(), "right"), emulator.device, None)) as wrong:
            assert "does not answer at 57600 baud" in until(lambda: wrong.problem)
            assert (wrong.take_samples(), wrong.rate_hz) == ([], 0)
        with contextlib.closing(Leader(Assembly(rig_with(baud=1_000_000), "right"), emulator.device, None)) as leader:
            samples = []
            until(lambda: samples.extend(leader.take_samples()) or len(samples) > 10)
    samples += leader.take_samples()
    assert leader.rate_hz == pytest.approx((len(samples) - 1) / (samples[-1].time_s - samples[0].time_s))


@pytest.mark.parametrize(
    ("fault", "problem"), [("silent", "does not answer"), ("garbled", "garbled"), ("alert", "hardware error")]
)
def test_a_failed_read_gives_no_sample_and_the_next_good_one_recovers(fault, problem):
    with sampled(rig_with()) as (emulator, leader):
        emulator.fault = fault
        until(lambda: problem in leader.problem)
        leader.take_samples()
        time.sleep(0.15)
        assert leader.take_samples() == []
        emulator.fault = None
        assert until(leader.take_samples)[0].raw_rad.any()


def test_the_served_leader_holds_a_pose_and_plays_a_fault(serve):
    _, device = serve("gello", "--pose-deg", *[10] * 7, "--turns", -1, "--fault", "jump", "--fault-after", 0)
    with contextlib.closing(Leader(Assembly(rig_with(), "right"), device, None)) as leader:
        jumped = pytest.approx(np.radians(10 - 360 + 90), abs=RAD_PER_PULSE)
        until(lambda: any(sample.raw_rad[:7] == jumped for sample in leader.take_samples()))


def test_a_missing_servo_is_named():
    with (
        contextlib.closing(GelloEmulator([1, 2, 4], lambda _: np.zeros(3), 57_600)) as emulator,
        contextlib.closing(Leader(Assembly(rig_with(), "right"), emulator.device, None)) as leader,
    ):
        until(lambda: "servo 3 does not answer" in leader.problem)


def test_a_reply_with_a_broken_length_is_only_a_failed_read(monkeypatch):
    with sampled(rig_with()) as (_, leader):
        for length in range(6):
            with monkeypatch.context() as patch:
                broken = b"\xff\xff\xfd\x00\x01" + bytes([length, 0]) + status_packet(1, 0, bytes(4))[7:]
                patch.setattr("hw.emulators.gello.status_packet", lambda *_, broken=broken: broken)
                until(lambda: "garbled" in leader.problem)
            until(lambda: not leader.problem)


def test_torque_is_off_by_default_even_after_a_killed_run():
    rig = rig_with()
    with emulated_leader(rig) as emulator:
        emulator.tables[2][TORQUE_ENABLE[0]] = 1
        with contextlib.closing(Leader(Assembly(rig, "right"), emulator.device, None)) as leader:
            until(leader.take_samples)
            for servo in emulator.tables:
                written = [emulator.register(servo, each) for each in (TORQUE_ENABLE, GOAL_POSITION, OPERATING_MODE)]
                assert written == [0, 0, 3]


def goal_gaps_deg(emulator):
    pulses = [
        emulator.register(s, GOAL_POSITION) - emulator.register(s, dynamixel.PRESENT_POSITION) for s in range(1, 8)
    ]
    return np.degrees(np.array(pulses) * RAD_PER_PULSE)


def test_a_holding_leader_keeps_its_goal_until_it_is_pushed_past_the_slack():
    with sampled(rig_with(hold={"current_ma": 150}, **SKEWED)) as (emulator, leader):
        until(lambda: emulator.register(7, TORQUE_ENABLE))
        assert [emulator.register(2, each) for each in (OPERATING_MODE, GOAL_CURRENT)] == [5, 150]
        assert not emulator.register(8, TORQUE_ENABLE)
        assert not goal_gaps_deg(emulator).any()
        emulator.joints_rad = emulator.joints_rad + np.radians([2, 10, 0, 0, 0, 0, 0])
        until(lambda: goal_gaps_deg(emulator) == pytest.approx([-2, 3, 0, 0, 0, 0, 0], abs=0.15))
        leader.close()
        until(lambda: not any(emulator.register(servo, TORQUE_ENABLE) for servo in emulator.tables))


def test_a_rest_pose_is_written_in_the_turn_that_each_servo_is_in():
    rest_deg, away_deg = np.array([0, 30, -90, 60, 0, 45, 0]), np.array([-20, 15, 10, 40, -100, 0, 5])
    rig = rig_with(hold={"current_ma": 100, "rest_deg": rest_deg.tolist()}, **SKEWED)
    with sampled(rig, joints_rad=np.radians(rest_deg + away_deg), turns=-2) as (emulator, _):
        until(lambda: goal_gaps_deg(emulator) == pytest.approx(-away_deg * SKEWED["signs"], abs=0.15))


def test_torque_stays_off_if_a_servo_does_not_take_the_current_limit(monkeypatch):
    store = GelloEmulator._store
    monkeypatch.setattr(GelloEmulator, "_store", lambda self, *args: args[1] == OPERATING_MODE[0] or store(self, *args))
    with sampled(rig_with(hold={"current_ma": 100})) as (emulator, leader):
        until(lambda: "torque stays off" in leader.problem)
        assert not any(emulator.register(servo, TORQUE_ENABLE) for servo in emulator.tables)


def test_the_current_is_set_in_each_models_own_unit_and_not_at_all_for_an_unknown_model():
    xm430, xl430 = 1020, 1060
    with emulated_leader(rig_with()) as emulator, contextlib.closing(Bus(emulator.device, 57_600)) as bus:
        emulator.tables[2][:2], emulator.tables[3][:2] = xm430.to_bytes(2, "little"), xl430.to_bytes(2, "little")
        with pytest.raises(ServoError, match="servo 3 is of model 1060"):
            bus.torque_on([1, 2, 3], 150)
        assert not any(emulator.register(1, each) for each in (GOAL_CURRENT, TORQUE_ENABLE))
        bus.torque_on([1, 2], 150)
        assert [emulator.register(servo, GOAL_CURRENT) for servo in (1, 2)] == [150, 55]


def test_the_emulator_answers_the_sdks_own_calls_and_ignores_noise():
    def retried(call, *args):
        return until(lambda: (reply := call(port, *args))[-2] == dynamixel_sdk.COMM_SUCCESS and reply)

    with emulated_leader(rig_with(baud=1_000_000)) as emulator:
        port, packets = dynamixel_sdk.PortHandler(emulator.device), dynamixel_sdk.PacketHandler(2.0)
        port.openPort()
        os.write(port.ser.fileno(), np.random.default_rng(0).bytes(300) + b"\xff\xff\xfd\x00\x01\x00\x00")
        assert retried(packets.ping, 3)[0] == 1200
        retried(packets.write4ByteTxRx, 3, GOAL_POSITION[0], 0x00FDFFFF)  # This value needs byte stuffing.
        assert retried(packets.read4ByteTxRx, 3, GOAL_POSITION[0])[0] == 0x00FDFFFF
        port.closePort()


def test_a_port_serves_one_reader():
    with sampled(rig_with()) as (emulator, _), pytest.raises(InputError, match="is in use"):
        Bus(emulator.device, 57_600)


@pytest.mark.parametrize(
    ("gello", "message"),
    [
        ({}, "gello.device: is not set"),
        ({"device": "absent"}, "absent: cannot be opened"),
        ({"device": "notes.txt"}, "notes.txt: cannot be opened"),
        ({"signs": [1, 1]}, "gello.signs: has 2 values; give 7"),
        ({"signs": [1, 1, 1, 1, 1, 1, 2]}, "gello.signs.6"),
        ({"ids": [1, 2, 3, 4, 5, 6, 8]}, "appears twice"),
        ({"offsets_deg": [0, 0, 3.142, 3.142, 3.142, 4.712, 0]}, "looks like radians"),
        ({"gripper": {"closed_deg": 2.0, "open_deg": 3.22}}, "degrees apart"),
        ({"robot": "rm75"}, "without offsets_deg and signs"),
        ({"baud": 9600}, "gello.baud"),
    ],
)
def test_bad_settings_name_the_field(gello, message, tmp_path):
    (tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(InputError, match=message):
        Leader(Assembly(rig_with(**gello), "right"), None, None)
    assert (tmp_path / "notes.txt").read_text() == "keep"
