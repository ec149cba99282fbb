import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS, Servo
from envs.model.joint_limits import joint_limits
from envs.model.servo_model import ServoModel
from envs.safety.limits import JointLimiter
from envs.safety.watched_arm import SETTLED_S, BrakingWatch, ServoEnvelope, WatchedArm
from hw.arm import ArmError, Feedback, SilenceError
from hw.real_arm import RealArm

DT_S = 1 / 90
FAST, SLOW = SERVO_PRESETS["fast"], SERVO_PRESETS["slow"]
FIELD = Servo(delay_s=(0.136,), lag_s=(0.8,))
RIG = load_rig("default", {"command_timeout_s": 0.12})


def worst_excess_deg(expected, actual, share=1.0):
    """Of an arm with the `actual` servo, moving `share` as far as told, under seeded jumps at full speed."""
    arm, rng = load_rig("default").arm("right"), np.random.default_rng(1)
    limiter, start_rad, worst_rad = JointLimiter(joint_limits(arm), DT_S), arm.start_rad, 0
    limiter.reset(start_rad)
    envelope, servo = ServoEnvelope(expected, DT_S, start_rad, 0, 0.12), ServoModel(actual, DT_S, start_rad)
    for index, offset_rad in enumerate(np.repeat(rng.uniform(-0.6, 0.6, (8, 7)), 40, axis=0)):
        envelope.command(command_rad := limiter.step(start_rad + offset_rad), index * DT_S)
        joints_rad, now_s = start_rad + share * (servo.step(command_rad) - start_rad), (index + 1) * DT_S
        worst_rad = max(worst_rad, envelope.excess_rad(Feedback(joints_rad, 1, now_s), now_s).max())
    return np.degrees(worst_rad)


@pytest.mark.parametrize(
    "actual", [*SERVO_PRESETS.values(), FIELD, SLOW.scaled(0.2), SLOW.scaled(0.45), SLOW.scaled(0.8)]
)
def test_uncalibrated_anything_between_ideal_and_a_lag_of_0_8_s_is_expected(actual):
    assert worst_excess_deg(None, actual) < 1


def test_a_calibration_narrows_what_is_expected():
    assert max(worst_excess_deg(FAST, FAST), worst_excess_deg(SLOW, SLOW)) < 0.01
    assert min(worst_excess_deg(FAST, SLOW), worst_excess_deg(SLOW, FAST), worst_excess_deg(None, FAST, share=0)) > 10


@pytest.mark.parametrize(
    ("degrees", "verdict", "by_s"),
    [
        (lambda t: 0.0, "", 0.31),
        (lambda t: 180 * min(t, 0.6) - 150 * min(t, 0.6) ** 2, "", 0.75),
        (lambda t: -17 * np.exp(-t / 0.38), "", 1.6),
        (lambda t: -10 * np.exp(-t / 0.8) * (1 + 0.002 * np.sin(30 * t)), "", 2.2),
        (lambda t: 20 * t, "ignored the slow stop", 0.31),
        (lambda t: 5 * t * t, "ignored the slow stop", 0.31),
        (lambda t: 40 * min(t, 0.3) - 50 * min(t, 0.3) ** 2 + 10 * max(t - 0.3, 0), "ignored the slow stop", 0.55),
    ],
)
def test_braking_is_judged_from_0_3_s_after_the_stop(degrees, verdict, by_s):
    watch = BrakingWatch(0, was_moving=True)
    for t_s in np.arange(0, 3, 0.01):
        if (found := watch.verdict(Feedback(np.radians([degrees(t_s)]), 1, t_s), t_s, 0.12)) is not None:
            break
    assert 0.3 <= t_s <= by_s
    assert verdict in found if verdict else found == ""


def test_a_moving_arm_that_cannot_be_seen_to_slow_gets_the_hard_stop():
    stale = Feedback(np.zeros(7), 1, -0.12)
    assert "no feedback" in BrakingWatch(0, was_moving=True).verdict(stale, 0.3, 0.12)
    assert BrakingWatch(0, was_moving=False).verdict(stale, 0.3, 0.12) == ""


def test_an_arm_that_never_gave_feedback_cannot_be_seen_to_slow():
    assert "no feedback" in BrakingWatch(0, was_moving=True).verdict(None, 0.3, 0.12)


def test_an_arm_is_not_judged_on_too_few_measurements():
    watch = BrakingWatch(0, was_moving=True)
    verdicts = [watch.verdict(Feedback(np.array([t_s]), 1, t_s), t_s, 0.12) for t_s in (0.3, 0.41, 0.52)]
    assert verdicts[:2] == [None, None]
    assert "57 deg/s" in verdicts[2]


