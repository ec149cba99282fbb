"""The way to the start pose is checked before anything moves."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import twin
from assets.base.errors import RunError
from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from tests.realman import FRAME, write_rig
from twin.inputs.route import Blocked, Routes

pytest_plugins = ["tests.realman"]

RIGHT = load_rig("default").arm("right")


def turned_rad(degrees):
    return RIGHT.start_rad + np.radians(degrees) * np.eye(7)[0]


def with_post(degrees):
    """A thin post where the tool is with the base turned that far."""
    x, y, _ = Kinematics(RIGHT).tcp_pose(turned_rad(degrees))[:3] + RIGHT.mount[:3]
    post = {"name": "post", "pose": [float(x), float(y), 0.3, 0, 0, 0, 1], "size_m": [0.004, 0.004, 0.6]}
    return {"command_timeout_s": 2, "arms": {"left": "absent"}, "collisions": {"boxes": [post]}}


def test_a_way_through_an_obstacle_or_out_of_the_workspace_is_refused_by_name():
    routes = Routes(load_rig("default", with_post(-45)), ["right"])
    with pytest.raises(Blocked, match="box 'post'"):
        routes.plan({"right": turned_rad(-90)})
    assert routes.plan({"right": turned_rad(60)})["right"][-1] == pytest.approx(
        Kinematics(RIGHT).tcp_pose(RIGHT.start_rad)[:3]
    )
    assert routes.plan({"right": RIGHT.start_rad}) == {}
    behind = load_rig("default", {"arms": {"left": "absent", "right": {"workspace": {"min_m": [-0.1, -1, 0]}}}})
    assert Routes(behind, ["right"]).plan({"right": turned_rad(-150)})  # It is outside, and comes back.
    with pytest.raises(Blocked, match="workspace box"):
        Routes(behind, ["right"]).plan({"right": turned_rad(-250)})


def test_of_two_arms_the_one_that_is_in_the_others_way_goes_first():
    rig = load_rig("default")
    routes = Routes(rig, ["right", "left"])
    places_rad = {"right": turned_rad(130), "left": rig.arm("left").start_rad - np.radians(80) * np.eye(7)[0]}
    with pytest.raises(Blocked, match="left tool"):
        routes.check("right", places_rad)
    assert list(routes.plan(places_rad)) == ["left", "right"]


@pytest.mark.realtime
def test_twin_home_asks_and_then_moves_slowly(emulate, cli):
    write_rig(left="absent")
    arm = emulate(start_deg=tuple(np.degrees(turned_rad(8))))
    home = ("twin.home", "--backend", "realman", "--host", arm.host)
    refused = cli(*home, input="no\n")
    assert (refused.returncode, "(-8.0)" in refused.stderr, arm.names(FRAME)) == (2, True, [])
    assert cli(*home, input="yes\n").returncode == 0
    assert arm.joints_deg == pytest.approx(RIGHT.start_deg, abs=0.1)
    assert np.abs(np.diff(arm.frames_deg(), axis=0)).max() * 90 < 10.2


@pytest.mark.realtime
def test_a_script_is_told_what_is_in_the_way_and_the_arm_does_not_set_off(emulate):
    arm = emulate(start_deg=tuple(np.degrees(turned_rad(-90))))
    Path("rig.yaml").write_text(yaml.safe_dump(with_post(-45)))
    with twin.connect("realman", host=arm.host, yes=True) as arms, pytest.raises(RunError, match="box 'post'"):
        arms["right"].home()
    assert not arm.names(FRAME)
