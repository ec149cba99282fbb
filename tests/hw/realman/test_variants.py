"""The flange of each variant: from the rig, from the controller, and against the controller's own pose."""

import json
import logging
from pathlib import Path

import h5py
import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import compose
from assets.rig_file import load_rig
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from hw.arm import ArmError
from tests.realman import rig_with, write_rig
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.episodes.format import RIG
from twin.tcp_env import TcpControl

pytest_plugins = ["tests.realman"]
PLAIN = load_rig("default").arm("right")
URDF = str(PLAIN.robot.urdf)


def longer_by(extra_m, joints_rad=PLAIN.start_rad):
    return compose(Kinematics(PLAIN).tcp_pose(joints_rad), [0, 0, extra_m, 0, 0, 0, 1])


def test_a_stated_variant_moves_the_simulated_tool_and_the_capsule():
    rig = rig_with(robot={"variant": "6FB-V"})
    arms = Arms(rig=rig)
    arms.reset()
    assert arms.world.tcp_pose("right")[:3] == pytest.approx(longer_by(0.04)[:3], abs=1e-6)
    assert rig.arm("right").robot.capsules[-1].end_m[2] == pytest.approx(PLAIN.robot.capsules[-1].end_m[2] + 0.04)
    with pytest.raises(InputError, match=r"robot\.variant.*'6fb'.*6FB"):
        rig_with(robot={"variant": "6fb"})


def test_a_urdf_that_is_of_the_stated_variant_is_not_lengthened_again():
    Path("6fb.urdf").write_text(Path(URDF).read_text().replace("0 -0.144 0", "0 -0.1612 0"))
    arm = rig_with(robot={"urdf": "6fb.urdf", "variant": "6FB"}).arm("right")
    assert Kinematics(arm).tcp_pose(arm.start_rad) == pytest.approx(longer_by(0.0172))


@pytest.mark.realtime
@pytest.mark.parametrize(("variant", "extra_m"), [("ZF", 0.009), ("B-V", 0.0228), ("6FB-V", 0.04)])
def test_the_env_takes_the_flange_from_the_controller(emulate, open_env, variant, extra_m):
    env, observation = open_env(emulate(variant=variant))
    assert TcpControl(env).reset()[1]["tcp_pose"][0] == pytest.approx(longer_by(extra_m, observation[:7]), abs=1e-4)


@pytest.mark.realtime
def test_steps_start_at_the_real_flange_and_the_take_names_it(emulate, caplog):
    write_rig()
    Path("still.yaml").write_text("steps: [hold: 0.7]")
    emulated = emulate(variant="6FB")
    with caplog.at_level(logging.WARNING):
        summary = run(
            RunOptions(
                "realman", input="scenario", scenario="still.yaml", host=emulated.host, yes=True, record=Path("takes")
            )
        )
    assert summary.exit_code == 0 and "variant 6FB" in caplog.text
    assert np.abs(emulated.frames_deg() - PLAIN.start_deg).max() < 0.05
    with h5py.File(next(Path("takes").glob("*.hdf5"))) as episode:
        assert json.loads(episode.attrs[RIG])["arms"]["right"]["robot"]["variant"] == "6FB"


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("robot", "words"),
    [({"urdf": URDF}, r"differ by 17\.\d mm.*robot\.variant"), ({"variant": "B"}, "RM75-6FB.*the rig has variant B")],
)
def test_a_rig_that_states_another_flange_is_refused(emulate, connect, robot, words):
    emulated = emulate(variant="6FB")
    with pytest.raises(ArmError, match=words):
        connect(emulated, rig_with(robot=robot))
    assert not emulated.writes()
