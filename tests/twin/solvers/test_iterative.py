import csv
import json
from pathlib import Path

import numpy as np
import pytest

from assets.base.poses import displace, pose_error
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from twin.control.solver import SolveError, SolverSetup
from twin.run import main
from twin.solvers.iteration import Iteration
from twin.solvers.iterative import IterativeSolver

RIG = load_rig("default")
ARM = RIG.arm("right")
KINEMATICS = Kinematics(ARM)
START = ARM.start_rad
POSE = KINEMATICS.tcp_pose(START)
NEAR = displace(POSE, np.array([0.04, 0.03, -0.02, 0.1, 0, 0.1]))
FAR = displace(POSE, np.array([0.9, 0, 0.3, 0, 0, 0]))


def solver(**qp):
    return IterativeSolver(SolverSetup(load_rig("default", {"arms": {"right": {"qp": qp}}}), "right"))


def bent(**degrees):
    joints = START.copy()
    for name, value in degrees.items():
        joints[int(name[1]) - 1] = np.radians(value)
    return joints


def hold(iterative, joints, cycles):
    pose = KINEMATICS.tcp_pose(joints)
    for _ in range(cycles):
        joints, converged = iterative.iterate(pose, joints)
        assert converged
    return joints


def test_converges_to_the_tolerances_and_repeats_exactly():
    results = [solver().iterate(NEAR, START) for _ in range(4)]
    distance_m, angle_rad = pose_error(KINEMATICS.tcp_pose(results[0][0]), NEAR)
    assert distance_m <= 0.002 and angle_rad <= 0.005
    assert all(converged and np.array_equal(joints, results[0][0]) for joints, converged in results)


def test_gives_up_after_thirty_steps():
    steps = []
    _, converged = Iteration(ARM, 1 / 90).run(lambda joints, _: steps.append(1) or joints, NEAR, START)
    assert (len(steps), converged) == (30, False)


@pytest.mark.parametrize(
    ("start", "after"),
    [(START, START[:6]), (START, START * np.nan), (START, START + 0.035), (bent(j2=129.5), bent(j2=130.5))],
)
def test_a_step_that_breaks_a_hard_check_fails(start, after):
    with pytest.raises(SolveError):
        Iteration(ARM, 1 / 90).run(lambda *_: after, NEAR, start)


@pytest.mark.parametrize("target", [POSE * np.nan, POSE * [1, 1, 1, 0, 0, 0, 0], POSE * 2])
def test_refuses_a_bad_target_and_recovers(target):
    iterative = solver()
    with pytest.raises(SolveError, match="target"):
        iterative.iterate(target, START)
    assert np.array_equal(iterative.iterate(NEAR, START)[0], solver().iterate(NEAR, START)[0])


def test_recovers_from_a_qp_without_a_solution():
    iterative = solver()
    with pytest.raises(SolveError):
        iterative.iterate(NEAR, bent(j2=140))
    assert np.array_equal(iterative.iterate(NEAR, START)[0], solver().iterate(NEAR, START)[0])


@pytest.mark.parametrize(("elbow_deg", "floor_deg", "end_deg"), [(82, 10, 10), (82, 20, 20), (-82, 10, -10)])
def test_the_elbow_stops_at_its_floor(elbow_deg, floor_deg, end_deg):
    iterative, joints = solver(j4_min_deg=floor_deg), bent(j4=elbow_deg)
    elbows_deg = []
    for _ in range(4):
        joints, converged = iterative.iterate(FAR, joints)
        elbows_deg.append(np.degrees(joints[3]) * np.sign(end_deg))
    assert not converged
    assert min(elbows_deg) == pytest.approx(abs(end_deg), abs=0.01)


def test_an_elbow_below_its_floor_neither_jumps_nor_falls():
    start = bent(j4=6)
    assert np.allclose(hold(solver(j4_weight=0, manipulability_weight=0), start, 5), start)
    outward = displace(KINEMATICS.tcp_pose(start), np.array([0, 0, 0.01, 0, 0, 0]))
    assert solver().iterate(outward, start)[0][3] >= start[3]


def test_the_guide_draws_j3_gently_toward_its_reference():
    start = bent(j3=-80)
    assert 1 < np.degrees(start[2] - hold(solver(), start, 90)[2]) <= 10
    assert np.allclose(hold(solver(j3_weight=0), start, 90), start)


def test_the_buffer_bends_an_elbow_in_the_warning_zone():
    start = bent(j4=14)
    assert hold(solver(manipulability_weight=0), start, 5)[3] > start[3] + 1e-3
    assert np.allclose(hold(solver(manipulability_weight=0, j4_weight=0), start, 5), start)


def test_manipulability_acts_only_near_a_singularity():
    def volume(joints):
        return np.prod(np.linalg.svd(KINEMATICS.jacobian(joints), compute_uv=False))

    start = bent(j2=-4, j4=60, j6=10)
    assert volume(hold(solver(), start, 30)) > 1.005 * volume(start)
    assert np.allclose(hold(solver(manipulability_weight=0), start, 30), start)
    assert np.allclose(hold(solver(), START, 30), START)


@pytest.mark.parametrize("start_deg", [None, [103.4, -23.2, 90.43, -82, 150.9, 68.1, 11.3]])
def test_no_command_passes_the_floor_when_the_target_leaves_the_reach(start_deg):
    steps = [{"move": {"by_m": [0.35, 0, 0], "seconds": 1.5}}, {"hold": 0.5}]
    steps += [{"move": {"by_m": [-0.35, 0, 0], "seconds": 2}}, {"hold": 1}]
    Path("far.yaml").write_text(json.dumps({"start_deg": start_deg, "steps": steps}))
    main(["--scenario", "far.yaml", "--solver", "iterative", "--trace", "trace.csv"])
    with Path("trace.csv").open() as file:
        elbow_deg = np.degrees([float(row["cmd4"]) for row in csv.DictReader(file) if row["cmd4"]])
    assert 10 <= (elbow_deg * np.sign(elbow_deg[0])).min() < 10.1
    assert abs(elbow_deg[-1]) == pytest.approx(82, abs=2)  # As at the start, so the tool is back.
