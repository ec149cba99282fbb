"""Position before orientation, for solvers whose own law weighs the two alike: they get only a turn that can be had."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from assets.base.poses import difference, displace
from assets.base.schema import Array
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind, of_joint
from twin.control.cycle import ArmView
from twin.control.solver import Solution, Solver, SolverSetup

ZONE_RAD = 0.6  # A joint further than this from the end of its range holds back no turn.
MARGIN_RAD = 0.05
ROOM_SHARE = 0.2  # Of a joint's room, that a turn may ask for at once. So the joint arrives slowly.
FAR_BEHIND_RAD = 0.15
CATCH_UP_RAD_S, GIVE_WAY_RAD_S = 1.5, 0.3
CATCH_UP_M = 0.01  # A position error that halves the first.
DAMPING = 0.01**2 * np.eye(6)


class _End(NamedTuple):
    joint: int
    sign: float  # Of the way to it.
    room_rad: float
    limit: Limit


class PositionFirst(Solver):
    """The turn that it passes on moves toward the target's, as far as the joints have room for it after the shift."""

    def __init__(self, solver: Solver, setup: SolverSetup) -> None:
        config, limits = setup.config, joint_limits(setup.config)
        self.solver, self._arm, self._kinematics = solver, setup.arm, Kinematics(config)
        self.max_steps, self.from_measured = solver.max_steps, solver.from_measured
        self._lower_rad, self._upper_rad, self._dt_s = limits.lower_rad, limits.upper_rad, setup.rig.dt_s
        self._elbow, self._floor_rad = config.robot.elbow, math.radians(abs(config.qp.j4_min_deg))
        self.reset(config.start_rad)

    def reset(self, joints_rad: Array) -> None:
        self._wanted = self._given = self._kinematics.tcp_pose(joints_rad)
        self.solver.reset(joints_rad)

    def bounds_rad(self, joints_rad: Array) -> Array | None:
        return self.solver.bounds_rad(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        joints_rad = arms[self._arm].measured_rad
        ends = self._near_ends(joints_rad)
        behind = self._given is not self._wanted
        self._given, limits = self._reduced(target_pose, joints_rad, ends) if ends or behind else (target_pose, ())
        self._wanted = target_pose
        solution = self.solver.solve(self._given, arms)
        return Solution(solution.joints_rad, (*solution.limits, *limits))

    def _near_ends(self, joints_rad: Array) -> list[_End]:
        ends = []
        for sign, rooms_rad in ((-1.0, joints_rad - self._lower_rad), (1.0, self._upper_rad - joints_rad)):
            for joint in np.flatnonzero(rooms_rad < ZONE_RAD).tolist():
                ends.append(_End(joint, sign, rooms_rad[joint], of_joint(LimitKind.JOINT_RANGE, joint)))
        if self._elbow is not None and (room_rad := abs(joints_rad[self._elbow]) - self._floor_rad) < ZONE_RAD:
            ends.append(_End(self._elbow, -math.copysign(1, joints_rad[self._elbow]), room_rad, Limit(LimitKind.REACH)))
        return ends

    def _reduced(self, target_pose: Array, joints_rad: Array, ends: list[_End]) -> tuple[Array, tuple[Limit, ...]]:
        held, jacobian = np.append(target_pose[:3], self._given[3:]), self._kinematics.jacobian(joints_rad)
        to_joints = np.linalg.solve(jacobian @ jacobian.T + DAMPING, jacobian).T
        error = difference(self._kinematics.tcp_pose(joints_rad), held)
        needed_rad = to_joints @ error
        step, way_back = difference(held, target_pose), np.zeros(6)
        share, limits = 1.0, []
        if math.hypot(*difference(self._given, self._wanted)[3:]) > FAR_BEHIND_RAD:  # Catching up costs position too.
            longest_rad = CATCH_UP_RAD_S * self._dt_s / (1 + (math.hypot(*error[:3]) / CATCH_UP_M) ** 2)
            share = longest_rad / max(math.hypot(*step), longest_rad)
        for end in ends:
            by_turn = end.sign * to_joints[end.joint, 3:]
            left_rad = ROOM_SHARE * (end.room_rad - MARGIN_RAD) - end.sign * needed_rad[end.joint]
            if (asked_rad := float(by_turn @ step[3:])) * share > max(left_rad, 0):
                share = max(left_rad, 0) / asked_rad
                limits.append(end.limit)
            if left_rad < 0 and end.room_rad < MARGIN_RAD:  # The shift needs room that the turn has taken.
                way_back[3:] -= by_turn * min(-left_rad, GIVE_WAY_RAD_S * self._dt_s) / max(float(by_turn @ by_turn), 1)
        whole = share == 1 and not way_back.any()
        return target_pose if whole else displace(held, share * step + way_back), tuple(limits)
