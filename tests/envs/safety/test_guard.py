import re

import numpy as np
import pytest
from scipy.spatial import KDTree

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS, Servo
from envs.arms import Arms, Command
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.causes import LimitKind, describe
from envs.safety.collision_check import MAX_BRAKING_S, CollisionCheck, _along
from envs.safety.collisions import CollisionModel
from envs.safety.guard import Guard
from envs.safety.limits import JointLimiter
from envs.safety.workspace import room_m
from experiments import soak
from tests.vendor import LINKS, link_meshes

DOWN = np.radians([0, 25, 0, 80, 0, 75, 0])
SPOKE = np.radians([0, 90, 0, 0, 0, 0, 0])
FREE = soak.UNBOUNDED | {"speed_m_s": 10, "turn_deg_s": 10_000}


def rig_with(*boxes, workspace=FREE, **collisions):
    listed = [{"name": "plate", "pose": [*centre, 0, 0, 0, 1], "size_m": size} for centre, size in boxes]
    arms = {name: {"workspace": workspace, "limits": {"max_lead_deg": 1000}} for name in ("left", "right")}
    return load_rig("default", {"collisions": {"boxes": listed, **collisions}, "arms": arms})


def drive(arms, start, target, cycles=200):
    """Returns the causes that were reported, and whether anything touched."""
    arms.reset(start)
    found, touched = set(), False
    for _ in range(cycles):
        sent = arms.send({name: Command(joints) for name, joints in target.items()})
        arms.finish_cycle()
        found |= {str(limit) for guarded in sent.values() for limit in guarded.limits}
        touched |= bool(arms.world.data.ncon)
    return "\n".join(found), touched


@pytest.mark.parametrize("servo", ["ideal", "slow"])
@pytest.mark.parametrize(
    ("start", "target_deg", "cause"),
    [
        (DOWN, [0, 90, 0, 60, 0, 30, 0], "right jaws near the table"),
        (DOWN, [0, 25, 0, 135, 0, 120, 0], "near right (base_link|link_1)"),
        (np.radians([0, 70, 0, 0, 0, 0, 0]), [170, 70, 0, 0, 0, 0, 0], "left .* near right"),
        (SPOKE, [-170, 90, 0, 0, 0, 0, 0], "near box 'plate'"),
    ],
)
def test_it_brakes_for_joint_commands(servo, start, target_deg, cause):
    plate = ((0, -1.1, 0.24), (0.002, 0.1, 0.3))  # Thin, and met at full speed.
    found, touched = drive(Arms(rig=rig_with(plate), servo=servo), {"right": start}, {"right": np.radians(target_deg)})
    assert re.search(cause, found)
    assert not touched


def test_the_jaws_can_come_within_millimetres_of_the_table():
    arms = Arms(rig=rig_with())
    drive(arms, {"right": DOWN}, {"right": np.radians([0, 60, 0, 60, 0, 60, 0])})
    assert 0.008 < arms.world.tcp_pose("right")[2] < 0.015


def test_an_arm_that_starts_inside_a_margin_can_leave_but_not_go_deeper():
    start = np.radians([0, 35, 0, 75, 0, 70, 0])
    arms = Arms(rig=rig_with())
    arms.reset({"right": start})
    arms = Arms(rig=rig_with(table_height_m=float(arms.world.tcp_pose("right")[2]) - 0.0095))
    drive(arms, {"right": start}, {"right": start + np.radians([0, 5, 0, 0, 0, 0, 0])}, 20)
    assert arms.states["right"].sent.joints_rad == pytest.approx(start, abs=1e-9)
    drive(arms, {"right": start}, {"right": DOWN}, 120)
    assert arms.states["right"].sent.joints_rad == pytest.approx(DOWN)


