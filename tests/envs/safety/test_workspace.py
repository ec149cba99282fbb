import numpy as np
import pytest

from assets.base.poses import pose_error
from assets.rig import Workspace
from assets.rig_file import load_rig
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind
from envs.safety.limits import JointLimiter
from envs.safety.workspace import GLIDE_M, MAX_PULL_M, WorkspaceCheck, outward_normals, room_m

DT_S, ARM = 1 / 90, load_rig("default").arm("right")
TCP = Kinematics(ARM).tcp_pose
DOWN = np.radians([0, 25, 0, 80, 0, 75, 0])  # The TCP is on the x axis, so J1 moves it along y.
RADIUS_M, J1, J7 = TCP(DOWN)[0], *np.eye(7)[[0, 6]]
BOX, CYLINDER = Limit(LimitKind.WORKSPACE_BOX), Limit(LimitKind.BASE_CYLINDER)


def check_at(joints_rad=DOWN, velocity_rad_s=0 * J1, scale=1.0, **space):
    arm = ARM.model_copy(update={"workspace": Workspace(**space)})
    limiter = JointLimiter(joint_limits(arm), DT_S)
    limiter.reset(joints_rad)
    limiter.velocity_rad_s = velocity_rad_s
    limiter.update_window()
    check = WorkspaceCheck(arm, scale, DT_S)
    check.begin(limiter.window)
    return check, limiter.window


def up_to(y_m):
    return {"max_m": (1, y_m, 1)}


def at_y(y_m):
    return DOWN + J1 * np.arcsin(y_m / RADIUS_M)


def test_room_is_measured_to_each_face_and_shrinks_along_its_normal():
    space, point_m = Workspace(min_m=(0, -1, 0.25), max_m=(1, 2, 3), cylinder_radius_m=0.1), np.array([0.3, 0.4, 0.2])
    rooms_m = room_m(space, point_m)
    assert rooms_m == pytest.approx([0.3, 1.4, -0.05, 0.7, 1.6, 2.8, 0.4])
    for face, normal in enumerate(outward_normals(space, point_m)):
        assert room_m(space, point_m + 0.01 * normal)[face] == pytest.approx(rooms_m[face] - 0.01)


def test_a_cylinder_of_no_radius_is_no_face():
    assert min(room_m(Workspace(cylinder_radius_m=0), [0, 0, 0.5])) == pytest.approx(0.3)


@pytest.mark.parametrize(("now_m", "asked_m"), [(0.08, 0.09), (0.0995, 0.0995), (0.15, 0.15), (0.15, 0.12)])
def test_a_target_that_is_inside_or_no_further_out_than_the_arm_stays(now_m, asked_m):
    target_rad = at_y(asked_m)
    pulled_rad, faces = check_at(at_y(now_m), **up_to(0.1))[0].pulled_in(target_rad)
    assert pulled_rad is target_rad
    assert faces == []


@pytest.mark.parametrize(
    ("now_m", "asked_m", "pulled_m"),
    [(0.08, 0.105, 0.1 - GLIDE_M), (0.08, 0.0998, 0.1 - GLIDE_M), (0.08, 0.2, 0.2 - MAX_PULL_M), (0.15, 0.155, 0.15)],
)
def test_a_target_beyond_a_face_is_moved_straight_back(now_m, asked_m, pulled_m):
    pulled_rad, faces = check_at(at_y(now_m), **up_to(0.1))[0].pulled_in(at_y(asked_m))
    expected_m = TCP(at_y(asked_m))[:3] + np.array([0, pulled_m - asked_m, 0])
    assert TCP(pulled_rad)[:3] == pytest.approx(expected_m, abs=0.05 * (asked_m - pulled_m))
    assert faces == [BOX]


def test_a_target_is_not_moved_while_the_arm_is_far_from_every_face():
    target_rad = at_y(0.2)
    assert check_at(**up_to(0.1))[0].pulled_in(target_rad)[0] is target_rad


