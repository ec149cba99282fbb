"""The process behind the WebSocket API, started by `hw.xr.Reader`: serves the page and passes messages both ways."""

import asyncio
import contextlib
import json
import logging
import math
import secrets
import socket
import ssl
import time
from collections import deque
from http import HTTPStatus
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import ValidationError
from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import ServerConnection, broadcast, serve

from hw import origin
from hw.remote import DRIVING, Order
from hw.webxr.messages import MAX_BYTES, MAX_PER_SECOND, Message, describe
from hw.xr import Link, Lost

Accepted = Literal["hands", "targets", "neither"]  # What drives the arms of this run.
MAX_CLIENTS = 8
MAX_UNREAD_BYTES = 1 << 16
FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Server:
    """Every client is sent the arms' status. The first to drive the arms is the operator until it disconnects."""

    def __init__(self, link: Link, token: str | None, accepted: Accepted) -> None:
        self._link, self._token, self._accepted = link, token, accepted
        self._clients: dict[ServerConnection, bool] = {}  # Whether each wants the status of every cycle.
        self._operator: ServerConnection | None = None
        self._waiting = deque[Order | Lost](maxlen=MAX_PER_SECOND)

    def _refusal(self, request: Request) -> str:
        if (reason := origin.refusal(request, secure=self._token is not None)) or self._token is None:
            return reason
        path, _, query = request.path.partition("?")
        token = parse_qs(query).get("token", [""])[0]
        if path == "/page.js" or secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return ""
        return "Wrong token. Open the whole address that this run printed; each run has a new one."

    def respond(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if refusal := self._refusal(request):
            return connection.respond(HTTPStatus.FORBIDDEN, refusal)
        if path == "/ws":
            full = len(self._clients) >= MAX_CLIENTS
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many open pages.") if full else None
        if path not in FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, "The page is at /, and pose messages go to /ws.")
        name, kind = FILES[path]
        response = connection.respond(HTTPStatus.OK, Path(__file__).with_name(name).read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": f"{kind}; charset=utf-8", **HEADERS})
        return response

    async def talk(self, client: ServerConnection) -> None:
        query = urlsplit(client.request.path).query if client.request else ""
        self._clients[client] = parse_qs(query).get("status") == ["every_cycle"]
        reason = "the operator's connection closed"
        try:
            await self._listen(client)
        except ValidationError as error:
            reason = describe(error)
        except PermissionError as error:
            reason = str(error)
        except ConnectionClosed as error:
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                reason = f"oversized message: keep it within {MAX_BYTES} bytes"
        finally:
            del self._clients[client]
            if self._operator is client:
                self._operator = None
                self._pass_on(Lost(reason))
        await client.close(CloseCode.POLICY_VIOLATION, reason)

    async def _listen(self, client: ServerConnection) -> None:
        arrivals_s = deque([-math.inf], maxlen=MAX_PER_SECOND)
        while True:
            text, now_s = await client.recv(), time.monotonic()
            if now_s - arrivals_s[0] < 1:
                raise PermissionError(f"too many messages: send under {MAX_PER_SECOND} a second")
            arrivals_s.append(now_s)
            message = Message.model_validate_json(text)
            self._admit(client, message)
            for packet in message.packets(now_s):
                self._pass_on(packet)

    def _pass_on(self, packet: object) -> None:
        """While the loop does not read, samples are dropped. Commands and losses wait for it."""
        self._flush()
        if (self._waiting or not self._link.send(packet)) and isinstance(packet, Order | Lost):
            self._waiting.append(packet)

    def _flush(self) -> None:
        while self._waiting and self._link.send(self._waiting[0]):
            self._waiting.popleft()

    def _admit(self, client: ServerConnection, message: Message) -> None:
        has_targets = message.targets is not None or message.command in DRIVING
        drives = message.has_hands or has_targets
        if self._operator not in (None, client) and drives:
            raise PermissionError("another operator is connected")
        if message.has_hands and self._accepted != "hands":
            raise PermissionError("hand poses need a run with --input webxr")
        if has_targets and self._accepted != "targets":
            raise PermissionError("targets need a run with --input remote")
        if drives:
            self._operator = client

    def pass_status(self) -> None:
        self._flush()
        for status, is_news in self._link.receive():
            # A client that does not read is skipped, so that old states do not pile up for it.
            readers = [
                client
                for client, every_cycle in self._clients.items()
                if (is_news or every_cycle) and client.transport.get_write_buffer_size() < MAX_UNREAD_BYTES
            ]
            if readers:
                broadcast(readers, json.dumps(status))


async def _serve(
    parent: Connection, link_fd: int, listener_fd: int, token: str | None, key_file: str | None, accepted: Accepted
) -> None:
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # A browser's spare connections are no errors.
    tls = None
    if key_file:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(key_file)
        tls.num_tickets = 0  # A ticket that arrives while a threaded client writes can hang its handshake.
    link = Link(socket.socket(fileno=link_fd))
    server, loop, parent_gone = Server(link, token, accepted), asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(link.end, server.pass_status)
    loop.add_reader(parent.fileno(), parent_gone.set)
    listening = await serve(
        server.talk,
        sock=socket.socket(fileno=listener_fd),
        ssl=tls,
        process_request=server.respond,
        max_size=MAX_BYTES,
        compression=None,
        ping_interval=2,  # Frees the operator's place soon after a headset drops off the network.
        ping_timeout=5,
        close_timeout=1,
    )
    await parent_gone.wait()
    listening.close()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(listening.wait_closed(), 0.3)


def read_webxr(
    parent: Connection, link_fd: int, listener_fd: int, token: str | None, key_file: str | None, accepted: Accepted
) -> None:
    asyncio.run(_serve(parent, link_fd, listener_fd, token, key_file, accepted))
