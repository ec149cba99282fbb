"""Keeps the SDK's receiver alive.

That thread ends for good at the first `select` that fails, which happens now and then when a handle is deleted. After
that, no arm of the process would get a reply, and no new connection would work.
"""

import ctypes
import functools
import threading
import time

from assets.base.extras import import_extra

RETRY_S = 0.001


@functools.cache
def keep_receiving() -> None:
    """Call it after `rm_init`."""
    bindings = import_extra("Robotic_Arm.rm_ctypes_wrap", "realman")
    library = bindings._libs[bindings.libname].access["cdecl"]
    receiver, destroyed = ctypes.c_ulong.in_dll(library, "thread_id"), ctypes.c_bool.in_dll(library, "should_exit")

    def take_over() -> None:
        ctypes.CDLL(None).pthread_join(receiver, None)
        while not destroyed.value:
            library.thread_socket_receive(None)
            time.sleep(RETRY_S)

    if receiver.value:  # There is none if the user's program has started the SDK in single mode.
        threading.Thread(target=take_over, name="realman receiver", daemon=True).start()
