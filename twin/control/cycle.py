"""What passes between an input, the core and the observers in one cycle.

Poses are `x, y, z, qx, qy, qz, qw` of the tool TCP in the arm's base frame. What an input or a solver is handed cannot
be changed, its arrays included.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from assets.base.poses import Gap
from assets.base.schema import Array
from envs.safety.causes import Limit, Stop, describe
from envs.safety.limits import Window
from hw.arm import ArmError
from twin.control.events import Event

Ahead = Callable[[Array], Array]  # For each of these seconds after the present cycle, the target then.


class State(StrEnum):
    WAITING = "waiting"  # No valid feedback yet.
    READY = "ready"  # Output off; an engage starts it.
    ACTIVE = "active"
    HOLDING = "holding"  # The solve failed, so the last good joint target stands.
    STOPPED = "stopped"  # Slow-stopped; the input must let go before it can engage again.

    @property
    def output_on(self) -> bool:
        return self is State.ACTIVE or self is State.HOLDING


@dataclass(slots=True)
class Request:
    """What an input wants of one arm. While engaged it gives a pose or joints."""

    engaged: bool
    age_s: float = 0.0  # Of the sample behind it. Past the rig's timeout, the arm is stopped.
    pose: Array | None = None
    joints_rad: Array | None = None
    gripper: float | None = None  # 0 is closed, 1 is open; None leaves it.
    fault: str | None = None  # Why the input cannot be trusted. Stops the arm, with this as the reason.
    ahead: Ahead | None = None  # Where the future is known: the later poses, or the later joints.
    by_policy: bool = False


class ArmView(NamedTuple):
    """An arm as a cycle begins. Its joints and pose are None before the first valid feedback."""

    state: State
    window: Window  # The last command, the joint limits, and the velocities that the next command may have.
    joints_rad: Array | None  # Measured.
    gripper: float = 1.0
    tcp_pose: Array | None = None  # Of the measured joints.
    error: Gap | None = None  # The tracking error: from the last cycle's goal, before any limit, to `tcp_pose`.
    limits: tuple[Limit, ...] = ()  # What held back the last cycle, the largest first.
    stop: Stop | None = None  # The last stop, until the next engage.
    coasting: bool = False  # Output is off, and it moves too fast to be engaged.
    healthy: bool = True  # It reports no fault now.
    clear_by_m: float = 0.0  # If it braked now, it would stay at least this far beyond the collision margins,
    inside_by_m: float = 0.0  # and its TCP at least this far inside the workspace.
    servo_scale: float = 1.0  # Below 1 once the arm has shown that it lags less than its calibration says.

    @property
    def command_rad(self) -> Array:
        """The last command while output is on, otherwise the measured joints."""
        return self.window.position_rad

    @property
    def measured_rad(self) -> Array:
        """`joints_rad`, for code that runs only once there is feedback, as a solver does."""
        if self.joints_rad is None:
            raise ArmError("no feedback yet")
        return self.joints_rad


class TaskView(NamedTuple):
    success: bool
    poses: Mapping[str, Array]  # Of the task's `bodies`, in the world frame.


@dataclass(frozen=True, slots=True)
class Tick:
    index: int  # Counted from the input's first cycle.
    t_s: float  # index / rate
    now_s: float  # `time.monotonic()` on the wall clock, `t_s` flat out.
    arms: Mapping[str, ArmView]
    keys: str = ""  # Typed in the terminal since the last cycle.
    task: TaskView | None = None


def with_arms_stopped(tick: Tick) -> Tick:
    """For an input that must let go, and engage afresh."""
    stopped = {name: arm._replace(state=State.STOPPED) for name, arm in tick.arms.items()}
    return replace(tick, arms=MappingProxyType(stopped))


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
    error: Gap | None = None  # That the cycle before left.
    limits: tuple[Limit, ...] = ()  # The largest first.
    stop: Stop | None = None
    input_age_s: float = 0.0
    feedback_age_s: float = 0.0
    solve_s: float = 0.0
    by_joints: bool = False  # The input gave joints, not a pose.
    healthy: bool = True  # If not, the measured values are old.
    by_policy: bool = False

    @property
    def limiting(self) -> str:
        return describe(self.limits)

    @property
    def stop_reason(self) -> str:
        return self.stop.reason if self.stop else ""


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
    """A source of targets. It is made with an `InputSetup`."""

    source = "unknown"  # For episodes: "teleoperation", "scripted", "policy", "replay" and so on.
    operated = False  # A person drives it: they start and stop takes, and Ctrl-C is the normal end.
    home_held = False  # While this is true, between takes, the arms move to their start pose.
    take_button = "Space"  # As the operator is told.
    uses_enter = False
    must_let_go = False  # After a stop: what is held now does not count, and keeps a new press from counting.

    @abstractmethod
    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        """This cycle's requests, or None to end. An arm that is left out is not engaged. It must not wait."""

    def how_to_engage(self) -> str:
        """What the operator is told after "To move, "."""
        return "let go, then engage"

    def scene_was_reset(self) -> None:  # noqa: B027
        """A simulated task began anew: the arms are at their start poses, with open jaws."""

    def gripper_was_set(self, arm: str, opening: float) -> None:  # noqa: B027
        """By a policy, which this input may take over from."""

    def close(self) -> None:  # noqa: B027
        """Called after the arms were stopped."""


class Observer(ABC):
    """Sees each cycle. On the wall clock `observe` must not wait; a `RunError` from it ends the run."""

    @abstractmethod
    def observe(self, cycle: Cycle) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Called after the arms were stopped."""
