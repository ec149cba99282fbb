"""A RealMan controller on loopback: its TCP and UDP protocol, the clock of the arm behind it, and its faults."""

import contextlib
import json
import math
import select
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from hw.address import listening
from hw.emulators.realman_controller import Controller, Ignored
from hw.emulators.realman_timing import PUSH_STEP_S, Timing, TimingName
from hw.emulators.realman_tool import Message

Fault = Literal[
    "silence",  # Commands are carried out, but nothing comes back.
    "late",
    "split",
    "garbled",
    "short",  # Joint lists lack their last value.
    "close",
    "reset",
    "deaf",  # It stops reading.
    "controller-error",
    "joint-error",
    "power-off",
    "emergency-stop",  # The pendant's: the power stays on, and no error is set.
    "pause",
    "drag",
    "force-drag",
    "teach",
    "no-push",  # No datagram arrives, as behind a firewall.
    "ignore-stop",
    "frozen",  # The joints stop following.
    "gripper-offline",
]
_INTERRUPTIONS: dict[Fault | None, str] = {
    "emergency-stop": "stop",
    "pause": "pause",
    "drag": "current_drag",
    "force-drag": "sensor_drag",
    "teach": "tech_demonstration",
}
MAX_LINE_BYTES = 65_536
MAX_CLIENTS = 16
IDLE_S = 0.01
SPLIT_GAP_S = 0.002
MAX_CATCH_UP_S = 1.0


@dataclass(eq=False)
class _Client:
    socket: socket.socket
    number: int
    read_s: float  # Whatever is read next arrived after this.
    unread: bytes = b""
    outbox: deque[tuple[float, bytes]] = field(default_factory=deque)  # In order, each with the time it is due.


