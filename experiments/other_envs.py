"""`python other_envs.py NAME PIXELS SECONDS` prints an env's simulated seconds per CPU second, under random actions.

It runs in that env's own Python, so it imports nothing else of this project. With 0 pixels there are no cameras.
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

EPISODE_S = 8.0
Stepper = tuple[Callable[[], Any], Callable[[], Any], float]  # Reset, step, and the seconds of a step.
_rng = np.random.default_rng(0)


def robosuite_lift(pixels: int) -> Stepper:
    """Its default controller takes TCP steps at 20 Hz."""
    cameras = {"camera_names": ["agentview", "robot0_eye_in_hand"], "camera_heights": pixels, "camera_widths": pixels}
    seeing = {"has_offscreen_renderer": bool(pixels), "use_camera_obs": bool(pixels), **(cameras if pixels else {})}
    env = importlib.import_module("robosuite").make("Lift", robots="Panda", hard_reset=False, **seeing)
    return env.reset, lambda: env.step(_rng.uniform(-0.2, 0.2, env.action_dim)), 1 / 20


def aloha_insertion(pixels: int) -> Stepper:
    """Joint targets at 50 Hz. It has no setting for its cameras, so its three large pictures are swapped for ours."""
    env = importlib.import_module("gym_aloha.env").AlohaEnv("insertion", obs_type="pixels_agent_pos")
    physics, cameras = env._env.physics, ("top", "angle") if pixels else ()
    render = physics.render
    physics.render = lambda camera_id, **_: render(pixels, pixels, camera_id) if camera_id in cameras else np.zeros(0)
    start = env.reset(seed=0)[0]["agent_pos"]
    return env.reset, lambda: env.step(start + _rng.uniform(-0.02, 0.02, len(start))), 1 / 50


def speed(stepper: Stepper, cpu_s: float) -> float:
    reset, step, step_s = stepper
    reset()
    step()
    started_s, steps = time.process_time(), 0
    while time.process_time() - started_s < cpu_s:
        step()
        steps += 1
        if steps % round(EPISODE_S / step_s) == 0:
            reset()
    return steps * step_s / (time.process_time() - started_s)


if __name__ == "__main__":
    print(
        speed(
            {"robosuite": robosuite_lift, "aloha": aloha_insertion}[sys.argv[1]](int(sys.argv[2])), float(sys.argv[3])
        )
    )
