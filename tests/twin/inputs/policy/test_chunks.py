import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.settings.policy import PolicySettings
from envs.env import ArmEnv
from twin.inputs.policy.chunks import Aligned, Chase, GripperSwitch, due_times_s

SETTINGS = PolicySettings()
DT_S = 1 / 90


def chunk(observed_s, angle_rad, rows=50):
    """One joint, which follows a function of time, and a width."""
    times_s = due_times_s(observed_s, rows, SETTINGS)
    return times_s, np.column_stack([np.broadcast_to(angle_rad(times_s), rows), np.full(rows, 0.08)])


def play(angle_of_chunk, rows=50, seconds=3):
    """A chunk every 0.2 s, each 0.1 s after its observation."""
    follower, angles_rad = Aligned(SETTINGS, 0.0, np.zeros(2)), []
    for index in range(90 * seconds):
        now_s = index * DT_S
        if index % 18 == 9:
            follower.add(now_s, *chunk(now_s - 0.1, angle_of_chunk(index // 18), rows))
        angles_rad.append(follower.target(now_s)[0])
    return np.array(angles_rad)


def test_a_row_is_due_its_index_plus_the_look_ahead_after_the_observation():
    np.testing.assert_allclose(due_times_s(5.0, 3, SETTINGS), [5 + 10 / 30, 5 + 11 / 30, 5 + 12 / 30])


@pytest.mark.parametrize("rows", [1, 10, 50])
def test_chunks_that_agree_are_played_on_time(rows):
    angles_rad = play(lambda _: lambda t_s: 0.3 * t_s, rows)
    np.testing.assert_allclose(angles_rad[45:], 0.3 * np.arange(45, 270) * DT_S, atol=1e-9)


def test_chunks_that_disagree_are_blended():
    angles_rad = play(lambda number: lambda t_s: 0.3 * t_s + 0.02 * (-1) ** number)
    speeds_rad_s = np.diff(angles_rad[45:]) / DT_S
    assert 0.15 < speeds_rad_s.min() < speeds_rad_s.max() < 0.45


def test_a_far_chunk_is_joined_at_a_walk():
    angles_rad = play(lambda _: lambda t_s: 1.5, seconds=5)
    assert np.diff(angles_rad).max() / DT_S < 1.3 * np.radians(SETTINGS.catch_up_deg_s)
    assert angles_rad[-1] == pytest.approx(1.5)


@pytest.mark.parametrize("count", [15, 50])
@pytest.mark.parametrize("delay_s", [0.08, 0.3])
def test_field_report_20_the_arm_does_not_pause_between_chunks(delay_s, count):
    env = ArmEnv(rig="default")
    state, _ = env.reset()
    follower, angles_rad, pending, asked_s = Aligned(SETTINGS, 0.0, state), [], None, -1.0
    for index in range(360):
        now_s = index * DT_S
        if pending and now_s >= asked_s + delay_s:
            follower.add(now_s, *pending)
            pending = None
        if not pending and now_s >= asked_s + 0.2:
            asked_s, times_s, rows = now_s, due_times_s(now_s, count, SETTINGS), np.tile(state, (count, 1))
            rows[:, 6] += 0.4 * (times_s - now_s)
            pending = times_s, rows
        state = env.step(follower.target(now_s))[0]
        angles_rad.append(state[6])
    shares = np.diff(angles_rad) / DT_S / 0.4
    assert shares[45:].min() > 0.5
    assert shares[270:].min() > 0.9


def test_chase_heads_for_row_ten_at_a_tenth_of_full_dynamics():
    arm = load_rig("default").arm("right")
    start = np.append(arm.start_rad, 0.08)
    rows = start + np.outer(np.arange(50), [0, 0, 0, 0, 0, 0, 0.05, -0.001])
    follower = Chase(SETTINGS, arm, DT_S, start)
    follower.add(0.0, due_times_s(0.0, 50, SETTINGS), rows)
    targets = np.array([follower.target(index * DT_S) for index in range(270)])
    np.testing.assert_allclose(targets[-1], rows[10], atol=1e-6)
    assert np.degrees(np.diff(targets[:, 6]).max()) / DT_S == pytest.approx(18, rel=0.01)
    assert np.degrees(np.abs(np.diff(targets[:, 6], 2)).max()) / DT_S**2 == pytest.approx(30)


def test_the_gripper_closes_under_four_centimetres_and_does_not_chatter():
    switch = GripperSwitch(SETTINGS, stroke_m=0.08, width_m=0.08)
    widths_m = [0.08, 0.04, 0.039, 0.041, 0.039, 0.049, 0.051, 0.045, 0.041]
    assert [switch.opening(width_m) for width_m in widths_m] == [None, None, 0, 0, 0, 0, 1, 1, 1]


def test_a_gripper_that_holds_something_is_left_alone_and_a_half_open_one_is_opened():
    assert GripperSwitch(SETTINGS, stroke_m=0.08, width_m=0.05).opening(0.08) == 1
    assert GripperSwitch(SETTINGS, stroke_m=0.08, width_m=0.028).opening(0.028) is None


def test_a_narrow_tool_can_close_and_open_again():
    switch = GripperSwitch(SETTINGS, stroke_m=0.04, width_m=0.0399)
    assert [switch.opening(width_m) for width_m in (0.0399, 0.028, 0.0399)] == [None, 0, 1]
