"""URDFs to test with: an RM75 as its ROS 2 package frames it, and an arm that the twin does not know."""

import math
from pathlib import Path

from assets.rig_file import load_rig

QUARTER = math.pi / 2
INERTIAL = '<inertial><mass value="1"/><inertia ixx=".002" iyy=".002" izz=".001" ixy="0" ixz="0" iyz="0"/></inertial>'
LIMIT = '<limit lower="-{0}" upper="{0}" effort="60" velocity="3.14"/>'


def joint(name, parent, child, kind="fixed", xyz="0 0 0", rpy="0 0 0", axis="0 0 1", limit_rad=3.1, more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{LIMIT.format(limit_rad)}{more}</joint>\n'
    )


def link(name, shape="", xyz="0 0 0", role="collision"):
    geometry = f'<{role}><origin xyz="{xyz}"/><geometry>{shape}</geometry></{role}>' if shape else ""
    return f'<link name="{name}">{INERTIAL}{geometry}</link>\n'


def robot(*parts):
    return f'<?xml version="1.0"?>\n<robot name="sample">\n{"".join(parts)}</robot>\n'


def rm75(mesh="", flange_m=0.144):
    """No link but the last has the frame that the bundled file gives it. `mesh` is a pattern for their file names."""
    heights_m, limits_rad = (0.2405, 0, 0.256, 0, 0.21, 0, flange_m), (3.1, 2.268, 3.1, 2.355, 3.1, 2.233, 6.28)
    links = [link(f"Link{i}", mesh and f'<mesh filename="{mesh.format(i)}"/>', role="visual") for i in range(8)]
    joints = []
    for i, (height_m, limit_rad) in enumerate(zip(heights_m, limits_rad, strict=True)):
        roll_rad, axis = (0, "0 0 1") if i == 6 else (QUARTER, "0 1 0") if i % 2 else (-QUARTER, "0 -1 0")
        ends = f"Link{i}", f"Link{i + 1}"
        joints.append(joint(f"joint{i + 1}", *ends, "revolute", f"0 0 {height_m}", f"{roll_rad} 0 0", axis, limit_rad))
    return "".join(links + joints)


LENGTHS_M = (0.2, 0.1, 0.5, 0.3, 0.15, 0.1, 0.04)  # Of the links of `stranger`, which stands straight up at zero.


def stranger(shape='<cylinder radius="0.045" length="{length}"/>', prefix=""):
    """Six joints, and half as long again as an RM75."""
    parts = [
        link(f"{prefix}part{i}", shape.format(length=length_m, i=i), f"0 0 {length_m / 2}")
        for i, length_m in enumerate(LENGTHS_M)
    ]
    for i, axis in enumerate(("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1")):
        ends, limit_rad = (f"{prefix}part{i}", f"{prefix}part{i + 1}"), 3.1 if axis == "0 0 1" else 2.4
        parts.append(joint(f"{prefix}a{i + 1}", *ends, "revolute", f"0 0 {LENGTHS_M[i]}", "0 0 0", axis, limit_rad))
    return "".join(parts)


def rig_of(text, arm=None, collisions=None, **robot_fields):
    """A rig with this URDF as its only arm. The file is named after the test's folder, as notes are said only once."""
    path = Path(f"{Path.cwd().name}.urdf")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    right = {"robot": {"urdf": str(path), **robot_fields}, "mount": [0, 0, 0, 0, 0, 0, 1], **(arm or {})}
    return load_rig("default", {"arms": {"left": "absent", "right": right}, "collisions": collisions or {}})
