"""One SDK handle. Every call to the vendor's library goes through here, and has its return code checked."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

from assets.base.extras import import_extra
from hw.address import split_host
from hw.arm import ArmError
from hw.realman.protocol import PORT
from hw.realman.receiver import keep_receiving

REFUSED, SEND_FAILED, TIMED_OUT = 1, -1, -2
_CODE_WORDS = {
    REFUSED: "the controller refused it",
    SEND_FAILED: "the connection was closed or reset",
    TIMED_OUT: "no valid reply came in time",
    -3: "the reply was incomplete, or the firmware is older than 1.6.7",
}
# The SDK's receiver can take 0.2 s to notice a new socket, and a controller longer to store a setting.
PATIENT_TIMEOUT_S = 1.0
# A stop call returns only while no request is in flight on any arm, so repeated queries must leave gaps.
MIN_GAP_S = 0.003
_QUIET = 4  # A log level above the SDK's highest: failures are reported here, once.

_timeout_lock = threading.RLock()  # The SDK has one timeout for the whole process.
_connected: set[tuple[str, int]] = set()


class CallError(ArmError):
    def __init__(self, call: str, code: int) -> None:
        super().__init__(f"rm_{call}: {_CODE_WORDS.get(code, f'return code {code}')}")
        self.call, self.code = call, code


class Link:
    """`rm_destroy` is never called: no later connection in the process would work."""

    def __init__(self, host: str, timeout_s: float) -> None:
        self.sdk = import_extra("Robotic_Arm.rm_robot_interface", "realman")
        name, port = split_host(host)
        try:
            self.address = socket.gethostbyname(name), port or PORT
        except (OSError, UnicodeError) as error:
            raise ArmError(f"could not connect to {host}: the name is unknown; check --host") from error
        # In single mode, replies reach the wrong caller and the wrong arm. Triple mode listens for the UDP push on
        # every interface until the process ends. `RoboticArm(mode)` would print to stdout.
        self.sdk.rm_init(self.sdk.rm_thread_mode_e.RM_DUAL_MODE_E)
        keep_receiving()
        self._robot, self._timeout_s = self.sdk.RoboticArm(), timeout_s
        with self.patient():
            self._open(host)
        self._closed = False
        self.info: dict[str, Any] = self.call("get_robot_info")

    def _open(self, host: str) -> None:
        if self.address in _connected:
            raise ArmError(f"{host} is connected already; give each arm its own address, and close an env after use")
        started_s = time.monotonic()
        try:
            handle = self._robot.rm_create_robot_arm(*self.address, _QUIET)
        except ValueError as error:
            raise ArmError("the SDK's five connections are all in use; close one first") from error
        if handle.id == -1:
            # A failed handle keeps its slot until it is deleted, and any other call on it makes that hang.
            self._robot.rm_delete_robot_arm()
            waited = time.monotonic() - started_s >= PATIENT_TIMEOUT_S
            cause = "no RealMan controller answered" if waited else "the connection was refused"
            raise ArmError(f"could not connect to {host}: {cause}; check the address, the cable and the power")
        _connected.add(self.address)

    @contextlib.contextmanager
    def patient(self) -> Iterator[None]:
        """A long timeout, for connecting and for changing settings."""
        with _timeout_lock:
            self._robot.rm_set_timeout(round(1000 * max(PATIENT_TIMEOUT_S, self._timeout_s)))
            try:
                yield
            finally:
                self._robot.rm_set_timeout(round(1000 * self._timeout_s))

    def call(self, name: str, *args: Any) -> Any:
        """The value that `rm_<name>` gives. A failure raises, because the SDK then gives zeros that look real."""
        if self._closed:
            # The deleted handle's memory may be another arm's by now.
            raise CallError(name, SEND_FAILED)
        result = getattr(self._robot, f"rm_{name}")(*args)
        if isinstance(result, dict):
            code, value = result["return_code"], result
        else:
            code, value = result if isinstance(result, tuple) else (result, None)
        if code:
            raise CallError(name, code)
        return value

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._robot.rm_delete_robot_arm()
            _connected.discard(self.address)
