import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.model.joint_limits import joint_limits, stricter
from envs.model.servo_model import ServoModel
from envs.safety.causes import Limit, LimitKind, describe
from envs.safety.limits import JointLimiter
from tests.checks import assert_within_limits

DT = 1 / 90
LIMITS = joint_limits(load_rig("default").arm("right"))


def follow(targets, start=0.0, **options):
    limiter = JointLimiter(LIMITS, DT, **options)
    limiter.reset(np.zeros(7) + start)
    return np.array([limiter.position_rad, *(limiter.step(np.zeros(7) + target) for target in targets)]), limiter


@given(st.lists(st.tuples(st.floats(-10, 10) | st.floats(), st.integers(1, 120)), min_size=1, max_size=6))
def test_no_target_takes_a_command_past_a_limit(spans):
    commands, _ = follow([target for target, count in spans for _ in range(count)])
    assert_within_limits(commands, LIMITS)


def test_a_stream_inside_the_limits_passes_unchanged():
    targets = 0.5 * (1 - np.cos(3 * np.arange(1, 400) * DT))
    commands, limiter = follow(targets)
    assert commands[1:, 0] == pytest.approx(targets, abs=1e-12)
    assert limiter.binding == []


@pytest.mark.parametrize("size", [0.001, 0.05, 2.0])
def test_a_jump_is_reached_in_the_least_time_without_overshoot(size):
    commands, _ = follow([size] * 150)
    speed, acceleration = LIMITS.speed_rad_s[0], LIMITS.acceleration_rad_s2[0]
    least_s = (
        2 * np.sqrt(size / acceleration) if size < speed**2 / acceleration else size / speed + speed / acceleration
    )
    assert commands.max() <= size + 1e-12
    assert commands[int(least_s / DT) + 1] == pytest.approx(size)


def test_a_ramp_is_caught_only_with_feed_forward():
    targets = np.arange(1, 120) * DT
    assert follow(targets)[0][-1] == pytest.approx(targets[-1])
    assert follow(targets, feed_forward=False)[0][-1, 0] < targets[-1] - 0.05


@pytest.mark.parametrize("side", [1, -1])
def test_a_joint_outside_its_range_stays_or_comes_back(side):
    outside = side * (LIMITS.upper_rad + 0.03)
    assert (follow([outside] * 5, outside)[0] == outside).all()
    assert (follow([outside * 2] * 5, outside)[0] == outside).all()
    assert follow([0.0] * 300, outside)[0][-1] == pytest.approx(0)


@pytest.mark.parametrize("side", [1, -1])
def test_commands_stay_near_a_blocked_arm(side):
    limiter = JointLimiter(LIMITS, DT, max_lead_rad=0.1)
    for _ in range(60):
        limiter.update_window(np.zeros(7))
        assert np.abs(limiter.commit(limiter.velocity_for(np.full(7, side)))).max() <= 0.1
    assert limiter.position_rad == pytest.approx(side * 0.1)
    assert {limit.kind for limit in limiter.binding} == {LimitKind.JOINT_LEAD}


@pytest.mark.parametrize(("preset", "peak_deg_s"), [("fast", 90), ("slow", 15)])
def test_a_moving_arm_keeps_every_limit_under_late_feedback_and_a_halted_one_keeps_the_lead(preset, peak_deg_s):
    limiter, rng = JointLimiter(LIMITS, DT, np.radians(10)), np.random.default_rng(0)
    servo, joints, commands = ServoModel(SERVO_PRESETS[preset], DT, np.zeros(7)), [np.zeros(7)] * 2, [np.zeros(7)]
    for cycle in range(120):
        limiter.update_window(measured := joints[-rng.integers(1, 3)])
        commands.append(limiter.commit(limiter.velocity_for(np.full(7, 2.2))))
        assert np.degrees(commands[-1] - measured).max() <= 10
        joints.append(servo.step(commands[-1]) if cycle < 60 else joints[-1])
    assert_within_limits(np.array(commands[:60]), LIMITS)
    assert np.degrees(np.diff(commands, axis=0).max()) * 90 > peak_deg_s


