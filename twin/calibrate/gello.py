"""`twin.calibrate gello`: finds how a leader's servos were turned when it was assembled."""

import contextlib
import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml

from assets.base.errors import InputError, RunError
from assets.base.schema import Array
from assets.rig_file import check_start, load_rig
from assets.settings.gello import MIN_TRIGGER_TRAVEL_DEG
from hw.gello import Assembly, Leader, wrap
from twin.shell.cli import command, confirm

MAX_RESIDUAL_DEG = 25.0  # Well short of 45, where the nearest quarter turn is a guess.
MAX_TREMOR_DEG = 3.0
SAMPLES = 5
PATIENCE_S = 2.0


@dataclass(frozen=True)
class Options:
    """Find a GELLO leader's offsets to the nearest 90 degrees, and print them as rig settings. Moves nothing."""

    device: str | None = None
    """The leader's serial port. Unset: the rig's."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Its arm's robot must be the one that the leader is a model of."""
    arm: Literal["left", "right"] = "right"
    """Whose leader this is."""
    signs: tuple[Literal[1, -1], ...] | None = None
    """Per joint, -1 where the servo turns against the robot's joint. Unset: the rig's, or else all 1."""
    pose_deg: tuple[float, ...] | None = None
    """The pose that you hold the leader in. Unset: each joint at the multiple of 90 nearest its mid-range."""
    yes: bool = False
    """Measure at once, and keep the rig's travel for the trigger."""


def find_offsets_deg(raw_rad: Array, pose_rad: Array, signs: Array) -> tuple[Array, Array]:
    """The offsets, and how far from `pose_rad` they say the leader was held."""
    # The sign goes on the pose, because an offset is taken off the raw angle before the sign applies.
    exact_deg = np.degrees(raw_rad - pose_rad * signs)
    nearest_deg = np.round(exact_deg / 90) * 90
    return nearest_deg % 360, (exact_deg - nearest_deg) * signs


def _measure(leader: Leader) -> Array:
    leader.take_samples()  # These were taken before the operator was ready.
    angles_rad: list[Array] = []
    deadline_s = time.monotonic() + PATIENCE_S
    while len(angles_rad) < SAMPLES:
        if time.monotonic() > deadline_s:
            raise RunError(f"no samples from the leader: {leader.problem}")
        time.sleep(0.05)
        angles_rad += [sample.raw_rad for sample in leader.take_samples()]
    if np.degrees(np.ptp(angles_rad, axis=0)).max() > MAX_TREMOR_DEG:
        raise RunError("the leader moved while it was measured; hold it still and try again")
    return np.array(np.median(angles_rad, axis=0))


def _measure_trigger(leader: Leader, open_rad: float, travel_deg: float, yes: bool) -> dict[str, float]:
    if not yes:
        confirm("Squeeze the trigger fully.", yes)
        travel_deg = math.degrees(wrap(open_rad - _measure(leader))[-1])
    if abs(travel_deg) < MIN_TRIGGER_TRAVEL_DEG:
        raise RunError(f"the trigger moved only {abs(travel_deg):.0f} degrees; try again, or set gello.gripper: null")
    open_deg = math.degrees(open_rad) % 360
    return {"closed_deg": round(open_deg - travel_deg, 1), "open_deg": round(open_deg, 1)}


def calibrate(options: Options) -> int:
    rig = load_rig(options.rig)
    config, assembly = rig.arm(options.arm), Assembly(rig, options.arm)
    count, gripper = assembly.joint_count, assembly.settings.gripper
    signs = np.array(options.signs, float) if options.signs else assembly.signs
    if len(signs) != count:
        raise InputError(f"--signs: has {len(signs)} values; give {count}, one per joint")
    pose_deg = options.pose_deg or tuple(90.0 * round(angle / 90) for angle in np.degrees(assembly.middle_rad))
    check_start(config, pose_deg, "--pose-deg")

    with contextlib.closing(Leader(assembly, options.device, hold=None)) as leader:
        pose = " ".join(f"{angle:g}" for angle in pose_deg)
        confirm(f"Hold the leader as a {config.robot.name} at [{pose}] degrees, trigger released.", options.yes)
        raw_rad = _measure(leader)
        offsets_deg, residuals_deg = find_offsets_deg(raw_rad[:count], np.radians(pose_deg), signs)
        worst = int(np.abs(residuals_deg).argmax())
        miss = f"{config.robot.joints[worst]} was held {abs(residuals_deg[worst]):.0f} degrees from the pose"
        if abs(residuals_deg[worst]) > MAX_RESIDUAL_DEG:
            raise RunError(f"{miss}; check the pose and that joint's sign, then try again")
        found: dict[str, Any] = {
            "robot": config.robot.name,
            "signs": signs.astype(int).tolist(),
            "offsets_deg": offsets_deg.astype(int).tolist(),
        }
        if gripper:
            ends = _measure_trigger(leader, float(raw_rad[-1]), gripper.open_deg - gripper.closed_deg, options.yes)
            found["gripper"] = {"id": gripper.id, **ends}
    print(f"At worst, {miss}. Put this in your rig file, and try it in simulation first:", file=sys.stderr)
    base = {"extends": rig.source} if not Path(rig.source).is_file() else {}
    print(yaml.safe_dump(base | {"arms": {options.arm: {"gello": found}}}, default_flow_style=None, sort_keys=False))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, calibrate, "twin calibrate gello", argv)
