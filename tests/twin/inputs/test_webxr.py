"""The WebXR server, through a real WebSocket client on loopback."""

import http.client
import json
import re
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from assets.base.errors import InputError
from hw.webxr.certificate import key_file
from tests.hands import motion_on_the_wire, running, until
from twin.control.cycle import State
from twin.inputs.remote.api import Endpoint, parse_endpoint

realtime = pytest.mark.realtime
MANUAL = (Path(__file__).parents[3] / "docs/webxr.md").read_text()
HAND = {"pose": [0, 0, 0, 0, 0, 0, 1], "grip": 1}


def socket_url(loop):
    page = urlsplit(loop.source.url)
    return page._replace(scheme=page.scheme.replace("http", "ws"), path="/ws").geturl()


def client(loop, **options):
    return connect(socket_url(loop), max_queue=None, **options)


def grip(loop, link):
    loop.engage(lambda value: link.send(json.dumps({"right": HAND | {"grip": value}})))


def refusal(link):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            link.recv(10)
    return closed.value.rcvd


@pytest.fixture(autouse=True)
def _own_keys(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("", ("127.0.0.1", 8443, False)),
        ("9000", ("127.0.0.1", 9000, False)),
        (":0", ("127.0.0.1", 0, False)),
        (" http://LocalHost:81/", ("localhost", 81, False)),
        ("https://127.0.0.1", ("127.0.0.1", 8443, True)),
        ("0.0.0.0", ("0.0.0.0", 8443, True)),
        ("192.0.2.1:9000", ("192.0.2.1", 9000, True)),
        ("localhost.example", ("localhost.example", 8443, True)),
    ],
)
def test_anything_but_loopback_is_served_over_https(device, expected):
    assert parse_endpoint(device) == Endpoint(*expected)


@pytest.mark.parametrize(
    "device", ["http://192.0.2.1", "ftp://localhost", "a:b", "localhost:70000", "/dev/tty", "a\nb", "127.1"]
)
def test_a_bad_address_is_refused(device):
    with pytest.raises(InputError, match="--device"):
        parse_endpoint(device)


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="cannot listen"):
        running("webxr", str(taken.getsockname()[1])).__enter__()


def test_the_key_is_private_and_kept():
    path, fingerprint = key_file("127.0.0.1")
    assert path.stat().st_mode & 0o077 == 0
    assert "PRIVATE" not in path.with_suffix(".crt").read_text()
    assert key_file("127.0.0.1") == (path, fingerprint)
    path.write_text("damaged")
    with pytest.raises(InputError, match="delete it"):
        key_file("127.0.0.1")
    path.unlink()
    assert key_file("127.0.0.1")[1] != fingerprint


@realtime
def test_the_manuals_sender_raises_the_tool():
    with running("webxr", "0") as loop:
        start_m = loop.arm.tcp_pose[:3]
        code = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
        subprocess.run([sys.executable, "-c", code, socket_url(loop)], check=True, timeout=60)
        until(lambda: loop.stops)
        assert loop.stops == ["the operator's connection closed"]
        assert loop.arm.tcp_pose[:3] - start_m == pytest.approx([0, 0, 0.05], abs=0.004)


BAD_MESSAGES = [
    ("not json", "malformed message: text: Invalid JSON"),
    (b"\xff\x00", "malformed"),
    ("[" * 2000, "malformed"),
    ('{"right": {"pose": [NaN, 0, 0, 0, 0, 0, 1], "grip": 1}}', "right.pose.0"),
    (json.dumps({"right": HAND | {"pose": [0] * 7}}), "quaternion"),
    (json.dumps({"right": HAND | {"grip": 2}}), "right.grip"),
    (json.dumps({"t": 1.7e18, "right": HAND}), "t: "),
    (json.dumps({"rihgt": HAND}), "did you mean 'right'"),
    (json.dumps({"\x1b[2Jé" * 50: 1}), r"\x1b[2J"),
    (json.dumps({"right": HAND}).ljust(2049), "oversized"),
]


@realtime
def test_each_bad_message_or_lost_link_gives_one_slow_stop_on_the_realman_wire(serve, tmp_path):
    _, host = serve("realman", "--log", tmp_path / "wire.jsonl")
    with running("webxr", "0", "realman", host) as loop:
        for message, words in BAD_MESSAGES:
            with client(loop) as link:
                grip(loop, link)
                reason = loop.stops_once(lambda link=link, message=message: link.send(message))
                assert words in reason
                assert reason.isprintable()
                assert refusal(link).code in (1008, 1009)
        with client(loop) as link:
            grip(loop, link)
            assert "stale" in loop.stops_once(lambda: None)  # A frozen page: connected, and silent.
            grip(loop, link)
            assert "crashed" in loop.stops_once(loop.source.reader.process.kill)
        with client(loop) as link:  # The server is back, at the same address.
            grip(loop, link)
            assert "connection closed" in loop.stops_once(lambda: link.socket.shutdown(socket.SHUT_RDWR))
    assert motion_on_the_wire(tmp_path / "wire.jsonl") == ["movej_canfd", "set_arm_slow_stop"] * (len(BAD_MESSAGES) + 3)


@realtime
def test_one_operator_at_a_time_and_no_floods():
    with running("webxr", "0") as loop, client(loop) as first, client(loop) as second:
        grip(loop, first)
        until(lambda: json.loads(second.recv(10))["arms"]["right"]["state"] == "active")
        second.send(json.dumps({"right": HAND | {"grip": 0}}))
        assert refusal(second).reason == "another operator is connected"
        assert "grip released" not in loop.stops
        with pytest.raises(ConnectionClosed, match="too many messages"):
            until(lambda: not [first.send("{}") for _ in range(500)])
        until(lambda: loop.stops)
        with client(loop) as third:
            grip(loop, third)


def get(loop, path, tls=None, **headers):
    address = urlsplit(loop.source.url).netloc
    web = http.client.HTTPSConnection(address, context=tls) if tls else http.client.HTTPConnection(address)
    web.request("GET", path, headers=headers)
    status = web.getresponse().status
    web.close()
    return status


@realtime
def test_on_loopback_other_sites_are_refused():
    with running("webxr", "0") as loop:
        assert [get(loop, path) for path in ("/", "/page.js", "/server.py", "/../xr.py")] == [200, 200, 404, 404]
        assert get(loop, "/", Host="other.example", Origin="http://other.example") == 403
        for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                client(loop, origin=origin)


@realtime
def test_over_https_only_this_runs_token_and_origin_get_in():
    with running("webxr", "https://127.0.0.1:0") as earlier:
        old_query = urlsplit(earlier.source.url).query
    with running("webxr", "https://127.0.0.1:0") as loop:
        tls = ssl.create_default_context(cafile=key_file("127.0.0.1")[0].with_suffix(".crt"))
        page = urlsplit(loop.source.url)
        paths = (f"/?{page.query}", "/", f"/?{old_query}", f"/ws?{old_query}", "/ws?token=%ff")
        assert [get(loop, path, tls) for path in paths] == [200, 403, 403, 403, 403]
        with pytest.raises((OSError, http.client.HTTPException)):
            get(loop, paths[0])
        with pytest.raises(InvalidStatus, match="403"):
            client(loop, ssl=tls, origin="https://other.example")
        with client(loop, ssl=tls, origin=f"https://{page.netloc}") as link:
            grip(loop, link)
            assert loop.arm.state is State.ACTIVE
