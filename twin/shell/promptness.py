"""Asks Linux to run the control loop promptly when it wakes, in the one way that needs no privilege."""

import ctypes
import os
import platform
import struct

SLICE_NS = 300_000  # Well under the default, which is 0.7 to 3 ms.
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Neither Python nor a glibc before 2.41 wraps it.


def shorten_time_slice() -> None:
    """From Linux 6.12 on, a thread with a shorter slice takes the core on waking. It gets no more time than before."""
    number = _SCHED_SETATTR.get(platform.machine())
    if number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        # size, policy, flags, nice, priority, runtime, deadline, period
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, os.nice(0), 0, SLICE_NS, 0, 0)
        ctypes.CDLL(None).syscall(number, 0, attributes, 0)
