"""The last two seconds of one camera, in memory that its process writes and others read."""

import ctypes
import mmap
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.settings.cameras import Image

MFD_CLOEXEC = 1
SLOTS = 64
EMPTY = -np.inf


class Frame(NamedTuple):
    rgb: Image
    time_s: float  # Of its capture, on the loop's clock.


@dataclass
class Ring:
    """Goes to a worker as an argument, with `fd` among its descriptors. Nobody ever waits for a lock."""

    fd: int
    shape: tuple[int, int, int]
    _written: int = 0

    @classmethod
    def create(cls, shape: tuple[int, int, int]) -> "Ring":
        # The file has no name, so nothing is left behind after a kill. Portable builds of Python lack os.memfd_create.
        ring = cls(ctypes.CDLL(None).memfd_create(b"camera", MFD_CLOEXEC), shape)
        os.ftruncate(ring.fd, ring._layout.itemsize * SLOTS)
        ring._slots["time_s"] = EMPTY
        return ring

    def __reduce__(self) -> tuple[Any, ...]:
        return Ring, (self.fd, self.shape)

    @property
    def _layout(self) -> np.dtype[np.void]:
        return np.dtype([("time_s", float), ("rgb", np.uint8, self.shape)], align=True)

    @cached_property
    def _slots(self) -> Any:
        return np.frombuffer(mmap.mmap(self.fd, 0), self._layout)

    def put(self, rgb: Image, time_s: float) -> None:
        slot = self._slots[self._written % SLOTS]
        slot["time_s"] = EMPTY
        slot["rgb"][:] = rgb
        slot["time_s"] = time_s
        self._written += 1

    def times_s(self) -> Array:
        """Of the frames that it holds, in no order."""
        times_s = np.array(self._slots["time_s"])
        return times_s[times_s > EMPTY]

    def newest_s(self) -> float:
        return float(self._slots["time_s"].max())

    def nearest(self, time_s: float) -> Frame:
        """A copy of the frame captured nearest to this time. There must be one."""
        while True:
            times_s = np.array(self._slots["time_s"])
            index = np.abs(times_s - time_s).argmin()
            rgb = self._slots["rgb"][index].copy()
            if self._slots["time_s"][index] == times_s[index]:  # Otherwise it was overwritten meanwhile.
                return Frame(rgb, float(times_s[index]))

    def close(self) -> None:
        os.close(self.fd)