def test_a_target_in_the_cylinder_is_moved_away_from_the_base():
    check, _ = check_at(DOWN + np.radians([0, 1, 0, -3, 0, 0, 0]), cylinder_radius_m=RADIUS_M + 0.005)
    pulled_rad, faces = check.pulled_in(DOWN)
    assert TCP(pulled_rad)[0] == pytest.approx(RADIUS_M + 0.005 + GLIDE_M, abs=5e-4)
    assert faces == [CYLINDER]


def test_a_face_that_is_infinitely_far_pulls_nothing():
    assert np.isfinite(check_at(at_y(0.08), cylinder_radius_m=0, **up_to(0.1))[0].pulled_in(at_y(0.11))[0]).all()


def tcp_speeds(velocity_rad_s, joints_rad=DOWN):
    """In metres and radians per second."""
    return np.array(pose_error(TCP(joints_rad), TCP(joints_rad + velocity_rad_s * DT_S))) / DT_S


def test_a_velocity_within_the_tcp_limits_passes_unchanged():
    velocity_rad_s, limits = check_at(velocity_rad_s=J1)[0].slowed(J1)
    assert velocity_rad_s is J1
    assert limits == []


@pytest.mark.parametrize(
    ("joint", "limited", "kind"),
    [
        (J1, {"speed_m_s": RADIUS_M}, LimitKind.TCP_SPEED),
        (J1, {"speed_m_s": 4 * RADIUS_M, "turn_deg_s": 360, "scale": 0.25}, LimitKind.TCP_SPEED),
        (J7, {"turn_deg_s": np.degrees(1)}, LimitKind.TCP_TURN_RATE),
    ],
)
def test_a_faster_one_is_slowed_to_just_under_the_limit(joint, limited, kind):
    velocity_rad_s, limits = check_at(velocity_rad_s=0.99 * joint, **limited)[0].slowed(1.05 * joint)
    assert velocity_rad_s == pytest.approx(0.999 * joint, abs=1e-4)
    assert limits == [Limit(kind)]


def test_an_arm_far_over_the_limit_brakes_no_harder_than_its_joints_may():
    check, window = check_at(velocity_rad_s=2 * J1, speed_m_s=RADIUS_M)
    assert check.slowed(2 * J1)[0] == pytest.approx(window.braking_velocity())


def test_joints_that_cancel_each_other_slow_down_in_proportion():
    # Upright, J1, J3 and J5 turn about one axis. Braking each as hard as it may would turn the tool.
    upright_rad, last_rad_s = np.zeros(7), np.array([1, 0, -0.5, 0, -0.5, 0, 0])
    check, window = check_at(upright_rad, last_rad_s, turn_deg_s=1)
    assert np.degrees(tcp_speeds(window.braking_velocity(), upright_rad)[1]) > 2
    velocity_rad_s, _ = check.slowed(last_rad_s + 0.05 * J1)
    assert np.degrees(tcp_speeds(velocity_rad_s, upright_rad)[1]) == pytest.approx(0.999, abs=1e-4)
    assert (window.clip(velocity_rad_s) == velocity_rad_s).all()


def test_slowing_in_proportion_keeps_the_range_of_a_joint_that_must_brake_harder():
    joints_rad, last_rad_s = DOWN + J7 * (joint_limits(ARM).upper_rad[6] - 0.01), 2 * J1 + 0.5 * J7
    check, window = check_at(joints_rad, last_rad_s, speed_m_s=RADIUS_M)
    assert check.slowed(window.clip(last_rad_s))[0] == pytest.approx(window.braking_velocity())


@pytest.mark.parametrize("speed_rad_s", [0.05, 0.5, 2])
def test_a_step_is_refused_exactly_if_the_braking_after_it_ends_outside(speed_rad_s):
    braking = check_at()[1].braking
    end_m = TCP(DOWN + J1 * speed_rad_s * DT_S + braking.distance_rad(J1 * speed_rad_s))[1]
    assert check_at(**up_to(end_m + 1e-6))[0].breach(J1 * speed_rad_s) is None
    assert check_at(**up_to(end_m - 1e-6))[0].breach(J1 * speed_rad_s) == BOX


