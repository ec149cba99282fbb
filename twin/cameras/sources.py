"""What runs in a camera's process. Each says when it is ready, and fills rings until the loop is gone."""

import contextlib
import os
import threading
from multiprocessing.connection import Connection
from typing import Any

from assets.base.errors import RunError
from assets.rig import Rig
from assets.settings.cameras import CameraSettings
from assets.task import Variation
from twin.cameras.ring import Ring
from twin.episodes.format import FPS


def render(
    loop: Connection, model: Any, rig: Rig, arm: str, vary: Variation, rings: dict[str, Ring], flat_out: bool
) -> None:
    """Draws the newest state that the loop has sent; those before it are dropped frames."""
    from envs.sim.cameras import Renderer

    with contextlib.closing(Renderer(model, rig, arm, vary)) as renderer:
        renderer.pictures(model.qpos0, 0, rings)  # The first picture compiles the shaders.
        loop.send(None)
        while True:
            time_s, qpos, look_seed = loop.recv()
            if loop.poll():
                continue
            for name, rgb in renderer.pictures(qpos, look_seed, rings).items():
                rings[name].put(rgb, time_s)
            if flat_out:
                loop.send(None)


def _end_with(loop: Connection) -> None:
    """Frees the device even while a read of it hangs."""
    loop.poll(None)
    os._exit(0)


def capture(loop: Connection, name: str, camera: CameraSettings, ring: Ring) -> None:
    from hw.camera import read_camera

    threading.Thread(target=_end_with, args=(loop,), daemon=True).start()
    try:
        for count, (rgb, time_s) in enumerate(read_camera(camera, FPS)):
            ring.put(rgb, time_s)
            if count == 0:
                loop.send(None)
    except RunError as error:
        raise RunError(f"camera {name}: {error}; check its cable and the rig's cameras.{name}.device") from None
