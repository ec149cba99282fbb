"""The arms that the emulator can be, from RealMan's published tables.

Like a real controller, it computes its poses from its own table. So it disagrees with a rig that has the wrong URDF.
"""

from typing import Literal, NamedTuple

import numpy as np

from assets.base.libraries import pin
from assets.base.poses import from_matrix
from assets.base.schema import Array

Variant = Literal["B", "ZF", "6F", "6FB", "B-V", "6FB-V"]
FLANGE_MM = {"B": 144.0, "ZF": 153.0, "6F": 172.5, "6FB": 161.2, "B-V": 166.8, "6FB-V": 184.0}


class Model(NamedTuple):
    name: str
    dh: tuple[tuple[float, ...], ...]  # Modified DH rows: alpha in degrees, a and d in mm, offset in degrees.
    range_deg: tuple[int, ...]

    def with_flange(self, variant: str) -> "Model":
        alpha_deg, a_mm, _, offset_deg = self.dh[-1]
        return self._replace(dh=(*self.dh[:-1], (alpha_deg, a_mm, FLANGE_MM[variant], offset_deg)))

    def flange_pose(self, joints_deg: Array) -> Array:
        frame = pin.SE3.Identity()
        for (alpha_deg, a_mm, d_mm, offset_deg), angle_deg in zip(self.dh, joints_deg, strict=True):
            frame *= pin.SE3(pin.utils.rotate("x", np.radians(alpha_deg)), np.array([a_mm / 1000, 0, 0]))
            frame *= pin.SE3(pin.utils.rotate("z", np.radians(angle_deg + offset_deg)), np.array([0, 0, d_mm / 1000]))
        return from_matrix(frame.homogeneous)


_RM65 = Model(
    "RM65",
    dh=((0, 0, 240.5, 0), (90, 0, 0, 90), (0, 256, 0, 90), (90, 0, 210, 0), (-90, 0, 0, 0), (90, 0, 144, 0)),
    range_deg=(178, 130, 135, 178, 128, 360),
)
_RM75 = Model(
    "RM75",
    dh=(
        (0, 0, 240.5, 0),
        (-90, 0, 0, 0),
        (90, 0, 256, 0),
        (-90, 0, 0, 0),
        (90, 0, 210, 0),
        (-90, 0, 0, 0),
        (90, 0, 144, 0),
    ),
    range_deg=(178, 130, 178, 135, 178, 128, 360),
)
BY_JOINT_COUNT = {len(model.dh): model for model in (_RM65, _RM75)}
