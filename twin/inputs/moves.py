"""Moves that a program asks for. Each gives one arm's request per cycle until it is done."""

import math
from abc import ABC, abstractmethod

import numpy as np

from assets.base.errors import RunError
from assets.base.poses import gap, interpolate
from assets.base.schema import Array
from twin.control.cycle import ArmView, Request
from twin.inputs.arrival import PATIENCE_S, Progress, in_tolerances, within_tolerance
from twin.scenario.script import MINIMUM_JERK_PEAK, minimum_jerk

JOINT_TOLERANCE_DEG = 1.0
ARRIVED_DEG = 0.05
HARDWARE_JOINT_DEG_S, SIMULATED_JOINT_DEG_S = 10.0, 45.0
ACCELERATION_SHARE = 0.5  # Of the limits, that a joint move uses.
SHORTEST_S = 0.5
SETTLED_S = 0.2  # A tool inside the tolerance that has come no nearer for this long is at rest.
JAWS_TOLERANCE, JAWS_STILL_S = 0.02, 0.6


def joint_speed_deg_s(hardware: bool) -> float:
    return HARDWARE_JOINT_DEG_S if hardware else SIMULATED_JOINT_DEG_S


class Move(ABC):
    @abstractmethod
    def request(self, t_s: float, arm: ArmView) -> Request | None:
        """None once it is done. A `RunError` says why it cannot be."""


class JointMove(Move):
    """A straight line in joint space. Each target is a step from the last command, never ahead of the guard."""

    def __init__(self, goal_rad: Array, speed_deg_s: float, dt_s: float) -> None:
        self._goal_rad, self._speed_rad_s, self._dt_s = goal_rad, math.radians(speed_deg_s), dt_s
        self._progress = Progress()

    def request(self, t_s: float, arm: ArmView) -> Request | None:
        left_deg = math.degrees(np.abs(self._goal_rad - arm.measured_rad).max())
        stalled = self._progress.idle_s(t_s, left_deg / JOINT_TOLERANCE_DEG, arm) > PATIENCE_S
        if left_deg <= (JOINT_TOLERANCE_DEG if stalled else ARRIVED_DEG):
            return None
        if stalled:
            raise RunError(f"it ended {left_deg:.0f} degrees short ({self._progress.cause})")
        window, way_rad = arm.window, self._goal_rad - arm.command_rad
        length_rad = max(np.abs(way_rad).max(), 1e-12)
        speed_rad_s = min(
            self._speed_rad_s,
            window.limits.speed_rad_s.min(),
            np.abs(window.velocity_rad_s).max() + ACCELERATION_SHARE * window.braking.change_rad_s.min(),
            ACCELERATION_SHARE * window.braking.speed_rad_s(length_rad / ACCELERATION_SHARE).min(),
        )
        return Request(True, joints_rad=arm.command_rad + way_rad * min(speed_rad_s * self._dt_s / length_rad, 1))


class ToolMove(Move):
    """A smooth straight line of the TCP. Without `seconds`, it peaks at the given speed or turn rate."""

    def __init__(self, goal_pose: Array, seconds: float | None, speed_m_s: float, turn_rad_s: float) -> None:
        self._goal_pose, self._seconds, self._speed_m_s, self._turn_rad_s = goal_pose, seconds, speed_m_s, turn_rad_s
        self._start: tuple[float, Array] | None = None
        self._progress = Progress()

    def request(self, t_s: float, arm: ArmView) -> Request | None:
        assert arm.tcp_pose is not None
        start_s, start_pose = self._start = self._start or (t_s, arm.tcp_pose)
        length = gap(start_pose, self._goal_pose)
        needed_s = MINIMUM_JERK_PEAK * max(length.distance_m / self._speed_m_s, length.angle_rad / self._turn_rad_s)
        seconds = self._seconds or max(needed_s, SHORTEST_S)

        def ahead(later_s: Array) -> Array:
            shares = np.minimum((t_s - start_s + later_s) / seconds, 1)
            return interpolate(start_pose, self._goal_pose, minimum_jerk(shares))

        if t_s - start_s < seconds:
            return Request(True, pose=ahead(np.array(0.0)), ahead=ahead)
        error = gap(self._goal_pose, arm.tcp_pose)
        idle_s = self._progress.idle_s(t_s, in_tolerances(error), arm)
        if within_tolerance(error) and idle_s > SETTLED_S:
            return None
        if idle_s > PATIENCE_S:
            raise RunError(f"it ended {error} from its goal ({self._progress.cause})")
        return Request(True, pose=self._goal_pose, ahead=ahead)


class GripMove(Move):
    """It is done when the jaws are there, or stand still on what they hold."""

    def __init__(self, opening: float) -> None:
        self._opening, self._progress = opening, Progress()
        self._joints_rad: Array | None = None

    def request(self, t_s: float, arm: ArmView) -> Request | None:
        left = abs(arm.gripper - self._opening) / JAWS_TOLERANCE
        idle_s = self._progress.idle_s(t_s, left, arm)
        if self._joints_rad is None:
            self._joints_rad, self._found = arm.command_rad, arm.gripper
        # A real gripper can be slow to start, and some report only when they have finished.
        elif left <= 1 or idle_s > (JAWS_STILL_S if abs(arm.gripper - self._found) > JAWS_TOLERANCE else PATIENCE_S):
            return None
        return Request(True, joints_rad=self._joints_rad, gripper=self._opening)