@pytest.mark.parametrize("servo", ["fast", "slow"])
def test_hostile_targets_take_an_arm_no_deeper_into_a_margin_than_it_started(servo):
    rig, rng = rig_with(margin_m=0.04), np.random.default_rng(0)
    arms, model = Arms(rig=rig, servo=servo), CollisionModel(rig, ["right"])
    apart = filter(CollisionModel(rig_with(), ["right"]).is_clear, DOWN + rng.uniform(-0.9, 0.9, (500, 7)))
    starts = (each for each in apart if model.spare_m(each).min() < -0.01)
    for start in (next(starts) for _ in range(4)):
        arms.reset({"right": start})
        spares_m = []
        for target in np.repeat(start + rng.normal(size=(6, 7)) * 0.6, 12, axis=0):
            spares_m.append(model.spare_m(arms.send({"right": Command(target)})["right"].joints_rad))
            arms.finish_cycle()
        assert (spares_m >= model.spare_m(start) - 1e-9).all()
        assert np.min(spares_m, axis=1).max() > model.spare_m(start).min() + 0.001


def test_one_arm_goes_on_while_the_other_is_blocked():
    arms, free = Arms(arm="both", rig=rig_with()), np.radians([60, 10, 0, 60, 0, 40, 0])
    drive(arms, {"left": DOWN, "right": DOWN}, {"left": free, "right": np.radians([0, 90, 0, 60, 0, 30, 0])}, 80)
    alone = JointLimiter(arms.limits["left"], 1 / 90)
    alone.reset(DOWN)
    assert arms.states["left"].sent.joints_rad == pytest.approx([alone.step(free) for _ in range(80)][-1])
    assert "table" in describe(arms.states["right"].sent.limits)


def guard_of(rig, limiters, servo=SERVO_PRESETS["ideal"]):
    return Guard(rig, limiters, dict.fromkeys(limiters, servo), dict.fromkeys(limiters, 1.0))


def causes(guarded):
    return describe(guarded["right"].limits)


def guard_at(rig, joints, velocity):
    limiter = JointLimiter(joint_limits(rig.arm("right")), rig.dt_s)
    limiter.reset(joints)
    limiter.velocity_rad_s = np.array([velocity, 0, 0, 0, 0, 0, 0.0])
    limiter.update_window()
    return guard_of(rig, {"right": limiter}), limiter


def turned(degrees):
    return SPOKE + np.radians([degrees, 0, 0, 0, 0, 0, 0])


def test_an_obstacle_between_the_lagging_arm_and_its_command_holds_the_command():
    rig = rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1)))
    for measured_deg, blocked in ((-30, False), (30, True)):
        guard, _ = guard_at(rig, turned(-30), 0)
        guarded = guard.apply({"right": turned(-60)}, {"right": turned(measured_deg)})
        assert ("plate" in causes(guarded)) == blocked


def test_an_obstacle_comes_before_the_tcp_speed_limit():
    # Too fast a TCP slows its joints in proportion. Before an obstacle, each brakes as hard as it may.
    rig = rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1)), workspace=FREE | {"speed_m_s": 0.1})
    for measured_deg, blocked in ((-30, False), (30, True)):
        guard, limiter = guard_at(rig, turned(-30), 0)
        limiter.velocity_rad_s = np.array([-0.5, 0, 0, 0, 0, 0, 1.5])
        limiter.update_window()
        hardest_rad_s = limiter.window.braking_velocity()
        guard.apply({"right": turned(-60)}, {"right": turned(measured_deg)})
        assert np.allclose(limiter.velocity_rad_s, hardest_rad_s) == blocked


def test_an_obstacle_that_only_the_braking_path_meets_holds_the_command():
    guard, _ = guard_at(rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1))), turned(15), -3)
    guarded = guard.apply({"right": turned(-170)}, {"right": turned(-30)})
    assert "plate" in causes(guarded)


def test_with_collisions_off_only_the_limits_apply():
    guard, limiter = guard_at(rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1)), enabled=False), turned(15), -3)
    guard.apply({"right": turned(-170)}, {"right": turned(15)})
    assert limiter.velocity_rad_s[0] < -3


def test_an_arm_that_was_pushed_inside_a_margin_can_be_commanded_out():
    guard, limiter = guard_at(rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1))), turned(-12), 0)
    guard.apply({"right": turned(-60)}, {"right": turned(-1.5)})
    assert limiter.velocity_rad_s[0] < -0.05


