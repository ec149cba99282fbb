"""The rig's cameras during a run: rendered in simulation, read from devices on hardware."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from assets.rig import Rig
from assets.settings.cameras import CameraSettings
from hw.worker import Worker
from twin.cameras import sources
from twin.cameras.matching import FrameClock
from twin.cameras.ring import EMPTY, Frame, Ring
from twin.control.cycle import Cycle, Observer

if TYPE_CHECKING:
    from envs.arms import Arms
    from envs.sim.world import World

OPEN_TIMEOUT_S = 15.0
SILENCE_S = 3.0


class Cameras(Observer):
    def __init__(self, rig: Rig) -> None:
        self.settings: dict[str, CameraSettings] = {name: it for name, it in rig.cameras.items() if it.enabled}
        if not self.settings:
            raise InputError(f"{rig.source}: cameras: none is enabled; add one, or run without cameras")
        self.names = list(self.settings)
        self.rings = {name: Ring.create(camera.shape) for name, camera in self.settings.items()}
        self._workers: list[Worker] = []

    @abstractmethod
    def await_frames(self) -> None:
        """Returns once frames can be had. Until then the cameras start up beside the rest of the run."""

    def latest(self) -> dict[str, Frame]:
        """A copy of the newest frame of each camera that has one. Any thread may ask, and none waits."""
        newest_s = {name: ring.newest_s() for name, ring in self.rings.items()}
        return {name: self.rings[name].nearest(time_s) for name, time_s in newest_s.items() if time_s > EMPTY}

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close(patience_s=0)
        rings, self.rings = self.rings, {}
        for ring in rings.values():
            ring.close()


class RenderedCameras(Cameras):
    def __init__(self, rig: Rig, world: World, arm: str, wall_clock: bool) -> None:
        super().__init__(rig)
        self._world, self._clock, self._wall_clock = world, FrameClock(rig.dt_s), wall_clock
        fds = [ring.fd for ring in self.rings.values()]
        scene = world.model, rig, arm, world.vary
        self._workers = [Worker("the renderer", sources.render, *scene, self.rings, not wall_clock, fds=fds)]

    def await_frames(self) -> None:
        self._workers[0].receive()

    def observe(self, cycle: Cycle) -> None:
        if self._clock.due(cycle.now_s):
            (renderer,) = self._workers
            renderer.send((cycle.now_s, cycle.world_qpos, self._world.look_seed))
            if self._wall_clock:
                list(renderer.received())
            else:
                renderer.receive()


class DeviceCameras(Cameras):
    def __init__(self, rig: Rig) -> None:
        import_extra("av", "learn")
        super().__init__(rig)
        for name, ring in self.rings.items():
            self._workers.append(
                Worker(f"camera {name}", sources.capture, name, self.settings[name], ring, fds=[ring.fd])
            )

    def await_frames(self) -> None:
        for name, worker in zip(self.names, self._workers, strict=True):
            try:
                worker.receive(OPEN_TIMEOUT_S)
            except TimeoutError:
                raise RunError(
                    f"camera {name}: no frame in {OPEN_TIMEOUT_S:g} s; check cameras.{name}.device"
                ) from None

    def observe(self, cycle: Cycle) -> None:
        for (name, ring), worker in zip(self.rings.items(), self._workers, strict=True):
            list(worker.received())
            if abs(cycle.now_s - ring.newest_s()) > SILENCE_S:
                raise RunError(f"camera {name}: no fresh frame for {SILENCE_S:g} s; check its cable or network")


def open_cameras(arms: Arms) -> Cameras:
    if arms.world:
        return RenderedCameras(arms.rig, arms.world, list(arms.configs)[-1], arms.pacer is not None)
    return DeviceCameras(arms.rig)
