"""Files that describe a bundled robot in their own way."""

import re

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from tests.assets.urdf.samples import joint, link, rig_of, rm75, robot
from twin.app.options import RunOptions
from twin.app.runner import run

BUNDLED = load_rig("default").arm("right")
END_RAD = np.radians([113.4, -18.2, -89.57, 76, -29.1, 73.1, 26.3])


def follows_a_motion(rig, solver="predictive"):
    """Whether the tool ends where the bundled arm has it at `END_RAD`."""
    joints_rad = np.linspace(BUNDLED.start_rad, END_RAD, 11)
    rows = np.c_[np.linspace(0, 0.6, 11), [Kinematics(BUNDLED).tcp_pose(each) for each in joints_rad]]
    np.savetxt("motion.csv", rows, delimiter=",", header="t,x,y,z,qx,qy,qz,qw", comments="")
    return run(RunOptions(scenario="motion.csv", solver=solver), rig).exit_code == 0


def test_other_names_and_link_frames_give_the_bundled_arm():
    arm = rig_of(robot(rm75())).arm("right")
    assert (arm.robot.base_link, arm.robot.flange_link, arm.robot.joints[0]) == ("Link0", "Link7", "joint1")
    assert (arm.robot.name, arm.robot.elbow_joint, arm.robot.capsules) == ("rm75", 4, BUNDLED.robot.capsules)
    assert (arm.start_deg, arm.workspace, arm.qp) == (BUNDLED.start_deg, BUNDLED.workspace, BUNDLED.qp)
    assert Kinematics(arm).tcp_pose(END_RAD) == pytest.approx(Kinematics(BUNDLED).tcp_pose(END_RAD), abs=1e-9)


def test_an_arm_on_a_stand_stops_at_a_box_where_a_mounted_one_does():
    lamp = {"boxes": [{"name": "lamp", "pose": [0.157, 0.157, 0.668, 0, 0, 0, 1], "size_m": [0.04] * 3}]}
    start = {"start_deg": [0, 60, 0, 30, 0, 30, 0]}
    standing = robot(rm75(), link("world"), joint("stand", "world", "Link0", xyz="0 0 0.3"))
    mounted = {"arms": {"left": "absent", "right": start | {"mount": [0, 0, 0.3, 0, 0, 0, 1]}}, "collisions": lamp}
    for rig in (rig_of(standing, start, lamp, base_link="world"), load_rig("default", mounted)):
        model = CollisionModel(rig, ["right"])
        blocked_deg = next(q1 for q1 in range(90) if not model.is_clear(np.radians([q1, 60, 0, 30, 0, 30, 0])))
        assert blocked_deg == pytest.approx(22, abs=1.5)
    assert rig_of(standing, base_link="world").arm("right").workspace.min_m[2] == pytest.approx(0.32)


@pytest.mark.parametrize("solver", ["predictive", "iterative"])
def test_names_may_clash_with_ours_and_with_each_other(solver):
    text = robot(rm75(), link("tool"), joint("tool", "Link7", "tool"))
    for old, new in {
        "Link0": "world",
        "Link1": "joint1",
        "Link2": "jaw_a",
        "joint3": "jaws",
        "joint4": "universe",
    }.items():
        text = text.replace(old, new)
    assert follows_a_motion(rig_of(text, flange_link="tool"), solver)


def test_stale_meshes_are_mentioned_once(caplog):
    text = robot(rm75("file://$(find my_arm)/meshes/link{}.stl"))
    rig_of(text)
    assert follows_a_motion(rig_of(text))
    assert len(re.findall("8 links are not drawn.*link0.stl", caplog.text)) == 1


def test_zero_limits_become_the_bundled_robots(caplog):
    rig = rig_of(re.sub("<limit [^>]*>", '<limit lower="0" upper="0" effort="0" velocity="0"/>', robot(rm75())))
    for field in ("lower_rad", "upper_rad", "speed_rad_s", "torque_nm"):
        assert (getattr(rig.arm("right").robot.chain, field) == getattr(BUNDLED.robot.chain, field)).all()
    assert "no velocity limit for every joint; using the rm75's" in caplog.text
    assert follows_a_motion(rig)


@pytest.mark.parametrize(
    ("pattern", "rough"),
    [
        ("<inertial>.*?</inertial>", ""),
        ('izz=".001"', 'izz="0.9"'),
        ('effort="60" (velocity="3.14"/>)', r'effort="1" \1<dynamics damping="100" friction="50"/>'),
    ],
)
def test_rough_dynamics_do_not_stop_a_run(pattern, rough, caplog):
    assert follows_a_motion(rig_of(re.sub(pattern, rough, robot(rm75()))))
    assert "simulating" in caplog.text


def test_a_longer_flange_and_a_bracket_get_capsules():
    bracket = link("camera", '<sphere radius="0.03"/>') + joint("clamp", "Link4", "camera", xyz="0.15 0 0")
    capsules = rig_of(robot(rm75(flange_m=0.1725), bracket)).arm("right").robot.capsules
    camera, sensor = (each for each in capsules if each not in BUNDLED.robot.capsules)
    assert (camera.link, sensor.link) == (4, 7)
    assert camera.start_m == pytest.approx([0.15, 0, 0.4965], abs=0.01)
    assert sensor.end_m[2] == pytest.approx(0.839 + 0.0285)


def test_an_arm_with_one_other_length_does_not_get_the_bundled_capsules():
    longer = robot(rm75()).replace("0 0 0.256", "0 0 0.3")
    with pytest.raises(InputError, match=r"Link2.*no <collision> or <visual>.*no bundled arm"):
        rig_of(longer)
    assert rig_of(longer, collisions={"enabled": False}).arm("right").robot.capsules == ()


def test_the_vendors_rm65_is_recognised_in_the_default_rig(shared):
    urdf = str(shared / "reference/rm65-b/RM65-B.urdf")
    rig = load_rig("default", {"arms": {"right": {"robot": {"urdf": urdf}}}})
    assert (rig.arm("right").robot.name, rig.arm("right").robot.elbow_joint) == ("rm65", 3)
    assert run(RunOptions(duration=1), rig).arms["right"].position_max_mm < 5


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace("</robot>", "<gazebo><sensor:camera/></gazebo><!-- 机械臂 --></robot>"),
    ],
)
def test_a_file_is_read_as_editors_save_it(saved):
    assert rig_of(saved(robot(rm75()))).arm("right").robot.chain == rig_of(robot(rm75())).arm("right").robot.chain


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (lambda text: text.replace("</robot>", "<!-- 机械臂 --></robot>").encode("gbk"), "save it as UTF-8"),
        (lambda text: text.replace('"1.0"', '"1.0" encoding="GB2312"'), "save it as UTF-8"),
        (lambda text: text.replace("0 0 0.256", "0 0 256"), "joint3.*metres"),
        (lambda text: text.replace("0 0 0.256", "0 0 0,256"), "joint3.*decimal points"),
        (lambda text: text.replace("0 0 0.256", "0 0 ${d3}"), "joint3.*xacro FILE"),
        (lambda text: text.replace('3.1"', '178"').replace('2.268"', '130"'), "looks like degrees"),
        (lambda text: text.replace('"joint3" type="revolute"', '"joint3" type="prismatic"'), "joint3.*prismatic"),
        (lambda text: text.replace('<parent link="Link0"', '<parent link="Link7"'), "hangs from itself"),
        (lambda _: robot('<xacro:include filename="arm.xacro"/>'), "xacro FILE"),
        (lambda _: "<mujoco/>", "not <robot>"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(changed, words):
    with pytest.raises(InputError, match=words):
        rig_of(changed(robot(rm75())))
