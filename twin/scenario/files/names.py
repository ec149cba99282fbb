"""The one table of column names and units, for every kind of motion file."""

import math
import re
import unicodedata
from typing import NamedTuple

POSE_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")  # As we write them.
POSITION, QUATERNION, EULER = POSE_COLUMNS[1:4], POSE_COLUMNS[4:], ("rx", "ry", "rz")

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6}
RADIANS = {"rad": 1.0, "deg": math.pi / 180, "mrad": 1e-3, "mdeg": math.pi / 180e3}

_UNIT_SPELLINGS = {
    "s": "sec secs second seconds 秒",
    "ms": "msec millis millisecond milliseconds 毫秒",
    "us": "μs usec micros microsecond microseconds",
    "ns": "nsec nsecs nanos nanosec nanosecond nanoseconds",
    "m": "meter meters metre metres 米",
    "cm": "centimeters centimetres",
    "mm": "millimeter millimeters millimetre millimetres 毫米",
    "um": "μm",
    "rad": "rads radian radians 弧度",
    "deg": "° degs degree degrees 度",
    "mrad": "0.001rad",
    "mdeg": "0.001deg 0.001°",
    "percent": "% pct",
    "permille": "‰",
    "opening": "0-1 0..1",
}
UNITS = {spelling: unit for unit, others in _UNIT_SPELLINGS.items() for spelling in (unit, *others.split())}

# A name is split into words, and ends in one of these. The words before them are its group.
_ENDINGS = {
    **{
        axis: f"{axis}, p{axis}, t{axis}, p {axis}, pos {axis}, pos{axis}, {axis} pos, position {axis}, "
        f"{axis} position, trans {axis}, translation {axis}, p rs r {axis}"
        for axis in "xyz"
    },
    **{
        f"q{axis}": f"q{axis}, o{axis}, q {axis}, quat {axis}, quat{axis}, quaternion {axis}, ori {axis}, "
        f"orient {axis}, orientation {axis}, rot {axis}, rotation {axis}, q rs {axis}"
        for axis in "xyzw"
    },
    "rx": "rx, roll, euler x, euler rx, euler roll",
    "ry": "ry, pitch, euler y, euler ry, euler pitch",
    "rz": "rz, yaw, euler z, euler rz, euler yaw",
    "gripper": "gripper, grip, gripper pos, gripper position, gripper state, gripper joint, gripper open, 夹爪",
    "width": "gripper width",
}
_ROLES = {tuple(ending.split()): role for role, endings in _ENDINGS.items() for ending in endings.split(", ")}
# Of several clocks, the earliest in this list is played.
CLOCKS = (
    *("t", "header stamp", "time", "timestamp", "time stamp", "stamp", "time from start", "elapsed", "elapsed time"),
    *("times", "timestamps", "ts", "ros time", "sim time", "unix time", "datetime", "时间", "时间戳", ""),
)
_JOINT_WORDS = {"q", "j", "a", "joint", "joints", "qpos", "cmd", "angle", "angles", "theta", "position", "关节"}
_AFTER_A_JOINT = {"joint", "pos", "position", "angle", "cmd", "command", "target", "actual", "measured", "角度"}
_NOT_POSITIONS = {"vel", "velocity", "speed", "acc", "acceleration", "effort", "torque", "force", "twist", "wrench"}
_NOT_POSITIONS |= {"error", "err", "delta", "linear", "angular", "covariance", "v"}
_FILLERS = {"field", "pose", "transform"}


class Column(NamedTuple):
    role: str = ""  # "t", one of a pose's, "joint", "gripper" or "width". Empty if the name means nothing to us.
    group: tuple[str, ...] = ()  # Such as ("left", "target").
    number: int = 0  # A joint's, or a clock's place in `CLOCKS`.
    unit: str = ""  # One of `UNITS`, or as the file spells it.


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|[0-9]{1,6}", spaced.lower())


def split_unit(name: str) -> tuple[list[str], str]:
    """The words of `x [mm]`, `x (mm)`, `x/mm` or `x_mm`, and the unit."""
    name = unicodedata.normalize("NFKC", name).strip()
    if bracketed := re.fullmatch(r"(.*)[\[(]([^\[\]()]*)[\])]", name):
        inside = bracketed[2].replace(" ", "").lower()
        if not inside.isdecimal():  # `q[3]` is an index.
            return words(bracketed[1]), UNITS.get(inside, inside.strip("-"))
    parts = words(name.replace("°", " deg"))
    if parts and parts[-1] in UNITS and parts != ["s"]:  # A lone `s` is as often a length along a path.
        return parts[:-1], UNITS[parts[-1]]
    return parts, ""


def column(name: str) -> Column:
    """What a column's name says that it holds."""
    parts, unit = split_unit(name)
    parts = [word for word in parts if word not in _FILLERS]
    if _NOT_POSITIONS.intersection(parts):
        return Column()
    if " ".join(parts) in CLOCKS and (parts or unit in SECONDS):
        # `rostopic echo -p` writes its two clocks in nanoseconds.
        of_ros = name.strip().lower() in ("%time", "field.header.stamp")
        return Column("t", (), CLOCKS.index(" ".join(parts)), "ns" if of_ros else unit)
    for start in range(max(len(parts) - 4, 0), len(parts)):
        if role := _ROLES.get(tuple(parts[start:])):
            return Column(role, tuple(parts[:start]), unit=unit)
    if numbers := [index for index, word in enumerate(parts) if word.isdecimal()]:
        before, after = parts[: numbers[-1]], parts[numbers[-1] + 1 :]
        if (_JOINT_WORDS.intersection(before[-2:]) or "joint" in after) and _AFTER_A_JOINT.issuperset(after):
            return Column("joint", (*before, *after), int(parts[numbers[-1]]), unit)
    return Column()
