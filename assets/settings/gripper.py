"""How a real tool is driven. What could hurt a tool or its load has no default."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from assets.base.schema import Positive, Section

Share = Annotated[Positive, Field(le=1)]


class GripperSettings(Section):
    driver: Literal["none", "realman", "digital", "omnipicker"] = "none"
    voltage_v: Literal[12, 24] | None = None  # Of the tool connector. Unset: left as it is.
    speed: Share | None = None  # Of the gripper's maximum.
    force: Share | None = None
    output: Literal[1, 2] | None = None  # The tool connector's digital line.
    closed_level: Literal["high", "low"] | None = None
    device: Annotated[int, Field(ge=1, le=247)] = 1  # The Modbus address.
    baud: Literal[9600, 115200, 460800] = 115200

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = ["output", "closed_level"] if self.driver == "digital" else []
        if self.driver == "omnipicker" or (self.driver == "realman" and (self.speed or self.force)):
            needed = ["speed", "force"]
        if absent := [field for field in needed if getattr(self, field) is None]:
            raise ValueError(f"driver {self.driver} lacks {' and '.join(absent)}; add the values for your tool")
        return self