def test_a_fast_arm_with_room_to_brake_is_not_held_back():
    guard, limiter = guard_at(rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1))), turned(-62), 3)
    guard.apply({"right": turned(170)}, {"right": turned(-62)})
    assert limiter.velocity_rad_s[0] > 3


def test_a_corner_that_only_the_lagging_arm_would_cut_holds_the_command():
    # The commands went up and then across. The arm is still at the bottom, and will pass inside the corner.
    rig = rig_with(((0.66, -0.44, 0.59), (0.01, 0.01, 0.01)))
    corner, end = SPOKE - np.radians([0, 40, 0, 0, 0, 0, 0]), np.radians([-40, 50, 0, 0, 0, 0, 0])
    for servo, blocked in ((Servo(delay_s=0.3, lag_s=0.25), True), (SERVO_PRESETS["ideal"], False)):
        limiter = JointLimiter(joint_limits(rig.arm("right")), rig.dt_s)
        limiter.reset(end)
        limiter._recent_rad.extend([corner] * 40)
        guarded = guard_of(rig, {"right": limiter}, servo).apply({"right": end - 0.1}, {"right": SPOKE})
        assert ("plate" in causes(guarded)) == blocked


def test_an_arm_inside_a_margin_takes_no_step_deeper_on_its_way_out():
    # The side of the jaws passes the edge of a pin, and is past its nearest within the next steps.
    rig = rig_with(((0.75, -0.35, 0.2405 + 0.016), (0.01, 0.001, 0.004)))
    guard, _ = guard_at(rig, turned(-4.2), 1.5)
    guarded = guard.apply({"right": turned(90)}, {"right": turned(-4.2)})
    assert "plate" in causes(guarded)


def checked_poses(guard, target, measured):
    """Every pose that one cycle looks at, and the command that it gives."""
    poses, is_clear = [], guard._collisions._model.is_clear
    guard._collisions._clearance.at_least_m = lambda *_: 0.0
    guard._collisions._model.is_clear = lambda joints: poses.append(joints.copy()) or is_clear(joints)
    command = guard.apply({"right": target}, {"right": measured})["right"].joints_rad
    return np.array(poses), command


def test_inside_a_margin_the_next_command_is_checked_and_the_way_finely():
    rig = rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1)))
    guard, limiter = guard_at(rig, turned(-1.2), -0.8)
    poses, command = checked_poses(guard, turned(-90), turned(-1.2))
    assert limiter.velocity_rad_s[0] < -0.8
    assert (poses == command).all(axis=1).any()
    assert np.diff(np.sort(poses[:, 0])).max() * 0.8 < 0.005


def test_the_lagging_path_ends_where_the_commands_rest():
    rig = rig_with()
    limiter = guard_at(rig, SPOKE, -0.8)[1]
    poses, _ = checked_poses(guard_of(rig, {"right": limiter}, SERVO_PRESETS["slow"]), turned(-90), SPOKE)
    limiter.update_window()
    assert limiter.window.resting_rad()[0] - 1e-3 < poses[:, 0].min() < poses[:, 0].max() <= 0


def facing_arms(left_deg, right_deg):
    rig = rig_with()
    limiters = {name: JointLimiter(joint_limits(rig.arm(name)), rig.dt_s) for name in ("left", "right")}
    for limiter, degrees in zip(limiters.values(), (left_deg, right_deg), strict=True):
        limiter.reset(turned(degrees))
    return guard_of(rig, limiters), limiters["right"]


def test_an_arm_keeps_out_of_the_place_that_the_other_has_not_left_yet():
    # Moving together they would never meet, but the left one may be stopped at any moment.
    guard, _ = facing_arms(40, 45)
    guarded = guard.apply({"left": turned(40), "right": turned(60)}, {"left": turned(-45), "right": turned(-40)})
    assert "near left" in causes(guarded)


def test_an_arm_keeps_out_of_where_a_stopped_one_will_coast():
    for step_deg, blocked in ((0, False), (1.9, True), (90, False)):
        guard, right = facing_arms(0, 45)
        for left_deg in (step_deg, 0):
            guarded = guard.apply({"right": turned(60)}, {"left": turned(left_deg), "right": turned(45)})
            right.update_window()
        assert ("near left" in causes(guarded)) == blocked


