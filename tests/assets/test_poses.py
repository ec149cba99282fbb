import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from assets.base import poses

RNG = np.random.default_rng(0)
FIRST, SECOND = np.concatenate(
    [RNG.normal(size=(2, 50, 3)), Rotation.random(100, rng=RNG).as_quat().reshape(2, 50, 4)], 2
)


def test_difference_and_displace_match_scipy():
    for a, b in zip(FIRST, SECOND, strict=True):
        step = poses.difference(a, b)
        assert step[3:] == pytest.approx((Rotation.from_quat(b[3:]) * Rotation.from_quat(a[3:]).inv()).as_rotvec())
        assert poses.pose_error(a, b) == pytest.approx((np.linalg.norm(step[:3]), np.linalg.norm(step[3:])))
        assert poses.pose_error(poses.displace(a, step), b) == pytest.approx((0, 0), abs=1e-12)


def test_interpolation_is_shortest_arc_slerp():
    for a, b, found in zip(FIRST, SECOND, poses.interpolate(FIRST, SECOND, np.full(50, 0.3)), strict=True):
        expected = [*(0.7 * a[:3] + 0.3 * b[:3]), *Slerp([0, 1], Rotation.from_quat([a[3:], b[3:]]))(0.3).as_quat()]
        assert poses.pose_error(found, np.array(expected)) == pytest.approx((0, 0), abs=1e-9)


def test_a_stack_transforms_like_single_poses():
    moved = poses.transform(FIRST[0], SECOND)
    back = np.array([poses.compose(poses.inverse(FIRST[0]), pose) for pose in moved])
    assert np.max(poses.pose_error(back, SECOND)) < 1e-9
