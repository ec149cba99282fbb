"""openpi's policy protocol, both ends: msgpack maps with NumPy arrays over a WebSocket.

The server opens with a map of metadata, then answers each request with one map, or with an error as text.
"""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidURI, WebSocketException
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.client import connect
from websockets.sync.server import ServerConnection, serve
from websockets.uri import parse_uri

from assets.base.errors import InputError, RunError
from hw.address import listening

MAX_REPLY_BYTES = 1_000_000  # Hundreds of times a usual chunk.
MAX_REQUEST_BYTES = 32_000_000
CONNECT_TIMEOUT_S = 5.0
CLOSE_TIMEOUT_S = 0.5

Message = Mapping[str, Any]


class PolicyError(RunError):
    """The other end is gone, late, or sent something unusable."""


def _encode(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}


def _decode(entry: dict[Any, Any]) -> Any:
    if b"__ndarray__" not in entry and b"__npgeneric__" not in entry:
        return entry
    dtype = np.dtype(entry[b"dtype"])
    if dtype.kind in "OVc":
        raise ValueError(f"arrays of {dtype} are not allowed")
    if b"__npgeneric__" in entry:
        return dtype.type(entry[b"data"])
    return np.frombuffer(entry[b"data"], dtype).reshape(entry[b"shape"])


def pack(message: Message) -> bytes:
    data: bytes = msgpack.packb(message, default=_encode)
    return data


def unpack(data: bytes | str) -> Message:
    if isinstance(data, str):
        # A stock server sends a traceback, which ends with the cause.
        cause = data.strip().rpartition("\n")[2]
        raise PolicyError(f"got the error {cause[:300]!r}")
    try:
        message = msgpack.unpackb(data, object_hook=_decode)
    except (ValueError, TypeError, KeyError, OverflowError, SyntaxError) as error:
        raise PolicyError(f"got a message that is not openpi's msgpack ({error!r:.200})") from error
    if not isinstance(message, dict):
        raise PolicyError(f"got a {type(message).__name__} in place of a map")
    return message


class PolicyClient:
    """One connection. Every wait is bounded, and after an error it is of no further use."""

    def __init__(self, address: str, api_key: str | None = None) -> None:
        try:
            uri = parse_uri(address)
        except (InvalidURI, ValueError) as error:
            raise InputError(
                "--policy: is not a WebSocket address; write ws://127.0.0.1:8000, or module:name"
            ) from error
        try:
            self._connection = connect(
                address,
                additional_headers={"Authorization": f"Api-Key {api_key}"} if api_key else None,
                compression=None,
                proxy=None,  # Camera images go only where the user pointed.
                open_timeout=CONNECT_TIMEOUT_S,
                close_timeout=CLOSE_TIMEOUT_S,
                ping_interval=None,  # A stock server answers no ping while it computes.
                max_size=MAX_REPLY_BYTES,
            )
        except (OSError, ValueError, WebSocketException) as error:
            raise PolicyError(
                f"no policy server at {uri.host}:{uri.port} ({error}); start one, or correct --policy"
            ) from error
        try:
            self.metadata = self._exchange(None, CONNECT_TIMEOUT_S)
        except PolicyError as error:
            self.close()
            raise PolicyError(f"{uri.host}:{uri.port} did not greet like a policy server: {error}") from error

    def infer(self, request: Message, timeout_s: float) -> Message:
        return self._exchange(pack(request), timeout_s)

    def _exchange(self, request: bytes | None, timeout_s: float) -> Message:
        # Sending has no timeout of its own, and blocks for ever on a server that no longer reads.
        deadline_s = time.monotonic() + timeout_s
        watchdog = threading.Timer(timeout_s, self.abort)
        watchdog.start()
        try:
            if request is not None:
                self._connection.send(request)
            return unpack(self._connection.recv())
        except ConnectionClosed as error:
            if time.monotonic() >= deadline_s:
                raise PolicyError(f"the reply is late: none within {timeout_s:g} s") from error
            if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
                raise PolicyError(f"the reply is larger than {MAX_REPLY_BYTES} bytes") from error
            raise PolicyError("the server was lost") from error
        finally:
            watchdog.cancel()

    def abort(self) -> None:
        """End a wait in another thread at once."""
        with contextlib.suppress(OSError):
            self._connection.socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def serving(infer: Callable[[Message], Message], metadata: Message, host: str, port: int) -> Iterator[str]:
    """Answers in threads of its own, and gives its address. A `PolicyError` from `infer` goes to the client as text."""

    def health(connection: ServerConnection, request: Request) -> Response | None:
        return connection.respond(HTTPStatus.OK, "OK\n") if request.path == "/healthz" else None

    def answer(connection: ServerConnection) -> None:
        timing: dict[str, float] = {}
        with contextlib.suppress(ConnectionClosed):
            connection.send(pack(metadata))
            try:
                for data in connection:
                    began_s = time.monotonic()
                    reply = infer(unpack(data))
                    timing["infer_ms"] = 1000 * (time.monotonic() - began_s)
                    connection.send(pack({**reply, "server_timing": timing}))
                    timing["prev_total_ms"] = 1000 * (time.monotonic() - began_s)
            except PolicyError as error:
                connection.send(str(error))
                connection.close(CloseCode.INTERNAL_ERROR)

    with listening("--port", host, port):
        server = serve(
            answer,
            host,
            port,
            origins=[None],  # Browsers send an origin, and no web page should read recordings through this.
            compression=None,
            process_request=health,
            close_timeout=CLOSE_TIMEOUT_S,
            max_size=MAX_REQUEST_BYTES,
            max_queue=1,
        )
    with server:
        # Clients' threads inherit `daemon`, so none of them keeps the process alive after Ctrl-C.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://{host}:{server.socket.getsockname()[1]}"
