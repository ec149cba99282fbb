"""What every method is given: the model, the limits, the start and the targets, and where those came from."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.rig import ArmConfig, Collisions, JointSettings, Rig, Workspace
from experiments.ik_comparison.provenance import source_in_file
from twin.scenario import frame_check
from twin.scenario.episode import Stretch, read_stretch
from twin.scenario.loader import AS_IT_SAYS, bundled_scenarios, load_scenario
from twin.scenario.read_options import ReadOptions

RATE_HZ = 90.0
SPEED_DEG_S = 180.0
ACCELERATION_DEG_S2 = 300.0
UNBOUNDED = Workspace(min_m=(-10, -10, -10), max_m=(10, 10, 10), cylinder_radius_m=0, speed_m_s=100, turn_deg_s=1e4)


@dataclass(frozen=True)
class Trial:
    rig: Rig
    arm: str
    start_rad: Array
    times_s: Array
    poses: Array
    origin: dict[str, Any]  # The `input` section of the summary.

    @property
    def config(self) -> ArmConfig:
        return self.rig.arm(self.arm)


def _bare(rig: Rig, arm: str) -> Rig:
    """The arm alone, under the experiment's own limits, so that a site's safety settings cannot change the figures."""
    limits = JointSettings(speed_deg_s=(SPEED_DEG_S,), acceleration_deg_s2=(ACCELERATION_DEG_S2,))
    config = rig.arm(arm).model_copy(update={"limits": limits, "workspace": UNBOUNDED, "speed_scale": None})
    return rig.model_copy(update={"arms": {arm: config}, "collisions": Collisions(enabled=False)})


def _describe(episode: Stretch) -> dict[str, Any]:
    duration_s = float(episode.motion.times_s[-1])
    return {
        "samples": episode.samples,
        "first_sample": episode.rows[0],
        "last_sample": episode.rows[-1],
        "valid_samples": len(episode.rows),
        "duration_s": duration_s,
        "rate_hz": (len(episode.rows) - 1) / duration_s,
        "gap_mm": 1000 * episode.fit.distance_m,
        "gap_deg": math.degrees(episode.fit.angle_rad),
        "tolerance_mm": 1000 * frame_check.TOLERANCE_M,
        "tolerance_deg": math.degrees(frame_check.TOLERANCE_RAD),
        "max_lag_s": frame_check.MAX_LAG_S,
    }


def load_trial(
    name: str, rig: Rig, arm: str, frame: str = "base", declared_real: bool = False, read: ReadOptions = AS_IT_SAYS
) -> Trial:
    rig = rig.model_copy(update={"rate_hz": RATE_HZ})
    scenario = load_scenario(name, rig, arm, frame, read)
    motion, path = scenario.motion, scenario.motion_path or Path()
    if len(motion.times_s) < 2:
        raise InputError(f"{scenario.path}: holds a single pose; give a motion of at least two samples")
    is_episode = path.suffix.lower() in (".hdf5", ".h5") and not scenario.reading
    episode = read_stretch(path, rig, arm, scenario.frame) if is_episode else None
    in_file = source_in_file(motion.source, path if episode else None)
    if declared_real and in_file in ("simulated", "scripted", "policy"):
        logging.getLogger("twin").warning("--source real overrides the file's own source, '%s'", in_file)
    origin = {
        "path": str(scenario.path.absolute()),
        "arm": arm,
        "robot": rig.arm(arm).robot.name,
        "tool": rig.arm(arm).tool.name,
        "rig": rig.source,
        "frame": scenario.frame,
        "read_as": scenario.reading,
        "from_joints": motion.joints_rad is not None,
        "source": "real" if declared_real else in_file,
        "source_in_file": in_file,
        "made_hard": scenario.path.resolve() == bundled_scenarios()["near_limits"].resolve(),
        "ignored_faults": len(scenario.cues),
        "episode": episode and _describe(episode),
        "cycles": len(motion.times_s),
        "duration_s": float(motion.times_s[-1]),
        "start_deg": np.degrees(scenario.start_rad).tolist(),
    }
    return Trial(_bare(rig, arm), arm, scenario.start_rad, motion.times_s, motion.poses, origin)
