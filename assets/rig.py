"""The rig: everything about a site. `assets.rig_file.load_rig` reads one."""

import itertools
import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from assets.base.errors import InputError, suggest
from assets.base.poses import inverse, move_point, to_matrix
from assets.base.schema import Array, NonNegative, Number, PerJoint, Pose, Positive, Section, Vector3
from assets.robot import Robot, Tool
from assets.servo import SERVO_PRESETS, Servo, ServoName
from assets.settings.cameras import Cameras
from assets.settings.franky import FrankySettings
from assets.settings.gello import GelloSettings
from assets.settings.hand import HandSettings
from assets.settings.policy import PolicySettings
from assets.settings.realman import RealmanSettings

ArmChoice = Literal["left", "right", "both"]
Backend = Literal["sim", "realman", "franky"]
Look = Literal["room", "plain"]
SolverName = Literal["predictive", "iterative", "single-step"]
HARDWARE_SPEED_SCALE = 0.25


class JointSettings(Section):
    """Limits that apply where they are stricter than the URDF's."""

    speed_deg_s: PerJoint = (180.0,)
    acceleration_deg_s2: PerJoint = (300.0,)
    lower_deg: tuple[Number, ...] | None = None
    upper_deg: tuple[Number, ...] | None = None
    max_lead_deg: Positive = 10.0  # How far a command may be from the measured joint.
    max_stray_deg: Positive = 3.0  # On hardware, how far a joint may be from its servo model.


class Workspace(Section):
    """Limits of the TCP: a box, and a cylinder around the base's axis. Its methods take points in the base frame."""

    frame: Literal["base", "world"] = "base"  # Of the box.
    min_m: Vector3 = (-0.30, -0.70, 0.02)
    max_m: Vector3 = (0.85, 0.70, 1.10)
    cylinder_radius_m: NonNegative = 0.12
    speed_m_s: Positive = 1.0
    turn_deg_s: Positive = 180.0
    # The arm's base in the box's frame, unless they are the same. `ArmConfig` fills it in from its mount.
    placement: Pose | None = Field(default=None, exclude=True)

    def in_box_frame(self, point_m: list[float]) -> list[float]:
        return point_m if self.placement is None else move_point(self.placement, point_m)

    def from_box_frame(self, point_m: list[float]) -> list[float]:
        return point_m if self.placement is None else move_point(inverse(self.placement).tolist(), point_m)

    @property
    def box_axes(self) -> Array:
        """One row for each of the box's x, y and z."""
        return np.eye(3) if self.placement is None else to_matrix(self.placement)[:3, :3]

    @property
    def corners_m(self) -> Array:
        """Bit 4, 2 or 1 of a row's number is set where it is at the box's highest x, y or z."""
        corners = itertools.product(*zip(self.min_m, self.max_m, strict=True))
        return np.array([self.from_box_frame(list(corner)) for corner in corners])

    def step_limits(self, speed_scale: float, dt_s: float) -> tuple[float, float]:
        """The metres and radians that the TCP may move in one cycle."""
        return self.speed_m_s * speed_scale * dt_s, math.radians(self.turn_deg_s) * speed_scale * dt_s

    def contains(self, poses: Array) -> bool:
        """Whether one pose, or every one of a stack, is inside."""
        points_m = poses[..., :3]
        boxed_m = points_m @ self.box_axes.T + self.in_box_frame([0.0, 0.0, 0.0])
        in_box = ((boxed_m >= self.min_m) & (boxed_m <= self.max_m)).all()
        return bool(in_box and (np.linalg.norm(points_m[..., :2], axis=-1) >= self.cylinder_radius_m).all())

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(low >= high for low, high in zip(self.min_m, self.max_m, strict=True)):
            raise ValueError("min_m is not below max_m on every axis; swap them")
        return self


class QpSettings(Section):
    """The auxiliary tasks of the `iterative` solver."""

    j3_reference_deg: Number = -89.57
    j3_weight: NonNegative = 1e-4
    j4_min_deg: Number = 10.0
    j4_warn_deg: Number = 25.0
    j4_weight: NonNegative = 1e-4
    manipulability_sigma_stop: NonNegative = 0.01
    manipulability_sigma_warn: NonNegative = 0.04
    manipulability_weight: NonNegative = 1e-4

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if abs(self.j4_warn_deg) <= abs(self.j4_min_deg):
            raise ValueError("j4_warn_deg must be further from zero than j4_min_deg")
        if self.manipulability_sigma_warn <= self.manipulability_sigma_stop:
            raise ValueError("manipulability_sigma_warn must be above manipulability_sigma_stop")
        return self


