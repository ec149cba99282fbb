"""What passes between an input, the core and the observers in one cycle.

Poses are `x, y, z, qx, qy, qz, qw` of the tool TCP in the arm's base frame. Arrays are never changed in place.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from assets.base.schema import Array


class State(StrEnum):
    WAITING = "waiting"  # No valid feedback yet.
    READY = "ready"  # Output off; an engage starts it.
    ACTIVE = "active"
    HOLDING = "holding"  # The solve failed, so the last good joint target stands.
    STOPPED = "stopped"  # Slow-stopped; the input must let go before it can engage again.


class Event(StrEnum):
    """What an operator asks for, by key, controller button or the view."""

    STOP = "stop"
    TOGGLE_TAKE = "toggle_take"
    DISCARD_TAKE = "discard_take"


@dataclass(slots=True)
class Request:
    """What an input wants of one arm. While engaged it gives a pose or joints."""

    engaged: bool
    age_s: float = 0.0  # Of the sample behind it. Past the rig's timeout, the arm is stopped.
    pose: Array | None = None
    joints_rad: Array | None = None
    gripper: float | None = None  # 0 is closed, 1 is open; None leaves it.
    fault: str | None = None  # Why the input cannot be trusted. Stops the arm, with this as the reason.


@dataclass(slots=True)
class ArmView:
    """An arm as a cycle begins. Its values are None before the first valid feedback."""

    state: State
    joints_rad: Array | None  # Measured.
    gripper: float
    tcp_pose: Array | None  # Of the measured joints.
    command_rad: Array | None  # The last one sent while output is on, otherwise the measured joints.
    limiting: str  # What held back the last cycle, or "".
    stop_reason: str  # Of the last stop, until the next engage.


@dataclass(slots=True)
class Tick:
    index: int
    t_s: float  # index / rate
    now_s: float  # `time.monotonic()` on the wall clock, `t_s` flat out.
    arms: Mapping[str, ArmView]
    keys: str = ""  # Typed in the terminal since the last cycle.


@dataclass(slots=True)
class ArmCycle:
    """What one cycle did with one arm."""

    state: State
    joints_rad: Array | None  # Measured before the command.
    gripper: float
    tcp_pose: Array | None  # Of `joints_rad`.
    goal_pose: Array | None = None  # As the input gave it.
    target_pose: Array | None = None  # After the TCP limits; for a joint input, the pose of its joints.
    raw_target_rad: Array | None = None  # Before the guard.
    command_rad: Array | None = None  # After the guard; None when nothing was sent.
    gripper_command: float | None = None
    limiting: str = ""
    stop_reason: str = ""
    input_age_s: float = 0.0
    feedback_age_s: float = 0.0
    solve_s: float = 0.0


@dataclass(slots=True)
class Cycle:
    index: int
    t_s: float
    now_s: float
    arms: Mapping[str, ArmCycle]
    events: tuple[Event, ...] = ()
    world_qpos: Array | None = None  # In simulation, MuJoCo's whole state as the cycle began.
    sent_after_s: float = 0.0  # From the start of the cycle until its commands were sent.
    late_cycles: int = 0  # So far.


class Input(ABC):
    """Once per cycle, `poll` gives a request for each driven arm. It must not wait."""

    source = "unknown"  # For episodes: "teleoperation", "scripted", "policy", "replay" or "unknown".
    operated = False  # A person drives it: they start and stop takes, and Ctrl-C is the normal end.
    finished = False  # Set it to end the run after the current cycle.

    @abstractmethod
    def poll(self, tick: Tick) -> Mapping[str, Request]: ...

    def close(self) -> None:  # noqa: B027
        """Called after the arms were stopped."""


class Observer(ABC):
    """Sees each cycle. On the wall clock `observe` must not wait; a `RunError` from it ends the run."""

    @abstractmethod
    def observe(self, cycle: Cycle) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Called after the arms were stopped."""
