"""A libfranka connection, owned by one thread. Any of its calls can wait a second for a dead link."""

import threading
from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any

from assets.base.extras import import_extra
from assets.rig import ArmConfig
from hw.arm import ArmError

CONNECT_WAIT_S = 5.0  # libfranka itself would wait for a minute.
CLOSE_WAIT_S = 3.0
_REMEDIES = {
    "NetworkException": "check the address and the cable, and activate FCI in Desk",
    "RealtimeException": "use a real-time kernel with real-time permissions, or set franky.require_realtime: false",
    "IncompatibleVersionException": "this libfranka needs system version 5.9.0 or later, so update the arm in Desk",
}
CLEAR = "remove the cause, then clear the error as docs/fr3.md shows"


class Link(ABC):
    """franky has no call to disconnect: a connection ends with its last reference, so only the thread holds one."""

    what: str

    def __init__(self, config: ArmConfig, host: str) -> None:
        self.franky: ModuleType = import_extra("franky", "fr3")
        self.config, self.host = config, host
        self.fault = ""  # The first one stays: nothing is recovered without a person.
        self.closing = False
        self.wake = threading.Event()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"franka {self.what}", daemon=True)

    @abstractmethod
    def _connect(self) -> Any:
        """The device, once it has given its first state."""

    @abstractmethod
    def _serve(self, device: Any) -> None:
        """Until `closing`."""

    def open(self) -> None:
        self._thread.start()
        if not self._ready.wait(CONNECT_WAIT_S):
            self.closing = True
            raise ArmError(f"the {self.what} at {self.host} does not answer; {_REMEDIES['NetworkException']}")
        if self.fault:
            raise ArmError(self.fault)

    def fail(self, error: Exception) -> None:
        cause = str(error).partition("\n")[0].removeprefix("libfranka: ").rstrip(".!")
        kind = type(error).__name__
        if kind == "NetworkException":
            cause = f"{'lost the' if self._ready.is_set() else 'no'} link to the {self.what} at {self.host} ({cause})"
        self.fault = self.fault or f"{cause}; {_REMEDIES.get(kind, CLEAR)}"

    def _run(self) -> None:
        try:
            device = self._connect()
            self._ready.set()
            self._serve(device)
        except Exception as error:  # franky's exceptions have no base of their own.
            self.fail(error)
            self._ready.set()

    def close(self) -> None:
        if not self.closing:
            self.closing = True
            self.wake.set()
            self._thread.join(CLOSE_WAIT_S)
