"""What an IK method must do. Ours and users' are alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from assets.robot import Impedance
from assets.servo import Servo
from envs.safety.causes import Limit, LimitKind
from twin.control.cycle import Ahead, ArmView


@dataclass(frozen=True)
class SolverSetup:
    """What a solver is made with. Each arm gets a solver of its own."""

    rig: Rig
    arm: str
    servo: Servo | None = None  # How the joints trail their commands, if that is known.
    speed_scale: float = 1.0
    others: tuple[str, ...] = ()  # The other arms that are driven.
    springs: Impedance | None = None  # The torque law of a simulated arm that has one. `servo` includes its lag.

    @property
    def config(self) -> ArmConfig:
        return self.rig.arm(self.arm)


class Solution(NamedTuple):
    joints_rad: Array
    limits: tuple[Limit, ...] = ()  # What held the solve back, if the solver knows.


class SolveError(RuntimeError):
    """A solve gave no usable result, so the arm holds. Any other error from a solver stops the arms."""


class StepError(SolveError):
    """A result broke a hard check. `joint` counts from 0."""

    def __init__(self, text: str, kind: LimitKind, joint: int) -> None:
        super().__init__(text)
        self.kind, self.joint = kind, joint


class Solver(ABC):
    max_steps = 30  # A result further than this many cycles of joint speed from its origin is a failed solve.
    from_measured = False  # That origin is the measured joints; otherwise the last command.

    def reset(self, joints_rad: Array) -> None:  # noqa: B027
        """Output was switched on, with the arm at these joints."""

    def bounds_rad(self, joints_rad: Array) -> Array | None:
        """Rows of lower and upper bounds that the commands must keep, in a motion that starts at these joints."""
        return None

    @abstractmethod
    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        """The joint target for this cycle. `arms` holds every driven arm, each with valid feedback."""

    def solve_ahead(self, target_pose: Array, ahead: Ahead, arms: Mapping[str, ArmView]) -> Solution:
        """Called in place of `solve` where the future is known: `ahead(seconds)` gives the later targets."""
        return self.solve(target_pose, arms)
