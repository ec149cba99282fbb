"""Builds a `Rig` from a user's file, which states only what differs from a bundled rig."""

import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.yaml_file import read_yaml, validate
from assets.flange import as_variant
from assets.mount import Mount
from assets.rig import ArmConfig, Collisions, Rig
from assets.rig_units import check_units
from assets.robot import Robot, RobotSource
from assets.servo import SERVO_PRESETS, Calibration

ASSETS = Path(__file__).parent
LOCAL_RIG = Path("rig.yaml")
# A start this far outside a joint range is a pose that a real arm can be found in; further is a mistake.
START_TOLERANCE_DEG = 3.0


def bundled(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((ASSETS / folder).glob("*.yaml"))}


def beside(folder: Path, name: str) -> Path:
    # Path.expanduser raises for a ~name that is no user.
    return (folder / os.path.expanduser(name)).absolute()  # noqa: PTH111


def merge(base: Any, change: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(change, Mapping)):
        return change
    return {**base, **{key: merge(base.get(key), value) for key, value in change.items()}}


def _fields(data: Any, prefix: str = "") -> Iterator[str]:
    for key, value in data.items() if isinstance(data, Mapping) else ():
        yield f"{prefix}{key}"
        yield from _fields(value, f"{prefix}{key}.")


def _expand_part(kind: str, part: Any, folder: Path, where: str) -> Any:
    """A robot or tool given by name becomes its bundled data, with any fields beside the name on top."""
    entry = {"name": part} if isinstance(part, str) else part
    if not isinstance(entry, Mapping):
        return entry
    entry, known = dict(entry), bundled(f"{kind}s")
    if isinstance(entry.get("urdf"), str) and "urdf_package" not in entry:
        entry["urdf"] = beside(folder, entry["urdf"])
    name = str(entry.get("name"))
    if name in known:
        return merge(_expand_part(kind, read_yaml(known[name]), known[name].parent, where), entry)
    if "name" in entry and ("tcp" if kind == "tool" else "urdf") not in entry:
        raise InputError(f"{where}.{kind}: no bundled {kind} '{name}'; {suggest(name, known)}")
    return entry


def _expand_servo(servo: Any, folder: Path, where: str) -> dict[str, Any]:
    """The arm's fields that its `servo` stands for."""
    if not isinstance(servo, str):
        return {"servo": servo, "servo_preset": None}
    if servo in SERVO_PRESETS:
        return {"servo": None, "servo_preset": servo}
    path = beside(folder, servo)
    if not path.is_file():
        raise InputError(f"{where}.servo: '{servo}' is no preset or calibration file; {suggest(servo, SERVO_PRESETS)}")
    measured = validate(Calibration, read_yaml(path), path).model_dump()
    return {"slow_stop_halts": measured.pop("slow_stop_halts"), "servo": measured, "servo_preset": None}


def _expand_mount(stated: Mapping[str, Any], folder: Path, where: str) -> list[float]:
    mount = validate(Mount, stated, where)
    return mount.pose(None if mount.urdf is None else beside(folder, mount.urdf), where)


def _check_frame(stated: Any, inherited: Mapping[str, Any], where: str) -> None:
    """A box's corners mean nothing in another frame, so they are not inherited into one."""
    frame = inherited.get("frame", "base")
    if isinstance(stated, Mapping) and stated.get("frame", frame) != frame and not {"min_m", "max_m"} <= set(stated):
        raise InputError(f"{where}.workspace: changes the frame; state min_m and max_m in it too")


def _overlay(base: dict[str, Any], layer: Mapping[str, Any], folder: Path, source: str) -> dict[str, Any]:
    merged: dict[str, Any] = merge(base, layer)
    if isinstance(demo := layer.get("demo"), str) and beside(folder, demo).is_file():
        merged["demo"] = str(beside(folder, demo))
    if not isinstance(layer.get("arms"), Mapping):
        return merged
    for name, stated in layer["arms"].items():
        where = f"{source}: arms.{name}"
        if name not in ("left", "right"):
            raise InputError(f"{where}: unknown key; {suggest(name, ('left', 'right'))}")
        if stated is None:
            # An empty `left:` is easily a slip, and dropping an arm also drops it as an obstacle.
            raise InputError(f"{where}: is empty; give it settings, or write '{name}: absent' if there is no such arm")
        if isinstance(stated, str) and stated != "absent":
            raise InputError(f"{where}: is {stated!r:.40}; write 'absent', or 'key: value' lines under it")
        if not isinstance(stated, Mapping):
            continue
        inherited = base.get("arms", {}).get(name, {})
        arm = merged["arms"][name] = dict(merged["arms"][name])
        for kind in {"robot", "tool"} & set(stated):
            part = _expand_part(kind, stated[kind], folder, where)
            # A part with a name of its own inherits nothing from the one it replaces.
            arm[kind] = part if isinstance(part, Mapping) and "name" in part else merge(inherited.get(kind), part)
        if isinstance(stated.get("mount"), Mapping):
            arm["mount"] = _expand_mount(stated["mount"], folder, f"{where}.mount")
        elif isinstance(stated.get("mount"), list) and len(stated["mount"]) == 6:
            raise InputError(
                f"{where}.mount: has 6 values; for angles write {{position_m: [x, y, z], rpy_deg: [r, p, y]}}"
            )
        _check_frame(stated.get("workspace"), inherited.get("workspace") or {}, where)
        if "servo" in stated:
            arm |= _expand_servo(stated["servo"], folder, where)
    merged["arms"] = {name: arm for name, arm in merged["arms"].items() if arm != "absent"}
    return merged


