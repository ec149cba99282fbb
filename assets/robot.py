"""A robot and its tool as data."""

import importlib.util
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PrivateAttr

from assets.base.errors import InputError
from assets.base.extras import install_line
from assets.base.schema import NonNegative, Number, PerJoint, Pose, Positive, Section, Vector3
from assets.flange import with_flange_at
from assets.settings.gripper import GripperSettings
from assets.urdf.chain import Chain, read_chain


class Capsule(Section):
    """A shape that encloses part of a link. Its ends are in the base frame, with every joint at zero."""

    link: Annotated[int, Field(ge=0)]  # 0 is the base; link i moves with joint i.
    start_m: Vector3
    end_m: Vector3
    radius_m: Positive


class Impedance(Section):
    """A torque law that takes the place of the position servos in simulation."""

    stiffness_nm_rad: PerJoint
    damping_nms_rad: PerJoint
    velocity_filter: Annotated[float, Field(gt=0, le=1)]
    rate_hz: Annotated[float, Field(ge=100, le=10_000)]


class RobotSource(Section):
    """Where a robot's URDF is, and which part of it is the arm."""

    urdf: Path
    urdf_package: str | None = None  # The Python package that `urdf` is relative to.
    extra: str | None = None  # The extra that installs that package.
    base_link: str | None = None
    flange_link: str | None = None
    joints: tuple[str, ...] | None = None

    @property
    def path(self) -> Path:
        if not self.urdf_package or self.urdf.is_absolute():
            return self.urdf
        # Looking up a dotted name would import its parents, and no data file may run code.
        top, *folders = self.urdf_package.split(".")
        package = importlib.util.find_spec(top) if top else None
        if package is None or package.origin is None:
            remedy = install_line(self.extra) if self.extra else "install it"
            raise InputError(f"the model {self.urdf} comes from {self.urdf_package}; {remedy}")
        return Path(package.origin).parent.joinpath(*folders, self.urdf)


class Robot(RobotSource):
    """A bundled robot states every field. For a user's URDF, `assets.urdf.derive` finds those that are not stated."""

    name: str
    base_link: str
    flange_link: str
    joints: tuple[str, ...]
    # By variant: from the centre of the wrist to the flange.
    flange_lengths_m: dict[str, Annotated[Positive, Field(le=1)]] = Field(default_factory=dict)
    variant: str | None = None  # Unset: as the URDF has it, until a controller names its own.
    elbow_joint: Annotated[int, Field(ge=1, strict=True)] | None = None  # Counted from 1. Solvers keep it bent.
    elbow_straight_deg: Number = 0.0  # Its angle at full reach.
    rotor_inertia_kg_m2: PerJoint
    servo_damping_nms_rad: PerJoint
    impedance: Impedance | None = None
    capsules: tuple[Capsule, ...]
    # Pairs of links, besides neighbours, that the joint ranges keep apart although their capsules overlap.
    never_collide: tuple[tuple[int, int], ...] = ()

    _chain: Chain | None = PrivateAttr(None)

    @property
    def elbow(self) -> int | None:
        """The elbow's index in a joint vector."""
        return None if self.elbow_joint is None else self.elbow_joint - 1

    @property
    def chain(self) -> Chain:
        chain = self._chain or read_chain(self.path, self.base_link, self.flange_link)
        return with_flange_at(chain, self.flange_lengths_m[self.variant]) if self.variant else chain

    def with_chain(self, chain: Chain) -> Self:
        """The robot with a chain in which the gaps of its URDF are filled."""
        robot = self.model_copy()
        robot._chain = chain
        return robot


class Tool(Section):
    """A two-jaw tool along the line from the flange to the TCP."""

    name: str
    tcp: Pose  # In the flange frame.
    mass_kg: Annotated[Positive, Field(le=20)] = 0.5
    center_of_mass_m: Vector3 = (0.0, 0.0, 0.05)
    radius_m: Annotated[Positive, Field(le=0.3)] = 0.04
    width_m: Annotated[Positive, Field(le=0.6)] | None = None  # Of a housing that lies across, as the jaws open.
    jaw_length_m: Annotated[Positive, Field(le=0.5)] = 0.06
    stroke_m: Annotated[Positive, Field(le=0.5)] = 0.08
    grip_force_n: Annotated[NonNegative, Field(le=500)] = 20.0
    gripper: GripperSettings = GripperSettings()
