"""The controller's UDP push, on a socket of our own. The SDK's would be open to every host, and never close."""

import contextlib
import json
import socket
import struct
import threading
import time
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from hw.arm import ArmError
from hw.real_arm import Finding
from hw.realman import health
from hw.realman.link import Link

_SO_TIMESTAMP, _TIMEVAL = 29, struct.Struct("ll")  # Linux's; Python has no name for the option.
_BUFFER_BYTES = 8192  # A few datagrams, so that a busy program never works through old ones for long.


class Pushed(NamedTuple):
    joints_rad: Array
    time_s: float  # When it reached this computer.
    fault: Finding | None
    status: str | None  # None if the controller leaves it out.
    status_fault: Finding | None


def parse(datagram: bytes, joint_count: int, time_s: float) -> Pushed | None:
    """None for anything but a whole state of this arm."""
    try:
        message = json.loads(datagram)
        rows = [message["joint_status"][f"joint_{name}"] for name in ("position", "err_code", "en_flag")]
        position, flags, enabled = np.array(rows, int).reshape(3, joint_count)
        codes = np.array(message["err"], int).ravel().tolist()  # One number or a list, by firmware.
        status = message.get("arm_current_status")
        status_fault = health.STATUS_FAULTS.get(status)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return None
    fault = health.joint_errors(flags.tolist()) or health.system_errors(codes) or health.disabled_joints(enabled)
    return Pushed(np.radians(position / 1000), time_s, fault, status, status_fault)


def _open_socket(link: Link, port: int) -> socket.socket:
    """On the one interface that faces the arm, and for the arm's address alone."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(link.address)  # Sends nothing; it only picks the route.
        own_ip = probe.getsockname()[0]
    push = socket.socket(type=socket.SOCK_DGRAM)
    try:
        push.bind((own_ip, port))
    except OSError as error:
        push.close()
        raise ArmError(f"UDP port {port}: {error.strerror}; give each arm a free realman.udp_port, or 0") from error
    push.connect((link.address[0], 0))  # From any of its ports.
    push.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
    push.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
    return push


class PushListener:
    def __init__(self, link: Link, port: int) -> None:
        self._socket, self._joint_count = _open_socket(link, port), link.info["arm_dof"]
        self.address: tuple[str, int] = self._socket.getsockname()
        self.latest: Pushed | None = None
        self.arrived = threading.Event()
        self.last_interrupted: Pushed | None = None  # The last with a status fault, so that no read misses one.
        self._closing = False
        self._thread = threading.Thread(target=self._listen, name="realman push", daemon=True)
        self._thread.start()

    def _listen(self) -> None:
        while not self._closing:
            datagram, stamps, _, _ = self._socket.recvmsg(65536, socket.CMSG_SPACE(_TIMEVAL.size))
            if not stamps:
                continue  # Woken by `close`.
            # The kernel's stamp, since a datagram may have waited here while the program was busy.
            seconds, microseconds = _TIMEVAL.unpack(stamps[0][2])
            waited_s = max(time.time() - seconds - microseconds / 1e6, 0)
            if pushed := parse(datagram, self._joint_count, time.monotonic() - waited_s):
                if pushed.status_fault:
                    self.last_interrupted = pushed
                self.latest = pushed
                self.arrived.set()

    def close(self) -> None:
        self._closing = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._socket.close()
