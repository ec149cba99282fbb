"""The RM65 against the vendor's model and the SDK's kinematics, and the variants of both arms against the latter."""

import json
import subprocess
import sys

import numpy as np
import pytest

from assets.base.libraries import pin
from assets.base.poses import compose, inverse, pose_error
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from hw.emulators.realman_models import BY_JOINT_COUNT
from tests.vendor import link_meshes
from twin.app.options import RunOptions
from twin.app.runner import run

ARM = load_rig("rm65").arm("right")
SDK_VARIANTS = ["B", "ZF", "6F", "6FB", "B-V", "6FB-V"]  # In the order of its enum.
# The SDK has one model per process, which any connection would change.
SDK_SCRIPT = """
import json, sys
from Robotic_Arm.rm_robot_interface import *
model, rows = json.load(sys.stdin)
found = []
for variant in rm_force_type_e:
    algo = Algo(rm_robot_arm_model_e[model], variant)
    found.append([algo.rm_algo_forward_kinematics(row, 0) for row in rows])
print(json.dumps(found))
"""


def random_joints(arm):
    chain = arm.robot.chain
    return np.random.default_rng(0).uniform(chain.lower_rad, chain.upper_rad, (30, len(chain.lower_rad)))


def flanges(arm):
    kinematics = Kinematics(arm)
    return np.array([compose(kinematics.tcp_pose(row), inverse(arm.tool.tcp)) for row in random_joints(arm)])


def assert_same_poses(ours, theirs, metres):
    distances_m, angles_rad = pose_error(ours, theirs)
    assert distances_m.max() < metres and angles_rad.max() < 1e-4


@pytest.mark.parametrize(("rig", "model"), [("rm65", "RM_MODEL_RM_65_E"), ("default", "RM_MODEL_RM_75_E")])
def test_each_variants_flange_is_the_sdks_in_the_twin_and_in_the_emulator(rig, model):
    pytest.importorskip("Robotic_Arm")
    rows_deg = np.degrees(random_joints(load_rig(rig).arm("right")))
    asked = json.dumps([model, rows_deg.tolist()])
    done = subprocess.run([sys.executable, "-c", SDK_SCRIPT], input=asked, capture_output=True, text=True, check=True)
    found = np.array(json.loads(done.stdout.splitlines()[-1]))[..., [0, 1, 2, 4, 5, 6, 3]]
    for variant, theirs in zip(SDK_VARIANTS, found, strict=True):
        arm = load_rig(rig, {"arms": {"right": {"robot": {"variant": variant}}}}).arm("right")
        emulated = BY_JOINT_COUNT[rows_deg.shape[1]].with_flange(variant)
        assert_same_poses(flanges(arm), theirs, 1e-6)
        assert_same_poses(np.array([emulated.flange_pose(row) for row in rows_deg]), theirs, 1e-6)


def test_kinematics_and_ranges_are_those_of_the_vendors_urdf(shared):
    urdf = str(shared / "reference/rm65-b/RM65-B.urdf")
    theirs = load_rig("rm65", {"arms": {"right": {"robot": {"urdf": urdf}}}}).arm("right")
    kinematics, rows = Kinematics(theirs), random_joints(ARM)
    ours = np.array([Kinematics(ARM).tcp_pose(row) for row in rows])
    assert_same_poses(ours, np.array([kinematics.tcp_pose(row) for row in rows]), 1e-5)
    assert ARM.robot.chain.upper_rad == pytest.approx(theirs.robot.chain.upper_rad, abs=0.004)
    assert pin.computeTotalMass(Kinematics(ARM).model) == pytest.approx(
        pin.computeTotalMass(kinematics.model), abs=0.01
    )


def test_the_capsules_enclose_the_vendors_meshes(shared):
    frames = Kinematics(ARM).joint_frames(np.zeros(6))
    for link, (points, frame) in enumerate(zip(link_meshes(shared, "rm65-b"), frames, strict=True)):
        inside = np.zeros(len(points), bool)
        for capsule in (each for each in ARM.robot.capsules if each.link == link):
            offsets = points @ frame[:3, :3].T + frame[:3, 3] - capsule.start_m
            axis = np.subtract(capsule.end_m, capsule.start_m)
            along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
            inside |= np.linalg.norm(offsets - along[:, None] * axis, axis=1) < capsule.radius_m
        assert inside.all()


@pytest.mark.parametrize("solver", ["predictive", "iterative", "single-step"])
def test_each_solver_plays_the_reaches(solver):
    assert run(RunOptions(rig="rm65", scenario="reach_hold", solver=solver, servo="ideal")).exit_code == 0
