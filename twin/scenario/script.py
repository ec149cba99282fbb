"""The scripted steps of a scenario, and the motion that they spell."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from assets.base.poses import compose, displace, interpolate, inverse, transform
from assets.base.schema import MAX_POSITION_M, Array, Fraction, Number, Pose, Positive, Section
from envs.sim.world import ArmFault
from twin.scenario.motion import MAX_DURATION_S, Motion

Seconds = Annotated[Positive, Field(le=MAX_DURATION_S)]
Metres = Annotated[Number, Field(ge=-MAX_POSITION_M, le=MAX_POSITION_M)]
Degrees = Annotated[Number, Field(ge=-180, le=180)]
FaultKind = Literal[
    ArmFault, "stale_input", "grip_release", "bad_quaternion", "solver_failure", "interrupt", "terminate", "exception"
]


class Move(Section):
    """A smooth straight move: to a pose, or by a shift and a turn along the axes of the scenario's frame."""

    seconds: Seconds
    to: Pose | None = None
    by_m: tuple[Metres, Metres, Metres] = (0.0, 0.0, 0.0)
    turn_deg: tuple[Degrees, Degrees, Degrees] = (0.0, 0.0, 0.0)  # A rotation vector.


class Circle(Section):
    """Whole turns that start and end at the current target."""

    seconds: Seconds
    radius_m: Annotated[Positive, Field(le=1)]
    plane: Literal["xy", "yz", "xz"] = "xy"
    turns: Annotated[int, Field(ge=1)] = 1


class Fault(Section):
    """Begins here and lasts into the steps that follow."""

    kind: FaultKind
    seconds: Seconds = 0.3


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


class Step(Section):
    move: Move | None = None
    circle: Circle | None = None
    hold: Seconds | None = None
    gripper: Fraction | None = None
    fault: Fault | None = None
    engage: Literal[True] | None = None  # Let go and grip again, as an operator must after a stop.
    # Steps for one arm alone. The two lists run side by side, and an arm with nothing left to do holds its target.
    left: Annotated[tuple["Step", ...], BeforeValidator(_as_list)] = ()
    right: Annotated[tuple["Step", ...], BeforeValidator(_as_list)] = ()

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        actions = sum(value is not None for name, value in self if name not in ("left", "right"))
        if actions + bool(self.sides) != 1:
            raise ValueError(f"needs exactly one of {', '.join(type(self).model_fields)}; start each with '- '")
        if any(step.sides or step.fault or step.engage for step in (*self.left, *self.right)):
            raise ValueError("an arm's own steps are move, circle, hold and gripper; put the others in the main list")
        return self

    @property
    def sides(self) -> dict[str, tuple["Step", ...]]:
        return {name: steps for name, steps in (("left", self.left), ("right", self.right)) if steps}

    @property
    def seconds(self) -> float:
        if self.sides:
            return max(sum(step.seconds for step in steps) for steps in self.sides.values())
        timed = self.move or self.circle
        return timed.seconds if timed else self.hold or 0.0

    @property
    def needs_time_after(self) -> bool:
        """Whether it, or an arm's last part of it, acts only in the cycles that follow."""
        return not self.seconds or any(not steps[-1].seconds for steps in self.sides.values())

    def cycles(self, rate_hz: float) -> int:
        if self.sides:
            return max(sum(step.cycles(rate_hz) for step in steps) for steps in self.sides.values())
        return max(1, round(self.seconds * rate_hz)) if self.seconds else 0


class Cue(NamedTuple):
    """A fault or an engage, over a span of cycles."""

    kind: str
    first: int
    last: int


MINIMUM_JERK_PEAK = 1.875  # Its highest speed over its mean speed.


def minimum_jerk(s: Array) -> Array:
    return s**3 * (10 - 15 * s + 6 * s**2)


def smooth_progress(cycles: int) -> Array:
    """The rise from just above 0 to 1."""
    return minimum_jerk(np.arange(1, cycles + 1) / cycles)


def _path(step: Step, pose: Array, cycles: int) -> Array:
    progress = smooth_progress(cycles)
    if move := step.move:
        end = displace(np.array(move.to or pose), np.array([*move.by_m, *np.radians(move.turn_deg)]))
        return interpolate(pose, end, progress)
    poses = np.tile(pose, (cycles, 1))
    if circle := step.circle:
        angle_rad = 2 * math.pi * circle.turns * progress
        poses[:, "xyz".index(circle.plane[0])] += circle.radius_m * (np.cos(angle_rad) - 1)
        poses[:, "xyz".index(circle.plane[1])] += circle.radius_m * np.sin(angle_rad)
    return poses


def play_script(steps: Sequence[Step], start_pose: Array, rate_hz: float) -> tuple[Motion, list[Cue]]:
    paths, openings, cues = [start_pose[None]], [np.array([math.nan])], []
    count, opening = 1, math.nan  # NaN leaves the gripper as it is until a step sets it.
    for step in steps:
        if step.gripper is not None:
            opening = step.gripper
        elif step.fault:
            first = 0 if count == 1 else count
            cues.append(Cue(step.fault.kind, first, first + math.ceil(step.fault.seconds * rate_hz) - 1))
        elif step.engage:
            cues.append(Cue("engage", count, count))
        else:
            cycles = step.cycles(rate_hz)
            paths.append(_path(step, paths[-1][-1], cycles))
            openings.append(np.full(cycles, opening))
            count += cycles
    return Motion(np.arange(count) / rate_hz, np.concatenate(paths), np.concatenate(openings), source="scripted"), cues


def _steps_of(arm: str, steps: Sequence[Step], rate_hz: float) -> Iterator[Step]:
    """With holds where only the other arm acts, so that both reach each step of the main list in the same cycle."""
    for step in steps:
        own = step.sides.get(arm, ()) if step.sides else (step,)
        yield from own
        if waiting := step.cycles(rate_hz) - sum(each.cycles(rate_hz) for each in own):
            yield Step.model_construct(hold=waiting / rate_hz)


def play_for_arm(
    steps: Sequence[Step], arm: str, start_pose: Array, base_pose: Sequence[float] | None, rate_hz: float
) -> tuple[Motion, list[Cue]]:
    """Start and motion are in the arm's base frame. `base_pose` is that frame in the steps' own, if they differ."""
    own = list(_steps_of(arm, steps, rate_hz))
    if base_pose is None:
        return play_script(own, start_pose, rate_hz)
    motion, cues = play_script(own, compose(base_pose, start_pose), rate_hz)
    return replace(motion, poses=transform(inverse(base_pose), motion.poses)), cues
