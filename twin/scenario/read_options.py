"""What a user can say about a motion file that does not say it itself."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from assets.base.errors import InputError, check_range

MAX_RATE_HZ = 10_000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of every command that reads a motion, and the `read` section of a scenario."""

    rate_hz: Annotated[float | None, "--rate"] = None
    """Rows per second of a motion file that has no times, or whose times are to be ignored."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """Of the motion file's times, where it names none."""
    length_unit: Literal["m", "cm", "mm", "um"] | None = None
    """Of its positions."""
    angle_unit: Literal["rad", "deg", "mrad", "mdeg"] | None = None
    """Of its joints or Euler angles."""
    gripper_unit: Literal["opening", "closure", "percent", "permille", "m", "mm", "ignore"] | None = None
    """Of its gripper: opening is 0 closed to 1 open, closure is the reverse, and m and mm are widths."""
    columns: str | None = None
    """Names for all its columns in order, such as t,x,y,z,qx,qy,qz,qw with _ to skip one; or renamings, such as
    t=clock,x=east."""
    group: str | None = None
    """Which columns to play where it holds several motions, such as target or action."""
    topic: str | None = None
    """The topic to play of a ROS bag."""
    episode: int | None = None
    """The episode to play of a LeRobot dataset."""

    def given(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(ReadOptions)}
        return {name: value for name, value in values.items() if value is not None}

    def over(self, other: "ReadOptions") -> "ReadOptions":
        merged = replace(other, **self.given())  # type: ignore[arg-type]
        if merged.rate_hz is not None:
            check_range("--rate", merged.rate_hz, 0.01, MAX_RATE_HZ)
        return merged

    def refuse_unused(self, where: object, *names: str) -> None:
        """Refuses these options, or else any, so that none seems to work while it does nothing."""
        for name in self.given():
            if name in names or not names:
                flag = "--" + name.removesuffix("_hz").replace("_", "-")
                raise InputError(f"{where}: {flag}: is for another kind of motion file; leave it out")