class ArmConfig(Section):
    robot: Robot
    tool: Tool
    mount: Pose  # The base in the world frame.
    start_deg: tuple[Number, ...]
    limits: JointSettings = JointSettings()
    workspace: Workspace = Workspace()
    speed_scale: Annotated[Positive, Field(le=1)] | None = None  # Unset: 1 in simulation, a quarter on hardware.
    servo: Servo | None = None  # Measured or stated.
    slow_stop_halts: bool | None = None  # From the calibration file.
    servo_preset: ServoName | None = None  # What `servo: NAME` in a file becomes. It says nothing about a real arm.
    host: str | None = None
    qp: QpSettings = QpSettings()
    realman: RealmanSettings = RealmanSettings()
    franky: FrankySettings = FrankySettings()
    hand: HandSettings = HandSettings()
    gello: GelloSettings = GelloSettings()

    @property
    def start_rad(self) -> Array:
        return np.radians(self.start_deg)

    @property
    def hardware_speed_scale(self) -> float:
        return self.speed_scale or HARDWARE_SPEED_SCALE

    def simulated_servo(self, chosen: Servo | str | None = None) -> Servo:
        """An impedance law takes each command at once, and has its own lag."""
        chosen = chosen or self.servo or self.servo_preset or ("ideal" if self.robot.impedance else "fast")
        if not isinstance(chosen, str):
            return chosen
        if chosen not in SERVO_PRESETS:
            raise InputError(f"servo: '{chosen}' is no preset; {suggest(chosen, SERVO_PRESETS)}")
        return SERVO_PRESETS[chosen]

    @field_validator("workspace")
    @classmethod
    def _placed(cls, workspace: Workspace, info: ValidationInfo) -> Workspace:
        return workspace.model_copy(
            update={"placement": info.data.get("mount") if workspace.frame == "world" else None}
        )

    @model_validator(mode="after")
    def _one_value_per_joint(self) -> Self:
        count, limits = len(self.robot.joints), self.limits
        exact = {
            "start_deg": self.start_deg,
            "limits.lower_deg": limits.lower_deg,
            "limits.upper_deg": limits.upper_deg,
        }
        rates = {"limits.speed_deg_s": limits.speed_deg_s, "limits.acceleration_deg_s2": limits.acceleration_deg_s2}
        shared = rates | {
            "robot.rotor_inertia_kg_m2": self.robot.rotor_inertia_kg_m2,
            "robot.servo_damping_nms_rad": self.robot.servo_damping_nms_rad,
        }
        if self.servo:
            shared |= {"servo.delay_s": self.servo.delay_s, "servo.lag_s": self.servo.lag_s}
        for field, values in {**exact, **shared}.items():
            if values is not None and len(values) != count and not (field in shared and len(values) == 1):
                raise ValueError(f"{field} has {len(values)} values; give {count}, one per joint")
        for field, values in rates.items():
            if min(values) <= 0:
                raise ValueError(f"{field} must be above zero")
        if (variant := self.robot.variant) is not None and variant not in (known := self.robot.flange_lengths_m):
            remedy = f"use one of: {', '.join(known)}" if known else "leave it out"
            raise ValueError(f"robot.variant: the {self.robot.name} has no variant '{variant}'; {remedy}")
        if (self.robot.elbow_joint or 0) > count:
            raise ValueError(f"robot.elbow_joint is past the last joint; give 1 to {count}, or null")
        if any(capsule.link > count for capsule in self.robot.capsules):
            raise ValueError(f"robot.capsules names a link past the last; use 0 to {count}")
        return self


class Box(Section):
    """An obstacle."""

    name: str = "box"
    pose: Pose  # Its centre in the world frame.
    size_m: tuple[Positive, Positive, Positive]
    worktop: bool = False  # The jaws may come as near to it as to the table.


class Collisions(Section):
    enabled: bool = True
    margin_m: Annotated[Number, Field(ge=0.005, le=0.1)] = 0.01
    table_height_m: Number | None = 0.0  # Null: no table.
    boxes: Annotated[tuple[Box, ...], Field(max_length=200)] = ()


class Rig(Section):
    rate_hz: Annotated[Number, Field(ge=30, le=500)] = 90.0
    command_timeout_s: Annotated[Positive, Field(le=2)] = 0.12
    demo: str = "demo"  # The scenario that `twin.run` plays when it is given none.
    solver: SolverName = "predictive"  # Only bundled ones: no data file may load code.
    arms: Annotated[dict[Literal["left", "right"], ArmConfig], Field(min_length=1)]
    collisions: Collisions = Collisions()
    cameras: Cameras = Field(default_factory=dict)
    look: Look = "room"  # Of the simulated cameras' pictures.
    policy: PolicySettings = PolicySettings()

    _source: str = PrivateAttr("default")
    _stated: frozenset[str] = PrivateAttr(frozenset())

    @property
    def dt_s(self) -> float:
        return 1 / self.rate_hz

    @property
    def source(self) -> str:
        """The file or bundled name that this rig came from."""
        return self._source

    def stated(self, field: str) -> bool:
        """Whether the user wrote this dotted field, such as `arms.left.mount`, rather than inheriting it."""
        return field in self._stated

    def arm(self, name: str) -> ArmConfig:
        for key, config in self.arms.items():
            if key == name:
                return config
        raise InputError(f"{self.source}: arms: has no arm '{name}'; use --arm {' or '.join(self.arms)}")

    def with_arm(self, name: str, **changes: object) -> "Rig":
        return self.model_copy(update={"arms": self.arms | {name: self.arm(name).model_copy(update=changes)}})

    def with_boxes(self, boxes: tuple[Box, ...]) -> "Rig":
        collisions = self.collisions.model_copy(update={"boxes": self.collisions.boxes + boxes})
        return self.model_copy(update={"collisions": collisions}) if boxes else self

    def select(self, choice: str) -> dict[str, ArmConfig]:
        """The arms that `left`, `right` or `both` means, left first."""
        return {name: self.arm(name) for name in (("left", "right") if choice == "both" else (choice,))}
