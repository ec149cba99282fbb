"""Other programs on the wall clock: through the WebSocket API, and through `twin.background`."""

import contextlib
import json
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

import twin
from assets.base.errors import InputError, RunError
from assets.rig_file import load_rig
from tests.attended import Terminal
from tests.hands import until
from tests.realman import FRAME, MOUNTS, SLOW_STOP, write_rig
from tests.test_docs import blocks
from twin.control.events import Event
from twin.inputs.remote.api import Api
from twin.inputs.setup import InputSetup

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime


def exchange(link, message, condition):
    """Sends the message after each status, until one meets the condition."""

    def step():
        status = json.loads(link.recv(10))
        with contextlib.suppress(TimeoutError):
            while True:
                status = json.loads(link.recv(0))
        if message:
            link.send(json.dumps(message))
        return condition(status) and status

    return until(step)


def refusal(url, message):
    with connect(url, proxy=None, max_queue=None) as link, pytest.raises(ConnectionClosed) as closed:
        link.send(json.dumps(message))
        until(lambda: not link.recv(10))
    return closed.value.rcvd.reason


def test_targets_and_take_commands_drive_an_emulated_arm(emulate, closing):
    write_rig(left="absent", right=MOUNTS["right"] | {"speed_scale": 1})
    arm = emulate()
    options = ["--backend", "realman", "--host", arm.host, "--yes", "--record", "takes"]
    terminal = Terminal("twin.run", "--input", "remote", "--device", 0, *options)
    closing.callback(terminal.close)
    url = terminal.shows(r"targets at (ws\S+)")[1]
    with connect(f"{url}?status=every_cycle", proxy=None, max_queue=None) as link:
        start = exchange(link, None, lambda status: status["take"])["arms"]["right"]
        goal = start["joints"] | {"joint_1": start["joints"]["joint_1"] + 0.2}
        targets = {"targets": {"right": {"joints": goal}}}
        exchange(link, targets | {"command": "engage"}, lambda status: "11 degrees at joint_1" in str(status))
        assert not arm.names(FRAME)
        exchange(link, targets | {"command": "start_take"}, lambda status: "running already" in str(status))
        link.send(json.dumps(targets | {"command": "approach"}))
        exchange(
            link, targets, lambda status: abs(status["arms"]["right"]["joints"]["joint_1"] - goal["joint_1"]) < 0.005
        )
        status = exchange(link, targets | {"command": "end_take"}, lambda status: "saved" in str(status["take"]))
        assert (status["take"]["running"], status["take"]["last"]["end_reason"]) == (False, "operator")
        assert np.linalg.norm(np.subtract(status["arms"]["right"]["tcp_pose"], start["tcp_pose"])[:3]) > 0.03

        for message in (targets, {"command": "engage"}):
            assert refusal(url, message) == "another operator is connected"
        with connect(url, proxy=None) as watcher:
            watcher.send(json.dumps({"command": "stop"}))
            exchange(link, targets, lambda status: "stop requested" in status["arms"]["right"]["stop_reason"])
        arm.inject("silence")
        exchange(link, None, lambda status: status["arms"]["right"]["joints"] is None)
    until(lambda: "--input webxr" in refusal(url, {"right": {"pose": [0, 0, 0, 0, 0, 0, 1], "grip": 1}}))
    assert "either pose or joints" in refusal(url, {"targets": {"right": {"gripper": 1}}})
    with h5py.File("takes/episode_0.hdf5") as take:
        assert take.attrs["source"] == "remote"


def test_the_api_of_another_input_shows_the_arm_and_takes_no_targets(closing):
    terminal = Terminal("twin.run", "--scenario", "circle", "--api", 0)
    closing.callback(terminal.close)
    url = terminal.shows(r"API is at (ws\S+)")[1]
    assert refusal(url, {"command": "engage"}) == "targets need a run with --input remote"
    with connect(url, proxy=None, max_queue=None) as link:
        assert len(exchange(link, None, lambda status: status["arms"])["arms"]["right"]["joints"]) == 7
        link.send(json.dumps({"command": "stop"}))
        terminal.shows("stop requested")


def test_a_background_run_refuses_a_distant_first_target_unless_allowed_and_reports_a_fault(emulate, closing):
    write_rig(left="absent", right=MOUNTS["right"] | {"speed_scale": 1})
    arm = emulate()
    options = {"backend": "realman", "host": arm.host, "yes": True}
    with contextlib.closing(twin.background(**options)) as run:
        run.start()
        goal = run.observe()
        goal["joint_1"] += 0.2
        with pytest.raises(RunError, match=r"11 degrees at joint_1.*move_to_start"):
            run.send(goal)
        with pytest.raises(InputError, match="give a width"):
            run.send(goal | {"gripper_width": 1})
        with pytest.raises(InputError, match="joint_2 is nan"):
            run.send(goal | {"joint_2": np.nan})
    assert not arm.names(FRAME)

    run = closing.enter_context(contextlib.closing(twin.background(**options, move_to_start=True)))
    run.start()
    assert run.send(goal) == goal
    stops = len(arm.names(SLOW_STOP))
    until(lambda: abs(run.observe()["joint_1"] - goal["joint_1"]) < 0.005)
    time.sleep(0.4)
    assert run.send(goal) == goal
    assert len(arm.names(SLOW_STOP)) == stops
    arm.inject("controller-error")
    with pytest.raises(RunError, match="collision"):
        until(lambda: not run.observe())


def test_the_manuals_program_raises_the_tool(closing):
    write_rig()
    terminal = Terminal("twin.run", "--input", "remote", "--device", 0)
    closing.callback(terminal.close)
    url = terminal.shows(r"targets at (ws\S+)")[1]
    with connect(url, proxy=None, max_queue=None) as link:
        start_m = exchange(link, None, bool)["arms"]["right"]["tcp_pose"][2]
        subprocess.run([sys.executable, "-c", blocks("api.md", "python")[0], url], check=True, timeout=30)
        exchange(link, None, lambda status: abs(status["arms"]["right"]["tcp_pose"][2] - start_m - 0.05) < 0.003)


def test_a_stop_is_not_lost_while_the_loop_does_not_read():
    rig = load_rig("default")
    setup = InputSetup(rig, rig.select("right"))
    with contextlib.closing(Api(setup, "--device", "0", "targets")) as api, connect(api.socket_url, proxy=None) as link:
        for _ in range(600):
            link.send(json.dumps({"targets": {"right": {"pose": [0.3, 0, 0.3, 0, 0, 0, 1]}}}))
        link.send(json.dumps({"command": "stop"}))
        link.ping().wait(10)
        time.sleep(0.2)
        until(lambda: (list(api.exchange({}, time.monotonic())), setup.events.qsize())[1])
    assert setup.events.get() is Event.STOP