def unlike_arms(rig, right_servo):
    """The left arm is ideal, and so is the last joint of the right one."""
    limiters = {name: JointLimiter(joint_limits(config), rig.dt_s) for name, config in rig.arms.items()}
    limiters["right"].reset(turned(-30))
    delay_s, lag_s = (each * 6 + (0.0,) for each in (right_servo.delay_s, right_servo.lag_s))
    return limiters, {"left": SERVO_PRESETS["ideal"], "right": Servo(delay_s=delay_s, lag_s=lag_s)}


def test_commands_that_only_the_slower_arm_has_yet_to_follow_are_checked():
    # They went through the plate and came back, all within the delay.
    rig = rig_with(((0.75, -0.35, 0.24), (0.05, 0.002, 0.1)))
    limiters, servos = unlike_arms(rig, Servo(delay_s=0.4, lag_s=0.05))
    measured = {"left": rig.arm("left").start_rad, "right": turned(-30)}
    limiters["left"].reset(measured["left"])
    guard = Guard(rig, limiters, servos, dict.fromkeys(limiters, 1.0))
    assert guard.apply(measured, measured)["right"].clear_by_m > 0
    limiters["right"]._recent_rad.extend([turned(10)] * 40)
    assert "plate" in causes(guard.apply(measured | {"right": turned(-60)}, measured))


def test_the_lagging_path_outlasts_the_longest_delay():
    rig = rig_with()
    path = CollisionCheck(rig, *unlike_arms(rig, Servo(delay_s=0.9, lag_s=0.03)))._lagging["right"]
    braking_rad = np.tile(SPOKE, (path._weights.shape[1] - path.pending - 1, 1))
    assert path.joints_rad(turned(-30), braking_rad)[-1] == pytest.approx(SPOKE, abs=1e-3)


@pytest.mark.parametrize(("braking_s", "followed_s"), [(0.5, 0.5), (1000, MAX_BRAKING_S)])
def test_braking_is_followed_cycle_by_cycle_for_as_long_as_it_lasts_up_to_a_bound(braking_s, followed_s):
    rig = rig_with()
    limits = joint_limits(rig.arm("right"))
    limiter = JointLimiter(limits._replace(acceleration_rad_s2=limits.speed_rad_s / braking_s), rig.dt_s)
    check = CollisionCheck(rig, {"right": limiter}, {"right": SERVO_PRESETS["ideal"]})
    assert check._cycles[-1] * rig.dt_s == pytest.approx(followed_s, abs=1.5 * rig.dt_s)


def test_a_checked_pose_that_rounding_puts_on_the_last_corner_is_that_corner():
    assert _along(np.array([[0.0], [0.4]]), np.ones(1), 0.1)[:, 0] == pytest.approx([0.1, 0.2, 0.3, 0.4])


def test_distance_gradients_match_finite_differences():
    model = CollisionModel(rig_with(), ["left", "right"], reach_m=0.3)
    joints = np.radians([-60, 40, 10, 70, 20, 60, 0, 70, 35, -10, 80, 15, 50, 30])
    near, step = model.nearby(joints), 1e-7 * np.random.default_rng(0).normal(size=14)
    moved = model.nearby(joints + step)
    assert len(near.pairs) > 20
    assert np.median(np.abs(moved.spare_m - near.spare_m - near.gradient_m_rad @ step)) < 1e-12


@pytest.mark.parametrize("seed", [*range(6), 40])  # The last is calm, and must not chatter either.
def test_hostile_targets_pass_no_limit_and_touch_nothing(seed):
    found = soak.episode(seed)
    assert soak.faults(found) == {}
    assert found["avoiding"] > 50


@pytest.mark.parametrize("seed", [6, 7], ids=["poses", "joints"])
def test_hostile_targets_do_not_leave_a_narrow_workspace(seed):
    rooms_m = []

    def watch(arms):
        for name, config in arms.configs.items():
            rooms_m.append(min(room_m(config.workspace, arms.world.tcp_pose(name).tolist())))

    found = soak.episode(seed, watch)
    assert soak.faults(found) == {}
    assert found["at the workspace"] > 200
    assert (np.abs(rooms_m) < 0.003).sum() > 100


