"""The leader's samples through the real loop and arms, on simulated time."""

import math

import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.arms import Arms
from envs.model.joint_limits import joint_limits
from hw.dynamixel import RAD_PER_PULSE
from hw.gello import Assembly, Sample
from tests.gello import SKEWED, rig_with
from tests.loops import make_loop
from twin.control.cycle import Input, State
from twin.inputs.gello.follow import Follower, Tracker

SAMPLE_S = 0.025
AWAY_RAD = np.radians([-50, 10, 20, -25, 30, -15, 60])


class Bench(Input):
    """`joints_rad` is the leader's pose, or None while it is silent."""

    def __init__(self, rig=None, unasked_s=math.inf, away_rad=0.0):
        rig = rig or rig_with(**SKEWED)
        self.arms, self.assembly = Arms(rig=rig), Assembly(rig, "right")
        self.arms.reset()
        self.start_rad, self.limits = rig.arm("right").start_rad, self.arms.limits["right"]
        self.joints_rad, self.opening, self.keys, self.sampled_s = self.start_rad + away_rad, 1.0, [], 0.0
        self.follower = Follower(rig, "right", self.assembly, unasked_s)
        self.cycles = make_loop(self.arms, read_keys=lambda: self.keys.pop() if self.keys else "").run(self)

    def poll(self, tick):
        samples = []
        while self.sampled_s + SAMPLE_S <= tick.now_s:
            self.sampled_s += SAMPLE_S
            if self.joints_rad is not None:
                joints_rad = self.joints_rad - self.speed_rad_s * (tick.now_s - self.sampled_s)
                pulses = np.round(self.assembly.raw_rad(joints_rad, self.opening) / RAD_PER_PULSE)
                samples.append(Sample(pulses * RAD_PER_PULSE, self.sampled_s))
        return {"right": self.follower.request(tick, samples, "")}

    def run(self, seconds, speed_rad_s=0.0):
        """The commands that were sent."""
        sent, self.speed_rad_s = [], np.asarray(speed_rad_s)
        for _ in range(round(seconds * 90)):
            if self.joints_rad is not None:
                self.joints_rad = self.joints_rad + self.speed_rad_s / 90
            self.arm = next(self.cycles).arms["right"]
            sent += [] if self.arm.command_rad is None else [self.arm.command_rad]
        return np.array(sent)


def peak(commands, order):
    return np.abs(np.diff(commands, order, axis=0)).max(axis=0) * 90**order


@pytest.mark.parametrize("base", ["default", "fr3"])
def test_it_waits_then_approaches_on_an_s_curve_at_a_fifth_of_full_speed(base):
    # The FR3's last joint lags by more than the usual lead limit at this speed.
    bench = Bench(load_rig(base, {"arms": {"right": {"gello": SKEWED, "limits": {"max_lead_deg": 30}}}}))
    goal_rad, bench.joints_rad, bench.opening = bench.start_rad + AWAY_RAD, None, 0.25
    assert not len(bench.run(0.5))
    bench.joints_rad = goal_rad
    approach = []
    while not bench.follower.following:
        approach += list(bench.run(1 / 90))
        assert bench.arm.gripper_command is None
    assert approach[0] == pytest.approx(bench.start_rad, abs=1e-3)
    assert max(peak(approach, 1) / bench.limits.speed_rad_s) == pytest.approx(0.2, abs=0.002)
    assert max(peak(approach, 2) / bench.limits.acceleration_rad_s2) <= 0.201
    assert max(peak(approach, 3) / bench.limits.acceleration_rad_s2) <= 0.801  # No step in acceleration.
    assert bench.run(1)[-1] == pytest.approx(goal_rad, abs=RAD_PER_PULSE)
    assert bench.arm.gripper == pytest.approx(0.25, abs=0.02)


def test_a_leader_that_moves_during_the_approach_does_not_speed_it_up():
    bench = Bench(away_rad=AWAY_RAD / 2)
    commands = [*bench.run(0.5, AWAY_RAD), *bench.run(4)]
    assert max(peak(commands, 1) / bench.limits.speed_rad_s) <= 0.201
    assert commands[-1] == pytest.approx(bench.joints_rad, abs=0.005)


def test_an_approach_that_an_obstacle_held_back_stays_slow():
    rig = load_rig(None, {"collisions": {"boxes": [{"pose": [0.3, -0.75, 0.3, 0, 0, 0, 1], "size_m": [1, 0.2, 0.6]}]}})
    bench = Bench(rig, away_rad=np.radians([-100, 0, 0, 0, 0, 0, 0]))
    bench.run(5)
    assert not bench.follower.following
    assert abs(bench.arm.joints_rad[0] - bench.joints_rad[0]) > 0.5
    commands = [*bench.run(0.7, np.radians([180, 0, 0, 0, 0, 0, 0])), *bench.run(4)]
    assert bench.follower.following
    assert max(peak(commands, 1) / bench.limits.speed_rad_s) <= 0.25


