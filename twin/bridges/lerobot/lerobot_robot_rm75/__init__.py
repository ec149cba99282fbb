"""Importing this registers `rm75` as a type of LeRobot's robots, teleoperators and envs. See docs/lerobot.md."""

from .env import Rm75EnvConfig
from .robot import Rm75, Rm75Config
from .teleoperator import Rm75Teleoperator, Rm75TeleoperatorConfig

__all__ = ["Rm75", "Rm75Config", "Rm75EnvConfig", "Rm75Teleoperator", "Rm75TeleoperatorConfig"]
