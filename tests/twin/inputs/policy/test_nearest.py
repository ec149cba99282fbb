import numpy as np
import pytest

from twin.inputs.policy.nearest import MARGIN_RAD, NearestNeighbours, colour_blobs

PROGRESS = np.linspace(0, 1, 30)


def reaching(goals):
    """Episodes in which one joint goes from zero to a goal that the second feature shows."""
    actions = [goal * PROGRESS[:, np.newaxis] for goal in goals]
    features = [np.column_stack([rows, np.full(30, goal)]) for rows, goal in zip(actions, goals, strict=True)]
    return NearestNeighbours([False], features, actions, horizon=40)


def test_a_recorded_frame_gives_what_followed_it_held_at_the_end():
    chunk = reaching([0.4, 0.5, 0.6]).chunk(np.array([0.5 * PROGRESS[10], 0.5]))
    np.testing.assert_allclose(chunk[:, 0], 0.5 * np.pad(PROGRESS[10:], (0, 20), "edge"), atol=1e-6)


@pytest.mark.parametrize("goal", [0.43, 0.64])
def test_it_reaches_goals_between_and_just_outside_the_demonstrated_ones(goal):
    assert reaching([0.4, 0.5, 0.6]).chunk(np.array([0, goal]))[-1, 0] == pytest.approx(goal, abs=0.003)


def test_nothing_takes_it_far_past_the_demonstrations():
    policy = reaching([0.4, 0.5, 0.6])
    assert max(policy.chunk(np.array([0, goal])).max() for goal in (1, 2, 900)) <= 0.6 + MARGIN_RAD


def test_a_still_demonstration_is_answered():
    policy = NearestNeighbours([False], [np.ones((20, 1))], [np.ones((20, 1))], horizon=2)
    np.testing.assert_allclose(policy.chunk(np.ones(1)), 1)


def test_blobs_find_a_red_thing_and_ignore_grey():
    rgb = np.full((480, 640, 3), 130, np.uint8)
    assert np.abs(colour_blobs(rgb)).max() < 0.01
    rgb[100:140, 460:500] = (230, 20, 20)
    x, y, size = colour_blobs(rgb).reshape(3, 3)
    assert (x[0], y[0]) == pytest.approx((0.25, -0.25), abs=0.01)
    assert size[0] > 10 * size[1]
