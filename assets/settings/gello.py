"""A GELLO leader arm."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from assets.base.schema import NonNegative, Number, Positive, Section
from assets.base.units import offsets_in_radians

# The XL330's rates, without 9600: there one sample takes longer than the input timeout.
Baud = Literal[57_600, 115_200, 1_000_000, 2_000_000, 3_000_000, 4_000_000]
ServoId = Annotated[int, Field(ge=0, le=252, strict=True)]
Angle = Annotated[Number, Field(ge=-3600, le=3600)]
MIN_TRIGGER_TRAVEL_DEG = 10.0


class LeaderGripper(Section):
    """The trigger's servo and its raw angles at the two ends of its travel."""

    id: ServoId = 8
    closed_deg: Angle = 114.6
    open_deg: Angle = 184.5

    @model_validator(mode="after")
    def _travels(self) -> Self:
        if not MIN_TRIGGER_TRAVEL_DEG <= abs(self.open_deg - self.closed_deg) <= 180:
            raise ValueError(f"closed_deg and open_deg must be {MIN_TRIGGER_TRAVEL_DEG:g} to 180 degrees apart")
        return self


class LeaderHold(Section):
    """Powers the joints' servos, so that the leader carries its own weight."""

    current_ma: Annotated[int, Field(gt=0, le=600, strict=True)]
    slack_deg: Annotated[Positive, Field(le=30)] = 3.0  # How far a joint gives before its goal is dragged along.
    rest_deg: tuple[Angle, ...] | None = None  # Pull towards these joint angles instead.


class GelloSettings(Section):
    device: str | None = None
    baud: Baud = 57_600
    robot: str | None = None  # The robot whose kinematics the leader copies; stating it marks a calibration.
    ids: tuple[ServoId, ...] | None = None  # Unset: 1, 2, ...
    signs: tuple[Literal[1, -1], ...] | None = None
    offsets_deg: tuple[Angle, ...] | None = None
    gripper: LeaderGripper | None = LeaderGripper()
    deadband_rad: Annotated[NonNegative, Field(le=0.1)] = 0.003
    smoothing: Annotated[Positive, Field(le=1)] = 0.35  # The share of each sample's change that is taken.
    approach_scale: Annotated[Positive, Field(le=0.5)] = 0.2
    hold: LeaderHold | None = None

    @model_validator(mode="after")
    def _calibrated(self) -> Self:
        if self.robot is not None and (self.offsets_deg is None or self.signs is None):
            raise ValueError("names a robot without offsets_deg and signs; run twin.calibrate gello")
        if offsets_in_radians(self.offsets_deg or ()):
            raise ValueError("offsets_deg looks like radians; write whole degrees")
        return self
