"""How a hand's motion maps to an arm."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from assets.base.schema import Array, NonNegative, Positive, Section

Direction = Literal["forward", "back", "left", "right", "up", "down"]
# Headsets track with x to the right, y up and z backward.
_TRACKED = {
    "forward": (0, 0, -1),
    "back": (0, 0, 1),
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "up": (0, 1, 0),
    "down": (0, -1, 0),
}


class HandSettings(Section):
    # The operator's directions that become the world's +x, +y and +z.
    axes: tuple[Direction, Direction, Direction] = ("forward", "left", "up")
    scale: Annotated[Positive, Field(le=3)] = 1.0  # Tool travel per hand travel.
    turn_scale: Annotated[NonNegative, Field(le=2)] = 1.0  # Zero keeps the tool's orientation.
    deadband_m: Annotated[NonNegative, Field(le=0.02)] = 0.002
    deadband_deg: Annotated[NonNegative, Field(le=10)] = 0.6
    smoothing_s: Annotated[NonNegative, Field(le=0.1)] = 0.025
    jump_m: Annotated[Positive, Field(le=0.5)] = 0.05  # A sample this far off the hand's course disengages.
    jump_deg: Annotated[Positive, Field(le=90)] = 30.0

    @property
    def tracking_to_world(self) -> Array:
        return np.array([_TRACKED[direction] for direction in self.axes], float)

    @model_validator(mode="after")
    def _right_handed(self) -> Self:
        if np.linalg.det(self.tracking_to_world) < 0.5:
            raise ValueError("axes is mirrored or repeats an axis; write a right-handed set, such as [back, right, up]")
        return self
