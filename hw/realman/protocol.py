"""The controller's units, limits and codes, shared by the driver and the emulator."""

from collections.abc import Sequence

import numpy as np

from assets.base.libraries import pin
from assets.base.poses import from_matrix, to_matrix
from assets.base.schema import Array

PORT = 8080
PUSH_PORT = 8089  # Where a new controller sends its state by UDP.
MAX_SPEED_DEG_S = 180.0  # A joint ignores a passthrough frame that asks for more.
MAX_TOOL_FRAMES = 10
MAX_PAYLOAD_KG = 5.0
PICKER_COMMAND_REGISTER = 10  # Position, speed, force, acceleration, deceleration, go.
PICKER_STATUS_REGISTER = 20  # Fault, state, position, speed, force.

_SYSTEM_ERRORS = {
    0x1001: "no communication with a joint",
    0x1002: "target past a joint limit",
    0x1003: "target unreachable or singular",
    0x1004: "real-time kernel failure",
    0x1005: "joint bus failure",
    0x1006: "planner failure",
    0x1007: "joint overspeed",
    0x1008: "no communication with the tool board",
    0x1009: "speed limit passed",
    0x100A: "acceleration limit passed",
    0x100B: "a joint brake is closed",
    0x100C: "dragged too fast",
    0x100D: "collision",
    0x100E: "no such work frame",
    0x100F: "no such tool frame",
    0x1010: "a joint lost its enable",
    0x1011: "arc planning failure",
    0x1012: "self-collision",
    0x1013: "electronic fence reached",
    0x1014: "soft joint limit passed",
    0x2001: "gripper fault",
    0x2002: "hand fault",
    0x2003: "six-axis force sensor fault",
    0x2004: "one-axis force sensor fault",
    0x2005: "abnormal output current",
    0x5003: "controller too hot",
    0x5005: "controller overcurrent",
    0x5006: "controller undercurrent",
    0x5007: "controller overvoltage",
    0x5008: "controller undervoltage",
    0x5009: "real-time kernel failure",
}
_JOINT_ERROR_BITS = (
    "motor control failure",
    "overvoltage",
    "undervoltage",
    "too hot",
    "failed to start",
    "encoder failure",
    "overcurrent",
    "software failure",
    "temperature sensor failure",
    "past its position limit",
    "invalid joint id",
    "tracking error",
    "current sensor failure",
    "brake failed to open",
    "step in the position command",
    "lost its turn count",
)
_LOST_FRAMES = 0xF000  # One code, although it is four bits.


def system_error_words(code: int) -> str:
    return f"{_SYSTEM_ERRORS.get(code, 'undocumented error')} (0x{code:04X})"


def joint_error_words(flags: int) -> str:
    lost = flags & _LOST_FRAMES == _LOST_FRAMES
    bits = flags & ~_LOST_FRAMES if lost else flags
    words = [word for bit, word in enumerate(_JOINT_ERROR_BITS) if bits >> bit & 1] + ["lost frames"] * lost
    return f"{', '.join(words)} (0x{flags:04X})"


def from_euler_pose(values: Sequence[float] | Array) -> Array:
    """The controller's poses are metres, then radians about x, y and z with R = Rz Ry Rx."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pin.rpy.rpyToMatrix(np.array(values[3:], float)), values[:3]
    return from_matrix(matrix)


def to_euler_pose(pose: Sequence[float] | Array) -> Array:
    matrix = to_matrix(pose)
    return np.concatenate([matrix[:3, 3], pin.rpy.matrixToRpy(matrix[:3, :3])])


def install_pose(angles_deg: Sequence[float]) -> Array:
    """The base in the frame that the controller reports poses in, whose z points up."""
    return from_euler_pose([0, 0, 0, *np.radians(angles_deg)])
