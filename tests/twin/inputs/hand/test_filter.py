import math

import numpy as np
import pytest

from assets.base.poses import difference, displace
from assets.rig_file import load_rig
from assets.settings.hand import HandSettings
from experiments import bench_hands
from twin.inputs.hand.filter import HandFilter
from twin.inputs.hand.tracking import DeviceClock

REST = bench_hands.REST
TWIST = np.array([0.2, 0, 0, 0, 0, math.radians(90)])


def stream(samples, seconds, settings=HandSettings()):  # noqa: B008
    """The 90 Hz output, as steps from `REST`, for samples of (arrival, time, pose)."""
    samples, hand, steps = list(samples), HandFilter(settings, 0.0, REST), []
    for now_s in np.arange(1, seconds * 90) / 90:
        while samples and samples[0][0] <= now_s:
            hand.add(*samples.pop(0)[1:])
        steps.append(difference(REST, hand.at(now_s)))
    return np.array(steps)


@pytest.mark.parametrize("rate_hz", [15, 72, 120])
def test_noise_on_a_still_hand_moves_the_joints_under_half_a_degree_a_second(rate_hz):
    assert bench_hands.still_deg_s(load_rig(), rate_hz, 3) < 0.5


def test_the_same_noise_without_the_deadband_does_move_them():
    rig = load_rig(overrides={"arms": {"right": {"hand": {"deadband_m": 0, "deadband_deg": 0}}}})
    assert bench_hands.still_deg_s(rig, 90, 2) > 1


@pytest.mark.parametrize("rate_hz", [15, 72, 120])
def test_lag_at_a_fifth_of_a_metre_a_second(rate_hz):
    lag_ms, ripple_mm_s, overshoot_mm = bench_hands.sweep(load_rig(), rate_hz)
    assert 0 < lag_ms <= 15
    assert ripple_mm_s < 40
    assert overshoot_mm < 4 + 200 / rate_hz


@pytest.mark.parametrize("rate_hz", [15, 30, 60, 89, 120])
def test_cycles_with_no_sample_or_two_see_the_same_speed(rate_hz):
    times_s = np.arange(1, 1.5 * rate_hz) / rate_hz
    arrivals_s = np.maximum.accumulate(times_s + np.random.default_rng(0).uniform(0, 0.015, len(times_s)))
    steps = stream([(at, t, displace(REST, TWIST * t)) for at, t in zip(arrivals_s, times_s, strict=True)], 1.4)
    assert np.diff(steps[60:], axis=0) * 90 == pytest.approx(np.tile(TWIST, (len(steps) - 61, 1)), rel=0.01, abs=1e-6)


def test_a_pose_sent_again_is_no_stop():
    # Tracked at 30 Hz and sent at 90 Hz, each message twice.
    samples = [(k / 90, k / 90, displace(REST, TWIST * (k // 3) / 30)) for k in range(1, 135) for _ in range(2)]
    assert np.diff(stream(samples, 1.4)[60:, 0]) * 90 == pytest.approx(0.2, rel=0.01)


def test_a_flipped_quaternion_is_the_same_pose():
    samples = [(k / 90, k / 90, REST * ([1] * 3 + [(-1) ** k] * 4)) for k in range(1, 90)]
    assert np.abs(stream(samples, 1)).max() < 1e-12


def test_the_output_stops_soon_after_the_samples_do():
    steps = stream([(k / 90, k / 90, displace(REST, TWIST * k / 90)) for k in range(1, 91)], 2)
    assert steps[:, 0].max() < 0.2 + 0.01


@pytest.mark.parametrize("speed_m_s", [0.005, 0.05, 0.3])
def test_after_a_move_the_output_rests_within_the_deadband(speed_m_s):
    rng, seconds = np.random.default_rng(1), 0.02 / speed_m_s + 3
    shifts = [np.array([min(speed_m_s * k / 90, 0.02), 0, 0, 0, 0, 0]) for k in range(round(seconds * 90))]
    noise = np.array([5e-4] * 3 + [0] * 3)
    steps = stream([(k / 90, k / 90, displace(REST, rng.normal(s, noise))) for k, s in enumerate(shifts)], seconds)
    assert np.linalg.norm(steps[-1, :3] - [0.02, 0, 0]) < 0.002
    assert np.sqrt(((np.diff(steps[-180:], axis=0) * 90) ** 2).sum(axis=1).mean()) < 0.001


def test_with_no_deadband_and_no_smoothing_a_step_comes_through():
    step = np.array([1e-4, 0, 0, 0, 0, 0])
    samples = [(k / 90, k / 90, displace(REST, step)) for k in range(1, 30)]
    assert stream(samples, 0.3, HandSettings(deadband_m=0, smoothing_s=0))[-1] == pytest.approx(step, abs=1e-9)


@pytest.mark.parametrize("drift", [0.99, 1, 1.001])
def test_the_device_clock_removes_jitter_and_follows_drift(drift):
    clock, rng, times_s = DeviceClock(), np.random.default_rng(0), np.arange(5400) / 90
    errors_s = np.array([clock.local(1.7e9 + drift * t, t + rng.uniform(0, 0.01)) - t for t in times_s])[90:]
    assert np.abs(errors_s).max() < 0.005
    assert np.diff(errors_s).std() < 0.001


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_the_device_clock_survives_a_step(step_s):
    clock = DeviceClock()
    found_s = [clock.local(1.7e9 + k / 90 + step_s * (k > 20), k / 90) for k in range(40)]
    assert found_s == pytest.approx(np.arange(40) / 90, abs=1e-5)
