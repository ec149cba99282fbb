from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from assets.base.poses import displace, interpolate, pose_error
from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from experiments.benchmark.stops import measure_stops
from experiments.hand_motions import hand_motions
from experiments.holds import random_holds
from experiments.replay import replay
from tests.checks import assert_within_limits
from twin.app.options import RunOptions
from twin.app.runner import run as run_twin
from twin.control.solver import SolverSetup
from twin.scenario.loader import Scenario, load_scenario
from twin.scenario.motion import Motion
from twin.scenario.script import smooth_progress
from twin.solvers.predictive.solver import PredictiveSolver
from twin.solvers.table import make_solver

RIG = load_rig("default")
FK = Kinematics(RIG.arm("right")).tcp_pose
DOWN = np.radians([0, 25, 0, 80, 0, 75, 0])


def play(scenario, servo="fast", rig=RIG, model="true"):
    arms = Arms(rig=rig, servo=servo)
    setup = SolverSetup(rig, "right", arms.servos["right"] if model == "true" else model)
    return replay(arms, PredictiveSolver(setup), scenario)


def through(start_rad, *legs):
    """Each leg is a pose or a step from the last, the seconds to get there, and the seconds to stay."""
    poses = [FK(start_rad)[None]]
    for goal, move_s, stay_s in legs:
        last = poses[-1][-1]
        end = np.array(goal, float) if len(goal) == 7 else displace(last, np.array(goal, float))
        poses.append(interpolate(last, end, [*smooth_progress(round(move_s * 90)), *[1] * round(stay_s * 90)]))
    path = np.vstack(poses)
    return Scenario(Path("test"), Motion(np.arange(len(path)) / 90, path), start_rad)


def speeds_deg_s(run):
    return np.degrees(np.abs(np.diff(run.commands_rad, axis=0)).max(axis=1)) * 90


def test_recorded_human_motion_is_followed_closely_and_inside_the_limits(shared):
    runs = [play(load_scenario(path, RIG, "right")) for path in sorted(shared.glob("motions/*.yaml"))]
    position_mm, orientation_deg = np.exp(
        np.log(np.sqrt([(run.errors() ** 2).mean(axis=0) for run in runs])).mean(axis=0)
    )
    assert (len(runs), position_mm < 2.25, orientation_deg < 0.53) == (10, True, True)
    for run in runs:
        assert_within_limits(run.commands_rad, Arms().limits["right"])


def test_commands_do_not_depend_on_later_targets_and_come_to_rest():
    (scenario,) = hand_motions(RIG, "right", "careful", 1, seed=5, seconds=4)
    poses = scenario.motion.poses.copy()
    poses[150:] = poses[149]
    whole, cut = play(scenario), play(replace(scenario, motion=replace(scenario.motion, poses=poses)))
    assert (whole.commands_rad[:150] == cut.commands_rad[:150]).all()
    assert (whole.commands_rad[155] != cut.commands_rad[155]).any()
    assert speeds_deg_s(cut)[149 + 135 :].max() < 0.05


@pytest.mark.parametrize(
    ("servo", "smooth_mm", "abrupt_mm"), [("ideal", 3.5, 8.1), ("fast", 4.1, 9.8), ("slow", 6.3, 9.6)]
)
def test_overshoot(servo, smooth_mm, abrupt_mm):
    arms = Arms(servo=servo)
    solver = make_solver("predictive", arms, "right")
    assert measure_stops(arms, solver, smooth=True).overshoot_mm <= smooth_mm
    assert measure_stops(arms, solver, smooth=False).overshoot_mm <= abrupt_mm


def test_most_holds_are_met_on_the_slow_servo_with_no_lead_limit():
    rig = load_rig("default", {"arms": {"right": {"limits": {"max_lead_deg": 1000}}}})
    errors = np.array(
        [play(hold.scenario, "slow", rig).errors()[-1] for hold in random_holds(RIG, "right", 15, seed=9)]
    )
    assert (errors <= [5, 2]).all(axis=1).mean() >= 0.8


@pytest.mark.parametrize("preset", ["fast", "slow"])
@pytest.mark.parametrize("factor", [0.5, 2, None])
def test_a_wrong_servo_model_converges_without_oscillating(preset, factor):
    model, step = SERVO_PRESETS[preset], np.array([0.08, -0.06, 0.05, 0.2, -0.2, 0.3])
    run = play(through(DOWN, (step, 0.8, 6)), model.scaled(factor or 1), model=factor and model)
    along_mm = (run.tcp_poses[72:, :3] - run.targets[-1, :3]) @ step[:3] / np.linalg.norm(step[:3]) * 1e3
    assert np.count_nonzero(np.diff(np.sign(along_mm[np.abs(along_mm) > 1]))) <= 1
    assert (run.errors()[-1] < [0.5, 0.1]).all()
    assert speeds_deg_s(run)[-45:].max() < 0.05


