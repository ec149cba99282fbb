"""Hand packets through the real core and simulation, flat out."""

import math
from itertools import groupby

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import difference, displace
from assets.rig_file import load_rig
from envs.arms import Arms
from experiments.bench_hands import REST, play
from hw.xr import Controller, Lost, Sample
from twin.control.cycle import State
from twin.control.events import Event

HEAD = np.array([0, 0, 0, 0, 0, 0, 1.0])
STILL = np.zeros(6)
UP = np.array([0, 0.1, 0, 0, 0, 0])


def hand(step=STILL, grip=1.0, trigger=0.0, primary=False, secondary=False):
    return Controller(tuple(displace(REST, np.array(step, float))), float(grip), float(trigger), primary, secondary)


def ramp(t, start=0.2, seconds=0.6):
    return math.sin(math.pi / 2 * min(max(t - start, 0) / seconds, 1)) ** 2


def drive(script, seconds, arm="right", settings=None, start_rad=None, stale=False, rate_hz=90):
    """`script(t)` gives the right hand, a dict of hands, a packet, or None."""
    arms = Arms(arm=arm, rig=load_rig(overrides={"arms": {"right": settings or {}}}))
    arms.reset(start_rad)
    packets = []
    for t in np.arange(seconds * rate_hz) / rate_hz:
        found = script(t)
        found = {"right": found} if isinstance(found, Controller) else found
        if found is not None:
            packets.append((t, Sample(t, t, found) if isinstance(found, dict) else found))
    return play(arms, packets, seconds, stale), [stop.reason for stop in arms.latch.history]


def moved(cycles, arm="right"):
    return difference(cycles[0].arms[arm].tcp_pose, cycles[-1].arms[arm].tcp_pose)


def commanded(cycles):
    """The first and last time of each stretch of commands."""
    stretches = groupby(cycles, lambda cycle: cycle.arms["right"].command_rad is not None)
    return [(run[0].t_s, run[-1].t_s) for sent, group in stretches if sent for run in [list(group)]]


QUARTER_TURN = [0, -0.35, 0, 0, 0, -math.sqrt(0.5), math.sqrt(0.5)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.05, -0.03, 0.04, 0.2, 0, 0]),
        ({"hand": {"scale": 0.5, "turn_scale": 0}}, [0.025, -0.015, 0.02, 0, 0, 0]),
        ({"hand": {"axes": ["back", "right", "up"]}}, [-0.05, 0.03, 0.04, -0.2, 0, 0]),
        (
            {"mount": QUARTER_TURN},
            [0.03, 0.05, 0.04, 0, 0.2, 0],
        ),
    ],
)
def test_the_target_moves_as_the_hand_does(settings, expected):
    step = np.array([0.03, 0.04, -0.05, 0, 0, -0.2])  # Right, up, forward, and a roll about forward.
    cycles, stops = drive(lambda t: hand(step * ramp(t), grip=t > 0.1), 1.1, settings=settings)
    assert not stops
    asked = difference(cycles[0].arms["right"].tcp_pose, cycles[-1].arms["right"].target_pose)
    assert asked[:3] == pytest.approx(expected[:3], abs=0.001)
    assert asked[3:] == pytest.approx(expected[3:], abs=0.005)


def test_a_scaled_turn_goes_on_past_half_a_turn():
    turn = np.array([0, 0, 0, 0, 4.0, 0])
    cycles, _ = drive(lambda t: hand(turn * ramp(t), grip=t > 0.1), 1.1, settings={"hand": {"turn_scale": 0.25}})
    asked = difference(cycles[0].arms["right"].tcp_pose, cycles[-1].arms["right"].goal_pose)
    assert asked[3:] == pytest.approx([0, 0, 1], abs=0.01)


def test_each_hand_drives_its_own_arm():
    def script(t):
        return {"left": hand(UP * ramp(t), grip=t > 0.1), "right": hand(-UP / 2 * ramp(t), grip=0.1 < t < 1.1)}

    cycles, stops = drive(script, 1.4, arm="both")
    assert (moved(cycles, "left")[2], moved(cycles)[2]) == pytest.approx((0.1, -0.05), abs=0.003)
    assert stops == ["grip released"]
    assert cycles[-1].arms["left"].state is State.ACTIVE


def test_the_tcp_limits_come_after_the_mapping():
    ceiling = {"workspace": {"max_m": [0.85, 0.7, drive(lambda t: None, 0.1)[0][0].arms["right"].tcp_pose[2] + 0.03]}}
    cycles, _ = drive(lambda t: hand(UP * ramp(t), grip=t > 0.1), 2.5, settings=ceiling)
    assert moved(cycles)[2] == pytest.approx(0.0282, abs=0.0003)  # Targets are kept 1.8 mm inside.
    assert cycles[-1].arms["right"].limiting == "workspace box"


