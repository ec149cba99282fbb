"""Smooth and predictable motion: no chatter, an elbow that stays, position first, and use of the future."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import displace
from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from experiments.benchmark import hand_path
from experiments.benchmark.stops import stroke
from experiments.hand_motions import hand_motions
from experiments.replay import play_rows, replay
from experiments.smoothness import jerk_deg_s3, reversals_1_s, share_at_limit
from twin.app.options import RunOptions
from twin.app.runner import run as run_twin
from twin.control.loop import Loop
from twin.scenario.loader import Scenario, load_scenario
from twin.scenario.motion import Motion
from twin.scenario.script import minimum_jerk
from twin.solvers.table import make_solver

RIG = load_rig("default")
KINEMATICS = Kinematics(RIG.arm("right"))
TIMES_S = np.arange(600) * RIG.dt_s


def play(scenario, rig=RIG, arm="right", solver="predictive", servo="fast", preview=False):
    if isinstance(scenario, str):
        Path("steps.yaml").write_text(scenario)
        scenario = load_scenario("steps.yaml", rig, arm)
    arms = Arms(arm=arm, rig=rig, servo=servo)
    return replay(arms, make_solver(solver, arms, arm), scenario, preview)


def offset_by(offsets, arm="right"):
    start_rad = RIG.arm(arm).start_rad
    start = Kinematics(RIG.arm(arm)).tcp_pose(start_rad)
    return Scenario(Path("test"), Motion(TIMES_S, np.array([displace(start, row) for row in offsets])), start_rad)


def test_hand_noise_does_not_saturate_the_joints():
    offsets = np.random.default_rng(0).normal(size=(600, 6)) * np.repeat([0.0005, 0.002], 3)
    offsets[:, 1] += 0.05 * TIMES_S
    limits_rad_s2 = Arms().limits["right"].acceleration_rad_s2
    assert share_at_limit(play(offset_by(offsets)).commands_rad, RIG.dt_s, limits_rad_s2) < 0.05


def test_it_does_not_chatter_along_a_box():
    x, y, z = KINEMATICS.tcp_pose(RIG.arm("right").start_rad)[:3].tolist()
    box = {"name": "slab", "pose": [x, y - 0.3, z - 0.07, 0, 0, 0, 1], "size_m": [0.2, 0.5, 0.04]}
    steps = "steps: [move: {by_m: [0, 0, -0.06], seconds: 1.5}, move: {by_m: [0, 0.15, 0], seconds: 4}]"
    run = play(steps, load_rig("default", {"collisions": {"boxes": [box]}}))
    assert run.errors()[-1, 0] > 10
    assert reversals_1_s(run.commands_rad, RIG.dt_s) <= 3


def test_it_does_not_chatter_at_the_end_of_a_range():
    sway_m = 0.02 * np.sin(np.outer(TIMES_S, [3.1, 2.2, 4.1, 0, 0, 0]))
    offsets = minimum_jerk(np.minimum(TIMES_S / 2, 1))[:, None] * (sway_m + np.array([0, -0.42, 0, 0, 0, 0]))
    run = play(offset_by(offsets, "left"), arm="left")
    assert np.degrees(run.commands_rad[-200:, 0] - Arms(arm="left").limits["left"].lower_rad[0]).max() < 3
    assert reversals_1_s(run.commands_rad, RIG.dt_s) <= 3


def test_a_tiny_circle_leaves_the_elbow_where_it_is():
    run = play("steps: [circle: {radius_m: 0.001, plane: xy, turns: 8, seconds: 5}]")
    elbows_m = np.array([KINEMATICS.joint_frames(row)[4][:3, 3] for row in run.commands_rad[::10]])
    assert np.linalg.norm(elbows_m - elbows_m[0], axis=1).max() < 0.01


@pytest.mark.parametrize("servo", ["fast", "slow"])
def test_a_closed_path_ends_at_its_first_joints(servo):
    legs = [([0.1, 0, 0], 0), ([0, 0.2, 0.1], 30), ([-0.1, 0, 0], 0), ([0, -0.2, -0.1], -30)]
    moves = "".join(f"move: {{by_m: {by}, turn_deg: [{turn}, 0, 0], seconds: 2}}, " for by, turn in legs)
    run = play(f"steps: [{moves}hold: 1]", servo=servo)
    assert np.degrees(np.abs(run.commands_rad[-1] - run.commands_rad[0]).max()) < 3


@pytest.mark.parametrize(("solver", "most_mm"), [("predictive", 10), ("iterative", 10), ("single-step", 50)])
def test_a_tilt_that_cannot_be_had_keeps_the_position(solver, most_mm):
    errors = play("steps: [move: {turn_deg: [0, 60, 0], seconds: 3}, hold: 2]", solver=solver).errors()
    assert errors[:, 0].max() < most_mm
    assert errors[-1, 0] < 10 < errors[-1, 1]


@pytest.mark.parametrize(("solver", "most_mm"), [("predictive", 10), ("iterative", 10), ("single-step", 70)])
def test_a_roll_past_the_last_joint_keeps_the_position(solver, most_mm):
    roll = "move: {turn_deg: [0, 0, -100], seconds: 2}, "
    errors = play(f"start_deg: [0, 25, 0, 80, 0, 75, 300]\nsteps: [{roll * 2}hold: 1]", solver=solver).errors()
    assert errors[:, 0].max() < most_mm
    assert errors[-1, 1] > 10


@pytest.mark.parametrize("servo", ["fast", "slow"])
def test_preview_is_closer_and_smoother(servo):
    rig = load_rig("default", {"arms": {"right": {"limits": {"max_lead_deg": 1000}}}})
    (scenario,) = hand_motions(RIG, "right", "careful", 1, seed=11, seconds=5)
    causal, ahead = (play(scenario, rig, servo=servo, preview=preview) for preview in (False, True))
    assert (ahead.errors().mean(axis=0) < causal.errors().mean(axis=0) / 2).all()
    assert jerk_deg_s3(ahead.commands_rad, RIG.dt_s) < jerk_deg_s3(causal.commands_rad, RIG.dt_s)


def test_preview_is_an_option_of_a_scenario_alone():
    options = RunOptions(scenario="circle", duration=3)
    causal, ahead = (run_twin(replace(options, preview=on), RIG).arms["right"] for on in (False, True))
    assert ahead.position_rmse_mm < causal.position_rmse_mm / 2
    with pytest.raises(InputError, match="--preview: needs a --scenario"):
        run_twin(RunOptions(input="picker", preview=True), RIG)


def test_the_lead_limit_holds_in_simulation():
    arms = Arms(servo="slow")
    arms.reset()
    loop = Loop(arms, {"right": make_solver("predictive", arms, "right")})
    scenario = offset_by(np.minimum(TIMES_S, 1)[:, None] * [0, 0.3, 0, 0, 0, 0])
    cycles = [cycle.arms["right"] for cycle in play_rows(loop, "right", scenario)]
    assert 8 < max(np.degrees(np.abs(each.command_rad - each.joints_rad).max()) for each in cycles) <= 10


def test_a_stale_calibration_is_noticed_and_then_does_no_harm(caplog):
    arms = Arms(servo=SERVO_PRESETS["slow"].scaled(0.5))
    arms.servos = {"right": SERVO_PRESETS["slow"]}
    there, _ = stroke(RIG, "right", np.array([0, 1.4, 0]), smooth=True)
    poses = there.motion.poses
    back = poses.copy()
    back[:, :3] = poses[-1, :3] + poses[0, :3] - poses[:, :3]
    path = np.vstack([poses, back])
    scenario = replace(there, motion=Motion(np.arange(len(path)) * RIG.dt_s, path))
    run = replay(arms, make_solver("predictive", arms, "right"), scenario)
    assert np.ptp(path[:, 1]) == pytest.approx(0.15, abs=0.001)
    assert (path[0, 1] - run.tcp_poses[len(poses) :, 1]).max() < 0.01
    assert "calibrat" in caplog.text


def test_the_arrival_jitter_of_a_headset_does_not_reach_the_arm(monkeypatch):
    scenario, jerks = offset_by(0.05 * np.outer(np.sin(TIMES_S), [0, 1, 0, 0, 0, 0])), []
    for jitter_s in (1e-9, 0.008):
        monkeypatch.setattr(hand_path, "MEAN_JITTER_S", jitter_s)
        jerks.append(jerk_deg_s3(play(hand_path.through_headset(scenario, RIG, "right", 0)).commands_rad, RIG.dt_s))
    assert jerks[1] < 1.3 * jerks[0]
