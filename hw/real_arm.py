"""What the hardware plant and the doctor need from the driver of a physical arm, beyond `Arm`."""

import ipaddress
import re
from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from assets.errors import InputError
from assets.rig import Rig
from assets.schema import Array
from hw.arm import Arm, Feedback


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]  # An arm with a "fail" is not driven.
    text: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.text}; {self.fix}" if self.fix else self.text


@dataclass(frozen=True)
class Inspection:
    """What a read-only visit to an arm found."""

    findings: list[Finding]
    joints_rad: Array
    flange_pose: Array  # The controller's own result for those joints, in the base frame.
    tool_pose: Array | None  # The controller's TCP in the flange frame; None if it has no tool set.
    round_trips_s: list[float]
    feedback_hz: float


class RealArm(Arm):
    """Making one touches no network. `slow_stop` and `hard_stop` return at once, from any thread."""

    def __init__(self, rig: Rig, name: str, host: str) -> None:
        self.rig, self.name, self.host = rig, name, host
        self.config = rig.arm(name)

    @abstractmethod
    def missing(self) -> list[str]:
        """What the install and the rig lack for this driver, each with its remedy."""

    @abstractmethod
    def inspect(self) -> Inspection:
        """Connect, read and disconnect, writing nothing. Raises `ArmError` if the arm cannot be read."""

    @abstractmethod
    def latest(self) -> Feedback | None:
        """The last measurement, however old, and also while `read` raises."""

    @abstractmethod
    def hard_stop(self) -> None:
        """Stop as fast as the arm can. Never raises, and does not wait behind a slow stop."""


def split_host(address: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"([\w.-]{1,253})(?::(\d{1,5}))?", address, re.ASCII)
    if not match or not 0 < int(match[2] or 1) < 65536:
        raise InputError(f"host: {address!r:.60} is no address; write HOST or HOST:PORT")
    # C libraries take 10.0.1 and 010.0.0.1 for some other machine's address.
    if re.fullmatch(r"[\d.]+", match[1]):
        try:
            ipaddress.IPv4Address(match[1])
        except ValueError as error:
            raise InputError(f"host: '{address}' is no IP address; write four numbers without leading zeros") from error
    return match[1], int(match[2]) if match[2] else None
