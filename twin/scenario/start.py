"""Finds the joints to start from, for a motion that has only poses."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, pose_error
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel

START_ATTEMPTS = 60
ENOUGH_SOLUTIONS = 8


def _solutions(config: ArmConfig, pose: Array) -> Iterator[Array]:
    kinematics, limits, rng = Kinematics(config), joint_limits(config), np.random.default_rng(0)
    for attempt in range(START_ATTEMPTS):
        seed_rad = config.start_rad + rng.normal(size=len(config.start_deg)) * min(attempt * 0.1, 1.5)
        if (joints_rad := kinematics.inverse(pose, seed_rad, limits.lower_rad, limits.upper_rad)) is not None:
            yield joints_rad


def _why_not(config: ArmConfig, pose: Array, collisions: CollisionModel) -> str:
    for joints_rad in _solutions(config, pose):
        obstacle = collisions.first_obstacle([joints_rad], np.zeros(len(collisions.labels)))
        return f"without a collision ({obstacle}); check --frame, and the rig's tool and obstacles"
    if next(_solutions(config, compose(pose, config.tool.tcp)), None) is not None:
        return f"with the TCP of its tool '{config.tool.name}', but its flange can; set the recording's tool in the rig"
    return "with that orientation; check the units and --frame, or give start_deg in a scenario YAML"


def solve_start(path: Path, pose: Array, rig: Rig, arm: str) -> Array:
    """Joints that reach `pose` without a collision, as far from limits and singularities as a few tries find."""
    config = rig.arm(arm)
    kinematics, limits, collisions = Kinematics(config), joint_limits(config), CollisionModel(rig, [arm])
    if max(pose_error(kinematics.tcp_pose(config.start_rad), pose)) < 1e-4:
        return config.start_rad

    def merit(joints_rad: Array) -> float:
        room_rad = np.minimum(joints_rad - limits.lower_rad, limits.upper_rad - joints_rad).min()
        sigma = np.linalg.svd(kinematics.jacobian(joints_rad), compute_uv=False)[-1]
        return float(min(room_rad, 0.5) + 4 * min(sigma, 0.1) - 0.05 * np.linalg.norm(joints_rad - config.start_rad))

    clear = (each for each in _solutions(config, pose) if not rig.collisions.enabled or collisions.is_clear(each))
    if found := list(itertools.islice(clear, ENOUGH_SOLUTIONS)):
        return max(found, key=merit)
    place = f"{pose[:3].round(3).tolist()} m from its base"
    raise InputError(f"{path}: first pose: the {arm} arm cannot reach {place} {_why_not(config, pose, collisions)}")
