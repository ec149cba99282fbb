import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import placo
import pytest

from assets.base.errors import InputError
from assets.base.libraries import pin
from assets.base.poses import to_matrix
from assets.rig_file import load_rig
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from tests.vendor import link_meshes
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.solvers.placo_model import JOINTS, PlacoModel

ARM = load_rig("default").arm("right")
CHAIN, URDF = ARM.robot.chain, str(ARM.robot.urdf)
POSES_RAD = np.random.default_rng(0).uniform(CHAIN.lower_rad, CHAIN.upper_rad, (200, 7))


def flanges(urdf):
    model = pin.buildModelFromUrdf(str(urdf))
    data, found = model.createData(), []
    for joints in POSES_RAD:
        pin.framesForwardKinematics(model, data, joints)
        found.append(data.oMf[model.getFrameId("link_7")].homogeneous)
    return np.array(found)


def test_ranges_and_masses_are_the_published_ones():
    assert np.degrees(CHAIN.upper_rad) == pytest.approx([178, 130, 178, 135, 178, 128, 360])
    assert (CHAIN.lower_rad == -CHAIN.upper_rad).all()
    assert (CHAIN.speed_rad_s == 3.14).all()
    assert pin.computeTotalMass(pin.buildModelFromUrdf(URDF)) == pytest.approx(5.914)


def test_placo_and_mujoco_load_the_file_and_agree_to_a_micrometre():
    robot = placo.RobotWrapper(URDF, placo.Flags.ignore_collisions)
    model = mujoco.MjModel.from_xml_path(URDF)
    data = mujoco.MjData(model)
    assert list(robot.joint_names()) == [f"joint_{i}" for i in range(1, 8)]
    for joints in POSES_RAD:
        robot.state.q[JOINTS] = data.qpos[:] = joints
        robot.update_kinematics()
        mujoco.mj_kinematics(model, data)
        flange = robot.get_T_world_frame("link_7")
        assert np.linalg.norm(flange[:3, 3] - data.body("link_7").xpos) < 1e-6
        assert np.abs(flange[:3, :3].ravel() - data.body("link_7").xmat).max() < 1e-6


def test_fk_matches_the_sdks_to_a_micrometre():
    pytest.importorskip("Robotic_Arm")
    # The SDK has one model per process, which any connection would change.
    script = """
import json, sys
from Robotic_Arm.rm_robot_interface import *
algo = Algo(rm_robot_arm_model_e.RM_MODEL_RM_75_E, rm_force_type_e.RM_MODEL_RM_B_E)
print(json.dumps([algo.rm_algo_forward_kinematics(q, 0) for q in json.load(sys.stdin)]))
"""
    joints = json.dumps(np.degrees(POSES_RAD).tolist())
    done = subprocess.run([sys.executable, "-c", script], input=joints, capture_output=True, text=True, check=True)
    poses = np.array(json.loads(done.stdout.splitlines()[-1]))[:, [0, 1, 2, 4, 5, 6, 3]]
    difference = np.array([to_matrix(pose) for pose in poses]) - flanges(URDF)
    assert np.linalg.norm(difference[:, :3, 3], axis=1).max() < 1e-6
    assert np.abs(difference).max() < 1e-4


def test_fk_matches_the_vendors_urdf_to_ten_micrometres(shared):
    difference = flanges(shared / "reference/rm75-b/RM75-B.urdf") - flanges(URDF)
    assert np.linalg.norm(difference[:, :3, 3], axis=1).max() < 1e-5


def test_capsules_and_urdf_cylinders_enclose_the_vendors_meshes(shared):
    frames, links = Kinematics(ARM).joint_frames(np.zeros(7)), ET.parse(URDF).findall("link")
    for points, capsule, frame, link in zip(link_meshes(shared), ARM.robot.capsules, frames, links, strict=True):
        offsets = points @ frame[:3, :3].T + frame[:3, 3] - capsule.start_m
        axis = np.subtract(capsule.end_m, capsule.start_m)
        along = np.clip(offsets @ axis / (axis @ axis), 0, 1)
        assert np.linalg.norm(offsets - along[:, None] * axis, axis=1).max() < capsule.radius_m

        origin, cylinder = link.find("collision/origin"), link.find("collision/geometry/cylinder")
        xyz, rpy = (np.array(origin.get(key, "0 0 0").split(), float) for key in ("xyz", "rpy"))
        local = (points - xyz) @ pin.rpy.rpyToMatrix(rpy)
        assert np.hypot(local[:, 0], local[:, 1]).max() < float(cylinder.get("radius"))
        assert np.abs(local[:, 2]).max() < float(cylinder.get("length")) / 2


