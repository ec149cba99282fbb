"""Why an arm was stopped, and what holds it back. Code tests the kind; the text is only for people."""

import functools
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple


class StopKind(StrEnum):
    REQUESTED = "requested"  # By a stop key, the view or a program.
    RELEASED = "released"  # The input let go.
    BAD_INPUT = "bad_input"  # The input cannot be trusted.
    MISSED_STEPS = "missed_steps"  # The program sent no command in time.
    FAULT = "fault"  # Of an arm or its link.
    ENDED = "ended"  # The run or program is over.


class Stop(NamedTuple):
    kind: StopKind
    arm: str  # The one that was stopped.
    detail: str
    t_s: float = 0.0  # Cycles since the reset, as seconds.
    faulty_arm: str = ""  # A fault of one arm stops both.

    @property
    def reason(self) -> str:
        return f"{self.faulty_arm} arm: {self.detail}" if self.faulty_arm else self.detail

    def __str__(self) -> str:
        """For a line that already names the stopped arm."""
        return self.detail if self.faulty_arm == self.arm else self.reason


class LimitKind(StrEnum):
    """Those that keep the tool from its target come first, then those that only delay it."""

    SOLVER_FAILED = "solver failed"
    INVALID_TARGET = "invalid target"
    COLLISION = "collision"
    REACH = "out of reach"
    WORKSPACE_BOX = "workspace box"
    BASE_CYLINDER = "base cylinder"
    JOINT_RANGE = "range"
    JOINT_LEAD = "lead"
    TCP_SPEED = "TCP speed"
    TCP_TURN_RATE = "TCP turn rate"
    JOINT_SPEED = "speed"
    JOINT_ACCELERATION = "acceleration"


_RANKS = {kind: rank for rank, kind in enumerate(LimitKind)}


class Limit(NamedTuple):
    kind: LimitKind
    detail: str = ""  # The joint, or the two parts that are near each other.

    def __str__(self) -> str:
        return f"collision: {self.detail}" if self.kind is LimitKind.COLLISION else f"{self.detail} {self.kind}".strip()


@functools.cache  # A saturated arm names seven of them in every cycle.
def of_joint(kind: LimitKind, joint: int) -> Limit:
    return Limit(kind, f"joint {joint + 1}")


def by_kind(limits: Sequence[Limit]) -> tuple[Limit, ...]:
    """Each once, in the order of `LimitKind`."""
    if len(limits) < 2:
        return tuple(limits)
    return tuple(sorted(dict.fromkeys(limits), key=lambda limit: _RANKS[limit.kind]))


def describe(limits: Iterable[Limit]) -> str:
    return "; ".join(map(str, limits))
