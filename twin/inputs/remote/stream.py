"""One arm's absolute targets, from their arrival to the request of each cycle."""

import math
from typing import NamedTuple

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import difference, displace, normalised
from assets.base.schema import Array
from assets.rig import ArmConfig
from envs.model.kinematics import Kinematics
from hw.remote import Target
from twin.control.cycle import ArmView, Request
from twin.inputs.approach import MAX_AHEAD_RAD, SCurve
from twin.scenario.script import minimum_jerk

# Sizes are in radians. For a pose, a metre of the TCP counts as this many.
RAD_PER_M = 4.0
NEAR_RAD = math.radians(5)
OUT_OF_RANGE_RAD = 0.5  # The guard holds a joint target that is a little out of range. This far, it is a mistake.
APPROACH_SCALE = 0.2  # Of the limits of speed and acceleration.
APPROACH_RAMP_S = 0.5  # The TCP has no limit of acceleration, so it takes this long to reach its speed.
BLEND_S = 0.5
MAX_RAMP_S = 0.1
MAX_STEP_RAD = 0.4  # No arm goes further between two targets, so a larger step is a sender that started anew.
PAUSE_S = 0.3  # After this long the sender may be anywhere, so only a near target goes on.
_POSE_SCALES = np.repeat([RAD_PER_M, 1.0], 3)


class Place(NamedTuple):
    """Joints, or a pose of the TCP."""

    values: Array
    is_pose: bool

    def way_to(self, other: "Place") -> Array:
        return _POSE_SCALES * difference(self.values, other.values) if self.is_pose else other.values - self.values

    def moved(self, way: Array) -> "Place":
        return Place(displace(self.values, way / _POSE_SCALES) if self.is_pose else self.values + way, self.is_pose)


def size_rad(way: Array) -> float:
    return float(np.abs(way).max())


def checked(target: Target, config: ArmConfig) -> Place:
    if target.pose is not None:
        return Place(normalised(target.pose), is_pose=True)
    names, chain, given = config.robot.joints, config.robot.chain, target.joints or {}
    if missing := [name for name in names if name not in given]:
        raise InputError(f"the target has no {missing[0]}; name each of {', '.join(names)}")
    joints_rad = np.array([given[name] for name in names], float)
    outside = ~(np.maximum(chain.lower_rad - joints_rad, joints_rad - chain.upper_rad) < OUT_OF_RANGE_RAD)
    if outside.any():
        joint = int(outside.argmax())
        raise InputError(f"the target of {names[joint]} is {joints_rad[joint]:.4g}, far out of range; send radians")
    return Place(joints_rad.clip(chain.lower_rad, chain.upper_rad), is_pose=False)


class Stream:
    """`add` takes each target. From `begin` on, `request` takes the arm slowly to the targets and then along them."""

    def __init__(self, config: ArmConfig, dt_s: float, speed_scale: float) -> None:
        self._config, self._dt_s, self._kinematics = config, dt_s, Kinematics(config)
        self._tcp_speeds = _POSE_SCALES * np.repeat(config.workspace.step_limits(speed_scale, dt_s=1.0), 3)
        self.latest: Place | None = None
        self.arrived_s, self._ramp_s = -math.inf, dt_s
        self._gripper: float | None = None
        self._approach: tuple[Place, SCurve] | None = None  # The curve is of the way from that place.
        self._blend: tuple[float, Array] | None = None  # When it began, and the way from the target to the arm.

    @property
    def approaching(self) -> bool:
        return self._approach is not None

    def add(self, target: Target, arrived_s: float) -> str:
        """Gives the reason if an arm that follows the earlier targets must not follow this one."""
        try:
            place = checked(target, self._config)
        except InputError as error:
            self.latest = None
            return str(error)
        last, interval_s, problem = self.latest, arrived_s - self.arrived_s, ""
        if last and last.is_pose != place.is_pose:
            problem = "the targets changed between joints and poses"
        elif last and size_rad(step := last.way_to(place)) > (NEAR_RAD if interval_s > PAUSE_S else MAX_STEP_RAD):
            problem = f"the target jumped by {self._words(step, place.is_pose)}"
        self._from = self._ramped(arrived_s) if last and not problem else place
        self.latest, self.arrived_s, self._ramp_s = place, arrived_s, min(max(interval_s, self._dt_s), MAX_RAMP_S)
        self._gripper = target.gripper
        return problem

    def _ramped(self, now_s: float) -> Place:
        """Spreads a step over the sender's period. As steps, a slow sender would make the arm buzz."""
        assert self.latest
        share = min(max(now_s - self.arrived_s, 0) / self._ramp_s, 1)
        return self._from.moved(share * self._from.way_to(self.latest))

    def _words(self, way: Array, is_pose: bool) -> str:
        if is_pose:
            shift_m, turn_rad = np.linalg.norm((way / _POSE_SCALES).reshape(2, 3), axis=1)
            return f"{1000 * shift_m:.0f} mm and {math.degrees(turn_rad):.0f} degrees"
        return f"{math.degrees(size_rad(way)):.0f} degrees at {self._config.robot.joints[np.abs(way).argmax()]}"

    def _here(self, arm: ArmView) -> Place:
        assert self.latest
        is_pose = self.latest.is_pose
        return Place(self._kinematics.tcp_pose(arm.command_rad) if is_pose else arm.command_rad, is_pose)

    def way(self, arm: ArmView) -> Array:
        """From the arm to the latest target."""
        assert self.latest
        return self._here(arm).way_to(self.latest)

    def distance(self, arm: ArmView) -> str:
        """In words, or "" if the latest target is near the arm."""
        way = self.way(arm)
        return self._words(way, self._here(arm).is_pose) if size_rad(way) > NEAR_RAD else ""

    def begin(self, arm: ArmView) -> None:
        here, limits = self._here(arm), arm.window.limits
        speeds = self._tcp_speeds if here.is_pose else limits.speed_rad_s
        accelerations = speeds / APPROACH_RAMP_S if here.is_pose else limits.acceleration_rad_s2
        curve = SCurve(np.zeros_like(speeds), APPROACH_SCALE * speeds, APPROACH_SCALE * accelerations, self._dt_s)
        self._approach, self._blend = (here, curve), None

    def request(self, arm: ArmView, now_s: float) -> Request:
        # The command takes effect over the coming cycle.
        goal, gripper = self._ramped(now_s + self._dt_s), self._gripper
        if self._approach:
            goal, gripper = self._approached(arm, goal, now_s), None
        elif self._blend and (share := (now_s - self._blend[0]) / BLEND_S) < 1:
            goal = goal.moved((1 - minimum_jerk(np.array(share))) * self._blend[1])
        pose, joints_rad = (goal.values, None) if goal.is_pose else (None, goal.values)
        return Request(True, pose=pose, joints_rad=joints_rad, gripper=gripper)

    def _approached(self, arm: ArmView, goal: Place, now_s: float) -> Place:
        assert self._approach
        start, curve = self._approach
        # Commands run ahead of a lagging arm, so a pose is judged more loosely.
        if size_rad(self._here(arm).way_to(start.moved(curve.position))) > MAX_AHEAD_RAD * (1 + goal.is_pose):
            self.begin(arm)
            start, curve = self._approach
        place = start.moved(curve.step(start.way_to(goal)))
        if size_rad(left := goal.way_to(place)) <= NEAR_RAD:
            # A curve alone would never catch a target that keeps moving.
            self._approach, self._blend = None, (now_s, left)
        return place
