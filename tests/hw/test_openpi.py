import contextlib
import http.client
import socket
import threading

import msgpack
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from assets.base.errors import InputError
from hw import openpi
from hw.openpi import PolicyClient, PolicyError, pack, serving, unpack


@contextlib.contextmanager
def raw_server(handler, **options):
    with serve(handler, "127.0.0.1", 0, close_timeout=0.1, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def answering(reply):
    def handler(connection):
        connection.send(pack({}))
        connection.recv()
        if reply is not None:
            connection.send(reply)

    return raw_server(handler)


def array(**changes):
    entry = {"__ndarray__": True, "data": bytes(8), "dtype": "<f4", "shape": [2]} | changes
    return msgpack.packb({"actions": {key.encode(): value for key, value in entry.items()}})


def test_arrays_go_out_with_byte_keys_and_in_c_order():
    values = np.arange(6, dtype=np.float32).reshape(2, 3).T
    assert msgpack.unpackb(pack({"a": values, "b": np.int16(3)})) == {
        "a": {
            b"__ndarray__": True,
            b"data": np.float32([0, 3, 1, 4, 2, 5]).tobytes(),
            b"dtype": "<f4",
            b"shape": [3, 2],
        },
        "b": {b"__npgeneric__": True, b"data": 3, b"dtype": "<i2"},
    }
    back = unpack(pack({"a": values, "b": np.int16(3)}))
    np.testing.assert_array_equal(back["a"], values)
    assert back["b"] == 3
    assert back["b"].dtype == np.int16


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Traceback (most recent call last):\n  ...\nKeyError: 'image'\n", "KeyError: 'image'"),
        (None, "server was lost"),
        (b"\xc1", "not openpi's msgpack"),
        (b"\x91" * 5000, "not openpi's msgpack"),
        (msgpack.packb([1]), "list in place of a map"),
        (array(dtype="O"), "not allowed"),
        (array(dtype="float, ("), "not openpi's msgpack"),
        (array(shape=[10**9, 10**9]), "not openpi's msgpack"),
        (bytes(openpi.MAX_REPLY_BYTES + 1), "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_reply_names_its_cause(reply, cause):
    with answering(reply) as address, contextlib.closing(PolicyClient(address)) as client:
        assert client.metadata == {}
        with pytest.raises(PolicyError, match=cause):
            client.infer({}, 10)


@pytest.mark.parametrize("request_bytes", [1, 8_000_000])
def test_a_server_that_stops_reading_is_late_even_while_we_send(request_bytes):
    done = threading.Event()

    def deaf(connection):
        connection.recv_flow_control.acquire()
        connection.send(pack({}))
        done.wait()
        connection.recv_flow_control.release()

    with raw_server(deaf, max_size=None) as address, contextlib.closing(PolicyClient(address)) as client:
        with pytest.raises(PolicyError, match="late"):
            client.infer({"image": bytes(request_bytes)}, 0.2)
        done.set()


def test_a_server_that_never_greets_is_given_up(monkeypatch):
    monkeypatch.setattr(openpi, "CONNECT_TIMEOUT_S", 0.3)
    with raw_server(list) as address, pytest.raises(PolicyError, match="policy server"):
        PolicyClient(address)


def test_no_server_and_no_address_are_told_apart():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(PolicyError, match=r"no policy server at 127\.0\.0\.1"):
            PolicyClient(f"ws://127.0.0.1:{unused.getsockname()[1]}")
    for address in ("127.0.0.1:8000", "http://127.0.0.1", "ws://127.0.0.1:port"):
        with pytest.raises(InputError, match="--policy"):
            PolicyClient(address)


def test_the_api_key_is_sent_as_openpi_expects():
    def greet(connection):
        connection.send(pack({"seen": connection.request.headers["Authorization"]}))

    with raw_server(greet) as address, contextlib.closing(PolicyClient(address, "test-key")) as client:
        assert client.metadata == {"seen": "Api-Key test-key"}


def test_our_server_greets_answers_with_timing_and_reports_errors_as_text():
    with serving(lambda request: {"actions": request["x"] * 2}, {"name": "double"}, "127.0.0.1", 0) as address:
        with contextlib.closing(PolicyClient(address)) as client:
            first, second = (client.infer({"x": np.ones(2)}, 10) for _ in range(2))
        assert client.metadata == {"name": "double"}
        assert first["actions"].tolist() == [2, 2]
        assert [list(it["server_timing"]) for it in (first, second)] == [["infer_ms"], ["infer_ms", "prev_total_ms"]]
        with connect(address, proxy=None) as connection:
            connection.recv()
            connection.send(b"\xc1")
            assert "not openpi's msgpack" in connection.recv()
            with pytest.raises(ConnectionClosedError, match="1011"):
                connection.recv()


def test_our_server_has_a_health_check_refuses_web_pages_and_names_a_taken_port():
    with serving(dict, {}, "127.0.0.1", 0) as address:
        port = int(address.rpartition(":")[2])
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as web:
            web.request("GET", "/healthz")
            assert web.getresponse().status == 200
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin="http://127.0.0.1", proxy=None)
        with pytest.raises(InputError, match="--port"), serving(dict, {}, "127.0.0.1", port):
            pass
