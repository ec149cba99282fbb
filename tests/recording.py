"""The real recorder and its process, fed with cycles and images that say which frame they are."""

import ctypes.util

import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.safety.causes import Stop, StopKind
from hw.emulators.camera import image_number, numbered_image
from twin.cameras.ring import Ring
from twin.control.cycle import ArmCycle, Cycle, State
from twin.control.events import Event
from twin.record.recorder import Recorder
from twin.record.rows import Origin, make_header

CAMERAS = ("cam_high", "cam_wrist")
SMALL = {"cameras": {name: {"width": 64, "height": 48} for name in CAMERAS}}
POSE = np.array([0.3, 0, 0.3, 1, 0, 0, 0.0])
WRIST_OFFSET = 100  # Added to the wrist camera's numbers, so that swapped cameras show.
LEAD_RAD = 0.5

needs_egl = pytest.mark.skipif(not ctypes.util.find_library("EGL_mesa"), reason="needs the package libegl-mesa0")


def joints_rad(number):
    return number / 1000 + np.arange(7) / 10


def numbers(episode, camera="cam_high"):
    return [image_number(rgb) for rgb in episode.frames(camera)]


class Studio:
    def __init__(
        self, folder, cameras=CAMERAS, arm="right", task="pick", success=None, wall_clock=False, backend="sim", rig=None
    ):
        rig = load_rig("default", SMALL | (rig or {}))
        self.arms, self.number = rig.select(arm), 0
        self.rings = {name: Ring.create(rig.cameras[name].shape) for name in cameras}
        header = make_header(rig, self.arms, list(cameras), Origin("scripted", backend, task))
        self.recorder = Recorder(
            folder,
            header,
            self.arms,
            self.rings,
            dt_s=1 / 30,
            wall_clock=wall_clock,
            operated=True,
            success=lambda: success,
        )
        self.writer_pid = self.recorder._writer.process.pid
        self._events = []
        self.opening, self.grip = 0.5, 0.25  # Measured, and commanded.
        self.stop = None  # While it is set, it holds the arm.

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.recorder.close()
        finally:
            for ring in self.rings.values():
                ring.close()

    def press(self, event=Event.TOGGLE_TAKE):
        self._events.append(event)

    def run(self, frames, lost=()):
        """`lost` are the numbers of the images that cam_high never delivers."""
        for number in range(self.number, self.number + frames):
            time_s = number / 30
            for (name, ring), offset in zip(self.rings.items(), (0, WRIST_OFFSET), strict=False):
                if name != "cam_high" or number not in lost:
                    ring.put(numbered_image(number + offset, ring.shape), time_s)
            measured = joints_rad(number)
            arm = ArmCycle(
                State.ACTIVE, measured, self.opening, POSE, POSE, POSE, measured + 1, measured + LEAD_RAD, self.grip
            )
            if self.stop:
                arm = ArmCycle(State.STOPPED, measured, self.opening, POSE, stop=self.stop)
            self.recorder.observe(Cycle(number, time_s, time_s, dict.fromkeys(self.arms, arm), tuple(self._events)))
            self._events.clear()
        self.number += frames

    def pause(self, frames):
        self.stop = Stop(StopKind.RELEASED, "right", "grip released")
        self.run(frames)
        self.stop = None

    def take(self, frames, end=Event.TOGGLE_TAKE, lost=()):
        self.press()
        self.run(frames, lost)
        self.press(end)
