"""Pictures of a simulation on demand, for a caller that waits for them."""

import contextlib
import os
from collections.abc import Iterable
from multiprocessing.connection import Connection
from typing import Any, ClassVar

from assets.base.schema import Array
from assets.rig import Rig
from assets.settings.cameras import Image
from envs.sim.cameras import Renderer
from envs.sim.world import World
from hw.worker import Worker


def _serve(caller: Connection, *scene: Any) -> None:
    with contextlib.closing(Renderer(*scene)) as renderer:
        while True:
            caller.send(renderer.pictures(*caller.recv()))


class _Elsewhere:
    """A `Renderer` in a fresh process."""

    def __init__(self, *scene: Any) -> None:
        self._worker = Worker("the renderer", _serve, *scene, urgent=True)

    def pictures(self, qpos: Array, look_seed: int, cameras: Iterable[str]) -> dict[str, Image]:
        self._worker.send((qpos, look_seed, list(cameras)))
        pictures: dict[str, Image] = self._worker.receive()
        return pictures

    def close(self) -> None:
        self._worker.close(patience_s=1)


class Photographer:
    """It opens OpenGL for its first picture. `arm` is the one that `base` and `wrist` cameras follow."""

    _first_pid: ClassVar[int | None] = None

    def __init__(self, world: World, rig: Rig, arm: str) -> None:
        self._world, self._scene = world, (world.model, rig, arm, world.vary)
        self.cameras = [name for name, camera in rig.cameras.items() if camera.enabled]
        self._renderer: Renderer | _Elsewhere | None = None

    def pictures(self, cameras: Iterable[str], qpos: Array | None = None) -> dict[str, Image]:
        """Of the present state, or of this one."""
        if not (cameras := list(cameras)):
            return {}
        if self._renderer is None:
            Photographer._first_pid = Photographer._first_pid or os.getpid()
            # OpenGL hangs in a process that was forked after its parent had drawn, as a vector env's are.
            self._renderer = (Renderer if Photographer._first_pid == os.getpid() else _Elsewhere)(*self._scene)
        return self._renderer.pictures(self._world.data.qpos if qpos is None else qpos, self._world.look_seed, cameras)

    def close(self) -> None:
        renderer, self._renderer = self._renderer, None
        if renderer:
            renderer.close()
