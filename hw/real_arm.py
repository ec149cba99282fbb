"""What the hardware plant and the doctor need from the driver of a physical arm, beyond `Arm`."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import Arm, ArmError, Feedback

MAX_STEP_DEG = 10.0  # A RealMan joint ignores a larger step, and the guard never asks for one.
INSPECTION_S = 0.5  # Over which feedback is counted.


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]  # An arm with a "fail" is not driven.
    text: str
    fix: str = ""

    @classmethod
    def failure(cls, error: object) -> "Finding":
        """Our errors are a cause, a semicolon and a remedy."""
        text, _, fix = str(error).partition("; ")
        return cls("fail", text, fix or "check the cable and the device, then try again")

    def __str__(self) -> str:
        return f"{self.text}; {self.fix}" if self.fix else self.text


def require_fit(findings: Iterable[Finding]) -> None:
    if failures := [str(each) for each in findings if each.level == "fail"]:
        raise ArmError(". Also: ".join(failures))


def check_step(joints_rad: Array, last_rad: Array) -> None:
    """The vendors' libraries check nothing: they would pad a short list with zeros, and go to any target."""
    if joints_rad.shape != last_rad.shape or not np.degrees(np.abs(joints_rad - last_rad).max()) <= MAX_STEP_DEG:
        raise ArmError(f"a command must be {len(last_rad)} finite joints within {MAX_STEP_DEG:g} degrees of the last")


@dataclass(frozen=True)
class Inspection:
    """What a read-only visit to an arm found."""

    findings: list[Finding]
    joints_rad: Array
    flange_pose: Array  # The controller's own result for those joints, in the base frame.
    tool_pose: Array | None  # The controller's TCP in the flange frame; None if it has no tool set.
    round_trips_s: list[float]
    feedback_hz: float | None  # None if only a run can measure it.


class RealArm(Arm):
    """Making one touches no network. `slow_stop` and `hard_stop` return at once, from any thread."""

    def __init__(self, rig: Rig, name: str, host: str) -> None:
        self.rig, self.name, self.host = rig, name, host
        self.config = rig.arm(name)
        self.robot = self.config.robot  # After `connect` or `inspect`, with the flange that the controller named.

    @abstractmethod
    def missing(self) -> list[str]:
        """What the install and the rig lack for this driver, each with its remedy."""

    @abstractmethod
    def inspect(self) -> Inspection:
        """Connect, read and disconnect, writing nothing. Raises `ArmError` if the arm cannot be read."""

    def clear_errors(self, shown: str) -> None:
        """Before `connect`: clear those of the controller's errors that this text, which a person has seen, names."""

    @abstractmethod
    def latest(self) -> Feedback | None:
        """The last measurement, however old, and also while `read` raises."""

    @abstractmethod
    def hard_stop(self) -> None:
        """Stop as fast as the arm can. Never raises, and does not wait behind a slow stop."""