@pytest.mark.parametrize("speed_rad_s", [0, 0.05, 0.5, 2])
def test_the_quick_bound_promises_no_more_room_than_braking_leaves(speed_rad_s):
    check, window = check_at(**up_to(0.05))
    end_m = TCP(DOWN + J1 * speed_rad_s * DT_S + window.braking.distance_rad(J1 * speed_rad_s))[1]
    assert check.clear_by_m(J1 * speed_rad_s) <= 0.05 - end_m
    assert (check.clear_by_m(J1 * speed_rad_s) > 0) == (speed_rad_s < 1)


def test_a_way_that_bulges_out_and_ends_inside_is_refused():
    start_rad = DOWN - 0.2 * J1
    assert check_at(start_rad, max_m=(RADIUS_M - 0.001, 1, 1))[0].breach(3 * J1) == BOX
    assert check_at(start_rad, max_m=(RADIUS_M + 0.001, 1, 1))[0].breach(3 * J1) is None


def test_an_arm_that_is_outside_may_stay_or_come_back():
    check, _ = check_at(at_y(0.15), **up_to(0.1))
    assert [check.breach(speed * J1) for speed in (-1, 0, 0.001)] == [None, None, BOX]
    check, _ = check_at(cylinder_radius_m=RADIUS_M + 0.05)
    assert [check.breach(speed * np.eye(7)[3]) for speed in (-0.1, 0.1)] == [None, CYLINDER]


def test_an_arm_on_its_way_back_may_not_swing_out_again():
    # It passes the x axis, where it is least far outside, and would rest less far out than it is now.
    check, _ = check_at(DOWN - 0.3 * J1, min_m=(RADIUS_M + 0.01, -1, 0))
    assert [check.breach(speed * J1) for speed in (1.5, 2.2)] == [None, BOX]


def back_in_against_j5(j5_rad_s):
    """J1 brings the TCP back. J5 is faster and takes it out, by less. Under hard braking it is the last to stop."""
    velocity_rad_s = -0.5 * J1 + j5_rad_s * np.eye(7)[4]
    return check_at(np.radians([0, 25, 0, 80, 0, 30, 0]), velocity_rad_s, **up_to(-0.1))[0], velocity_rad_s


@pytest.mark.parametrize(("j5_rad_s", "breach"), [(0.8, None), (1.2, BOX)])
def test_an_arm_may_come_back_if_even_braking_keeps_its_gain_and_hard_braking_loses_no_more(j5_rad_s, breach):
    check, velocity_rad_s = back_in_against_j5(j5_rad_s)
    assert check.breach(velocity_rad_s) == breach


@pytest.mark.parametrize(("j5_rad_s", "evenly"), [(0, False), (0.8, True), (2.5, False)])
def test_joints_brake_evenly_only_where_that_alone_keeps_the_tcp_from_going_out(j5_rad_s, evenly):
    assert back_in_against_j5(j5_rad_s)[0].must_brake_evenly() == evenly


def test_far_from_every_face_nothing_is_refused_and_braking_is_hard():
    check, _ = check_at(velocity_rad_s=0.1 * J1)
    assert check.breach(0.1 * J1) is None
    assert not check.must_brake_evenly()


@pytest.mark.parametrize("floor_m", [0, 0.5], ids=["inside", "below the floor"])
def test_an_arm_that_hard_braking_keeps_from_going_out_needs_no_room_for_even_braking(floor_m):
    check, window = check_at(min_m=(-1, -1, floor_m), **up_to(0.015))
    velocity_rad_s = 0.5 * J1 + 2 * J7
    assert TCP(DOWN + window.braking.even_way_rad(velocity_rad_s)[-1])[1] > 0.015
    assert check.breach(velocity_rad_s) is None
