"""What the view makes of a cycle."""

import dataclasses

import numpy as np
import pytest
import viser

from assets.base.poses import compose, displace, gap, pose_error
from assets.rig_file import load_rig
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from envs.safety.causes import Stop, StopKind
from twin.control.cycle import ArmCycle, Cycle, State
from twin.view.messages import Page, Setup
from twin.view.panel import Panel
from twin.view.scene import Scene, workspace_lines_m


@pytest.fixture(scope="module")
def server():
    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    yield server
    server.stop()


def setup_of(arms):
    return Setup(Page("scenario"), arms.backend, arms.rig, arms.servos, arms.world.model, arms.world.data.qpos)


def drawn(server, name):
    node = server.scene.get_handle_by_name(name)
    return np.array([*node.position, *np.roll(node.wxyz, -1)])


@pytest.mark.parametrize("base", ["default", "fr3"])
def test_a_real_arm_is_drawn_from_its_measured_joints(server, base):
    arms = Arms(rig=base)
    config, model = arms.rig.arm("right"), arms.world.model
    joints_rad = config.start_rad + 0.3
    tcp_pose = Kinematics(config).tcp_pose(joints_rad)
    target_pose = displace(tcp_pose, np.full(6, 0.05))
    scene = Scene(server, setup_of(arms))
    scene.show(Cycle(0, 0, 0, {"right": ArmCycle(State.ACTIVE, joints_rad, 0.5, tcp_pose, target_pose=target_pose)}))
    tool, jaw_a, jaw_b = (drawn(server, f"/bodies/{model.body(f'right/{n}').id}") for n in ("tool", "jaw_a", "jaw_b"))
    assert pose_error(tool, compose(config.mount, tcp_pose)) == pytest.approx((0, 0), abs=1e-5)
    assert pose_error(jaw_a, jaw_b)[0] == pytest.approx(config.tool.stroke_m / 2)
    assert [*drawn(server, "/right/target"), *drawn(server, "/right/tcp")] == pytest.approx([*target_pose, *tcp_pose])
    scene.show(Cycle(1, 0, 0, {"right": ArmCycle(State.WAITING, None, 1, None)}))
    assert not server.scene.get_handle_by_name("/right/target").visible


def test_a_tasks_objects_move_with_the_simulation(server):
    arms = Arms(task="tomato")
    scene = Scene(server, setup_of(arms))
    arms.reset(rng=np.random.default_rng(3))
    scene.show(Cycle(0, 0, 0, {}, world_qpos=arms.world.data.qpos))
    tomato = arms.world.data.body("tomato")
    assert drawn(server, f"/bodies/{tomato.id}")[:3] == pytest.approx(tomato.xpos)


def test_the_workspace_lines_are_the_rigs_limits():
    workspace = load_rig().arm("right").workspace
    lines_m = workspace_lines_m(workspace)
    assert [*lines_m.min(axis=(0, 1)), *lines_m.max(axis=(0, 1))] == [*workspace.min_m, *workspace.max_m]
    assert np.linalg.norm(lines_m[12:, :, :2], axis=2) == pytest.approx(workspace.cylinder_radius_m)


def test_field_report_8_the_panel_shows_each_stages_latency_and_text_stays_text(server):
    panel, pose = Panel(server.gui, setup_of(Arms()), print), np.eye(7)[6]
    arm = ArmCycle(State.STOPPED, None, 1, pose, stop=Stop(StopKind.FAULT, "right", "box '<img src=x>'"))
    arm = dataclasses.replace(arm, target_pose=displace(pose, np.array([0, 0.012, 0, 0, 0, np.radians(3)])))
    arm.error = gap(arm.target_pose, pose)
    arm.input_age_s, arm.feedback_age_s, arm.solve_s = 0.021, 0.004, 0.0003
    for index in range(3):
        panel.add_cycle(Cycle(index, 0, 0, {"right": arm}, sent_after_s=0.0009, late_cycles=1))
    panel.add_message("Saved <b>takes</b>")
    panel.refresh()
    assert all(text in panel._latency.content for text in ("21.00", "4.00", "0.30", "0.90", "42", "1 of 3"))
    assert [series[-1] for series in panel._plot.data] == pytest.approx([0, 12, 3])
    assert "&lt;img src=x&gt;" in panel._status.content
    assert "&lt;b&gt;takes" in panel._log.content
