"""Decides, for one arm, whether output is on. The rest of the core obeys it."""

import math

import numpy as np

from assets.base.schema import QUATERNION_NORM_TOLERANCE
from twin.control.cycle import Request, State

RELEASED = "grip released"


class Supervisor:
    """WAITING -> READY -> ACTIVE <-> HOLDING; from any of them to STOPPED, and from there only to READY."""

    def __init__(self, joint_count: int, timeout_s: float) -> None:
        self._joint_count, self._timeout_s = joint_count, timeout_s
        self.state = State.WAITING
        self.stop_reason = ""

    @property
    def output_on(self) -> bool:
        return self.state in (State.ACTIVE, State.HOLDING)

    def update(self, request: Request, has_feedback: bool, halt: str) -> None:
        """`halt` is a reason from outside the input: an arm's fault, a stop by the env, or the stop button."""
        distrust = self._distrust(request)
        if self.state is State.STOPPED:
            if not (halt or distrust or request.engaged):
                self.state = State.READY
        elif halt:
            self._stop(halt)
        elif distrust and (self.output_on or request.engaged):
            self._stop(distrust)
        elif self.output_on:
            if not request.engaged:
                self._stop(RELEASED)
        elif not has_feedback:
            self.state = State.WAITING
        elif request.engaged:
            self.state, self.stop_reason = State.ACTIVE, ""
        else:
            self.state = State.READY

    def solved(self, success: bool) -> None:
        """A failed solve is no stop: the last good target stands until one succeeds."""
        self.state = State.ACTIVE if success else State.HOLDING

    def _stop(self, reason: str) -> None:
        self.state, self.stop_reason = State.STOPPED, reason

    def _distrust(self, request: Request) -> str:
        if request.fault:
            return request.fault
        if not request.age_s <= self._timeout_s:
            return "stale input"
        if not request.engaged:
            return ""
        if request.joints_rad is not None:
            valid = request.joints_rad.shape == (self._joint_count,) and np.isfinite(request.joints_rad).all()
            return "" if valid else "bad joint target"
        if request.pose is None or request.pose.shape != (7,):
            return "no target"
        values = request.pose.tolist()
        if not math.isfinite(math.hypot(*values[:3])):
            return "bad target position"
        return "" if abs(math.hypot(*values[3:]) - 1) <= QUATERNION_NORM_TOLERANCE else "bad quaternion"
