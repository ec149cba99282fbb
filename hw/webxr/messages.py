"""The messages that the page, or any other program, sends."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, ValidationError, model_validator

from assets.base.schema import Fraction, Number, Pose, Section
from hw.remote import Command, Order, Target, Targets
from hw.xr import Controller, Lost, Sample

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


class TargetMessage(Section):
    pose: Pose | None = None
    joints: dict[str, Number] | None = None
    gripper: Fraction | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.pose is None) == (self.joints is None):
            raise ValueError("give either pose or joints")
        return self


class Message(Section):
    t: Annotated[Number, Field(ge=0, le=1e11)] | None = None  # Seconds, on any clock of the sender.
    left: HandMessage | None = None
    right: HandMessage | None = None
    recentred: StrictBool = False
    targets: dict[Literal["left", "right"], TargetMessage] | None = None
    command: Command | None = None

    @property
    def has_hands(self) -> bool:
        """A headset that tracks no hand still reports that."""
        return bool(self.left or self.right) or not (self.targets is not None or self.command)

    def packets(self, arrived_s: float) -> list[Sample | Lost | Targets | Order]:
        """What the control process is sent, in order."""
        packets: list[Sample | Lost | Targets | Order] = [Lost("the headset was recentred")] * self.recentred
        if self.has_hands:
            packets.append(self.sample(arrived_s))
        if self.targets:
            packets.append(Targets(arrived_s, {arm: Target(**dict(each)) for arm, each in self.targets.items()}))
        return [*packets, Order(arrived_s, self.command)] if self.command else packets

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
