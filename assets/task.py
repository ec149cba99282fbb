"""A task as data. `assets.task_file.load_task` reads one. Positions are in the scene's frame: see docs/tasks.md."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from assets.base.errors import suggest
from assets.base.schema import Fraction, NonNegative, Number, Positive, Section, Vector3

TIME_LIMIT_S = 30.0
SHAPES = ("box_m", "sphere_m", "cylinder_m", "bowl_m", "tray_m", "mesh", "mjcf")
TESTS = ("inside", "on_top_of", "near_m", "lifted_m")
Size = Annotated[Number, Field(ge=0.002, le=3)]
Spread = Annotated[NonNegative, Field(le=1)]
ObjectName = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")]


def _require_one(section: Section, fields: tuple[str, ...]) -> None:
    if sum(getattr(section, field) is not None for field in fields) != 1:
        raise ValueError(f"give exactly one of {', '.join(fields)}")


class TaskObject(Section):
    box_m: tuple[Size, Size, Size] | None = None
    sphere_m: Size | None = None  # Diameter.
    cylinder_m: tuple[Size, Size] | None = None  # Diameter and height, as for a bowl.
    bowl_m: tuple[Size, Size] | None = None
    tray_m: tuple[Size, Size, Size] | None = None
    mesh: str | None = None
    mjcf: str | None = None
    mesh_scale: Positive = 1.0
    mass_kg: Annotated[Number, Field(ge=0.001, le=20)] = 0.05  # An MJCF body has its own mass and colour.
    colour: tuple[Fraction, Fraction, Fraction] = (0.85, 0.55, 0.15)
    fixed: bool | None = None  # Unset: bowls, trays and obstacles are.
    obstacle: bool = False
    position_m: Vector3  # Of the middle of its underside.
    spread_m: tuple[Spread, Spread, Spread] = (0.0, 0.0, 0.0)
    yaw_deg: Number = 0.0
    spread_deg: Annotated[NonNegative, Field(le=180)] = 0.0

    @property
    def is_container(self) -> bool:
        return bool(self.bowl_m or self.tray_m)

    @property
    def is_fixed(self) -> bool:
        return (self.obstacle or self.is_container) if self.fixed is None else self.fixed

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_one(self, SHAPES)
        if not self.is_fixed and self.position_m[2] < self.spread_m[2]:
            raise ValueError("could begin inside the table; raise its position_m, or give it no spread in z")
        if self.obstacle and (self.is_container or not self.is_fixed):
            raise ValueError("an obstacle must be fixed and no container, since the guard keeps the arms out of it")
        return self


class Condition(Section):
    object: str
    inside: str | None = None
    on_top_of: str | None = None
    near_m: Vector3 | None = None  # A place for its underside.
    within_m: Annotated[Positive, Field(le=1)] = 0.03  # Of that place.
    lifted_m: Annotated[Positive, Field(le=1)] | None = None

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        _require_one(self, TESTS)
        return self


class Variation(Section):
    """What the seed may change besides the placement, each to both sides of the usual value."""

    light: Fraction = 0.0
    colours: Fraction = 0.0
    textures: bool = False
    camera_m: Annotated[NonNegative, Field(le=0.2)] = 0.0
    camera_deg: Annotated[NonNegative, Field(le=30)] = 0.0
    joints_deg: Annotated[NonNegative, Field(le=30)] = 0.0
    servo_scale: tuple[Annotated[NonNegative, Field(le=3)], Annotated[NonNegative, Field(le=3)]] = (1.0, 1.0)


class TaskSettings(Section):
    extends: str | None = None  # A bundled task that is written in Python.
    prompt: Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00]*$")] = ""
    time_limit_s: Annotated[Positive, Field(le=3600)] = TIME_LIMIT_S
    objects: Annotated[dict[ObjectName, TaskObject], Field(max_length=50)] = Field(default_factory=dict)
    success: Annotated[tuple[Condition, ...], Field(max_length=50)] = ()
    vary: Variation = Variation()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.extends and (self.objects or self.success):
            raise ValueError(f"extends: '{self.extends}' has its own objects and success; change only the other fields")
        if not (self.extends or self.success):
            raise ValueError("success: is missing; add a condition, such as - {object: cube, inside: bowl}")
        for number, condition in enumerate(self.success):
            other = condition.inside or condition.on_top_of
            for name in filter(None, (condition.object, other)):
                if name not in self.objects:
                    raise ValueError(f"success.{number}: no object '{name}'; {suggest(name, self.objects)}")
            if self.objects[condition.object].is_fixed or other == condition.object:
                raise ValueError(f"success.{number}: could never change; name an object that is free, and another one")
            if other and not self.objects[other].mjcf and self.objects[other].is_container != bool(condition.inside):
                raise ValueError(f"success.{number}: write inside for a bowl or a tray, and on_top_of for a solid")
            if condition.inside and self.objects[condition.inside].obstacle:
                raise ValueError(f"success.{number}: the guard keeps the arms out of '{other}'; make it no obstacle")
        return self