def test_a_command_far_from_the_arm_brakes_within_the_limit_when_it_is_heading_back():
    _, limiter = follow([3.0] * 30, max_lead_rad=0.1)
    before = limiter.velocity_rad_s
    limiter.update_window(np.full(7, 2.0))
    assert limiter.velocity_for(np.zeros(7)) == pytest.approx(before - LIMITS.acceleration_rad_s2 * DT)


@pytest.mark.parametrize(
    ("target", "cycles", "cause"),
    [(6.0, 2, "acceleration"), (6.0, 70, "speed"), (9.0, 400, "range"), (np.nan, 1, "invalid target")],
)
def test_it_says_what_limits(target, cycles, cause):
    _, limiter = follow([[0] * 6 + [target]] * cycles)
    assert [limit.kind for limit in limiter.binding] == [cause]
    window = limiter.window
    assert describe(
        window.bound_by(window.box_rad_s[1] * np.eye(7)[6] if cause == "range" else window.velocity_rad_s)
    ) == (f"joint 7 {cause}" if cause in ("speed", "range") else "")


def test_every_joint_on_its_acceleration_limit_is_named():
    _, limiter = follow([])
    assert (
        describe(limiter.window.bound_by(-limiter.window.box_rad_s[0] * [0, 1, 0, 1, 0, 0, 0]))
        == "joint 2 acceleration; joint 4 acceleration"
    )


def test_the_joint_that_misses_its_target_by_most_is_named_first():
    _, limiter = follow([[0.1, 0, -0.3, 0, 0.2, 0, 0]])
    assert [limit.detail for limit in limiter.binding] == ["joint 3", "joint 5", "joint 1"]


def test_a_window_never_changes():
    limiter = JointLimiter(LIMITS, DT, 0.1)
    limiter.update_window(np.zeros(7))
    window = limiter.window
    arrays = [each for each in (*window, *window.limits) if isinstance(each, np.ndarray)]
    before = np.vstack(arrays)
    limiter.step(np.ones(7))
    assert (np.vstack(arrays) == before).all()
    assert not any(each.flags.writeable for each in arrays)


def test_earlier_commands_are_recalled_as_far_back_as_the_start():
    commands, limiter = follow([1.0] * 3, start=0.2)
    assert np.array_equal([limiter.sent_rad(age) for age in (0, 2, 50)], commands[[3, 1, 0]])


def test_the_stricter_limit_wins():
    limits = {"speed_deg_s": [400] * 6 + [90], "upper_deg": [170, 200, 170, 130, 170, 120, 90]}
    rig = joint_limits(load_rig("default", {"arms": {"right": {"limits": limits}}}).arm("right"), 0.5)
    assert np.degrees(rig.upper_rad[:2]) == pytest.approx([170, 130])
    assert rig.speed_rad_s == pytest.approx([1.57] * 6 + [np.pi / 4])
    other = LIMITS._replace(lower_rad=LIMITS.lower_rad / 2, acceleration_rad_s2=np.ones(7))
    assert np.array(stricter(rig, other)) == pytest.approx(np.array([other.lower_rad, *rig[1:3], np.ones(7)]))


@pytest.mark.parametrize("side", [1, -1])
def test_an_invalid_target_brakes_to_where_the_limiter_said_it_would_rest(side):
    _, limiter = follow([2.0 * side] * 20)
    resting_rad = limiter.window.resting_rad()
    commands = np.array([limiter.position_rad, *(limiter.step(np.full(7, np.nan)) for _ in range(30))])
    assert commands[-1] == pytest.approx(resting_rad, abs=1e-4)
    assert_within_limits(commands, LIMITS)
    _, creeping = follow([1e-4 * side])
    assert (creeping.window.resting_rad() == creeping.position_rad).all()


