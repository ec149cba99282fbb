"""The one path from a table to a motion. Every number is checked against what its unit allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.libraries import pin
from assets.base.poses import METRES_PER_RADIAN, pose_error
from assets.base.schema import MAX_POSITION_M, QUATERNION_NORM_TOLERANCE, Array
from assets.base.units import WIDEST_GRIPPER_M
from assets.rig import ArmConfig, Rig
from assets.rig_file import START_TOLERANCE_DEG, joint_range_deg
from envs.model.kinematics import Kinematics
from twin.scenario.files.layout import Layout, find_layout, renamed
from twin.scenario.files.names import METRES, RADIANS, SECONDS
from twin.scenario.files.table import Table, listed
from twin.scenario.motion import MAX_DURATION_S, Motion
from twin.scenario.read_options import MAX_RATE_HZ, ReadOptions

MAX_VALUE = 1e20  # Above any clock in nanoseconds, and squares stay finite.
FULL_TURN = 2 * math.pi + 0.01
NEAR_ZERO = 0.3  # Joints that all pass this near to zero are as likely in degrees as in radians.
CREEP_M_S = 0.003  # A motion this slow would still be possible a thousand times faster.
FASTEST_M_S = 10.0
MANY_ROWS = 10  # Fewer are waypoints, which may lie far apart in time or in space.
OVERSHOOT = 0.1  # Of a gripper's travel, as a calibration leaves it.
_TOO_LATE = f"is over {MAX_DURATION_S:g} seconds in; give --time-unit, or split the motion"


class Reading(NamedTuple):
    motion: Motion
    told: str  # How the file was read, for the user.


class _Values(NamedTuple):
    scaled: Array
    unit: str
    stated: bool  # By the columns' names or an option, rather than by the format.


class _Columns:
    """The chosen columns' numbers, and what has been said about them so far."""

    def __init__(self, table: Table, names: Sequence[str], layout: Layout, where: str) -> None:
        self.table, self.names, self.layout, self.where = table, names, layout, where
        self.chosen = [*layout.clocks, *layout.motion, *layout.gripper]
        self._values, self._numbers = table.read(self.chosen)
        self.told: list[str] = []
        if table.sparse:
            self._fill()
        if not len(self._values):
            raise InputError(f"{where}: has no rows under its header; add at least one")
        for index in self.chosen:
            self.refuse(~(np.abs(self.raw([index])[:, 0]) < MAX_VALUE), [index], "is not a number; write a plain one")

    def _fill(self) -> None:
        """Each value holds until the next. Rows that say nothing of the motion are dropped."""
        known = ~np.isnan(self._values)
        latest = np.maximum.accumulate(np.where(known, np.arange(len(known))[:, None], known.argmax(axis=0)))
        keep = ~np.isnan(self.raw(self.layout.motion)).all(axis=1)
        self._values, self._numbers = np.take_along_axis(self._values, latest, axis=0)[keep], self._numbers[keep]

    def __len__(self) -> int:
        return len(self._values)

    def raw(self, indices: Sequence[int]) -> Array:
        return self._values[:, [self.chosen.index(index) for index in indices]]

    def label(self, indices: Sequence[int]) -> str:
        names = [self.names[index] for index in indices]
        if len(",".join(names)) > 30 and len(names) > 2:
            return f"{listed(names[:1])} to {listed(names[-1:])}"
        return listed(names).replace(", ", ",")

    def error(self, indices: Sequence[int], problem: str) -> InputError:
        return InputError(f"{self.where}: {self.label(indices)}: {problem}")

    def refuse(self, bad: NDArray[np.bool_], indices: Sequence[int], problem: str) -> None:
        if bad.any():
            place = f"{self.table.row_word} {self._numbers[bad.argmax()]}"
            raise InputError(f"{self.where}: {place}: {self.label(indices)}: {problem}")

    def in_units(self, indices: Sequence[int], kind: str, factors: Mapping[str, float], given: str | None) -> _Values:
        """A unit that only some of the columns name holds for all of them."""
        named = [self.layout.columns[index].unit for index in indices]
        distinct = set(filter(None, named))
        if given and distinct & factors.keys() - {given}:
            raise self.error(indices, f"is in {listed(sorted(distinct))} by its name; leave out --{kind}-unit {given}")
        if not given and (distinct - factors.keys() or (len(distinct) > 1 and not all(named))):
            remedy = f"give --{kind}-unit, one of: {', '.join(factors)}"
            raise self.error(indices, f"'{listed(sorted(distinct))}' is no single unit that is known here; {remedy}")
        shared = given or min(distinct, default=self.table.units.get(kind, next(iter(factors))))
        units = [given or unit or shared for unit in named]
        scaled = self.raw(indices) * [factors[unit] for unit in units]
        return _Values(scaled, " and ".join(dict.fromkeys(units)), bool(given or distinct))


