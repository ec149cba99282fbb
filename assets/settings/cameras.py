"""One camera, simulated and real."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StringConstraints, model_validator

from assets.base.schema import NonNegative, Positive, Section, Vector3

Image = NDArray[np.uint8]  # Height x width x RGB.
Pixels = Annotated[int, Field(ge=16, le=1920, multiple_of=2)]  # Video stores colour once for two by two pixels.


class CameraSettings(Section):
    enabled: bool = True
    width: Pixels = 640
    height: Pixels = 480

    # On hardware.
    device: str | None = None  # A V4L2 device such as /dev/video0, or a stream's URL.
    input_format: str | None = None  # What to ask a V4L2 device for, such as mjpeg.
    latency_s: Annotated[NonNegative, Field(le=0.5)] = 0.0  # From exposure to a stream's quickest arrival.

    # In simulation. `base` and `wrist` are the base and TCP frames of the driven arm; of two, the right one's.
    mount: Literal["world", "base", "wrist", "left", "right"] = "world"  # `left` is that arm's wrist.
    position_m: Vector3 = (1.3, 0.0, 0.9)
    look_at_m: Vector3 = (0.3, 0.0, 0.25)
    up: Vector3 = (0.0, 0.0, 1.0)
    fovy_deg: Annotated[Positive, Field(lt=180)] = 58.0

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 3

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if np.linalg.norm(np.cross(np.subtract(self.look_at_m, self.position_m), self.up)) < 1e-6:
            raise ValueError("look_at_m must differ from position_m, and up must not lie along the line between them")
        return self


# A camera's name becomes part of file names.
CameraName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]{1,40}$")]
Cameras = Annotated[dict[CameraName, CameraSettings], Field(max_length=8)]
