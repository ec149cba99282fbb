"""The columns of samples.csv that say why a cycle failed or was held back. Joints count from 1, and 0 is none."""

from enum import IntEnum

import numpy as np

from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from envs.safety.causes import LimitKind
from experiments.ik_comparison.methods import Failure
from experiments.ik_comparison.metrics import Samples
from experiments.ik_comparison.replay import Replay
from experiments.ik_comparison.trial import Trial

NEAR_SINGULAR = 0.04  # Of the TCP Jacobian's smallest singular value, in metres and radians.
_ON_LIMIT_DEG = 0.1


class Limited(IntEnum):
    NONE = 0
    ACCELERATION = 1
    SPEED = 2
    JOINT_LIMIT = 3  # Braking for it counts too.
    ELBOW_FLOOR = 4


_LIMITED = {
    None: Limited.NONE,
    LimitKind.JOINT_ACCELERATION: Limited.ACCELERATION,
    LimitKind.JOINT_SPEED: Limited.SPEED,
    LimitKind.JOINT_RANGE: Limited.JOINT_LIMIT,
}
# The columns that hold a number in memory, and its name in the file.
NAMED: dict[str, type[IntEnum]] = {"failure_cause": Failure, "limiter_cause": Limited}


def _smallest_singular_values(kinematics: Kinematics, joints_rad: Array) -> Array:
    return np.linalg.svd([kinematics.jacobian(row) for row in joints_rad], compute_uv=False)[:, -1].astype(float)


def _failures(replay: Replay, bounds_rad: Array, is_floor: Array) -> Samples:
    count = bounds_rad.shape[1]
    room_deg = np.degrees(np.hstack([replay.solutions_rad - bounds_rad[0], bounds_rad[1] - replay.solutions_rad]))
    nearest = room_deg.argmin(axis=1)
    stopped = (replay.failures == Failure.NOT_CONVERGED) & (room_deg.min(axis=1) < _ON_LIMIT_DEG)
    stop = np.where(is_floor.ravel()[nearest], Failure.STOPPED_AT_ELBOW_FLOOR, Failure.STOPPED_AT_JOINT_LIMIT)
    return {
        "failure_cause": np.where(stopped, stop, replay.failures),
        "failure_joint": np.where(stopped, nearest % count + 1, replay.failed_joints),
    }


def _limits(replay: Replay, is_floor: Array) -> Samples:
    causes, missed_rad = np.array([_LIMITED[kind] for kind in replay.limits]), replay.solutions_rad - replay.joints_rad
    joints = np.abs(missed_rad).argmax(axis=1)
    sides = (missed_rad[np.arange(len(joints)), joints] > 0).astype(int)
    causes[(causes == Limited.JOINT_LIMIT) & is_floor[sides, joints]] = Limited.ELBOW_FLOOR
    return {"limiter_cause": causes, "limiter_joint": np.where(causes, joints + 1, 0)}


def diagnose(trial: Trial, replay: Replay, own_bounds_rad: Array | None) -> Samples:
    kinematics, chain = Kinematics(trial.config), trial.config.robot.chain
    range_rad = np.array([chain.lower_rad, chain.upper_rad])
    bounds_rad = range_rad if own_bounds_rad is None else np.clip(own_bounds_rad, *range_rad)
    is_floor = (bounds_rad != range_rad) & (np.arange(len(chain.lower_rad)) == trial.config.robot.elbow)
    room_rad = np.minimum(replay.joints_rad - chain.lower_rad, chain.upper_rad - replay.joints_rad)
    margin_joints = (room_rad / (chain.upper_rad - chain.lower_rad)).argmin(axis=1)
    at_state, at_solution = (
        _smallest_singular_values(kinematics, rows) for rows in (replay.joints_rad, replay.solutions_rad)
    )
    return {
        **_failures(replay, bounds_rad, is_floor),
        **_limits(replay, is_floor),
        "margin_joint": margin_joints + 1,
        "margin_deg": np.degrees(room_rad[np.arange(len(room_rad)), margin_joints]),
        "singular_value": at_state,
        "solution_singular_value": at_solution,
        "near_singularity": (np.minimum(at_state, at_solution) < NEAR_SINGULAR).astype(int),
    }