def _bundled_robots(wanted: object) -> list[Robot]:
    """One whose model is in another package counts only if it is asked for, so that no result depends on an install."""
    robots = [validate(Robot, _expand_part("robot", name, Path(), name), name) for name in bundled("robots")]
    return [robot for robot in robots if not robot.urdf_package or robot.name == wanted]


def _adopt_urdfs(data: dict[str, Any], inherited: dict[str, Any], stated: Mapping[str, Any], source: str) -> None:
    """Completes each arm for which the user has named a URDF, or another part of one."""
    for side, arm in data["arms"].items() if isinstance(data["arms"], Mapping) else ():
        own = stated.get("arms", {}).get(side)
        if not any(f"robot.{key}" in _fields(own) for key in RobotSource.model_fields):
            continue
        from assets.urdf.adopt import adopt_urdf  # It loads SciPy, which other rigs need not wait for.

        replaced = validate(ArmConfig, inherited["arms"].get(side) or inherited["arms"]["right"], source)
        collisions = validate(Collisions, data.get("collisions", {}), f"{source}: collisions")
        bundled = _bundled_robots(arm["robot"].get("name"))
        arm |= adopt_urdf(arm, own, replaced, bundled, collisions.enabled, f"{source}: arms.{side}")


def joint_range_deg(arm: ArmConfig) -> tuple[Any, Any]:
    """The stricter of the URDF's and the rig's ranges."""
    chain, limits = arm.robot.chain, arm.limits
    return (
        np.maximum(np.degrees(chain.lower_rad), limits.lower_deg or -np.inf),
        np.minimum(np.degrees(chain.upper_rad), limits.upper_deg or np.inf),
    )


def check_start(arm: ArmConfig, start_deg: tuple[float, ...], where: str) -> None:
    """Refuses a start pose that this arm cannot be in."""
    if len(start_deg) != len(arm.robot.joints):
        raise InputError(f"{where}: has {len(start_deg)} values; give {len(arm.robot.joints)}, one per joint")
    for joint, value, low, high in zip(arm.robot.joints, start_deg, *joint_range_deg(arm), strict=True):
        if not low - START_TOLERANCE_DEG <= value <= high + START_TOLERANCE_DEG:
            raise InputError(f"{where}: {joint} is {value:g}; keep it within {low:.0f} to {high:.0f} degrees")


def load_rig(
    source: str | Path | None = None, overrides: Mapping[str, Any] | None = None, fallback: str = "default"
) -> Rig:
    """The rig of a bundled name or a file; with neither, `rig.yaml` here or else the bundled `fallback`.

    `overrides` has the shape of a rig file, and counts as stated by the user.
    """
    rigs = bundled("rigs")
    if source is None and LOCAL_RIG.is_file():
        logging.getLogger("twin").warning("Using %s from the working directory", LOCAL_RIG)
        source = LOCAL_RIG
    name = fallback if source is None else str(source)
    if name not in rigs and not Path(name).exists():
        raise InputError(f"{name}: no such rig file or bundled rig; check the path, or {suggest(name, rigs)}")
    user = {"extends": name} if name in rigs else read_yaml(Path(name))
    base = str(user.pop("extends", "default"))
    if base not in rigs:
        raise InputError(f"{name}: extends: no bundled rig '{base}'; {suggest(base, rigs)}")

    inherited = _overlay({}, read_yaml(rigs[base]), rigs[base].parent, base)
    data = _overlay(_overlay(inherited, user, Path(name).parent, name), overrides or {}, Path(), name)
    _adopt_urdfs(data, inherited, merge(user, overrides or {}), name)
    rig = validate(Rig, data, name)
    check_units(rig.model_dump(), name)
    rig._source, rig._stated = name, frozenset({*_fields(user), *_fields(overrides)})
    for side, arm in rig.arms.items():
        if (np.subtract(*joint_range_deg(arm)) >= 0).any():
            raise InputError(f"{name}: arms.{side}.limits: leaves a joint no range; put lower_deg below upper_deg")
        check_start(arm, arm.start_deg, f"{name}: arms.{side}.start_deg")
        if arm.robot.variant:
            rig = rig.with_arm(side, robot=as_variant(arm.robot, arm.robot.variant))
    return rig
