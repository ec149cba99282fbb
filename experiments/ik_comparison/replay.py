"""Replays the targets through one method."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.schema import Array
from envs.model.joint_limits import joint_limits
from envs.safety.causes import LimitKind
from envs.safety.limits import JointLimiter
from experiments.ik_comparison.methods import Iterating, Method
from experiments.ik_comparison.trial import Trial

_AGREEMENT_RAD = 1e-5


class Replay(NamedTuple):
    """One row per cycle. The last three are those of the solve's `Outcome`."""

    joints_rad: Array  # At the cycle's end.
    limits: list[LimitKind | None]  # What kept the joint that missed its solution by most.
    solve_s: Array
    solutions_rad: Array
    failures: NDArray[np.int_]
    failed_joints: NDArray[np.int_]


def replay(trial: Trial, method: Method) -> Replay:
    """The limiter's output is the next state. A failed solve holds the state, at rest."""
    count = len(trial.poses)
    joints_rad, solutions_rad = np.empty((2, count, len(trial.start_rad)))
    solve_s, (failures, failed_joints) = np.empty(count), np.zeros((2, count), int)
    limits: list[LimitKind | None] = []
    limiter = JointLimiter(joint_limits(trial.config), trial.rig.dt_s)
    limiter.narrow(method.bounds_rad)
    limiter.reset(trial.start_rad)
    at_rest = True
    for cycle, pose in enumerate(trial.poses):
        started_s = time.perf_counter()
        outcome = method.solve(pose, limiter.window)
        solve_s[cycle] = time.perf_counter() - started_s
        solutions_rad[cycle], failures[cycle], failed_joints[cycle] = outcome
        if not outcome.failure:
            limiter.step(outcome.joints_rad)
        elif not at_rest:
            limiter.reset(limiter.position_rad)
        at_rest, joints_rad[cycle] = bool(outcome.failure), limiter.position_rad
        limits.append(limiter.binding[0].kind if limiter.binding else None)
    return Replay(joints_rad, limits, solve_s, solutions_rad, failures, failed_joints)


def _solve_again(trial: Trial, method: Iterating, first: Replay) -> Replay:
    """The same solutions give the same states, so the limiter need not run again."""
    again = first._replace(
        solve_s=first.solve_s.copy(), solutions_rad=first.solutions_rad.copy(), failures=first.failures.copy()
    )
    states_rad = np.vstack([trial.start_rad, first.joints_rad[:-1]])
    for cycle, (pose, joints_rad) in enumerate(zip(trial.poses, states_rad, strict=True)):
        started_s = time.perf_counter()
        outcome = method.solve_from(pose, joints_rad)
        again.solve_s[cycle] = time.perf_counter() - started_s
        again.solutions_rad[cycle], again.failures[cycle], _ = outcome
    return again


def timed_s(trial: Trial, name: str, method: Method, first: Replay) -> Array:
    """The solve times of one more replay, which must agree with the first."""
    again = _solve_again(trial, method, first) if isinstance(method, Iterating) else replay(trial, method)
    apart_rad = np.abs(again.solutions_rad - first.solutions_rad)[first.failures == 0].max(initial=0)
    if not np.array_equal(first.failures, again.failures) or apart_rad > _AGREEMENT_RAD:
        raise InputError(
            f"{name}: two replays of the same input disagree, so the experiment is void; "
            "seed the method's random numbers, and let it read no clock"
        )
    return again.solve_s
