"""A six-joint arm: the RM75 with its third joint welded at zero."""

import re
from pathlib import Path

import assets


def six_joint_arm(**robot):
    """An arm's section of a rig file. It writes the URDF into the working directory."""
    urdf = (Path(assets.__file__).parent / "robots" / "rm75_b.urdf").read_text()
    Path("six.urdf").write_text(re.sub(r'(name="joint_3" type=)"revolute"', r'\1"fixed"', urdf))
    return {"robot": {"urdf": "six.urdf", **robot}, "start_deg": [0, 25, 80, 0, 75, 0]}
