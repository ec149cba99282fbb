"""`--input webxr`: any headset's browser, or any other source of pose messages."""

import logging
import secrets
import socket
from collections.abc import Mapping
from typing import NamedTuple

from assets.base.errors import InputError
from envs.safety.causes import describe
from hw.address import LOOPBACK_NAMES, headset_address, listening
from hw.webxr import certificate
from hw.webxr.server import read_webxr
from hw.xr import Reader
from twin.control.cycle import Request, Tick
from twin.inputs.hand.headset import HeadsetInput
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


def parse_endpoint(device: str) -> Endpoint:
    scheme, _, address = device.strip().lower().removesuffix("/").rpartition("://")
    host, port = headset_address(address, PORT)
    local = host in LOOPBACK_NAMES
    if scheme not in ("", "https", *(["http"] if local else [])):
        raise InputError(f"--device: {scheme!r:.20} cannot be served there; write {host}:{port}, with no scheme")
    return Endpoint(host, port, scheme == "https" or not local)


class WebXrInput(HeadsetInput):
    def __init__(self, setup: InputSetup) -> None:
        endpoint = parse_endpoint(setup.device or "")
        with listening("--device", endpoint.host, endpoint.port):
            listener = socket.create_server((endpoint.host, endpoint.port))
        host = socket.gethostname().lower() if endpoint.host == "0.0.0.0" else endpoint.host
        token = key_file = None
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        if endpoint.secure:
            key_file, fingerprint = certificate.key_file(host)
            token = "".join(secrets.choice(TOKEN_LETTERS) for _ in range(TOKEN_LENGTH))
            self.url = f"https{self.url.removeprefix('http')}?token={token}"
            log.info("The browser will warn about this machine's own certificate. Its SHA-256 is %s", fingerprint)
        reader = Reader(read_webxr, listener.fileno(), token, key_file and str(key_file), listener=listener)
        super().__init__(setup, reader)
        self._board = setup.board
        self._status: Mapping[str, object] = {}
        self._status_due_s = 0.0
        log.info("In the headset's browser, open %s", self.url)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        arms = {
            name: {"state": arm.state.value, "limiting": describe(arm.limits), "stop_reason": str(arm.stop or "")}
            for name, arm in tick.arms.items()
        }
        status = self._message(arms)
        if status != self._status or tick.now_s >= self._status_due_s:
            self._status, self._status_due_s = status, tick.now_s + STATUS_EVERY_S
            self.reader.link.send(status)
        return super().poll(tick)

    def _message(self, arms: Mapping[str, object]) -> dict[str, object]:
        lines = [{"topic": topic.value, "text": text} for topic, text in self._board.briefing.lines]
        return {"arms": arms, "lines": lines}

    def close(self) -> None:
        self.reader.link.send(self._message({}))  # How the run ended.
        super().close()