def _joints_rad(columns: _Columns, config: ArmConfig, options: ReadOptions) -> Array:
    indices = columns.layout.motion
    joints_rad, unit, stated = columns.in_units(indices, "angle", RADIANS, options.angle_unit)
    sizes = np.abs(columns.raw(indices)).max(axis=1)
    assumed = not stated and "angle" not in columns.table.units
    if assumed and sizes.max() > FULL_TURN:
        raise columns.error(indices, f"reach {sizes.max():g}, which looks like degrees; give --angle-unit deg")
    if assumed and sizes.min() < NEAR_ZERO < sizes.max() * math.degrees(1):
        raise columns.error(indices, "could be radians or degrees; give --angle-unit rad or deg")
    if unit == "deg" and not options.angle_unit and NEAR_ZERO < sizes.min() <= sizes.max() < FULL_TURN:
        raise columns.error(indices, "look like radians, not degrees; correct the names, or give --angle-unit deg")
    for index, joint, values_deg, low, high in zip(
        indices, config.robot.joints, np.degrees(joints_rad).T, *joint_range_deg(config), strict=True
    ):
        outside = (values_deg < low - START_TOLERANCE_DEG) | (values_deg > high + START_TOLERANCE_DEG)
        columns.refuse(
            outside,
            [index],
            f"read in {unit}, is {values_deg[outside.argmax()]:.4g} degrees, outside the {low:.0f} to {high:.0f} "
            f"of {joint}; check --angle-unit, and give the --rig of the robot that it is for",
        )
    columns.told.append(f"joints from {columns.label(indices)} in {unit}")
    return joints_rad


def _quaternions(columns: _Columns, options: ReadOptions) -> Array:
    indices = columns.layout.motion[3:]
    if len(indices) == 4:
        norms = np.linalg.norm(columns.raw(indices), axis=1)
        wrong = np.abs(norms - 1) > QUATERNION_NORM_TOLERANCE
        columns.refuse(wrong, indices, "is not of length 1; write a unit quaternion")
        columns.told.append(f"quaternion from {columns.label(indices)}")
        quaternions: Array = columns.raw(indices) / norms[:, None]
        return quaternions
    angles_rad, unit, _ = columns.in_units(indices, "angle", RADIANS, options.angle_unit)
    # An angle that was unwrapped may pass a full turn, but not from its first row.
    checked_rad = angles_rad[:1] if options.angle_unit else angles_rad
    over = np.abs(checked_rad).max(axis=1) > FULL_TURN
    columns.refuse(over, indices, f"is over a full turn in {unit}; give --angle-unit, such as deg")
    columns.told.append(f"Euler angles (R = Rz Ry Rx) from {columns.label(indices)} in {unit}")
    return np.array([pin.Quaternion(pin.rpy.rpyToMatrix(row)).coeffs().copy() for row in angles_rad])


def _poses(columns: _Columns, options: ReadOptions) -> Array:
    indices = columns.layout.motion[:3]
    positions_m, unit, _ = columns.in_units(indices, "length", METRES, options.length_unit)
    distances_m = np.abs(positions_m).max(axis=1)
    far = f"is over {MAX_POSITION_M:g} metres away in {unit}; give --length-unit, such as mm"
    columns.refuse(distances_m > MAX_POSITION_M, indices, far)
    if unit != "m" and distances_m.max() < 0.02:
        raise columns.error(indices, f"in {unit}, stays within 2 cm of the origin; correct the unit or --length-unit")
    columns.told.append(f"position from {columns.label(indices)} in {unit}")
    return np.hstack([positions_m, _quaternions(columns, options)])


