"""Seeded synthetic motions with the make-up of a hand's: overlapping strokes, pauses, tremor and sampling faults."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from assets.base.poses import displace
from assets.base.schema import Array
from assets.rig import Rig
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from twin.scenario.loader import Scenario
from twin.scenario.motion import Motion
from twin.scenario.script import minimum_jerk


class Style(NamedTuple):
    reach_m: float
    turn_rad: float
    stroke_s: tuple[float, float]
    rates_hz: tuple[float, ...]


STYLES = {
    "careful": Style(0.13, 0.45, (0.8, 2.5), (15, 30, 15, 60, 20, 120)),
    "free-hand": Style(0.12, 1.0, (0.18, 1.3), (72, 90, 120, 60)),
}
JITTER_SHARE = 0.25  # Of a sample period.
NOISE_M = 0.0002
GLITCHES_PER_S = 0.2  # Sudden jumps, as when tracking is regained or a clutch is pressed.
GLITCH_M = 0.005


def _strokes(rng: np.random.Generator, times_s: Array, size: float, stroke_s: tuple[float, float]) -> Array:
    here: Array = np.zeros(3)
    path, start_s = np.zeros((len(times_s), 3)), 0.2
    while start_s < times_s[-1]:
        there, seconds = rng.uniform(-size, size, 3), rng.uniform(*stroke_s)
        there = here + rng.uniform(0.2, 1) * (there - here)
        path += minimum_jerk(np.clip((times_s - start_s) / seconds, 0, 1))[:, None] * (there - here)
        here, start_s = there, start_s + seconds * rng.uniform(0.5, 1.3)
    return path


def _offsets(rng: np.random.Generator, times_s: Array, style: Style) -> Array:
    """Shift and rotation vector from the first pose: long strokes, with small quick corrections on top."""
    parts = [
        _strokes(rng, times_s, size, style.stroke_s) + _strokes(rng, times_s, size * share, (0.15, 0.45))
        for size, share in ((style.reach_m, 0.04), (style.turn_rad, 0.05))
    ]
    offsets: Array = np.hstack(parts) + rng.normal(size=(len(times_s), 6)) * rng.uniform(0, NOISE_M) * [
        1,
        1,
        1,
        4,
        4,
        4,
    ]
    for time_s in rng.uniform(0, times_s[-1], rng.poisson(GLITCHES_PER_S * times_s[-1])):
        offsets[times_s > time_s] += rng.normal(size=6) * GLITCH_M * [1, 1, 1, 4, 4, 4]
    offsets -= offsets[0].copy()
    return offsets


def hand_motions(rig: Rig, arm: str, style: str, count: int, seed: int = 0, seconds: float = 10.0) -> list[Scenario]:
    """Only motions that a joint path inside the ranges can follow without a collision are kept."""
    config, chosen, rng = rig.arm(arm), STYLES[style], np.random.default_rng(seed)
    kinematics, limits, collisions = Kinematics(config), joint_limits(config), CollisionModel(rig, [arm])
    found: list[Scenario] = []
    while len(found) < count:
        rate_hz = chosen.rates_hz[len(found) % len(chosen.rates_hz)]
        times_s = np.arange(round(seconds * rate_hz) + 1) / rate_hz
        # The hand is sampled a little early or late, and the time stamp does not say so.
        sampled_s = times_s + rng.uniform(-1, 1, len(times_s)) * rng.uniform(0, JITTER_SHARE) / rate_hz
        start_rad = config.start_rad + np.radians(rng.uniform(-40, 40, len(config.start_deg)))
        start_pose = kinematics.tcp_pose(start_rad)
        poses = np.array([displace(start_pose, offset) for offset in _offsets(rng, sampled_s, chosen)])
        joints_rad: Array | None = start_rad
        for pose in poses[:: max(1, round(rate_hz / 15))]:
            joints_rad = kinematics.inverse(pose, start_rad if joints_rad is None else joints_rad, *limits[:2])
            inside = pose[2] > config.workspace.min_m[2] and np.hypot(*pose[:2]) > config.workspace.cylinder_radius_m
            if joints_rad is None or not inside or not collisions.is_clear(joints_rad):
                break
        else:
            motion = Motion(times_s, poses, source="scripted").resampled(rig.rate_hz)
            found.append(Scenario(Path(f"{style}_{len(found)}_{rate_hz:g}hz"), motion, start_rad))
    return found
