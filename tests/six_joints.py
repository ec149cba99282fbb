"""A six-joint arm: the RM75 with its third joint welded at zero."""

import re
from pathlib import Path

import assets
from assets.rig_file import load_rig


def six_joint_arm(**robot):
    """An arm's section of a rig file. It writes the URDF into the working directory."""
    urdf = (Path(assets.__file__).parent / "robots" / "rm75_b.urdf").read_text()
    Path("six.urdf").write_text(re.sub(r'(name="joint_3" type=)"revolute"', r'\1"fixed"', urdf))
    rm75 = load_rig("default").arm("right").robot
    capsules = [each.model_dump(mode="json") | {"link": each.link - (each.link >= 3)} for each in rm75.capsules]
    fields = {
        "urdf": "six.urdf",
        "joints": [name for name in rm75.joints if name != "joint_3"],
        "rotor_inertia_kg_m2": [0.5, 0.5, 0.3, 0.1, 0.1, 0.1],
        "servo_damping_nms_rad": [500, 500, 250, 80, 80, 80],
        "capsules": capsules,
        "never_collide": [[0, 2], [1, 3], [2, 4], [3, 5], [4, 6]],
    }
    return {"robot": fields | robot, "start_deg": [0, 25, 80, 0, 75, 0]}