def test_it_follows_one_to_one_without_buzzing_on_a_slow_bus():
    bench = Bench()
    bench.run(0.3)
    bench.run(0.5, AWAY_RAD / 3)
    steady = bench.run(1.5, AWAY_RAD / 3)
    assert (np.diff(steady, 2, axis=0).std(axis=0) * 90**2 < 0.3 * bench.limits.acceleration_rad_s2).all()
    assert bench.run(1)[-1] == pytest.approx(bench.start_rad + AWAY_RAD * 2 / 3, abs=0.004)


def test_a_real_arm_waits_for_an_enter_typed_after_the_question(caplog):
    caplog.set_level("INFO", "twin")
    bench = Bench(unasked_s=0, away_rad=AWAY_RAD)
    bench.keys = ["\n"] * 4  # Until the cycle of the first sample.
    assert not len(bench.run(1))
    assert "[-50 +10 +20 -25 +30 -15 +60] degrees" in caplog.text
    bench.keys = ["\n"]
    assert len(bench.run(0.5)) == 45


def test_a_yes_does_not_cover_a_leader_that_wakes_up_later():
    bench = Bench(unasked_s=0.5)
    bench.joints_rad = None
    bench.run(0.6)
    bench.joints_rad = bench.start_rad + AWAY_RAD
    assert not len(bench.run(1))


@pytest.mark.parametrize("before_s", [0, 0.5, 4], ids=["waiting", "approaching", "following"])
def test_one_key_stops_it_until_enter_and_then_it_approaches_again(before_s):
    bench = Bench(away_rad=AWAY_RAD / 2)
    bench.run(before_s)
    bench.keys = ["x"]
    assert not len(bench.run(1, AWAY_RAD / 2))
    assert len(bench.arms.latch.history) == 1
    bench.keys = ["\n"]
    commands = bench.run(4)
    assert max(peak(commands, 1) / bench.limits.speed_rad_s) <= 0.201
    assert commands[-1] == pytest.approx(bench.joints_rad, abs=0.005)


@pytest.mark.parametrize(("jump_rad", "reason"), [(None, "no sample for 0.12 s"), (np.eye(7)[2], "servo 3 jumped")])
def test_a_lost_leader_gives_one_stop_and_its_return_moves_nothing(jump_rad, reason):
    bench = Bench()
    held_rad = bench.run(0.3)[-1]
    bench.joints_rad = None if jump_rad is None else bench.joints_rad + jump_rad
    commands = bench.run(0.5)
    assert len(commands) <= 0.12 * 90 + 1
    assert all(command == pytest.approx(held_rad) for command in commands)
    bench.joints_rad = bench.start_rad + AWAY_RAD
    assert not len(bench.run(1))
    assert [reason in stop.reason for stop in bench.arms.latch.history] == [True]
    assert bench.arm.state is State.READY


def tracked(path_rad, turns=0):
    rig = rig_with(**SKEWED)
    assembly = Assembly(rig, "right")
    raws = [
        assembly.raw_rad(joints, 1) + 2 * np.pi * turn
        for joints, turn in zip(path_rad, np.resize(turns, len(path_rad)), strict=True)
    ]
    tracker = Tracker(assembly, Sample(raws[0], 0), joint_limits(rig.arm("right")))
    for index, raw in enumerate(raws[1:], 1):
        assert tracker.update(Sample(raw, index * SAMPLE_S)) is None
        yield tracker.joints_rad


def test_deadband_and_smoothing_are_per_sample_and_joint():
    step_rad = np.array([0.0029, -0.0029, 0.0031, -0.1, 0.1, 0, 0])
    first, second = tracked([np.zeros(7), step_rad, step_rad])
    assert first == pytest.approx([0, 0, 0.35 * 0.0031, -0.035, 0.035, 0, 0])
    assert second == pytest.approx([0, 0, 0.35 * 0.0031, -0.05775, 0.05775, 0, 0])


def test_past_a_limit_it_clips_and_never_flips_and_comes_back_in_step():
    out_rad = np.linspace(0, 4, 41)[:, None] * np.ones(7)
    path_rad = np.array([*out_rad, *[out_rad[-1]] * 30, *out_rad[::-1], *[out_rad[0]] * 30])
    joints_rad = np.array(list(tracked(path_rad, turns=[0, 0, 1, -2])))  # Lost turns change nothing either.
    upper_rad = rig_with().arm("right").robot.chain.upper_rad
    assert joints_rad[69] == pytest.approx(np.minimum(upper_rad, 4), abs=0.0031)
    assert (joints_rad <= upper_rad).all()
    assert np.abs(np.diff(joints_rad, axis=0)).max() <= 0.1 + 1e-9
    assert joints_rad[-1] == pytest.approx(0, abs=0.0031)
