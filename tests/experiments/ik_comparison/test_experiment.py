from dataclasses import replace

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import displace, pose_error
from assets.rig_file import load_rig
from experiments.ik_comparison import methods, replay
from experiments.ik_comparison.metrics import choose_damping, joint_margin, measure, summarise
from experiments.ik_comparison.trial import load_trial
from tests.episodes import POSE, TIME, fields, save
from twin.scenario.motion import Motion
from twin.solvers.iterative import IterativeSolver

RIG = load_rig("default")
GAIN = methods.DEFAULT_GAIN_PER_S
IDENTITY = np.array([0, 0, 0, 0, 0, 0, 1.0])


def first(trial, cycles):
    return replace(trial, times_s=trial.times_s[:cycles], poses=trial.poses[:cycles])


def three(trial):
    rig = trial.rig
    return {
        "pinv": methods.baseline(rig, "right", GAIN),
        "dls": methods.baseline(rig, "right", GAIN, 0.01),
        "qp": methods.qp(rig, "right"),
    }


def metrics(trial, method):
    return summarise(measure(trial, *replay.replay(trial, method)[:3], "half-range"))


@pytest.fixture(scope="module")
def tomato():
    return load_trial("tomato_pick", RIG, "right")


def test_resampling_a_jittery_episode_keeps_both_end_poses():
    data = fields(200)
    trial = load_trial(str(save(data)), RIG, "right")
    assert np.allclose(np.diff(trial.times_s), 1 / 90)
    assert trial.times_s[-1] == pytest.approx((data[TIME][-1] - data[TIME][1]) / 1e9, abs=1 / 90)
    assert np.allclose(trial.poses[[0, -1]], data[POSE][[1, -1]], atol=1e-7)


def test_slerp_takes_the_short_arc_between_flipped_quaternions():
    end = displace(IDENTITY, np.array([0, 0, 0, 0, 0, 0.3])) * [1, 1, 1, -1, -1, -1, -1]
    poses = Motion(np.array([0, 1 / 30]), np.array([IDENTITY, end])).resampled(90).poses
    assert np.allclose(np.linalg.norm(poses[:, 3:], axis=1), 1)
    assert np.allclose(pose_error(poses, IDENTITY)[1], [0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize("angle_rad", [0, 1e-7, 0.005, 3])
def test_the_orientation_error_is_the_shortest_angle(angle_rad):
    turned = np.array([0, 0, 0, 0, np.sin(angle_rad / 2), 0, np.cos(angle_rad / 2)])
    assert pose_error(turned, IDENTITY)[1] == pytest.approx(angle_rad)


def test_the_margin_is_the_distance_to_the_nearer_limit_over_half_the_range():
    joints, lower, upper = np.array([[1, 0], [2.5, 0], [1, -1.8], [3, 0]]), np.array([-1, -2]), np.array([3, 2])
    assert np.allclose(joint_margin(joints, lower, upper, "half-range"), [1, 0.25, 0.1, 0])
    assert np.allclose(joint_margin(joints, lower, upper, "range"), [0.5, 0.125, 0.05, 0])


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        ((99, 0.001, 0.001, 10), (100, 0.1, 0.1, 170)),
        ((100, 0.002, 0.005, 10), (100, 0.001, 0.007, 170)),
        ((100, 0.002, 0.010, 90), (100, 0.004, 0.005, 80)),
    ],
)
def test_damping_is_chosen_by_success_then_error_then_speed(loser, winner):
    keys = ("success_percent", "position_rmse_m", "orientation_rmse_rad", "max_joint_speed_deg_s")
    loser, winner = (dict(zip(keys, values, strict=True)) for values in (loser, winner))
    assert choose_damping({0.01: loser, 0.1: winner}) == 0.1
    assert choose_damping({0.01: winner, 0.1: loser}) == 0.01


