"""`--teleop.type=rm75`: one of the twin's inputs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

import twin

if TYPE_CHECKING:
    from twin.app.background import BackgroundRun

SUFFIX = ".pos"  # LeRobot's mark of a position.


def with_suffix(values: dict[str, float]) -> dict[str, float]:
    return {name + SUFFIX: value for name, value in values.items()}


@TeleoperatorConfig.register_subclass("rm75")
@dataclass
class Rm75TeleoperatorConfig(TeleoperatorConfig):
    # xr, webxr, gello, keyboard, gizmo, or your own as module:name.
    input: str = "xr"
    # As twin run's --device.
    device: str | None = None
    # An rm75 robot runs the input in its own control loop. If false, the input drives a simulated arm, whose joints
    # are the action; then LeRobot's processors can change it. With another robot that is always so.
    direct: bool = True
    # The rig and the arms of that simulation.
    rig: str | None = None
    arm: str = "right"


class Rm75Teleoperator(Teleoperator):
    config_class, name = Rm75TeleoperatorConfig, "rm75"
    # LeRobot connects the teleoperator first, and never shows it to the robot. So it waits here for one.
    waiting: ClassVar[list["Rm75Teleoperator"]] = []

    def __init__(self, config: Rm75TeleoperatorConfig) -> None:
        super().__init__(config)
        self.config, self._connected = config, False
        self._own = twin.background(rig=config.rig, arm=config.arm, servo="ideal")
        self.run: BackgroundRun = self._own
        self.last_action: dict[str, float] = {}

    @property
    def action_features(self) -> dict[str, type]:
        return {name + SUFFIX: float for name in self.run.names}

    @property
    def feedback_features(self) -> dict[str, type]:
        return {}

    @property
    def is_connected(self) -> bool:
        return self._connected

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """A leader is calibrated with `twin calibrate gello`."""

    def configure(self) -> None:
        """The rig holds all settings."""

    def connect(self, calibrate: bool = True) -> None:
        self._connected = True
        if self.config.direct:
            self.waiting.append(self)

    def _stop_waiting(self) -> None:
        if self in self.waiting:
            self.waiting.remove(self)

    def get_action(self) -> dict[str, float]:
        if self._connected and self.run is self._own and not self._own.running:
            self._stop_waiting()
            self._own.start(self.config.input, self.config.device)
        self.last_action = with_suffix(self.run.commands())
        return dict(self.last_action)

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """The twin tells the operator itself."""

    def disconnect(self) -> None:
        self._stop_waiting()
        self._own.close()
        self._connected, self.run = False, self._own