def _gripper(columns: _Columns, stroke_m: float, options: ReadOptions) -> Array | None:
    if not (indices := columns.layout.gripper):
        return None
    # As openings, from 0 to 1. The first is the default.
    factors = {"opening": 1, "closure": 1, "percent": 0.01, "permille": 0.001, "m": 1 / stroke_m, "mm": 1e-3 / stroke_m}
    if columns.layout.columns[indices[0]].role == "width":
        factors = {"m": factors["m"]} | factors
    scaled, unit, stated = columns.in_units(indices, "gripper", factors, options.gripper_unit)
    opening, remedy = scaled[:, 0], f"give --gripper-unit, one of: {', '.join(factors)}, ignore"
    most = max(1 + OVERSHOOT, WIDEST_GRIPPER_M / stroke_m if unit in METRES else 0)
    outside = (opening < -OVERSHOOT) | (opening > most)
    value = columns.raw(indices)[outside.argmax(), 0]
    columns.refuse(outside, indices, f"{value:g} is beyond a gripper's travel, read as {unit}; {remedy}")
    if unit == "opening" and not stated and 0 < opening.max() <= WIDEST_GRIPPER_M:
        raise columns.error(indices, f"reaches only {opening.max():g}, which looks like a width in metres; {remedy}")
    if unit in ("mm", "percent", "permille") and columns.raw(indices).max() <= 1 and opening.any():
        raise columns.error(indices, f"never passes 1, which does not look like {unit}; {remedy}")
    meaning = {"opening": "0 closed to 1 open", "closure": "0 open to 1 closed"}.get(unit, f"in {unit}")
    columns.told.append(f"gripper from {columns.label(indices)}, {meaning}")
    return np.clip(1 - opening if unit == "closure" else opening, 0, 1)


def _clock(columns: _Columns, options: ReadOptions) -> tuple[list[int], _Values]:
    """The columns that give the time, and the seconds since the first row."""
    indices = columns.layout.clocks
    if [columns.layout.columns[index].unit for index in indices] == ["s", "ns"]:
        whole, part = (columns.raw(indices) - columns.raw(indices)[0]).T
        if columns.raw(indices[1:]).max() < 1e9 and not (whole % 1).any():
            return indices, _Values(whole + 1e-9 * part, "s and ns", True)
    # Many ROS nodes leave their messages' stamps at zero.
    indices = indices[:1] if np.ptp(columns.raw(indices[:1])) else indices[-1:]
    scaled, unit, stated = columns.in_units(indices, "time", SECONDS, options.time_unit)
    return indices, _Values(scaled[:, 0] - scaled[0, 0], unit, stated)


