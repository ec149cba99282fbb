import numpy as np
import pytest

from envs.safety.braking import Braking

DT_S, ACCELERATION_RAD_S2 = 0.01, np.array([10.0, 3.0, 7.0])
BRAKING = Braking(ACCELERATION_RAD_S2, DT_S)
VELOCITIES_RAD_S = [np.array(each) for each in ([0.0, 0.02, -0.05], [1.234, -0.5, 0.071], [-3.01, 2.0, 0.3])]


def stepped_rad(velocity_rad_s):
    """The way covered after 0, 1, 2 ... braking steps."""
    speeds_rad_s = np.abs(velocity_rad_s) - np.arange(1, 100)[:, None] * ACCELERATION_RAD_S2 * DT_S
    return np.vstack([np.zeros(3), np.sign(velocity_rad_s) * speeds_rad_s.clip(0).cumsum(axis=0) * DT_S])


@pytest.mark.parametrize("velocity_rad_s", VELOCITIES_RAD_S)
def test_the_formula_agrees_with_braking_step_by_step(velocity_rad_s):
    way_rad = stepped_rad(velocity_rad_s)
    assert BRAKING.distance_rad(velocity_rad_s, np.arange(100.0)) == pytest.approx(way_rad)
    assert BRAKING.distance_rad(velocity_rad_s) == pytest.approx(way_rad[-1])
    assert (BRAKING.cycles(velocity_rad_s) == np.count_nonzero(np.diff(way_rad, axis=0), axis=0)).all()


@pytest.mark.parametrize("distance_rad", [0, 1e-5, 0.001, 0.0123, 0.5])
def test_the_highest_speed_uses_up_the_distance(distance_rad):
    speed_rad_s = BRAKING.speed_rad_s(distance_rad)
    assert speed_rad_s * DT_S + stepped_rad(speed_rad_s)[-1] == pytest.approx(distance_rad)


def test_the_quick_bound_is_never_short_and_over_by_less_than_a_step():
    for velocity_rad_s in np.random.default_rng(0).normal(size=(100, 3)) * [0.05, 0.5, 2]:
        step_rad = velocity_rad_s * DT_S
        over_steps = (BRAKING.reach_rad(velocity_rad_s) - step_rad - stepped_rad(velocity_rad_s)[-1]) / step_rad
        assert ((over_steps >= 0) & (over_steps < 1)).all()


def test_the_slope_is_that_of_the_distance_and_never_negative():
    velocity_rad_s, half_rad_s = np.array([1.234, -0.5, 0.3]), BRAKING.change_rad_s / 2
    growth_rad = stepped_rad(velocity_rad_s + half_rad_s)[-1] - stepped_rad(velocity_rad_s - half_rad_s)[-1]
    assert BRAKING.slope_s(velocity_rad_s) == pytest.approx(growth_rad / (2 * half_rad_s))
    assert (BRAKING.slope_s(np.zeros(3)) == 0).all()


@pytest.mark.parametrize("velocity_rad_s", VELOCITIES_RAD_S)
def test_the_hard_way_is_a_step_and_all_the_braking_after_it(velocity_rad_s):
    way_rad, expected_rad = BRAKING.hard_way_rad(velocity_rad_s), velocity_rad_s * DT_S + stepped_rad(velocity_rad_s)
    assert way_rad == pytest.approx(expected_rad[: len(way_rad)])
    assert way_rad[-1] == pytest.approx(expected_rad[-1])


@pytest.mark.parametrize("velocity_rad_s", VELOCITIES_RAD_S)
def test_the_even_way_is_that_of_slowing_in_proportion_step_by_step(velocity_rad_s):
    steps_rad_s = [velocity_rad_s]
    while steps_rad_s[-1].any():
        steps_rad_s.append(steps_rad_s[-1] * (1 - 1 / BRAKING.even_cycles(steps_rad_s[-1])))
    assert BRAKING.even_way_rad(velocity_rad_s) == pytest.approx(np.cumsum(steps_rad_s[:-1], axis=0) * DT_S)
    assert (np.abs(np.diff(steps_rad_s, axis=0)) < BRAKING.change_rad_s + 1e-12).all()
