"""An arm's `mount` given as angles, or taken from the URDF of a whole robot."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from assets.base.errors import InputError, suggest
from assets.base.libraries import pin
from assets.base.poses import from_matrix
from assets.base.schema import Array, Number, Section, Vector3
from assets.urdf.file import Joint, Urdf

Degrees = Annotated[Number, Field(ge=-360, le=360)]


def _frame(position_m: Vector3 | Array, rpy_rad: Array) -> Array:
    frame: Array = pin.SE3(pin.rpy.rpyToMatrix(rpy_rad), np.array(position_m, float)).homogeneous
    return frame


def _looks_like_radians(angles: Vector3) -> bool:
    """Small angles can be a measured lean. These are all small, and one is 30, 45, 60, ... degrees in radians."""
    sizes, usual = np.abs(angles), np.radians([30, 45, 60, 90, 120, 135, 180])
    return bool(sizes.max() < np.pi + 0.01 and np.abs(sizes[:, None] - usual).min() < 0.006)


class Mount(Section):
    """`position_m` and `rpy_deg` place the arm's base or, with a `urdf`, that file's root link."""

    position_m: Vector3 = (0.0, 0.0, 0.0)
    rpy_deg: tuple[Degrees, Degrees, Degrees] = (0.0, 0.0, 0.0)  # About the world's x, then y, then z.
    urdf: str | None = None
    link: str | None = None  # The arm's base in that file.
    # Where the joints between the root and that link stand, such as a lift or a waist.
    joints_m: dict[str, Number] = Field(default_factory=dict)
    joints_deg: dict[str, Degrees] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        given = self.model_fields_set
        if given != {"position_m", "rpy_deg"} and (self.urdf is None or self.link is None):
            raise ValueError("is incomplete; give position_m and rpy_deg, or urdf and link")
        if _looks_like_radians(self.rpy_deg):
            raise ValueError("rpy_deg looks like radians; write degrees")
        return self

    def pose(self, urdf: Path | None, where: str) -> list[float]:
        frame = _frame(self.position_m, np.radians(self.rpy_deg))
        if urdf is not None:
            try:
                frame = frame @ self._link_in_root(Urdf(urdf))
            except InputError as error:
                raise InputError(f"{where}: {error}") from error
        pose: list[float] = from_matrix(frame).tolist()
        return pose

    def _link_in_root(self, urdf: Urdf) -> Array:
        if self.link not in urdf.links:
            raise urdf.lacks(f"has no link '{self.link}'", suggest(self.link, urdf.links))
        frame = np.eye(4)
        for joint in urdf.joints_to(self.link):
            frame = frame @ urdf.placement(joint) @ self._motion(urdf, joint)
        return frame

    def _motion(self, urdf: Urdf, joint: Joint) -> Array:
        """A joint that can move is never taken to be at zero: the guard would then have the arm in the wrong place."""
        name, kind = joint.name, joint.kind
        if kind not in ("prismatic", "revolute", "continuous"):
            return np.eye(4)
        field, values = ("joints_m", self.joints_m) if kind == "prismatic" else ("joints_deg", self.joints_deg)
        if name not in values:
            raise InputError(
                f"the joint '{name}' moves '{self.link}'; say where it stands in {field}, "
                "or name the arm's base as link"
            )
        step = values[name] * urdf.axis(joint)
        twist = [*step, 0, 0, 0] if kind == "prismatic" else [0, 0, 0, *np.radians(step)]
        motion: Array = pin.exp6(np.array(twist)).homogeneous
        return motion
