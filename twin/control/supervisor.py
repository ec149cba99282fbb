"""Decides whether one arm obeys its input in this cycle."""

import math
from collections.abc import Callable

import numpy as np

from assets.base.schema import MAX_POSITION_M, QUATERNION_NORM_TOLERANCE
from envs.safety.causes import StopKind
from envs.safety.stop_latch import StopLatch
from twin.control.cycle import ArmView, Request, State

MAX_JOINT_RAD = 4 * math.pi  # The guard holds a target that is out of range. One past two turns is in degrees.


class Supervisor:
    """WAITING -> READY -> ACTIVE <-> HOLDING; from any of them to STOPPED, and from there only to READY.

    It keeps no state of its own: whether the arm is stopped is the latch's to say, and `stop` trips that for this arm.
    """

    def __init__(self, name: str, timeout_s: float, latch: StopLatch, stop: Callable[[StopKind, str], None]) -> None:
        self._name, self._timeout_s, self._latch, self._stop = name, timeout_s, latch, stop

    def admit(self, request: Request, arm: ArmView) -> bool:
        distrust = self._distrust(request, arm)
        if arm.state is State.STOPPED:
            if arm.healthy and not (distrust or request.engaged):
                self._latch.acknowledge(self._name)
        elif distrust and (arm.state.output_on or request.engaged):
            self._stop(StopKind.BAD_INPUT, distrust)
        elif arm.state.output_on:
            if request.engaged:
                return True
            self._stop(StopKind.RELEASED, "grip released")
        elif request.engaged and arm.state is State.READY:
            if not arm.coasting:
                return self._latch.engage(self._name)
            self._stop(StopKind.BAD_INPUT, "engaged while the arm was still moving; let go and engage again")
        return False

    def _distrust(self, request: Request, arm: ArmView) -> str:
        if request.fault:
            return request.fault
        if not request.age_s <= self._timeout_s:
            return "stale input"
        if not request.engaged:
            return ""
        if request.joints_rad is not None:
            if np.shape(request.joints_rad) != arm.command_rad.shape or not np.isfinite(request.joints_rad).all():
                return "bad joint target"
            return "joint target not in radians" if np.abs(request.joints_rad).max() > MAX_JOINT_RAD else ""
        if np.shape(request.pose) != (7,):  # type: ignore[arg-type]
            return "no target"
        values = np.asarray(request.pose).tolist()
        if not math.isfinite(math.hypot(*values[:3])):
            return "bad target position"
        if math.hypot(*values[:3]) > MAX_POSITION_M:
            return "target position not in metres"
        return "" if abs(math.hypot(*values[3:]) - 1) <= QUATERNION_NORM_TOLERANCE else "bad quaternion"
