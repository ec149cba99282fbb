"""What the env needs from an arm, real or simulated. Radians and seconds throughout."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from assets.base.errors import RunError
from assets.base.schema import Array


class ArmError(RunError):
    """An arm could not be reached, is not fit to run, or did not take a command."""


class SilenceError(ArmError):
    """No usable answer came in time. Unlike any other fault, it is over when the answers are back."""


class Feedback(NamedTuple):
    joints_rad: Array
    gripper: float  # 0 is closed, 1 is open.
    time_s: float  # When it was measured: `time.monotonic()` on hardware, the simulation's clock otherwise.


class JointLimits(NamedTuple):
    lower_rad: Array
    upper_rad: Array
    speed_rad_s: Array
    acceleration_rad_s2: Array


class Arm(ABC):
    """Only `connect` and `close` may wait. The env checks what goes in and comes out, and latches the stop."""

    @abstractmethod
    def connect(self) -> JointLimits | None:
        """Open and check the arm without moving it. Returns its own limits, if it has any."""

    @abstractmethod
    def read(self) -> Feedback | None:
        """The latest measurement, or None before the first. Raises `ArmError` while the arm reports a fault."""

    @abstractmethod
    def send(self, joints_rad: Array) -> None:
        """Stream one joint target. Raises `ArmError` if it could not be sent."""

    @abstractmethod
    def grip(self, opening: float) -> None:
        """Head for this opening. Called in every commanded cycle, so repeats must cost nothing."""

    @abstractmethod
    def slow_stop(self) -> None:
        """Brake to rest and keep the gripper as it is. Never raises; a later `send` moves the arm again."""

    @abstractmethod
    def close(self) -> None:
        """Let a pending stop go out, then release the arm. Safe to call twice, and after a failed `connect`."""