def test_a_turned_tool_goes_round_trip_between_tcp_and_flange():
    arm = load_rig("default", {"arms": {"right": {"tool": {"tcp": [0.01, 0.02, 0.16, 0.5, 0.5, 0.5, 0.5]}}}}).arm(
        "right"
    )
    kinematics, model = Kinematics(arm), PlacoModel(arm, 1 / 90)
    for joints, flange in zip(POSES_RAD[:10], flanges(URDF), strict=False):
        assert to_matrix(kinematics.tcp_pose(joints)) == pytest.approx(flange @ to_matrix(arm.tool.tcp), abs=1e-9)
        model.set_joints(joints)
        model.set_target(kinematics.tcp_pose(joints))
        assert model.solve() == pytest.approx(joints, abs=1e-6)
        assert model.robot.state.q[:7] == pytest.approx([0, 0, 0, 0, 0, 0, 1], abs=1e-9)


def test_the_jacobian_matches_finite_differences():
    kinematics, joints = Kinematics(ARM), POSES_RAD[0]
    jacobians, errors = kinematics.linearise(joints - 1e-7 * np.eye(7), kinematics.tcp_pose(joints))
    assert pytest.approx(jacobians[0], abs=1e-5) == errors.T / 1e-7


def test_a_rig_may_name_the_vendors_urdf_with_its_meshes(shared):
    rig = load_rig("default", {"arms": {"right": {"robot": {"urdf": str(shared / "reference/rm75-b/RM75-B.urdf")}}}})
    assert Arms(rig=rig).world.model.nmesh == 8
    assert run(RunOptions(duration=1.5), rig).arms["right"].position_max_mm < 5


@pytest.fixture
def two_arm_urdf(tmp_path):
    robot = ET.fromstring('<robot name="two"><link name="torso"/></robot>')
    robot.extend(ET.parse(URDF).findall("material"))
    for side in "lr":
        text = ARM.robot.urdf.read_text().replace('"link_', f'"{side}_link_').replace('"joint_', f'"{side}_joint_')
        arm = ET.fromstring(text.replace('"base_link', f'"{side}_base'))
        robot.extend([*arm.findall("link"), *arm.findall("joint")])
        mount = f'<parent link="torso"/><child link="{side}_base"/><origin xyz="0 1 2" rpy="1 0 0"/>'
        robot.append(ET.fromstring(f'<joint name="{side}_mount" type="fixed">{mount}</joint>'))
    (tmp_path / "two.urdf").write_bytes(ET.tostring(robot))
    joints = [f"r_joint_{i}" for i in range(1, 8)]
    return {"urdf": str(tmp_path / "two.urdf"), "base_link": "r_base", "flange_link": "r_link_7", "joints": joints}


@pytest.mark.parametrize("solver", ["predictive", "single-step", "iterative"])
def test_a_rig_may_name_a_two_arm_urdf(two_arm_urdf, solver):
    options = RunOptions(duration=1, solver=solver)
    theirs = run(options, load_rig("default", {"arms": {"right": {"robot": two_arm_urdf}}})).arms["right"]
    assert theirs.position_rmse_mm == pytest.approx(run(options).arms["right"].position_rmse_mm, abs=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"joints": [f"r_joint_{i}" for i in (2, 1, 3, 4, 5, 6, 7)]}, "robot.joints"),
        ({"flange_link": "r_link7"}, "did you mean 'r_link_7'"),
        ({"base_link": "l_base"}, "does not hang from"),
        ({"urdf": "none.urdf"}, "cannot be read"),
    ],
)
def test_a_wrong_model_is_refused_when_the_rig_loads(two_arm_urdf, change, message):
    with pytest.raises(InputError, match=message):
        load_rig("default", {"arms": {"right": {"robot": two_arm_urdf | change}}})