@pytest.mark.parametrize("name", ["pinv", "dls", "qp"])
def test_a_failed_solve_holds_and_the_replay_goes_on(tomato, name):
    trial = first(tomato, 80)
    poses = trial.poses.copy()
    poses[50:54, 0] += 2
    trial = replace(trial, poses=poses)
    result = replay.replay(trial, three(trial)[name])
    assert np.flatnonzero(~result.solved).tolist() == [50, 51, 52, 53]
    assert (result.joints_rad[50:54] == result.joints_rad[49]).all()
    assert not np.array_equal(result.joints_rad[49], result.joints_rad[48])
    summary = summarise(measure(trial, *result[:3], "half-range"))
    assert (summary["failed_cycles"], summary["longest_failure_cycles"], summary["success_percent"]) == (4, 4, 95)


def test_the_qp_is_the_products_solver(tomato, monkeypatch):
    monkeypatch.setattr(IterativeSolver, "iterate", lambda _, pose, joints: (joints, False))
    assert metrics(first(tomato, 5), methods.qp(tomato.rig, "right"))["failed_cycles"] == 5


def test_every_method_stays_within_the_limits_on_recorded_motions(shared):
    paths = sorted((shared / "motions").glob("*.yaml"))
    assert len(paths) == 10
    for path in paths:
        trial = first(load_trial(str(path), RIG, "right"), 180)
        chain = trial.config.robot.chain
        for method in three(trial).values():
            joints, solved, *_ = replay.replay(trial, method)
            assert joints.shape == (180, 7)
            assert ((chain.lower_rad <= joints) & (joints <= chain.upper_rad)).all()
            speeds = np.degrees(np.diff(joints, axis=0, prepend=[trial.start_rad])) * 90
            assert np.abs(speeds).max() <= 180
            assert np.abs(np.diff(speeds, axis=0, prepend=0)[solved]).max() * 90 <= 300
            assert not speeds[~solved].any()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pinv", [4.743, 0.593, 85.6, 0.107, 100]),
        ("dls", [4.789, 0.598, 85.4, 0.1066, 100]),
        ("qp", [0.387, 0.051, 97.3, 0.147, 100]),
    ],
)
def test_the_figures_are_pinned(tomato, name, expected):
    """A change here changes every published report. Make it on purpose, and redraw the README's figure."""
    keys = ("position_rmse_mm", "orientation_rmse_deg", "max_joint_speed_deg_s", "min_joint_margin", "success_percent")
    found = metrics(tomato, three(tomato)[name])
    assert [found[key] for key in keys] == pytest.approx(expected, rel=0.01)


def test_a_sites_safety_settings_change_nothing(tomato):
    limits = {"speed_deg_s": 5, "acceleration_deg_s2": 20, "upper_deg": [105, 90, 90, 90, 90, 90, 90]}
    arm = {"limits": limits, "speed_scale": 0.1, "servo": "slow", "workspace": {"max_m": [0.39, 0, 0.25]}}
    box = {"pose": [0.45, -0.35, 0.25, 0, 0, 0, 1], "size_m": [0.05, 0.5, 0.5]}
    rig = load_rig("default", {"rate_hz": 50, "arms": {"right": arm}, "collisions": {"boxes": [box]}})
    results = []
    for trial in (first(tomato, 120), first(load_trial("tomato_pick", rig, "right"), 120)):
        four = [*three(trial).values(), methods.predictive(trial.rig, "right", trial.start_rad)]
        results.append([replay.replay(trial, method).joints_rad for method in four])
    assert np.array_equal(*results)


def test_replays_that_disagree_void_the_experiment(tomato, monkeypatch):
    drifts = iter(np.linspace(0, 1e-2, 11))

    def drifting(*_):
        drift = next(drifts)
        return lambda _, limiter: limiter.position_rad + drift

    monkeypatch.setattr(methods, "qp", drifting)
    with pytest.raises(InputError, match="qp: two replays of the same input disagree"):
        replay.compare(first(tomato, 5), GAIN, "half-range", False, lambda _: None)
