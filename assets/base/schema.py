"""Field types and the base class of everything that users write in YAML."""

import math
from collections.abc import Collection, Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from assets.base.errors import suggest

Array = NDArray[np.float64]


def read_only(values: Array) -> Array:
    """The same array, which from now on refuses to be changed."""
    values.setflags(write=False)
    return values


def refuse_unknown_keys(keys: Iterable[Any], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            context = {"key": str(key), "remedy": suggest(key, known)}
            raise PydanticCustomError("unknown_key", "unknown key; {remedy}", context)


class Section(BaseModel):
    """A frozen mapping of finite values that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        refuse_unknown_keys(data if isinstance(data, dict) else (), cls.model_fields)
        return data


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("is a yes/no value; write a number")
    return value


def _unit_quaternion(pose: tuple[float, ...]) -> tuple[float, ...]:
    if len(pose) != 7:
        raise ValueError(f"has {len(pose)} values; write [x, y, z, qx, qy, qz, qw]")
    if max(map(abs, pose[:3])) > MAX_POSITION_M:
        raise ValueError(f"lies over {MAX_POSITION_M:g} m away; write the position in metres")
    norm = math.hypot(*pose[3:])
    if abs(norm - 1) > QUATERNION_NORM_TOLERANCE:
        raise ValueError(f"has a quaternion of length {norm:.3g}; write a unit one, as qx, qy, qz, qw")
    return (*pose[:3], *(value / norm for value in pose[3:]))


MAX_POSITION_M = 10.0
QUATERNION_NORM_TOLERANCE = 0.02  # Admits values rounded to two decimals.

Number = Annotated[float, BeforeValidator(_not_a_switch)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Vector3 = tuple[Number, Number, Number]
Pose = Annotated[tuple[Number, ...], AfterValidator(_unit_quaternion)]
# One number for all joints, or one per joint.
PerJoint = Annotated[
    tuple[NonNegative, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,)),
    Field(min_length=1),
]