def test_the_vendors_meshes_stay_clear_too(shared):
    meshes, gaps_m, cycles = link_meshes(shared), [], iter(range(10**6))

    def watch(arms):
        if next(cycles) % 50:
            return
        bodies = {
            (arm, i): arms.world.data.body(f"{arm}/{link}") for arm in arms.rig.arms for i, link in enumerate(LINKS)
        }
        clouds = {key: meshes[key[1]] @ body.xmat.reshape(3, 3).T + body.xpos for key, body in bodies.items()}
        gaps_m.extend(cloud[:, 2].min() for key, cloud in clouds.items() if key[1])
        for (arm, link), cloud in clouds.items():
            others = [each for key, each in clouds.items() if key > (arm, link + 1)]
            if others:
                gaps_m.append(KDTree(cloud).query(np.vstack(others), distance_upper_bound=0.02)[0].min())

    soak.episode(13, watch)  # Joint actions for both arms, with no workspace to keep them from anything.
    assert min(gaps_m) > 0.005


def tcp_path(workspace, target, **collisions):
    """The TCP of each command on the way from DOWN, and the kinds of limit that were reported."""
    rig = rig_with(workspace=FREE | workspace, **collisions)
    (guard, limiter), tcp_pose = guard_at(rig, DOWN, 0), Kinematics(rig.arm("right")).tcp_pose
    points_m, kinds = [], set()
    for _ in range(90):
        guarded = guard.apply({"right": target}, {"right": limiter.position_rad})["right"]
        limiter.update_window()
        points_m.append(tcp_pose(guarded.joints_rad)[:3])
        kinds |= {limit.kind for limit in guarded.limits}
    return np.array(points_m), kinds


@pytest.mark.parametrize("enabled", [True, False], ids=["collisions", "no collisions"])
def test_joint_commands_keep_the_workspace_and_the_tcp_speed(enabled):
    space = {"max_m": [2, 0.15, 2], "speed_m_s": 0.3}
    points_m, kinds = tcp_path(space, DOWN + np.radians([60, 0, 0, 0, 0, 0, 0]), enabled=enabled)
    assert 0.149 < points_m[:, 1].max() <= 0.15
    assert 0.29 < np.linalg.norm(np.diff(points_m, axis=0), axis=1).max() * 90 <= 0.3
    assert kinds >= {LimitKind.WORKSPACE_BOX, LimitKind.TCP_SPEED}


def coming_back(*boxes):
    """J1 brings the TCP back toward the workspace. J5 is faster, and takes it out by less."""
    rig = rig_with(*boxes, workspace=FREE | {"max_m": [2, -0.1, 2]})
    guard, limiter = guard_at(rig, np.radians([0, 25, 0, 80, 0, 30, 0]), 0)
    limiter.velocity_rad_s = np.array([-0.5, 0, 0, 0, 0.8, 0, 0])
    limiter.update_window()
    return guard, limiter, Kinematics(rig.arm("right")).tcp_pose


def test_an_arm_that_is_held_on_its_way_back_in_does_not_turn_outward():
    guard, limiter, tcp_pose = coming_back()
    outward_rad, ys_m = limiter.position_rad + np.radians([60, 0, 0, 0, 90, 0, 0]), []
    for _ in range(30):
        ys_m.append(tcp_pose(limiter.position_rad)[1])
        guard.apply({"right": outward_rad}, {"right": limiter.position_rad})
        limiter.update_window()
    assert np.diff(ys_m).max() < 1e-9
    assert not limiter.velocity_rad_s.any()


def test_an_obstacle_comes_before_even_braking():
    guard, limiter, _ = coming_back(((0.3, -0.6, 0.24), (0.3, 0.002, 0.3)))
    hardest_rad_s = limiter.window.braking_velocity()
    behind_the_plate_rad = limiter.position_rad - np.radians([90, 0, 0, 0, 0, 0, 0])
    guarded = guard.apply({"right": limiter.position_rad}, {"right": behind_the_plate_rad})
    assert "plate" in causes(guarded)
    assert limiter.velocity_rad_s == pytest.approx(hardest_rad_s)
