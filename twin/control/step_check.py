"""The hard checks on what a solver returns."""

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig
from twin.control.solver import SolveError


class StepCheck:
    """A result must be finite, inside the URDF's range, and reachable in `span_s` at the URDF's speed."""

    def __init__(self, arm: ArmConfig, span_s: float, slack_rad: float) -> None:
        chain = arm.robot.chain
        bounds_rad = chain.lower_rad - slack_rad, chain.upper_rad + slack_rad, chain.speed_rad_s * span_s + slack_rad
        self._bounds_rad = np.column_stack(bounds_rad).tolist()  # Plain floats are several times faster here.

    def __call__(self, before_rad: Array, after_rad: Array) -> Array:
        if after_rad.shape != before_rad.shape:
            raise SolveError("a step gave the wrong number of joints")
        for before, after, bounds in zip(before_rad.tolist(), after_rad.tolist(), self._bounds_rad, strict=True):
            lower, upper, stride = bounds
            if not abs(after - before) <= stride:  # NaN fails too.
                raise SolveError("a step is not finite, or passes a joint's speed limit")
            # A joint that starts outside its range may stay or come back.
            if (after < lower and after < before) or (after > upper and after > before):
                raise SolveError("a step leaves a joint's range")
        return after_rad