def test_a_measurement_that_is_no_newer_than_the_last_does_not_show_rest():
    watch = BrakingWatch(0, was_moving=True)
    for t_s, joint_rad in ((0.1, 0), (0.25, 1), (0.24, 0)):
        assert watch.verdict(Feedback(np.array([joint_rad]), 1, t_s), 0.3, 1) is None


def test_a_long_pause_costs_no_more_than_it_takes_to_settle(monkeypatch):
    envelope, steps, step = ServoEnvelope(SLOW, DT_S, np.zeros(1), 0, 0.12), [], ServoModel.step
    monkeypatch.setattr(ServoModel, "step", lambda *args: steps.append(1) or step(*args))
    envelope.command(np.ones(1), 0)
    assert envelope.excess_rad(Feedback(np.ones(1), 1, 60), 60) == pytest.approx(0, abs=1e-6)
    assert len(steps) <= SETTLED_S / DT_S + 1


def test_a_measurement_is_compared_with_the_models_since_it_was_taken():
    envelope = ServoEnvelope(SERVO_PRESETS["ideal"], DT_S, np.zeros(1), 0, 0.12)
    envelope.command(np.ones(1), 1)
    excess_rad = [envelope.excess_rad(Feedback(np.zeros(1), 1, t_s), 1.1)[0] for t_s in (0, 1, 1.1, 2)]
    assert excess_rad == pytest.approx([0, 0, 1, 1])


class Driver(RealArm):
    """It goes nowhere by itself: the test sets its joints and its clock."""

    def __init__(self, rig=RIG):
        super().__init__(rig, "right", "localhost:1")
        self.now_s, self.joints_rad, self.calls = 0.0, np.zeros(7), []

    def latest(self):
        return None if self.joints_rad is None else Feedback(self.joints_rad, 1, self.now_s)

    def connect(self):
        raise ArmError("refused")

    def send(self, joints_rad):
        self.calls.append("send")

    def grip(self, opening):
        self.calls.append(f"grip {opening}")

    def slow_stop(self):
        self.calls.append("slow stop")

    def hard_stop(self):
        self.calls.append("hard stop")

    def close(self):
        self.calls.append("close")

    read, inspect, missing = latest, None, None


def watched(rig=RIG):
    driver = Driver(rig)
    return WatchedArm(driver, lambda: driver.now_s), driver


def coast(arm, seconds, rad_s=0.0):
    """Lets time pass under the watchdog. No speed means no feedback."""
    for _ in range(round(seconds / 0.01)):
        arm.driver.now_s += 0.01
        arm.driver.joints_rad = None if rad_s is None else np.full(7, rad_s * arm.driver.now_s)
        arm.watch_braking()


def test_calls_reach_the_driver_and_an_error_names_the_arm():
    arm, driver = watched()
    with pytest.raises(ArmError, match="right arm: refused"):
        arm.connect()
    assert arm.read().joints_rad is driver.joints_rad
    driver.now_s = 5
    arm.send(np.zeros(7))
    driver.joints_rad = None
    assert (arm.sent_s, arm.read()) == (5, None)
    arm.grip(0.5)
    arm.slow_stop()
    arm.close()
    assert (driver.calls, arm.sent_s) == (["send", "grip 0.5", "slow stop", "close"], None)


@pytest.mark.parametrize(("servo", "expected"), [(None, "any servo between"), (FAST, "its calibrated servo")])
def test_a_joint_that_strays_for_longer_than_the_timeout_is_a_fault(servo, expected):
    arm, driver = watched(RIG.with_arm("right", servo=servo))
    arm.send(np.zeros(7))
    for driver.now_s, degrees in ((0.1, 4), (1, 2.9), (1.11, 4)):
        driver.joints_rad = np.radians([0, 0, degrees, 0, 0, 0, 0])
        arm.read()
    driver.now_s = 1.13
    with pytest.raises(ArmError, match=f"joint 3 strayed 4.0 degrees from {expected}"):
        arm.read()
    arm.slow_stop()
    assert arm.read()


def drive(servo, commands_deg, blocked_from_s=np.inf, rig=RIG):
    """Returns when the arm was stopped, and why. Its third joint can be blocked."""
    arm, driver = watched(rig)
    model = ServoModel(servo, DT_S, np.zeros(7))
    for command_deg in commands_deg:
        arm.send(command_rad := np.radians(command_deg * np.ones(7)))
        joints_rad = model.step(command_rad)
        if driver.now_s >= blocked_from_s:
            joints_rad[2] = driver.joints_rad[2]
        driver.now_s, driver.joints_rad = driver.now_s + DT_S, joints_rad
        try:
            arm.read()
        except ArmError as error:
            return driver.now_s, str(error)
    return None


RAMP_DEG = 20 * DT_S * np.arange(270)


