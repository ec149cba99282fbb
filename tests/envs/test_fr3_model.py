"""The simulated FR3 against the specification's law, and against the model that franky-sim simulates."""

import xml.etree.ElementTree as ET
from pathlib import Path

import franky_sim
import mujoco
import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.model.joint_limits import joint_limits
from envs.safety.collisions import CollisionModel
from envs.sim.world import World

RIG = load_rig("fr3")
ARM = RIG.arm("right")
STIFFNESS = np.array([240, 240, 240, 240, 100, 60, 20])
DAMPING = np.array([20, 20, 20, 10, 10, 10, 5])
TORQUE_NM = [87] * 4 + [12] * 3


@pytest.fixture
def world():
    return World(RIG, {"right": SERVO_PRESETS["ideal"]})


def test_every_millisecond_has_the_torque_of_the_law_plus_gravity(world, monkeypatch):
    goal_rad, filtered_rad_s, step, seen = ARM.start_rad + 0.05, np.zeros(7), mujoco.mj_step, []

    def checked_step(model, data):
        filtered_rad_s[:] = 0.01 * filtered_rad_s + 0.99 * data.qvel[:7]
        law_nm = STIFFNESS * (goal_rad - data.qpos[:7]) - DAMPING * filtered_rad_s
        still = mujoco.MjData(model)
        still.qpos[:] = data.qpos
        mujoco.mj_forward(model, still)
        step(model, data)
        np.testing.assert_allclose(data.qfrc_actuator[:7], law_nm + still.qfrc_bias[:7], atol=1e-6)
        seen.append(data.time)

    monkeypatch.setattr(mujoco, "mj_step", checked_step)
    world.arms["right"].send(goal_rad)
    for _ in range(9):
        world.advance()
    assert len(seen) == 99
    np.testing.assert_allclose(np.diff(seen), 0.001, rtol=0.011)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_torque_is_limited(world, sign):
    world.arms["right"].send(ARM.start_rad + 2 * sign)
    world.advance()
    np.testing.assert_allclose(sign * world.data.qfrc_actuator[:7], TORQUE_NM)


def test_its_shapes_enclose_the_vendors_and_its_tcp_is_theirs(world):
    assets = Path(franky_sim.__file__).parent / "assets"
    root = ET.parse(assets / "fr3.xml").getroot()
    root.find("compiler").set("meshdir", str(assets / "meshes"))
    for parent in list(root.iter()):  # The fine meshes take seconds to load.
        for child in list(parent):
            if child.get("file", "").endswith(".obj") or (child.tag == "geom" and child.get("class") == "visual"):
                parent.remove(child)
    for body in root.iter("body"):
        if "finger" in body.get("name"):
            for geom in body.findall("geom"):
                body.remove(geom)
    model = mujoco.MjModel.from_xml_string(ET.tostring(root, "unicode"))
    data = mujoco.MjData(model)
    data.qpos[:7] = joints_rad = ARM.start_rad + np.linspace(-0.4, 0.5, 7)
    mujoco.mj_kinematics(model, data)
    world.reset({"right": joints_rad})

    hand, tool = data.body("hand"), world.data.body("right/tool")
    np.testing.assert_allclose(tool.xmat, hand.xmat, atol=1e-5)
    np.testing.assert_allclose(tool.xpos, hand.xpos + 0.1034 * hand.xmat[2::3], atol=1e-5)
    for body, ours in [*((f"fr3_link{link}", f"right/capsule_{link}") for link in range(8)), ("hand", "right/tool")]:
        geom = model.body(body).geomadr[0]
        mesh = model.mesh(model.geom_dataid[geom])
        points_m = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]] @ data.geom_xmat[geom].reshape(3, 3).T
        capsule, (radius_m, half_m, _) = world.data.geom(ours), world.model.geom(ours).size
        local_m = (points_m + data.geom_xpos[geom] - capsule.xpos) @ capsule.xmat.reshape(3, 3)
        local_m[:, 2] -= np.clip(local_m[:, 2], -half_m, half_m)
        assert radius_m - 0.005 < np.linalg.norm(local_m, axis=1).max() < radius_m + 1e-4, body


def test_the_guard_keeps_links_5_and_7_apart_although_it_skips_that_pair(world):
    model, data, guard, limits = world.model, world.data, CollisionModel(RIG, ["right"]), joint_limits(ARM)
    meshes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)[[5, 7]]
    touching = 0
    for sixth_rad in np.linspace(limits.lower_rad[5], limits.upper_rad[5], 40):
        for seventh_rad in np.linspace(limits.lower_rad[6], limits.upper_rad[6], 40):
            data.qpos[5:7] = sixth_rad, seventh_rad
            mujoco.mj_kinematics(model, data)
            if mujoco.mj_geomDistance(model, data, *meshes, 0.1, None) < 0:
                touching += 1
                assert not guard.is_clear(data.qpos[:7])
    assert touching