def _times_s(columns: _Columns, steps_m: Array, options: ReadOptions) -> Array:
    """`steps_m` is how far the motion goes from row to row, which tells a wrong unit from a slow motion."""
    if not columns.layout.clocks:
        if not (rate_hz := options.rate_hz or columns.table.rate_hz):
            remedy = "give its rows per second with --rate"
            if len(columns.names) > len(columns.chosen):
                remedy += ", or name its time column with --columns t=NAME"
            raise InputError(f"{columns.where}: read as {columns.table.kind}, it has no times; {remedy}")
        if not 0 < rate_hz <= MAX_RATE_HZ:
            raise InputError(f"{columns.where}: states a rate of {rate_hz:g} Hz; give the right one with --rate")
        if len(steps_m) / rate_hz > MAX_DURATION_S:
            raise InputError(f"{columns.where}: lasts over {MAX_DURATION_S:g} s; check --rate, or split the motion")
        columns.told.append(f"{rate_hz:g} rows per second")
        return np.arange(len(columns)) / rate_hz
    indices, (times_s, unit, stated) = _clock(columns, options)
    gaps_s = np.diff(times_s)
    columns.refuse(np.append(False, gaps_s < 0), indices, "is not after the row before; sort the rows by time")
    if (steps_m[gaps_s == 0] > 0).sum() > max(2, len(gaps_s) / 4) or (len(gaps_s) and not gaps_s.any()):
        problem = "is not after the row before, and too many rows share a time; save more digits, or give --rate"
        columns.refuse(np.append(False, gaps_s == 0), indices, problem)
    if len(gaps_s):
        gap_s, many = float(np.median(gaps_s[gaps_s > 0])), len(columns) >= MANY_ROWS
        if not stated and gap_s >= (1 if many else 20) and steps_m.sum() < CREEP_M_S * times_s[-1]:
            name, likely = ("milli", "ms") if gap_s < 1e3 else ("micro", "us") if gap_s < 1e6 else ("nano", "ns")
            problem = f"looks like {name}seconds: in {unit}, rows would lie {gap_s:g} s apart"
            raise columns.error(indices, f"{problem}; give --time-unit {likely}, or s if they do")
        if many and (gap_s < 0.9 / MAX_RATE_HZ or np.median(steps_m) > FASTEST_M_S * gap_s):
            problem = f"in {unit}, rows lie {gap_s:.3g} s apart, which no arm can follow"
            raise columns.error(indices, f"{problem}; check --time-unit and the other units")
    columns.refuse(times_s > MAX_DURATION_S, indices, _TOO_LATE)
    columns.told.append(f"time from {columns.label(indices)} in {unit}")
    return times_s


def _refuse_too_long(table: Table, names: Sequence[str], layout: Layout, options: ReadOptions, where: str) -> None:
    """Before a large file is parsed."""
    for index in layout.clocks[:1]:
        unit = options.time_unit or layout.columns[index].unit or table.units.get("time", "s")
        if table.span and table.span(index) * SECONDS.get(unit, 0) > MAX_DURATION_S:
            raise InputError(f"{where}: last row: {listed([names[index]])}: read in {unit}, {_TOO_LATE}")


def to_motion(table: Table, rig: Rig, arm: str, options: ReadOptions, where: str, prefer_joints: bool) -> Reading:
    """At the rig's rate, and in the file's own frame."""
    config, names = rig.arm(arm), renamed(table.names, options.columns, where)
    if options.gripper_unit is None and table.units.get("gripper") == "ignore":
        options = replace(options, gripper_unit="ignore")
    layout = find_layout(names, arm, config.robot.joints, options, where, prefer_joints)
    _refuse_too_long(table, names, layout, options, where)
    columns = _Columns(table, names, layout, where)
    if layout.by_joints:
        joints_rad = _joints_rad(columns, config, options)
        poses = np.tile([0, 0, 0, 0, 0, 0, 1.0], (len(columns), 1))  # Until the joints have been resampled.
        steps_m = METRES_PER_RADIAN * np.abs(np.diff(joints_rad, axis=0)).max(axis=1)
    else:
        joints_rad, poses = None, _poses(columns, options)
        distances_m, angles_rad = pose_error(poses[:-1], poses[1:])
        steps_m = np.maximum(distances_m, METRES_PER_RADIAN * angles_rad)
    gripper = _gripper(columns, config.tool.stroke_m, options)
    times_s = _times_s(columns, steps_m, options)

    keep = np.diff(times_s, append=math.inf) > 0
    motion = Motion(
        times_s[keep],
        poses[keep],
        None if gripper is None else gripper[keep],
        source=table.source,
        joints_rad=None if joints_rad is None else joints_rad[keep],
    ).resampled(rig.rate_hz)
    if motion.joints_rad is not None:
        poses = np.array(list(map(Kinematics(config).tcp_pose, motion.joints_rad)))
        motion = replace(motion, poses=poses, start_rad=motion.joints_rad[0])

    told = f"{table.kind}, {len(columns)} rows over {times_s[-1]:.4g} s: {'; '.join(columns.told)}."
    if not keep.all():
        told += f" Of rows that share a time the last was kept, which dropped {(~keep).sum()}."
    ignored = [*(name for index, name in enumerate(table.names) if index not in columns.chosen), *table.unread]
    return Reading(motion, told + (f" Ignored: {listed(ignored, 30)}." if ignored else ""))
