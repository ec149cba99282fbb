"""The hard checks on what a solver returns."""

import math

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig
from envs.safety.causes import LimitKind
from twin.control.solver import SolveError, StepError


class StepCheck:
    """A result must be finite, inside the URDF's range, and reachable in `span_s` at the URDF's speed."""

    def __init__(self, arm: ArmConfig, span_s: float, slack_rad: float) -> None:
        chain = arm.robot.chain
        bounds_rad = chain.lower_rad - slack_rad, chain.upper_rad + slack_rad, chain.speed_rad_s * span_s + slack_rad
        self._bounds_rad = list(enumerate(np.column_stack(bounds_rad).tolist()))  # Plain floats are much faster here.

    def __call__(self, before_rad: Array, after_rad: Array) -> Array:
        if after_rad.shape != before_rad.shape:
            raise SolveError("a step gave the wrong number of joints")
        for before, after, bounds in zip(before_rad.tolist(), after_rad.tolist(), self._bounds_rad, strict=True):
            joint, (lower, upper, stride) = bounds
            if not abs(after - before) <= stride:  # NaN fails too.
                kind = LimitKind.JOINT_SPEED if math.isfinite(after) else LimitKind.INVALID_TARGET
                raise StepError("a step is not finite, or passes a joint's speed limit", kind, joint)
            # A joint that starts outside its range may stay or come back.
            if (after < lower and after < before) or (after > upper and after > before):
                raise StepError("a step leaves a joint's range", LimitKind.JOINT_RANGE, joint)
        return after_rad
