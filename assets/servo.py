"""How far an arm's joints trail their commands."""

from typing import Literal

from pydantic import field_validator

from assets.base.schema import PerJoint, Section

ServoName = Literal["ideal", "fast", "slow"]
MAX_SERVO_TIME_S = 2.0


class Servo(Section):
    """A pure delay, then a first-order lag."""

    delay_s: PerJoint
    lag_s: PerJoint

    @field_validator("delay_s", "lag_s")
    @classmethod
    def _in_seconds(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if max(values) > MAX_SERVO_TIME_S:
            raise ValueError(f"is over {MAX_SERVO_TIME_S:g}; write it in seconds")
        return values

    def scaled(self, factor: float) -> "Servo":
        delay_s, lag_s = (tuple(factor * time_s for time_s in times_s) for times_s in (self.delay_s, self.lag_s))
        return Servo.model_construct(delay_s=delay_s, lag_s=lag_s)


class Calibration(Servo):
    """The file that `twin.calibrate servo` writes."""

    slow_stop_halts: bool | None = None  # Whether a slow stop ends passthrough. None if that was not found out.


SERVO_PRESETS: dict[str, Servo] = {
    "ideal": Servo(delay_s=(0.0,), lag_s=(0.0,)),
    "fast": Servo(delay_s=(0.028,), lag_s=(0.014,)),
    "slow": Servo(delay_s=(0.150,), lag_s=(0.380,)),
}
# What is allowed for until an arm is calibrated. One real arm in low follow showed 0.14 s, then 0.74 s.
WORST_SERVO = Servo(delay_s=(0.150,), lag_s=(0.800,))
