"""Refuses a rig's or a scenario's values that can only be in another unit, such as a workspace in millimetres."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from assets.base.errors import InputError
from assets.base.units import pose_in_radians

# By the end of a field's name, the largest value of any site, and the unit to write.
_LARGEST = {"by_m": (2.5, "metres"), "_m": (20.0, "metres"), "_m_s": (10.0, "metres per second")}
_JOINT_POSES = ("start_deg", "rest_deg")


def _numbers(data: Any, field: str) -> Iterator[tuple[str, tuple[float, ...]]]:
    if isinstance(data, float):
        yield field, (data,)
    elif isinstance(data, tuple) and data and isinstance(data[0], float):
        yield field, data
    elif isinstance(data, dict | tuple):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _numbers(value, f"{field}.{key}" if field else str(key))


def check_units(fields: dict[str, Any], source: object) -> None:
    """Of a validated file, as `model_dump` gives it."""
    for field, values in _numbers(fields, ""):
        for ending, (largest, unit) in _LARGEST.items():
            if field.endswith(ending) and np.abs(values).max() > largest:
                raise InputError(f"{source}: {field}: has {max(values, key=abs):g}; write {unit}, at most {largest:g}")
        if field.endswith(_JOINT_POSES) and pose_in_radians(values):
            raise InputError(f"{source}: {field}: looks like radians; write degrees")
