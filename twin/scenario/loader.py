"""Loads a scenario for one arm: a YAML file, a motion file, an episode, or a bundled name."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

import scenarios
from assets.base.errors import InputError, suggest
from assets.base.poses import inverse, transform
from assets.base.schema import Array, Number, Section, refuse_unknown_keys
from assets.base.yaml_file import read_yaml, validate
from assets.rig import ArmConfig, Rig
from assets.rig_file import START_TOLERANCE_DEG, check_start
from assets.rig_units import check_units
from envs.model.joint_limits import joint_limits
from envs.model.kinematics import Kinematics
from twin.scenario.files.kinds import is_bag, is_dataset, is_pose_episode, read_motion_file
from twin.scenario.files.to_motion import Reading
from twin.scenario.motion import MAX_DURATION_S, Motion, Replay
from twin.scenario.read_options import ReadOptions
from twin.scenario.script import Cue, Step, play_for_arm
from twin.scenario.start import solve_start

BUNDLED = Path(scenarios.__file__).parent
AS_IT_SAYS = ReadOptions()


class ScenarioFile(Section):
    start_deg: tuple[Number, ...] | None = None
    motion: Path | None = None
    frame: Literal["base", "world"] | None = None  # Of its steps or its motion. Unset: that of --frame.
    read: ReadOptions = AS_IT_SAYS
    steps: Annotated[tuple[Step, ...], Field(min_length=1)] | None = None

    @field_validator("read", mode="before")
    @classmethod
    def _known_options(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("needs 'key: value' lines under it, such as 'rate_hz: 30'")
        refuse_unknown_keys(data, [field.name for field in fields(ReadOptions)])
        return data

    @model_validator(mode="after")
    def _one_motion(self) -> Self:
        if (self.motion is None) == (self.steps is None):
            raise ValueError("needs either 'motion' (a motion file) or 'steps'; give one of them")
        if self.steps and self.steps[-1].needs_time_after:
            raise ValueError("steps: the last takes no time, so it would do nothing; add a hold after it")
        if sum(step.seconds for step in self.steps or ()) > MAX_DURATION_S:
            raise ValueError(f"steps: last over {MAX_DURATION_S:g} s; split the scenario")
        return self


@dataclass(frozen=True)
class Scenario:
    path: Path
    motion: Motion  # At the rig's rate.
    start_rad: Array
    cues: tuple[Cue, ...] = ()
    motion_path: Path | None = None
    any_start: bool = False  # It names no joints, so `start_rad` is only one way to reach its first pose.
    addressed: frozenset[str] = frozenset()  # The arms that have steps of their own.
    reading: str = ""  # How another program's motion file was read. Empty for steps and for episodes with poses.
    frame: str = "base"  # That the poses were given in.

    def start_near(self, config: ArmConfig, joints_rad: Array) -> Array:
        """The start for an arm that is at these joints."""
        limits = joint_limits(config)
        near_rad = Kinematics(config).inverse(self.motion.poses[0], joints_rad, limits.lower_rad, limits.upper_rad)
        return near_rad if self.any_start and near_rad is not None else self.start_rad


def bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def _holds_motion(path: Path) -> bool:
    try:
        return path.is_file() or (path.is_dir() and (is_bag(path) or is_dataset(path)))
    except OSError as error:
        raise InputError(f"{path!s:.200}: {error.strerror}; check the path") from error


def find_scenario(name_or_path: str | Path) -> Path:
    path, bundled = Path(name_or_path), bundled_scenarios()
    if path.name == "metadata.yaml" and [*path.parent.glob("*.db3*"), *path.parent.glob("*.mcap*")]:
        return path.parent
    if _holds_motion(path):
        return path
    # Also as `scenarios/demo.yaml`, which is where it lies in the project's folder.
    if str(path) in (path.stem, f"{path.stem}.yaml", f"scenarios/{path.stem}.yaml") and path.stem in bundled:
        return bundled[path.stem]
    if path.is_dir():
        raise InputError(f"{path}: is a folder, but no ROS 2 bag or LeRobot dataset; name a file in it")
    raise InputError(f"{path}: no such file or bundled scenario; check the path, or {suggest(path.stem, bundled)}")


def _read_motion(path: Path, rig: Rig, arm: str, frame: str, read: ReadOptions, whole: Replay | None) -> Reading:
    if is_pose_episode(path):
        from twin.scenario.episode import read_stretch
        from twin.scenario.take import read_take

        read.refuse_unused(path)
        motion = read_take(path, rig, arm, frame, whole) if whole else read_stretch(path, rig, arm, frame).motion
        return Reading(motion.resampled(rig.rate_hz), "")
    motion, told = read_motion_file(path, rig, arm, read, prefer_joints=whole == "joints")
    if motion.joints_rad is not None and frame != "base":
        raise InputError(f"{path}: holds joints, which have no frame; leave out --frame")
    if frame == "first":
        raise InputError(f"{path}: --frame first needs an episode's recorded joints; use base or world")
    if frame == "world":
        motion = replace(motion, poses=transform(inverse(rig.arm(arm).mount), motion.poses))
    return Reading(motion, told)


def load_scenario(
    name_or_path: str | Path,
    rig: Rig,
    arm: str,
    frame: str = "base",
    read: ReadOptions = AS_IT_SAYS,
    whole: Replay | None = None,
) -> Scenario:
    """Of a take it gives the longest engaged stretch as poses, unless `whole` says how to play all of it."""
    path, config = find_scenario(name_or_path), rig.arm(arm)
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    file = validate(ScenarioFile, read_yaml(path), path) if is_yaml else ScenarioFile(motion=Path(path.name))
    if file.frame and frame not in ("base", file.frame):
        raise InputError(f"{path}: frame: is {file.frame}; leave out --frame")
    frame = file.frame or frame
    check_units(file.model_dump(), path)
    start_rad, read = None, read.over(file.read)
    if file.start_deg is not None:
        check_start(config, file.start_deg, f"{path}: start_deg")
        start_rad = np.radians(file.start_deg)
    if file.motion is None:
        read.refuse_unused(path)
        if frame == "first":
            raise InputError(f"{path}: --frame first needs an episode's recorded joints; use base or world")
        start_rad = config.start_rad if start_rad is None else start_rad
        steps, base_pose = file.steps or (), config.mount if frame == "world" else None
        motion, cues = play_for_arm(steps, arm, Kinematics(config).tcp_pose(start_rad), base_pose, rig.rate_hz)
        addressed = frozenset(side for step in steps for side in step.sides)
        return Scenario(path, motion, start_rad, tuple(cues), addressed=addressed, frame=frame)
    motion_path = path.parent / file.motion
    if not _holds_motion(motion_path):
        raise InputError(f"{path}: motion: no file {motion_path}; give its path relative to the scenario")
    motion, told = _read_motion(motion_path, rig, arm, frame, read, whole)
    if motion.joints_rad is not None and start_rad is not None:
        gap_deg = np.degrees(np.abs(motion.joints_rad[0] - start_rad).max())
        if gap_deg > START_TOLERANCE_DEG:
            raise InputError(
                f"{path}: start_deg: is {gap_deg:.0f} degrees from the motion's first joints; leave it out"
            )
    start_rad = motion.start_rad if start_rad is None else start_rad
    any_start = start_rad is None
    if start_rad is None:
        start_rad = solve_start(path, motion.poses[0], rig, arm)
    if told:
        logging.getLogger("twin").info("Read %s for the %s arm as %s", motion_path, arm, told)
    return Scenario(path, motion, start_rad, motion_path=motion_path, any_start=any_start, reading=told, frame=frame)