@pytest.mark.parametrize("hz", [0.2, 0.5, 1.0])
def test_an_uncalibrated_arm_may_lag_by_0_8_s_through_reversals_and_holds(hz):
    assert drive(FIELD, np.clip(30 * np.sin(2 * np.pi * hz * DT_S * np.arange(600)), -25, 25)) is None


def test_a_blocked_joint_is_found_as_soon_as_if_no_arm_were_slower_than_slow():
    """`slow` is 3 degrees along this ramp after 0.55 s, and the slack and the timeout follow."""
    stopped_s, reason = drive(FAST, RAMP_DEG, blocked_from_s=0)
    assert 0.67 < stopped_s < 0.71
    assert "joint 3" in reason and "stands still" in reason


def test_a_joint_that_is_blocked_while_it_lags_is_found():
    stopped_s, reason = drive(FIELD, RAMP_DEG, blocked_from_s=2)
    assert 2.1 < stopped_s < 2.27 and "joint 3" in reason


def test_an_arm_that_moves_but_lags_by_far_more_than_0_8_s_strays():
    assert "a lag of 0.8 s" in drive(FIELD.scaled(2), RAMP_DEG)[1]


def test_an_arm_calibrated_to_a_long_delay_may_stand_still_through_it():
    late = Servo(delay_s=(1.9,), lag_s=(0.1,))
    assert drive(late, RAMP_DEG, rig=RIG.with_arm("right", servo=late)) is None


def test_an_arm_must_go_where_it_is_sent():
    arm, driver = watched()
    arm.send(np.zeros(7))
    arm.send(np.full(7, 0.1))
    driver.now_s = 3
    with pytest.raises(ArmError, match="strayed"):
        arm.read()
    driver.joints_rad = np.full(7, 0.1)
    assert arm.read()


def stopped():
    arm, driver = watched()
    arm.send(np.zeros(7))
    arm.slow_stop()
    return arm, driver


def test_an_arm_that_comes_to_rest_is_left_alone(caplog):
    arm, driver = stopped()
    coast(arm, 0.29)
    assert arm.braking
    coast(arm, 0.03)
    assert (arm.braking, driver.calls, arm.alarm, caplog.text) == (False, ["send", "slow stop"], "", "")


def test_an_ignored_slow_stop_gets_one_hard_stop_and_an_alarm_that_stays(caplog):
    arm, driver = stopped()
    coast(arm, 1, rad_s=0.5)
    assert (arm.braking, driver.calls, arm.alarm_read) == (False, ["send", "slow stop", "hard stop"], False)
    assert "ALARM, right arm" in caplog.text
    for _ in range(2):
        with pytest.raises(ArmError, match="ignored the slow stop") as raised:
            arm.read()
        assert raised.type is ArmError
    assert arm.alarm_read


@pytest.mark.parametrize("rad_s", [0.0, 0.5])
def test_an_arm_that_was_only_silent_is_judged_when_it_is_heard_again(rad_s):
    arm, driver = watched()
    arm.send(np.zeros(7))
    arm.send(np.full(7, 0.01))
    arm.slow_stop()
    coast(arm, 0.4, rad_s=None)
    for latest in (None, Feedback(np.zeros(7), 1, 0.0)):
        driver.latest = lambda latest=latest: latest
        with pytest.raises(SilenceError, match="no feedback"):
            arm.read()
    del driver.latest
    coast(arm, 0.01, rad_s)
    assert arm.read() and not arm.alarm_read
    coast(arm, 0.5, rad_s)
    assert (arm.ignored_stop, driver.calls.count("hard stop")) == (bool(rad_s), 1 + bool(rad_s))


def test_an_arm_that_was_sent_nothing_may_be_guided_by_hand():
    arm, driver = watched()
    arm.slow_stop()
    arm.read()
    coast(arm, 1, rad_s=0.5)
    assert driver.calls == ["slow stop"]


@pytest.mark.parametrize(("step_rad", "since_s", "hard"), [(0.01, 1.1, True), (0.01, 1.2, False), (1e-4, 0, False)])
def test_without_feedback_only_an_arm_that_was_just_moving_gets_the_hard_stop(step_rad, since_s, hard):
    arm, driver = watched()
    arm.send(np.zeros(7))
    arm.send(np.full(7, step_rad))
    driver.now_s = since_s
    arm.slow_stop()
    coast(arm, 0.4, rad_s=None)
    assert ("hard stop" in driver.calls) == hard


def test_an_arm_that_is_driven_again_while_it_is_judged_gets_no_hard_stop():
    arm, driver = stopped()
    coast(arm, 0.29, rad_s=0.5)
    latest = driver.latest
    driver.latest = lambda: arm.send(np.zeros(7)) or latest()
    driver.now_s += 0.02
    coast(arm, 1, rad_s=0.5)
    assert driver.calls == ["send", "slow stop", "send"]