@pytest.mark.parametrize(
    "start_deg", [[0] * 7, [20, 60, 30, 0, 10, 0, 0], [179, 25, 0, 80, 0, 129, 0]], ids=["zero", "straight", "outside"]
)
def test_it_starts_from_an_awkward_pose_without_a_jump(start_deg):
    start = np.radians(start_deg)
    assert speeds_deg_s(play(through(start, (np.zeros(6), 0.3, 0)))).max() < 1e-3
    goal = FK(np.clip(start, -2.9, 2.9) * [1, 1, 1, 0.5, 1, 0.8, 1] + np.radians([0, -15, 0, 30, 0, -15, 0]))
    unbounded = load_rig("default", {"arms": {"right": {"workspace": {"cylinder_radius_m": 0, "min_m": [-1, -1, 0]}}}})
    run = play(through(start, (goal, 2, 1)), rig=unbounded)
    assert speeds_deg_s(run).max() < 90
    assert (run.errors()[-1] < [1, 0.2]).all()


@pytest.mark.parametrize(
    ("start_deg", "end_deg"),
    [([0, 40, 0, 70, 0, 30, 0], [0, 40, 2, 70, 3, -30, 0]), ([0, -25, 0, 105, 0, 30, 0], [2, -60, 1, 105, 0, 45, 0])],
    ids=["wrist", "shoulder"],
)
def test_it_passes_near_a_singularity_without_freezing(start_deg, end_deg):
    start = np.radians(start_deg)
    run = play(through(start, (FK(np.radians(end_deg)), 2.5, 0.6)))
    assert (run.errors().max(axis=0) < [5, 2]).all()
    assert (run.errors()[-1] < [0.5, 0.1]).all()


@pytest.mark.parametrize("servo", ["fast", "slow"])
def test_out_of_reach_it_rests_at_the_nearest_pose_and_comes_back(servo):
    start = np.radians([0, 30, 0, 80, 0, -20, 0])
    far = np.array([0.85, 0, 0.2405, *FK(start)[3:]])
    run = play(through(start, (far, 1.5, 4), (FK(start), 1.5, 4)), servo)
    assert run.errors()[490, 0] == pytest.approx(850 - 770, abs=5)
    assert speeds_deg_s(run)[470:490].max() < 0.05
    assert run.commands_rad[:, 3].min() > 0
    assert (run.errors()[-1] < [1, 0.2]).all()


def test_it_slides_along_a_box_and_says_so():
    x, y, z = FK(DOWN)[:3].tolist()
    box = {"name": "slab", "pose": [x, y - 0.35, z - 0.06, 0, 0, 0, 1], "size_m": [0.2, 0.5, 0.04]}
    rig = load_rig("default", {"collisions": {"boxes": [box]}})
    Path("slide.yaml").write_text(
        "start_deg: [0, 25, 0, 80, 0, 75, 0]\n"
        "steps: [move: {by_m: [0, 0, -0.05], seconds: 0.7}, move: {by_m: [0, 0.15, 0], seconds: 1.5}, hold: 1.6]"
    )
    played = play(load_scenario("slide.yaml", rig, "right"), rig=rig)
    offsets_m = played.tcp_poses[:, :3] - played.targets[:, :3]
    assert np.abs(offsets_m[:, :2]).max() < 0.008
    assert offsets_m[-1, 2] == pytest.approx(0.031, abs=0.004)
    assert speeds_deg_s(played)[-5:].max() < 0.05
    assert (
        "collision: right jaws near box 'slab'"
        in run_twin(RunOptions(scenario="slide.yaml"), rig).arms["right"].limited_cycles
    )


def test_a_steady_offset_in_the_drives_is_corrected():
    arms = Arms()
    arm = arms.world.arms["right"]
    send = arm.send
    arm.send = lambda joints: send(joints + np.radians(0.3))
    run = replay(arms, make_solver("predictive", arms, "right"), through(DOWN, (np.zeros(6), 0.1, 8)))
    assert run.errors()[20, 0] > 2
    assert pose_error(run.tcp_poses[-1], run.targets[-1])[0] < 5e-4
