"""The servos, limits and speeds under which the methods are compared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from assets.rig import HARDWARE_SPEED_SCALE, Rig
from assets.servo import Servo
from envs.arms import Arms
from experiments.benchmark.hand_path import through_headset
from experiments.hand_motions import hand_motions
from twin.scenario.loader import Scenario

ConditionName = Literal[
    "fast", "double", "delayed", "hand", "slow", "slow-free", "uncalibrated", "ideal", "triple", "free-hand"
]
DELAYED = Servo(delay_s=(0.135,), lag_s=(0.030,))  # The delay that was measured on a real controller.
NO_LEAD_LIMIT_DEG = 1000.0


class _UnknownServos(Arms):
    def trailing(self, name: str) -> None:
        """As on a real arm that has no calibration."""


class Condition(NamedTuple):
    label: str
    rig: Rig
    arm: str
    servo: Servo | str
    scenarios: Sequence[Scenario]  # What the tool should do.
    inputs: Sequence[Scenario] = ()  # What the solver gets, where that is something else.
    with_stops: bool = False
    with_preview: bool = False
    calibrated: bool = True

    def open(self, collisions: bool) -> Arms:
        rig = self.rig
        if not collisions:
            rig = rig.model_copy(update={"collisions": rig.collisions.model_copy(update={"enabled": False})})
        return (Arms if self.calibrated else _UnknownServos)(arm=self.arm, rig=rig, servo=self.servo)


def sped_up(scenario: Scenario, factor: float, rate_hz: float) -> Scenario:
    motion = scenario.motion
    return replace(scenario, motion=replace(motion, times_s=motion.times_s / factor).resampled(rate_hz))


def _changed(rig: Rig, arm: str, **values: object) -> Rig:
    return rig.model_copy(update={"arms": {**rig.arms, arm: rig.arm(arm).model_copy(update=values)}})


def condition(name: ConditionName, rig: Rig, arm: str, scenarios: Sequence[Scenario], seed: int) -> Condition:
    match name:
        case "double" | "triple":
            faster = [sped_up(each, 2 if name == "double" else 3, rig.rate_hz) for each in scenarios]
            return Condition(f"fast, {name} speed", rig, arm, "fast", faster)
        case "free-hand":
            return Condition("fast, synthetic free-hand", rig, arm, "fast", hand_motions(rig, arm, name, 8, seed))
        case "hand":
            inputs = [through_headset(each, rig, arm, seed + index) for index, each in enumerate(scenarios)]
            return Condition("fast, through a headset", rig, arm, "fast", scenarios, inputs)
        case "delayed":
            return Condition("135 + 30 ms servo", rig, arm, DELAYED, scenarios)
        case "slow-free":
            free = _changed(rig, arm, limits=rig.arm(arm).limits.model_copy(update={"max_lead_deg": NO_LEAD_LIMIT_DEG}))
            return Condition("slow, no lead limit", free, arm, "slow", scenarios, with_preview=True)
        case "uncalibrated":
            cautious = _changed(rig, arm, speed_scale=HARDWARE_SPEED_SCALE)
            return Condition("135 + 30 ms, uncalibrated", cautious, arm, DELAYED, scenarios, calibrated=False)
        case _:
            return Condition(f"{name} servo", rig, arm, name, scenarios, with_stops=True, with_preview=name == "fast")
