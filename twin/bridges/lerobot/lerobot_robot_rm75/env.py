"""`--env.type=rm75`: a simulated task, with the actions and states of an exported dataset."""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium
from lerobot.envs import EnvConfig

GYM_ID = f"{__package__}/RM75-v0"  # LeRobot's workers import the package before the slash.


def make_env(**arguments: Any) -> Any:
    env: Any = gymnasium.make("envs:RM75-v0", convention="dataset", **arguments).unwrapped
    # LeRobot reads these two.
    env.task_description = env.arms.world.task.prompt
    env._max_episode_steps = math.ceil(env.time_limit_s * env.control_hz)
    return env


gymnasium.register(GYM_ID, make_env, order_enforce=False)


@EnvConfig.register_subclass("rm75")
@dataclass
class Rm75EnvConfig(EnvConfig):
    # A bundled task, a task file, or module:name. The others are the arguments of envs:RM75-v0.
    task: str = "cube"
    arm: str = "right"
    rig: str | None = None
    servo: str | None = None
    obs_type: str = "pixels_agent_pos"
    time_limit_s: float | None = None

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        names = ("task", "arm", "rig", "servo", "obs_type", "time_limit_s")
        return {name: getattr(self, name) for name in names} | {"control_hz": self.fps}

    def sim_settings(self) -> dict[str, Any]:
        making = {"gym_id": GYM_ID, "gym_kwargs": self.gym_kwargs}
        return {"type": "gym", "task": self.task, "fps": self.fps, "control_mode": "position", "kwargs": making}
