from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import displace, pose_error
from assets.rig_file import load_rig
from experiments.ik_comparison import comparison, methods, replay
from experiments.ik_comparison.metrics import joint_margin, measure, summarise
from experiments.ik_comparison.trial import load_trial
from experiments.ik_comparison.tuning import DAMPINGS, GAINS_PER_S, rank, tune
from tests.episodes import POSE, TIME, fields, save
from twin.scenario.motion import Motion
from twin.solvers.iterative import IterativeSolver

RIG = load_rig("default")
GAIN = 12
IDENTITY = np.array([0, 0, 0, 0, 0, 0, 1.0])


def first(trial, cycles):
    return replace(trial, times_s=trial.times_s[:cycles], poses=trial.poses[:cycles])


def three(trial):
    return {
        "pinv": methods.baseline(trial, GAIN),
        "dls": methods.baseline(trial, GAIN, 0.01),
        "qp": methods.qp(trial),
    }


def metrics(trial, method):
    return summarise(measure(trial, replay.replay(trial, method), "half-range"))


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
        ((99, 1, 10), (100, 70, 170)),
        ((100, 2, 10), (100, 1.9, 170)),
        ((100, 3, 90), (100, 3, 80)),
    ],
)
def test_parameters_are_chosen_by_success_then_error_then_speed(loser, winner):
    keys = ("success_percent", "normalised_error", "max_joint_speed_deg_s")
    loser, winner = (dict(zip(keys, values, strict=True)) for values in (loser, winner))
    assert rank([winner]) < rank([loser, winner]) < rank([loser])


def test_the_gain_suits_both_baselines_and_the_damping_suits_that_gain():
    def score(gain, damping):
        # The pseudo-inverse alone would take 90. DLS fails there, and likes another damping at 45.
        error = 100 / gain + (damping is not None and damping != (0.1 if gain == 45 else 0.01))
        success = 50 if damping and gain == 90 else 100
        return {"success_percent": success, "normalised_error": error, "max_joint_speed_deg_s": 1}

    tuning = tune(score)
    assert (tuning.gain_per_s, tuning.damping) == (45, 0.1)
    assert (tuple(tuning.gains), tuple(tuning.dampings)) == (GAINS_PER_S, DAMPINGS)
    assert tuning.gains[45]["dls"] == tuning.dampings[0.1]
    given = tune(score, 20)
    assert (given.gain_per_s, given.damping, 20 in given.gains) == (20, 0.01, True)


def test_tuned_baselines_tie_with_the_qp_on_smooth_motion(tomato):
    trial = first(tomato, 200)
    tuning = tune(cache(lambda gain, damping: metrics(trial, methods.baseline(trial, gain, damping))))
    assert tuning.gain_per_s == 90
    assert tuning.gains[90]["pinv"]["position_rmse_mm"] < 1.1 * metrics(trial, methods.qp(trial))["position_rmse_mm"]


@pytest.mark.parametrize("name", ["pinv", "dls", "qp"])
def test_a_failed_solve_holds_and_the_replay_goes_on(tomato, name):
    trial = first(tomato, 80)
    poses = trial.poses.copy()
    poses[50:54, 0] += 2
    trial = replace(trial, poses=poses)
    result = replay.replay(trial, three(trial)[name])
    assert np.flatnonzero(result.failures).tolist() == [50, 51, 52, 53]
    assert (result.joints_rad[50:54] == result.joints_rad[49]).all()
    assert not np.array_equal(result.joints_rad[49], result.joints_rad[48])
    summary = summarise(measure(trial, result, "half-range"))
    assert (summary["failed_cycles"], summary["longest_failure_cycles"], summary["success_percent"]) == (4, 4, 95)


def test_the_qp_is_the_products_solver(tomato, monkeypatch):
    monkeypatch.setattr(IterativeSolver, "iterate", lambda _, pose, joints: (joints, False))
    assert metrics(first(tomato, 5), methods.qp(tomato))["failed_cycles"] == 5


def test_every_method_stays_within_the_limits_on_recorded_motions(shared):
    paths = sorted((shared / "motions").glob("*.yaml"))
    assert len(paths) == 10
    for path in paths:
        trial = first(load_trial(str(path), RIG, "right"), 180)
        chain = trial.config.robot.chain
        for method in three(trial).values():
            result = replay.replay(trial, method)
            joints, solved = result.joints_rad, result.failures == 0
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
        four = [*three(trial).values(), methods.Added(trial, "predictive")]
        results.append([replay.replay(trial, method).joints_rad for method in four])
    assert np.array_equal(*results)


def test_replays_that_disagree_void_the_experiment(tomato, monkeypatch):
    drifts = iter(np.linspace(0, 1e-2, 11))

    def drifting(trial):
        drift = next(drifts)
        return methods.Iterating(None, lambda _, joints: (joints + drift, True))

    monkeypatch.setattr(methods, "qp", drifting)
    with pytest.raises(InputError, match="qp: two replays of the same input disagree"):
        comparison.compare(first(tomato, 5), GAIN, "half-range", [], lambda: None)