class RealmanEmulator:
    """`advance` moves the arm's physics on by `period_s`. `record` is told of each request and event.

    `fault` may be set from another thread while `serve` runs.
    """

    def __init__(
        self,
        controller: Controller,
        advance: Callable[[], None],
        period_s: float,
        port: int = 0,
        record: Callable[[Message], None] = lambda _: None,
        timing: TimingName = "field",
    ) -> None:
        self.controller, self._advance, self._period_s, self._record = controller, advance, period_s, record
        self.fault: Fault | None = None
        self.late_s = 0.2
        self.streamed = threading.Event()  # Set by the first passthrough frame.
        self.halt = threading.Event()
        with listening("--port", "127.0.0.1", port):
            self._listener = socket.create_server(("127.0.0.1", port))
        self.address = "{}:{}".format(*self._listener.getsockname())
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        # Port 0 stands for a push that no other program gets.
        controller.push["port"] = controller.push["port"] or self._udp.getsockname()[1]
        self.timing = Timing(timing, seed=self._listener.getsockname()[1])
        self._clients: list[_Client] = []
        self._connections = 0
        self._applied: Fault | None = None
        self._physics_s = self._push_turn_s = self._push_due_s = time.monotonic()

    def serve(self) -> None:
        """Until `halt` is set."""
        with self._listener, self._udp:
            try:
                while not self.halt.is_set():
                    self._turn()
            finally:
                for client in self._clients:
                    client.socket.close()

    def _turn(self) -> None:
        due_s = [client.outbox[0][0] for client in self._clients if client.outbox]
        due_s.append(self._push_due_s if self._pushing else math.inf)
        started_s, listened = time.monotonic(), [] if self._applied == "deaf" else list(self._clients)
        sockets = [self._listener, *(client.socket for client in listened)]
        readable, _, _ = select.select(sockets, [], [], min(max(min(due_s) - started_s, 0), IDLE_S))
        self._run_physics()
        for client in listened:
            if client.socket in readable:
                self._receive(client)
            else:
                client.read_s = started_s
        if self._listener in readable:
            self._accept()
        self._apply_fault()
        for client in self._clients:
            self._flush(client)
        self._push()

    def _run_physics(self) -> None:
        now_s = time.monotonic()
        self._physics_s = max(self._physics_s, now_s - MAX_CATCH_UP_S)
        while self._physics_s + self._period_s / 2 <= now_s:
            self._physics_s += self._period_s
            self.controller.drives.tick(self._physics_s)
            self._advance()

    def _note(self, **entry: object) -> None:
        self._record({"t_s": time.monotonic(), **entry})

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        if len(self._clients) >= MAX_CLIENTS:
            connection.close()
            return
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connections += 1
        self._clients.append(_Client(connection, self._connections, time.monotonic()))
        self._note(client=self._connections, event="connect")

    def _drop(self, client: _Client) -> None:
        self._clients.remove(client)
        client.socket.close()
        self._note(client=client.number, event="disconnect")

    def _receive(self, client: _Client) -> None:
        earliest_s, client.read_s = client.read_s, time.monotonic()
        try:
            data = client.socket.recv(1 << 20)
        except OSError:
            data = b""
        *lines, client.unread = (client.unread + data).split(b"\r\n")
        now_s = time.monotonic()
        for line in lines:
            self._handle(client, line, earliest_s, now_s)
        if not data or len(client.unread) > MAX_LINE_BYTES:
            self._drop(client)

    def _handle(self, client: _Client, line: bytes, earliest_s: float, now_s: float) -> None:
        request, ignored = {"command": "?"}, ""
        try:
            parsed = json.loads(line)
            request = {**parsed, "command": str(parsed["command"])}
            self.controller.handle(request, lambda reply: self._reply(client, reply), earliest_s, now_s)
        except Ignored as reason:
            ignored = str(reason)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            ignored = "malformed"
        self._record({"t_s": now_s, "client": client.number, "request": request, "ignored": ignored})
        if request["command"] == "movej_canfd":
            self.streamed.set()

    def _encode(self, message: Message) -> bytes:
        if self._applied == "short" and "joint" in message:
            message = message | {"joint": message["joint"][:-1]}
        if self._applied == "short" and "joint_status" in message:
            message = message | {"joint_status": {key: each[:-1] for key, each in message["joint_status"].items()}}
        text = json.dumps(message, separators=(",", ":"))
        return (text[::-1] if self._applied == "garbled" else text).encode() + b"\r\n"

    def _reply(self, client: _Client, message: Message) -> None:
        data, due_s = self._encode(message), time.monotonic() + self.timing.reply_s()
        if self._applied == "split":
            client.outbox.extend([(due_s, data[: len(data) // 2]), (due_s + SPLIT_GAP_S, data[len(data) // 2 :])])
        elif self._applied != "silence":
            client.outbox.append((due_s + self.late_s * (self._applied == "late"), data))

    def _flush(self, client: _Client) -> None:
        while client.outbox and client.outbox[0][0] <= time.monotonic():
            # A client that is gone shows at the next read, and one that never reads loses its replies.
            with contextlib.suppress(OSError):
                client.socket.send(client.outbox.popleft()[1])

    @property
    def _pushing(self) -> bool:
        return bool(self.controller.push["enable"] and self._clients)

    def _push(self) -> None:
        push, now_s = self.controller.push, time.monotonic()
        if self._pushing and now_s >= self._push_due_s:
            self._push_turn_s = max(self._push_turn_s + push["cycle"] * PUSH_STEP_S, now_s)
            self._push_due_s = self._push_turn_s + self.timing.push_late_s()
            if self._applied not in ("silence", "no-push"):
                self._udp.sendto(self._encode(self.controller.datagram()), (push["ip"], push["port"]))

    def _apply_fault(self) -> None:
        """Errors and a power cut outlast the fault, as on a real controller: a client has to clear them."""
        fault, controller = self.fault, self.controller
        if fault == self._applied:
            return
        self._applied = fault
        self._note(event="fault", fault=fault)
        controller.drives.ignores_slow_stop, controller.drives.frozen = fault == "ignore-stop", fault == "frozen"
        controller.tool.online = fault != "gripper-offline"
        controller.interruption = _INTERRUPTIONS.get(fault, "")
        if fault == "controller-error":
            controller.system_error = 0x100D
        elif fault == "joint-error":
            controller.joint_errors[3] = 0x0040
        elif fault == "power-off":
            controller.powered = False
        if controller.interruption or fault in ("controller-error", "joint-error", "power-off", "frozen"):
            controller.drives.hard_stop()
        for client in list(self._clients) if fault in ("close", "reset") else ():
            if fault == "reset":
                client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._drop(client)
