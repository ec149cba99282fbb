"""The pose message that the page, or any other source, sends."""

from typing import Annotated

from pydantic import Field, StrictBool, ValidationError

from assets.base.schema import Fraction, Number, Pose, Section
from hw.xr import Controller, Sample

MAX_BYTES = 2048
MAX_PER_SECOND = 1000  # Room for the burst that follows a stall of the network.


class HandMessage(Section):
    pose: Pose
    grip: Fraction
    trigger: Fraction = 0.0
    primary: StrictBool = False
    secondary: StrictBool = False
    stick: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    stick_pressed: StrictBool = False


class PoseMessage(Section):
    t: Annotated[Number, Field(ge=0, le=1e11)] | None = None  # Seconds, on any clock of the sender.
    left: HandMessage | None = None
    right: HandMessage | None = None
    recentred: StrictBool = False

    def sample(self, arrived_s: float) -> Sample:
        hands = {"left": self.left, "right": self.right}
        tracked = {side: Controller(**dict(hand)) for side, hand in hands.items() if hand}
        return Sample(arrived_s, arrived_s if self.t is None else self.t, tracked)


def describe(error: ValidationError) -> str:
    """The first fault of a message, short enough for a close frame and safe to print in a terminal."""
    first = error.errors()[0]
    field = ".".join(map(str, (*first["loc"], first.get("ctx", {}).get("key", "")))).strip(".")
    text = f"malformed message: {field or 'text'}: {first['msg'].removeprefix('Value error, ')}"
    return text.encode("unicode_escape").decode()[:120]
