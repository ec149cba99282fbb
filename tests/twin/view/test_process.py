"""The view's process, from a client that speaks viser's protocol."""

import contextlib
import http.client
import os
import signal
import socket
from pathlib import Path

import msgspec
import numpy as np
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from assets.base.errors import InputError
from assets.base.poses import pose_error
from hw.worker import Worker
from tests.hands import until
from twin.app.options import RunOptions
from twin.app.runner import run as run_twin
from twin.control.cycle import State

pytestmark = pytest.mark.realtime


def dial(url, **options):
    return connect(
        url.replace("http", "ws"),
        subprotocols=[f"viser-v{viser.__version__}"],
        max_size=None,
        max_queue=None,
        proxy=None,
        **options,
    )


@contextlib.contextmanager
def page(url):
    """Gives `drag(phase, pose)`."""
    with dial(url) as link:

        def send(kind, **fields):
            link.send(msgspec.msgpack.encode({"type": kind, **fields}))

        def drag(phase, pose=None):
            moved = {} if pose is None else {"position": pose[:3].tolist(), "wxyz": np.roll(pose[3:], 1).tolist()}
            send(f"TransformControls{phase}Message", name="/right/gizmo", owner="", **moved)

        camera = {"wxyz": [1, 0, 0, 0], "position": [1, 1, 1], "look_at": [0, 0, 0], "up_direction": [0, 0, 1]}
        send("ViewerCameraMessage", fov=1, near=0.1, far=9, image_height=9, image_width=9, **camera)
        yield drag


@pytest.fixture
def pids(monkeypatch):
    """Of the workers that the test's run starts."""
    started, start = [], Worker.__init__
    monkeypatch.setattr(
        Worker, "__init__", lambda self, *args, **named: start(self, *args, **named) or started.append(self.process.pid)
    )
    return started


def test_it_serves_only_its_own_page_on_loopback_and_is_ended_when_it_freezes(viewed, pids, monkeypatch, caplog):
    with viewed() as run:
        port = int(run.url.rpartition(":")[2])
        sockets = {path.readlink().name for path in Path(f"/proc/{pids[0]}/fd").iterdir()}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert [row[1] for row in rows if f"socket:[{row[9]}]" in sockets] == [f"0100007F:{port:04X}"]

        def get(host):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
                client.request("GET", "/", headers={"Host": host})
                return client.getresponse()

        assert "frame-ancestors 'none'" in get("localhost:9000").headers["Content-Security-Policy"]
        assert get(f"other.example:{port}").status == 403
        dial(run.url, origin=run.url).close()
        for origin in ("https://other.example", f"http://127.0.0.1:{port + 1}", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                dial(run.url, origin=origin)
        monkeypatch.setattr("hw.worker.MAX_WAITING_MESSAGES", 5)
        os.kill(pids[0], signal.SIGSTOP)
        until(lambda: not Path(f"/proc/{pids[0]}").exists())
        count = len(run.cycles)
        until(lambda: len(run.cycles) > count + 5)
    assert "No stop button: the view has stopped answering" in caplog.text


def test_each_loss_of_the_gizmo_gives_one_stop_and_the_cycles_go_on(viewed, pids, caplog):
    def shifted(height_m):
        return run.arm.tcp_pose + np.eye(7)[2] * height_m

    def engage(drag):
        goal = shifted(0.01)
        until(lambda: run.arm.state is State.READY)
        drag("DragStart")
        drag("Update", goal)
        until(lambda: pose_error(run.arm.tcp_pose, goal)[0] < 1e-3)

    def stays_stopped(then=lambda: None):
        until(lambda: run.arm.stop_reason)
        count = len(run.cycles)
        then()
        until(lambda: len(run.cycles) > count + 30)
        assert all(cycle.arms["right"].command_rad is None for cycle in run.cycles[count:])

    with viewed() as run:
        until(lambda: len(run.cycles) > 20)
        with page(run.url) as drag:
            engage(drag)
        stays_stopped()
        with page(run.url) as drag:
            engage(drag)
            drag("Update", shifted(np.nan))
            stays_stopped(then=lambda: drag("Update", shifted(0.1)))  # The same drag goes on.
            engage(drag)
            os.kill(pids[0], signal.SIGSTOP)
            stays_stopped(then=lambda: os.kill(pids[0], signal.SIGCONT))
            engage(drag)
            os.kill(pids[0], signal.SIGKILL)
            stays_stopped()
    reasons = ["page was closed", "pose is not usable", "does not answer", "does not answer"]
    assert all(part in reason for part, reason in zip(reasons, run.stops, strict=True))
    assert "No stop button: the view ended with SIGKILL" in caplog.text


def test_a_busy_port_moves_it_to_the_next_and_stdout_stays_clean(cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = cli("twin.run", "--view", "--view-port", port, "--duration", 0.1, "--json")
    assert result.returncode == 0
    assert result.stdout.startswith("{")
    assert int(result.stderr.split("View: http://127.0.0.1:")[1].split()[0]) > port


def test_a_bad_port_is_refused():
    with pytest.raises(InputError, match="--view-port"):
        run_twin(RunOptions(view=True, view_port=70_000))