def test_field_report_3_regripping_with_a_still_hand_moves_nothing():
    rng = np.random.default_rng(0)

    def script(t):
        step = UP * ramp(t) + np.array([0.2, 0, 0.1, 0, 1, 0]) * ramp(t, 1.4) + rng.normal(0, 3e-4, 6)
        return hand(step, grip=0.1 < t < 1.3 or (t > 2.3 and t % 0.4 < 0.3))

    cycles, stops = drive(script, 3.5)
    assert len(commanded(cycles)) == 4
    assert set(stops) == {"grip released"}
    assert np.degrees(np.ptp([cycle.arms["right"].joints_rad for cycle in cycles[180:]], axis=0)).max() < 0.02


def test_field_report_4_gripping_with_a_joint_outside_its_limit_makes_no_jump():
    arm = load_rig().arm("right")
    start_rad = np.append(arm.start_rad[:6], arm.robot.chain.upper_rad[6] + math.radians(2))
    cycles, stops = drive(lambda t: hand(grip=t > 0.1), 1, start_rad={"right": start_rad})
    commands = [start_rad, *(cycle.arms["right"].command_rad for cycle in cycles[10:])]
    assert not stops
    assert np.degrees(np.abs(np.diff(commands, axis=0))).max() < 0.2
    assert np.linalg.norm(moved(cycles)[:3]) < 0.002


def rising(t, **changes):
    return hand(UP * max(t - 0.1, 0) / 2, grip=t > 0.1 and not 1.3 < t < 1.4)._replace(**changes)


FAULTS = {
    "silence": (lambda t: None, "stale input"),
    "frozen pose": (lambda t: rising(0.5), "stale input"),
    "untracked": (lambda t: {}, "not tracked"),
    "zeros": (lambda t: rising(t, pose=(0.0,) * 7), "not tracked"),
    "NaN position": (lambda t: rising(t, pose=(math.nan, 0, 0, 0, 0, 0, 1)), "invalid"),
    "NaN grip": (lambda t: rising(t, grip=math.nan), "invalid"),
    "wild trigger": (lambda t: rising(t, trigger=40.0), "invalid"),
    "position jump": (lambda t: hand(UP * t / 2 + [0.07, 0, 0, 0, 0, 0]), "jumped"),
    "turn jump": (lambda t: hand(UP * (t - 0.1) / 2 + [0, 0, 0, 0, 0.7, 0]), "jumped"),
    "link lost": (lambda t: Lost("the operator's connection closed"), "connection closed"),
}


@pytest.mark.parametrize(("fault", "reason"), FAULTS.values(), ids=FAULTS)
def test_field_report_5_a_fault_gives_one_stop_and_only_a_fresh_grip_resumes(fault, reason):
    cycles, stops = drive(lambda t: fault(t) if 0.5 < t < 0.8 else rising(t), 1.6, stale=True)
    assert len(stops) == 1
    assert reason in stops[0]
    (_, stopped_s), (resumed_s, _) = commanded(cycles)
    assert 0.49 < stopped_s <= 0.5 + 0.12
    assert 1.39 < resumed_s < 1.43
    assert np.abs(moved(cycles[85:125])).max() < 1e-4  # It stays where it stopped, and does not go home.
    assert moved(cycles)[2] < 0.04


def test_a_jump_of_a_hand_that_was_exactly_still_disengages():
    cycles, stops = drive(lambda t: hand(UP * 0.6 * (t > 0.55), grip=t > 0.1), 0.9)
    assert stops == ["the controller's tracking jumped"]
    assert np.abs(moved(cycles)).max() < 1e-4


def test_a_gap_shorter_than_the_timeout_is_bridged():
    cycles, stops = drive(lambda t: None if 0.5 < t < 0.6 else rising(t), 1)
    assert (stops, len(commanded(cycles))) == ([], 1)


def test_a_backlog_is_not_replayed():
    arms = Arms()
    arms.reset()
    # The network stalls from 0.5 s to 1.7 s, and then delivers everything, with a fresh grip and a button in it.
    arrivals = [(max(t, 1.7) if t > 0.5 else t, t) for t in np.arange(200) / 90]
    packets = [(at, Sample(at, t, {"right": rising(2 * t, secondary=0.8 < t < 0.9)})) for at, t in arrivals]
    cycles = play(arms, packets, 2.1)
    assert len(commanded(cycles)) == 1
    assert not any(cycle.events for cycle in cycles)


@pytest.mark.parametrize("rate_hz", [15, 90])
def test_a_fast_hand_is_no_jump(rate_hz):
    def script(t):  # Up to 1.9 m/s and 660 deg/s.
        return hand(np.array([0, 0.3, 0, 0, 0, 1.83]) * (1 - math.cos(math.tau * max(t - 0.2, 0))), grip=t > 0.1)

    assert drive(script, 1.3, rate_hz=rate_hz)[1] == []


def test_field_report_6_the_head_and_body_do_not_move_the_arm():
    def script(t):
        head = displace(HEAD, np.array([0.3, -0.1, 0.2, 0, 1.5, 0]) * ramp(t))
        return Sample(t, t, {"right": hand(grip=t > 0.1)}, tuple(head))

    cycles, stops = drive(script, 1)
    assert (stops, len(commanded(cycles))) == ([], 1)
    assert np.abs(moved(cycles)).max() < 1e-4


