"""Whatever is done to a URDF, it gives a model that every library takes, or one line."""

import re
import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.base.errors import InputError
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from envs.sim.scene import build_scene
from tests.assets.urdf.samples import joint, link, rig_of, rm75, robot, stranger
from twin.solvers.placo_model import PlacoModel

HAND = (
    link("palm", '<box size=".1 .1 .1"/>') + joint("wrist", "part6", "palm") + link("finger", '<sphere radius=".01"/>')
)
SAMPLES = [
    robot(rm75("package://arm/meshes/{}.STL"), link("world"), joint("stand", "world", "Link0", xyz="0 0 .3")),
    robot(stranger(), HAND, joint("slide", "palm", "finger", "prismatic")),
    robot(stranger('<capsule radius=".04" length="{length}"/>'), link("tool0"), joint("end", "part6", "tool0")),
]
NUMBERS = [
    "0",
    "-0",
    "-1",
    "1e-320",
    "1e-7",
    "9.9",
    "178",
    "1e308",
    "-1e308",
    "nan",
    "inf",
    "1,5",
    "${pi}",
    "1_0",
    "１",
]
WORDS = ["", " ", "world", "tool", "universe", "root_joint", "jaw_a", "a1", "part2", "Link3", "joint1", "关节", "a/b"]
WORDS += ["&#10;", "fixed", "continuous", "prismatic", "floating", "0 0 0", "1 0 0", "0 0 9", "/", "x" * 5000]
MARKUP = [b"", b"<", b"\0", b"\xff", b"&a;", b"<a:b/>", b'<mimic joint="a1"/>', b'<dynamics damping="2" friction="1"/>']
CHANGES = [
    (rb'(?<=[" ])-?[\d.]+(?=[" ])', [each.encode() for each in NUMBERS]),
    (rb'(?<==")[^"]*', [each.encode() for each in WORDS]),
    (rb"<[^<>]*/>|<joint.*|<link.*|<inertial>.*?</inertial>|<collision>.*?</collision>", [b""]),
    (rb"(?<=>)", MARKUP),
]
EDITS = st.lists(
    st.tuples(st.integers(0, len(CHANGES) - 1), st.integers(0, 999), st.integers(0, 99)), min_size=1, max_size=4
)


def edited(sample, edits):
    content = sample.encode()
    for kind, place, choice in edits:
        pattern, replacements = CHANGES[kind]
        found = list(re.finditer(pattern, content))
        start, end = found[place % len(found)].span()
        content = content[:start] + replacements[choice % len(replacements)] + content[end:]
    return content


def loads_or_is_refused(content):
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            rig = rig_of(content)
        except InputError as error:
            assert "\n" not in str(error)
            return False
        arm = rig.arm("right")
        assert build_scene(rig).compile().nu == len(arm.robot.joints) + 1
        assert np.isfinite(CollisionModel(rig, ["right"]).spare_m(arm.start_rad)).all()
        PlacoModel(arm, rig.dt_s).set_joints(arm.start_rad)
        assert np.isfinite(Kinematics(arm).tcp_pose(arm.start_rad)).all()
        return True


@settings(max_examples=15)
@given(st.sampled_from(SAMPLES), EDITS)
def test_an_edited_urdf_loads_or_is_refused_in_one_line(sample, edits):
    loads_or_is_refused(edited(sample, edits))


@given(st.binary(max_size=200) | st.integers(0, len(SAMPLES[0]) - 3).map(lambda end: SAMPLES[0].encode()[:end]))
def test_other_bytes_and_a_file_cut_short_are_refused(content):
    assert not loads_or_is_refused(content)
