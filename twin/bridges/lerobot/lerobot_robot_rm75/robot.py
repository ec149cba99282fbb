"""`--robot.type=rm75`: one or two arms, simulated or real, behind the twin's guard."""

from dataclasses import dataclass, field
from typing import Any

from lerobot.cameras import CameraConfig, make_cameras_from_configs
from lerobot.robots import Robot, RobotConfig

import twin

from .teleoperator import SUFFIX, Rm75Teleoperator, with_suffix

RUN_OPTIONS = ("backend", "arm", "rig", "host", "servo", "task", "seed", "view", "view_port", "yes", "move_to_start")


@RobotConfig.register_subclass("rm75")
@dataclass
class Rm75Config(RobotConfig):
    # These are the options of twin run.
    backend: str = "sim"
    arm: str = "right"
    rig: str | None = None
    host: str | None = None
    servo: str | None = None
    task: str | None = None
    seed: int = 0
    view: bool = False
    view_port: int = 8080
    # On a real arm: as twin run's --yes. Without our teleoperator, it also engages for a near first action.
    yes: bool = False
    # With yes, also for a distant one, which is approached slowly.
    move_to_start: bool = False
    # Whether the rig's cameras are observed. Unset: unless LeRobot's own cameras are given.
    rig_cameras: bool | None = None
    cameras: dict[str, CameraConfig] = field(default_factory=dict)


class Rm75(Robot):
    config_class, name = Rm75Config, "rm75"
    record_sent_action = True  # An action that a stopped arm did not follow must not enter a dataset.

    def __init__(self, config: Rm75Config) -> None:
        super().__init__(config)
        self.config = config
        self._teleoperator: Rm75Teleoperator | None = None
        rig_cameras = not config.cameras if config.rig_cameras is None else config.rig_cameras
        self._run = twin.background(cameras=rig_cameras, **{name: getattr(config, name) for name in RUN_OPTIONS})
        self._devices = make_cameras_from_configs(config.cameras)
        # LeRobot counts these to size its pool of image writers.
        self.cameras = self._run.cameras | {name: (it.height, it.width, 3) for name, it in config.cameras.items()}

    @property
    def action_features(self) -> dict[str, Any]:
        return {name + SUFFIX: float for name in self._run.names}

    @property
    def observation_features(self) -> dict[str, Any]:
        return self.action_features | self.cameras

    @property
    def is_connected(self) -> bool:
        return self._run.running

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """An arm's servo is calibrated with `twin calibrate servo`."""

    def configure(self) -> None:
        """The rig holds all settings."""

    def connect(self, calibrate: bool = True) -> None:
        for camera in self._devices.values():
            camera.connect()
        self._teleoperator = Rm75Teleoperator.waiting.pop() if Rm75Teleoperator.waiting else None
        if teleoperator := self._teleoperator:
            teleoperator.run = self._run
            self._run.start(teleoperator.config.input, teleoperator.config.device)
        else:
            self._run.start()

    def get_observation(self) -> dict[str, Any]:
        images = {name: camera.async_read() for name, camera in self._devices.items()}
        return {name + SUFFIX * (name in self._run.names): it for name, it in self._run.observe().items()} | images

    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        """The names may lack their suffix, as those of `twin export` do."""
        if self._teleoperator is None:
            return with_suffix(self._run.send({name.removesuffix(SUFFIX): value for name, value in action.items()}))
        if action != self._teleoperator.last_action:
            raise ValueError("the teleoperator drives the arm itself; to change its actions, set --teleop.direct=false")
        return action

    def disconnect(self) -> None:
        self._run.close()
        for camera in self._devices.values():
            if camera.is_connected:
                camera.disconnect()
