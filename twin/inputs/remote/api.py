"""The control process's end of the WebSocket API: the status goes out, and messages come in."""

import logging
import secrets
import socket
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from assets.base.errors import InputError
from envs.safety.causes import describe
from hw.address import LOOPBACK_NAMES, headset_address, listening
from hw.remote import Order
from hw.webxr import certificate
from hw.webxr.server import Accepted, read_webxr
from hw.xr import Reader
from twin.control.cycle import ArmCycle, ArmView, Cycle, Observer
from twin.control.events import Event
from twin.inputs.setup import InputSetup

PORT = 8443
TOKEN_LETTERS = "abcdefghijkmnpqrstuvwxyz23456789"  # Easy to read and to type in a headset.
TOKEN_LENGTH = 12
STATUS_EVERY_S = 0.2

log = logging.getLogger("twin")


class Endpoint(NamedTuple):
    host: str
    port: int
    secure: bool


def parse_endpoint(text: str, flag: str = "--device") -> Endpoint:
    scheme, _, address = text.strip().lower().removesuffix("/").rpartition("://")
    host, port = headset_address(address, PORT, flag)
    local = host in LOOPBACK_NAMES
    if scheme not in ("", "https", *(["http"] if local else [])):
        raise InputError(f"{flag}: {scheme!r:.20} cannot be served there; write {host}:{port}, with no scheme")
    return Endpoint(host, port, scheme == "https" or not local)


class Api:
    def __init__(self, setup: InputSetup, flag: str, address: str, accepted: Accepted) -> None:
        endpoint = parse_endpoint(address, flag)
        with listening(flag, endpoint.host, endpoint.port):
            listener = socket.create_server((endpoint.host, endpoint.port))
        host = socket.gethostname().lower() if endpoint.host == "0.0.0.0" else endpoint.host
        token = key_file = None
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        if endpoint.secure:
            key_file, fingerprint = certificate.key_file(host)
            token = "".join(secrets.choice(TOKEN_LETTERS) for _ in range(TOKEN_LENGTH))
            self.url = f"https{self.url.removeprefix('http')}?token={token}"
            log.info("A browser will warn about this machine's own certificate. Its SHA-256 is %s", fingerprint)
        arguments = listener.fileno(), token, key_file and str(key_file), accepted
        self.reader = Reader(read_webxr, *arguments, listener=listener)
        self._setup, self._due_s = setup, 0.0
        self._news: object = None

    @property
    def socket_url(self) -> str:
        page, mark, query = self.url.partition("?")
        return f"ws{page.removeprefix('http')}ws{mark}{query}"

    def exchange(self, arms: Mapping[str, ArmView | ArmCycle], now_s: float) -> Iterator[Any]:
        """Sends the status. Commands that are events go to the loop; the other packets are the result."""
        self._tell(arms, now_s)
        for packet in self.reader.packets(now_s):
            if isinstance(packet, Order) and packet.command.name in Event.__members__:
                self._setup.events.put(Event[packet.command.name])
            else:
                yield packet

    def _tell(self, arms: Mapping[str, ArmView | ArmCycle], now_s: float) -> None:
        briefing = self._setup.board.briefing
        states = {
            name: {"state": arm.state.value, "limiting": describe(arm.limits), "stop_reason": str(arm.stop or "")}
            for name, arm in arms.items()
        }
        is_news = (states, briefing) != self._news or now_s >= self._due_s
        if is_news:
            self._news, self._due_s = (states, briefing), now_s + STATUS_EVERY_S
        status = {
            "t": now_s,
            "arms": {name: states[name] | self._measured(name, arm) for name, arm in arms.items()},
            "take": briefing.take and briefing.take.as_dict(),
            "lines": [{"topic": topic.value, "text": text} for topic, text in briefing.lines],
        }
        self.reader.link.send((status, is_news))

    def _measured(self, name: str, arm: ArmView | ArmCycle) -> dict[str, Any]:
        """Old values must not pass for present ones."""
        if arm.joints_rad is None or arm.tcp_pose is None or not arm.healthy:
            return dict.fromkeys(("joints", "tcp_pose", "gripper"))
        joints = dict(zip(self._setup.arms[name].robot.joints, arm.joints_rad.tolist(), strict=True))
        return {"joints": joints, "tcp_pose": arm.tcp_pose.tolist(), "gripper": float(arm.gripper)}

    def close(self) -> None:
        self._tell({}, self._due_s)  # How the run ended.
        self.reader.close()


class ApiObserver(Observer):
    """`--api`: for a run that another input drives."""

    def __init__(self, setup: InputSetup, address: str) -> None:
        self._api = Api(setup, "--api", address, "neither")
        log.info("The API is at %s", self._api.socket_url)

    def observe(self, cycle: Cycle) -> None:
        list(self._api.exchange(cycle.arms, cycle.now_s))

    def close(self) -> None:
        self._api.close()