def test_a_recentring_too_small_for_the_hand_shows_in_the_head():
    def script(t):
        turn = np.array([0, 0, 0, 0, 0.15 * (t > 0.5), 0])
        return Sample(t, t, {"right": hand(turn + UP * 0.3 * (t > 0.5), grip=t > 0.1)}, tuple(displace(HEAD, turn)))

    cycles, stops = drive(script, 1)
    assert stops == ["the headset was recentred"]
    assert np.abs(moved(cycles)).max() < 1e-4


@pytest.mark.parametrize(
    "first", [(0.0,) * 7, (math.nan,) * 7, (0, 0, 0, 0, 0, 0, 3), (900, 0, 0, 0, 0, 0, 1), tuple(REST)]
)
def test_field_report_7_odd_first_samples_and_a_grip_held_from_the_start_engage_nothing(first):
    valid = first == tuple(REST)
    cycles, stops = drive(lambda t: hand(grip=valid)._replace(pose=first) if t < 0.1 else hand(UP * ramp(t)), 0.5)
    assert (commanded(cycles), stops) == ([], [])


def test_field_report_7_a_hand_that_pulls_the_tool_into_the_arm_makes_no_contact():
    arms = Arms(rig=load_rig(overrides={"arms": {"right": {"workspace": {"cylinder_radius_m": 0}}}}))
    arms.reset()
    x, y, z = arms.world.tcp_pose("right")[:3] - [0, 0, 0.15]
    inward = np.array([y, -z, x, 0, 0, 0])
    packets = [
        (t, Sample(t, t, {"right": hand(inward * ramp(t, 0.2, 1.5), grip=t > 0.1)})) for t in np.arange(270) / 90
    ]
    cycles = play(arms, packets, 3, False)
    assert np.linalg.norm(moved(cycles)[:3]) > 0.1
    assert any("collision" in cycle.arms["right"].limiting for cycle in cycles)
    assert min(math.hypot(*cycle.arms["right"].tcp_pose[:2]) for cycle in cycles) > 0.06  # The base's radius.


def test_field_report_8_a_sample_is_in_the_next_command_and_its_age_is_reported():
    def run(height_m):
        arms = Arms()
        arms.reset()
        # At 20 Hz; the last sample is held up for 30 ms.
        hands = [hand(UP * 10 * height_m * (k == 10), grip=k > 1) for k in range(11)]
        arrivals = [k / 20 + 0.03 * (k == 10) for k in range(11)]
        packets = [(at, Sample(at, k / 20, {"right": hands[k]})) for k, at in enumerate(arrivals)]
        return [cycle.arms["right"] for cycle in play(arms, packets, 0.56, False)]

    still, raised, first = run(0), run(0.01), math.ceil(0.53 * 90)
    assert np.array_equal(still[first - 1].command_rad, raised[first - 1].command_rad)
    assert np.abs(still[first].command_rad - raised[first].command_rad).max() > 1e-5
    ages_s = [arm.input_age_s for arm in raised[first - 1 : first + 1]]
    assert ages_s == pytest.approx([(first - 1) / 90 - 0.45, first / 90 - 0.5], abs=0.004)


def test_the_trigger_works_the_gripper_only_while_engaged_and_a_regrip_drops_nothing():
    def script(t):
        return hand(grip=0.5 < t < 1.5 or t > 1.8, trigger=t < 0.4 or 0.7 < t < 1.6 or 2.2 < t < 2.3)

    cycles, _ = drive(script, 3.3)
    openings = [cycles[round(t * 90)].arms["right"].gripper for t in (0.6, 1.7, 2.2, 3.25)]
    assert openings == pytest.approx([1, 0, 0, 1], abs=0.1)


def test_a_half_held_grip_does_not_chatter():
    cycles, stops = drive(lambda t: hand(grip=(t > 0.1) * (0.5 + 0.05 * math.sin(60 * t))), 0.6)
    assert (stops, len(commanded(cycles))) == ([], 1)


def test_each_press_of_a_button_is_one_take_event():
    def script(t):  # B is held from the start, which is no press.
        return {
            "right": hand(grip=0, primary=0.2 < t < 0.4, secondary=t < 0.1),
            "left": hand(grip=0, secondary=t > 0.5),
        }

    cycles, _ = drive(script, 0.7)
    assert [event for cycle in cycles for event in cycle.events] == [Event.TOGGLE_TAKE, Event.DISCARD_TAKE]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"axes": ["forward", "right", "up"]}, "mirrored"),
        ({"axes": ["up", "left", "down"]}, "repeats"),
        ({"axes": ["x", "y", "z"]}, "'forward'"),
        ({"scale": 50}, "scale"),
        ({"deadband_m": 2}, "deadband_m"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=rf"arms\.right\.hand.*{words}"):
        load_rig(overrides={"arms": {"right": {"hand": settings}}})
