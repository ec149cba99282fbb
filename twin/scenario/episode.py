"""Reads the motion of one arm from an episode: one of ours, or one that other software wrote."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.poses import transform
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from assets.rig_file import check_start
from twin.episodes import format as fmt
from twin.episodes import lookup
from twin.scenario.frame_check import Fit, check_frame, to_base
from twin.scenario.motion import MAX_DURATION_S, Motion

MIN_RATE_HZ, MAX_RATE_HZ = 0.5, 5000
MAX_GAP_S = 10.0
_MIN_QUATERNION_NORM = 1e-6
_MAX_VALUE = 1e9

Tables = dict[str, NDArray[Any]]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Stretch:
    motion: Motion  # The longest valid run, as recorded, with its first joints as the start.
    samples: int  # In the whole file.
    rows: range  # Those of the run.
    backend: str  # What was driven, or "" if the file does not say.
    fit: Fit


class Content(NamedTuple):
    tables: Tables
    flags: list[str]
    source: str = "unknown"
    backend: str = ""

    @property
    def valid(self) -> Flags:
        """The samples in which the arm was driven."""
        valid: Flags = np.all([self.tables[flag][:, 0] > 0 for flag in self.flags], axis=0)
        return valid


def _text(node: Any, attribute: str, default: str) -> str:
    return next(iter(lookup.texts(node, attribute) if attribute in node.attrs else ()), default)


def is_ours(file: h5py.File) -> bool:
    return all(name in file.attrs for name in (fmt.FORMAT_VERSION, fmt.ARMS, fmt.RIG))


def arm_group(file: h5py.File, arm: str, where: str) -> h5py.Group:
    """Of one of our own episodes."""
    lookup.require_version(file.attrs[fmt.FORMAT_VERSION], where)
    name = fmt.arm_group(lookup.texts(file, fmt.ARMS), arm)
    if name != "/" and not isinstance(file.get(name, getlink=True), h5py.HardLink):
        raise InputError(f"{where}: {arm}: missing; an episode of two arms needs this group")
    return file[name]


def read_content(file: h5py.File, config: ArmConfig, arm: str, where: str) -> Content:
    ours = is_ours(file)
    root = arm_group(file, arm, where) if ours else file
    tables = {path: lookup.read_table(root, path, where) for path in (fmt.TIME_NS, fmt.TARGET_POSE, fmt.QPOS)}
    searched = lookup.groups(root, where)
    label, attribute = lookup.find_arm(searched, config.robot.name, where)
    if label != fmt.arm_label(arm, config.robot.name):
        raise InputError(f"{where}: {attribute}: the episode is of {label}; use --arm {label.partition('_')[0]}")
    flags = [lookup.find_leaf(searched, flag.rpartition("/")[2], where) for flag in fmt.FLAGS]
    tables |= {path: lookup.read_table(root, path, where) for path in flags}
    if not ours:
        _check_shapes(tables, len(config.robot.joints), where)
        return Content(tables, flags)
    if fmt.JOINT_NAMES in root.attrs:
        names = lookup.texts(root, fmt.JOINT_NAMES)[: len(config.robot.joints)]
        if names != list(config.robot.joints):
            raise InputError(f"{where}: {fmt.JOINT_NAMES}: are {names}, not the rig's; give the --rig of this episode")
    tables |= {path: lookup.read_table(root, path, where) for path in (fmt.ACTION, fmt.CURRENT_POSE) if path in root}
    _check_shapes(tables, len(config.robot.joints), where)
    return Content(tables, flags, _text(file, fmt.SOURCE, "unknown"), _text(file, fmt.BACKEND, ""))


def _check_shapes(tables: Tables, joints: int, where: str) -> None:
    samples = len(tables[fmt.TIME_NS])
    widths = {fmt.TARGET_POSE: 7, fmt.CURRENT_POSE: 7, fmt.QPOS: joints, fmt.ACTION: joints + 1}
    for path, table in tables.items():
        if len(table) != samples:
            raise InputError(
                f"{where}: {path}: has {len(table)} samples and {fmt.TIME_NS} has {samples}; give all the same length"
            )
        width = widths.get(path, 1)
        if table.shape[1] < width or (table.shape[1] > width and path != fmt.QPOS):
            raise InputError(f"{where}: {path}: has {table.shape[1]} values per sample; store {width}")


def _refuse(bad: Flags, where: str, problem: str) -> None:
    if bad.any():
        raise InputError(f"{where}: sample {bad.argmax()} {problem}")


def _longest_run(valid: Flags, where: str) -> range:
    starts, ends = np.flatnonzero(np.diff(valid, prepend=False, append=False)).reshape(-1, 2).T
    if (ends - starts).max(initial=0) < 2:
        raise InputError(
            f"{where}: no two consecutive samples are valid (teleop_active, action_valid and command_sent all true); "
            "give an episode in which the arm was driven"
        )
    longest = (ends - starts).argmax()
    return range(starts[longest], ends[longest])


def seconds(times_ns: NDArray[Any], run: slice, where: str) -> Array:
    _refuse(~np.isfinite(times_ns), where, "is NaN or infinite; store whole nanoseconds")
    late = np.concatenate([[False], times_ns[1:] <= times_ns[:-1]])
    _refuse(late, where, "is not after the one before it; store strictly increasing nanoseconds, as int64")
    # Subtracting first keeps every digit of a large clock.
    times_s: Array = (times_ns[run] - times_ns[run][0]).astype(float) / 1e9
    gaps_s = np.diff(times_s)
    if not 1 / MAX_RATE_HZ <= np.median(gaps_s) <= 1 / MIN_RATE_HZ:
        raise InputError(
            f"{where}: samples lie {np.median(gaps_s):.3g} s apart; "
            f"store nanoseconds, at {MIN_RATE_HZ:g} to {MAX_RATE_HZ} Hz"
        )
    if gaps_s.max() > MAX_GAP_S or times_s[-1] > MAX_DURATION_S:
        raise InputError(
            f"{where}: the valid run lasts {times_s[-1]:.4g} s, with a gap of {gaps_s.max():.4g} s; "
            f"split it into runs of at most {MAX_DURATION_S:g} s, with gaps of at most {MAX_GAP_S:g} s"
        )
    return times_s


def finite(table: NDArray[Any], valid: Flags, where: str) -> Array:
    """Samples that the flags rule out may hold anything."""
    values = table.astype(float)
    _refuse(valid & ~(np.abs(values) < _MAX_VALUE).all(axis=1), where, "is NaN or infinite; clear its action_valid")
    return values


def unit_poses(table: NDArray[Any], valid: Flags, run: slice, where: str) -> Array:
    poses = finite(table, valid, where)
    poses[~valid] = 1
    norms = np.linalg.norm(poses[:, 3:], axis=1)
    _refuse(norms < _MIN_QUATERNION_NORM, where, "has a quaternion that cannot be normalised; clear its action_valid")
    poses[:, 3:] /= norms[:, None]
    return poses[run]


def read_stretch(path: Path, rig: Rig, arm: str, frame: str = "base") -> Stretch:
    """The longest run of valid samples, in the arm's base frame. No image is read."""
    config, where = rig.arm(arm), str(path)
    if not path.is_file():
        raise InputError(f"{where}: no such episode; check the path")
    with lookup.opened(path) as file:
        content = read_content(file, config, arm, where)
    tables, valid, count = content.tables, content.valid, len(config.robot.joints)
    rows = _longest_run(valid, where)
    run = slice(rows.start, rows.stop)
    times_s = seconds(tables[fmt.TIME_NS][:, 0], run, f"{where}: {fmt.TIME_NS}")
    joints_rad = finite(tables[fmt.QPOS][:, :count], valid, f"{where}: {fmt.QPOS}")[run]
    poses = unit_poses(tables[fmt.TARGET_POSE], valid, run, f"{where}: {fmt.TARGET_POSE}")
    # Other software's gripper column has no known unit, so only our own episodes move the gripper.
    measured = gripper = None
    if fmt.CURRENT_POSE in tables:
        measured = unit_poses(tables[fmt.CURRENT_POSE], valid, run, f"{where}: {fmt.CURRENT_POSE}")
    if fmt.ACTION in tables:
        width_m = finite(tables[fmt.ACTION], valid, f"{where}: {fmt.ACTION}")[run, -1]
        gripper = np.clip(width_m / config.tool.stroke_m, 0, 1)
    fit = check_frame(config, frame, times_s, joints_rad, poses, measured, f"{where}: {fmt.TARGET_POSE}")
    check_start(config, tuple(np.degrees(joints_rad[0])), f"{where}: {fmt.QPOS}: sample {rows.start}")
    poses = transform(to_base(config, frame, joints_rad[0], poses[0]), poses)
    return Stretch(
        Motion(times_s, poses, gripper, joints_rad[0], content.source), len(valid), rows, content.backend, fit
    )