@pytest.mark.parametrize("side", [1, -1])
def test_motion_of_a_target_beyond_the_range_is_ignored(side):
    beyond = side * (7 + np.cos(np.arange(300)) / 2)
    assert follow(beyond * 1e300)[0] == pytest.approx(follow([side * 7.0] * 300)[0])
    assert follow(np.linspace(9, 6.4, 300) * side)[0][-1] == pytest.approx(side * LIMITS.upper_rad, abs=1e-3)


@pytest.mark.parametrize("side", [1, -1])
def test_a_far_target_that_only_jitters_is_approached_like_a_still_one(side):
    jittering = side * (0.5 + 0.01 * (np.arange(90) % 2))
    assert follow(jittering)[0] == pytest.approx(follow(jittering, feed_forward=False)[0], abs=1e-3)


def test_the_lead_limit_credits_only_motion_toward_the_command():
    def upward_cap_rad_s(measured_step_rad, command_rad_s):
        limiter = JointLimiter(LIMITS, DT, 0.1)
        limiter.reset(np.zeros(7))
        limiter.velocity_rad_s = np.full(7, command_rad_s)
        limiter.update_window(np.full(7, -measured_step_rad))
        limiter.update_window(np.zeros(7))
        return limiter.window.cap_rad_s[1, 0]

    still = upward_cap_rad_s(0, 0)
    assert upward_cap_rad_s(0.02, 0) > still > upward_cap_rad_s(0, 1)
    assert upward_cap_rad_s(-0.02, 0) == upward_cap_rad_s(0, -1) == still


def test_outside_the_range_the_cause_is_the_range():
    assert follow([9.0], LIMITS.upper_rad + 0.03)[1].window.cause(0, upward=True) == Limit(
        LimitKind.JOINT_RANGE, "joint 1"
    )


def test_without_a_lead_limit_the_measured_joints_do_not_matter():
    _, limiter = follow([1.0] * 5)
    before = limiter.window.box_rad_s
    limiter.update_window(np.full(7, -2.0))
    assert (limiter.window.box_rad_s == before).all()


@pytest.mark.parametrize("side", [1, -1])
def test_a_target_that_steps_ahead_of_a_braking_joint_is_not_taken_for_moving(side):
    targets = side * np.array([0.3] * 30 + [0.3005] * 20)
    assert np.abs(follow(targets)[0]).max() == pytest.approx(0.3005, abs=1e-9)


@pytest.mark.parametrize("side", [-1, 1])
def test_narrowed_bounds_are_braked_for_never_widen_the_range_and_can_be_lifted(side):
    limiter = JointLimiter(LIMITS, DT)
    limiter.narrow(np.outer([-1, 1], [0.5, *[9] * 6]))
    ramp = side * np.arange(400)[:, None] * np.full(7, 0.02)
    commands = np.array([limiter.position_rad, *map(limiter.step, ramp)])
    assert_within_limits(commands, LIMITS)
    assert 0.499 < np.abs(commands[:, 0]).max() <= 0.5
    limiter.narrow(None)
    assert abs([limiter.step(ramp[-1]) for _ in range(90)][-1][0]) > 1


@pytest.mark.parametrize("bounds_rad", [np.zeros(7), np.outer([1, -1], np.ones(7))])
def test_bounds_that_are_misshapen_or_crossed_are_refused(bounds_rad):
    with pytest.raises(ValueError, match="bounds_rad must be"):
        JointLimiter(LIMITS, DT).narrow(bounds_rad)


def test_even_braking_stops_all_joints_together_and_keeps_their_ranges():
    limiter = JointLimiter(LIMITS, DT)
    limiter.velocity_rad_s = np.array([2, -0.5, 0, 0, 0, 0, 0.5])
    limiter.position_rad = np.eye(7)[6] * (LIMITS.upper_rad - 0.01)
    limiter.update_window()
    even_rad_s, hard_rad_s = limiter.window.even_braking_velocity(), limiter.window.braking_velocity()
    assert even_rad_s[[0, 1, 6]] == pytest.approx([hard_rad_s[0], -hard_rad_s[0] / 4, hard_rad_s[6]])
