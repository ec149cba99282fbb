from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.base.poses import to_matrix
from assets.rig_file import load_rig

BODY = """<robot name="body">
<link name="floor"/><link name="column"/><link name="chest"/><link name="r_base"/>
<joint name="lift" type="prismatic"><parent link="floor"/><child link="column"/>
  <origin xyz="0 0 0.5"/><axis xyz="0 0 1"/></joint>
<joint name="waist" type="revolute"><parent link="column"/><child link="chest"/><axis xyz="0 0 1"/></joint>
<joint name="shoulder" type="fixed"><parent link="chest"/><child link="r_base"/>
  <origin xyz="0 -0.1 0.2" rpy="1.5707963 0 0"/></joint>
</robot>"""
FROM_BODY = {"urdf": "body.urdf", "link": "r_base", "joints_m": {"lift": 0.3}, "joints_deg": {"waist": 90}}


def mounted(mount):
    Path("body.urdf").write_text(BODY)
    return to_matrix(load_rig("default", {"arms": {"right": {"mount": mount}}}).arm("right").mount)


def test_angles_turn_about_the_worlds_x_then_y_then_z():
    expected = [[0, 0, 1, 1], [1, 0, 0, 2], [0, 1, 0, 3], [0, 0, 0, 1]]
    assert mounted({"position_m": [1, 2, 3], "rpy_deg": [90, 0, 90]}) == pytest.approx(np.array(expected))


def test_a_urdf_gives_the_mount_through_its_lift_and_waist_from_where_its_root_is():
    expected = [[0, 0, 1, 1.1], [1, 0, 0, 0], [0, 1, 0, 1.0], [0, 0, 0, 1]]
    assert mounted(FROM_BODY | {"position_m": [1, 0, 0]}) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("mount", "words"),
    [
        ({"position_m": [0, 0, 1]}, "position_m and rpy_deg"),
        ({"position_m": [0, 0, 1100], "rpy_deg": [0, 0, 0]}, "metres"),
        ({"position_m": [0, 0, 1], "rpy": [0, 0, 0]}, "did you mean 'rpy_deg'"),
        ({"position_m": [0, 0, 1], "rpy_deg": [-0.785, 0, 0]}, "radians"),
        ([0, 0, 1, 45, 0, 0], "rpy_deg"),
        (FROM_BODY | {"joints_m": {}}, "'lift' moves 'r_base'.*joints_m"),
        (FROM_BODY | {"link": "rbase"}, "did you mean 'r_base'"),
        (FROM_BODY | {"urdf": "none.urdf"}, "cannot be read"),
    ],
)
def test_an_unclear_mount_is_refused(mount, words):
    with pytest.raises(InputError, match=rf"arms\.right\.mount.*{words}"):
        mounted(mount)


@pytest.mark.parametrize(("rig", "frame"), [("default", "world"), ("torso", "base")])
def test_a_box_is_not_inherited_into_another_frame(rig, frame):
    with pytest.raises(InputError, match="state min_m and max_m"):
        load_rig(rig, {"arms": {"right": {"workspace": {"frame": frame}}}})
