"""`--input gello` as users run it, against emulated servos."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from tests.gello import SKEWED, emulated_leader
from tests.hands import until
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer

pytestmark = pytest.mark.realtime


class Script(Observer):
    """Steps a generator once per cycle, and ends the run with it."""

    def __init__(self, steps):
        self._steps = steps(self)

    def observe(self, cycle):
        self.arms = cycle.arms
        assert cycle.t_s < 30, "the script is stuck"
        if next(self._steps, "done") == "done":
            raise InputError("done")

    def until(self, condition):
        while not condition():
            yield


@pytest.mark.parametrize("base", ["default", "fr3"])
def test_the_served_leader_moves_the_twin_and_its_crash_gives_one_stop(serve, base):
    process, device = serve("gello", "--rig", base)
    rig = load_rig(base, {"command_timeout_s": 1})

    def steps(script):
        yield from script.until(lambda: script.arms["right"].joints_rad[6] > rig.arm("right").start_rad[6] + 0.03)
        assert script.arms["right"].gripper_command < 1
        process.kill()
        yield from script.until(lambda: script.arms["right"].stop_reason)
        for _ in range(20):
            assert script.arms["right"].command_rad is None
            yield

    summary = run(RunOptions(input="gello", device=device), rig, [Script(steps)])
    assert summary.ended_by == "done"
    assert ["unplugged" in stop.reason for stop in summary.stops] == [True]


def test_two_leaders_drive_two_arms():
    rig = load_rig(None, {"command_timeout_s": 2, "arms": {"left": {"gello": SKEWED}}})
    goals = {"left": rig.arm("left").start_rad - 0.05, "right": rig.arm("right").start_rad + 0.05}

    def steps(script):
        for name, goal in goals.items():
            yield from script.until(lambda n=name, g=goal: np.abs(script.arms[n].joints_rad - g).max() < 0.002)

    with emulated_leader(rig, goals["left"], arm="left") as left, emulated_leader(rig, goals["right"]) as right:
        options = RunOptions(input="gello", arm="both", device=f"{left.device},{right.device}")
        assert run(options, rig, [Script(steps)]).ended_by == "done"
        with pytest.raises(InputError, match="give LEFT,RIGHT"):
            run(RunOptions(input="gello", arm="both", device=left.device), rig)


@pytest.mark.parametrize(("gello", "message"), [({}, "no calibration"), ({"robot": "fr3", **SKEWED}, "for fr3")])
def test_a_real_arm_refuses_a_leader_that_was_not_calibrated_for_it(serve, gello, message):
    _, host = serve("realman", "--log", "wire.jsonl")
    rig = load_rig(None, {"arms": {"right": {"gello": gello}}})
    with emulated_leader(rig) as leader, pytest.raises(InputError, match=message):
        run(RunOptions(backend="realman", host=host, input="gello", device=leader.device, yes=True), rig)
    assert not Path("wire.jsonl").read_text()


def wire():
    """The frames and stops that the emulated controller has received."""
    lines = Path("wire.jsonl").read_text().split("\n")[:-1]
    requests = [json.loads(line).get("request", {}) for line in lines]
    return [each for each in requests if each.get("command") in ("movej_canfd", "set_arm_slow_stop")]


def test_on_the_realman_wire_each_fault_is_one_stop_and_only_enter_moves_the_arm(serve):
    _, host = serve("realman", "--log", "wire.jsonl")
    robot = load_rig().arm("right").robot.name
    settings = {"command_timeout_s": 1, "arms": {"right": {"gello": {"robot": robot, **SKEWED}}}}
    Path("rig.yaml").write_text(json.dumps(settings))
    rig, log = load_rig(), Path("messages.txt")
    keyboard, terminal = os.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, keyboard)
        stack.callback(os.close, terminal)
        leader = stack.enter_context(emulated_leader(rig, rig.arm("right").start_rad + 0.01))
        command = ["twin.run", "--backend", "realman", "--host", host, "--input", "gello", "--device", leader.device]
        process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", *command], stdin=terminal, stderr=stack.enter_context(log.open("w"))
            )
        )
        stack.callback(process.kill)
        os.write(keyboard, b"yes\n\n")  # The second Enter is a slip, and confirms nothing.

        def stops():
            return sum(request["command"] == "set_arm_slow_stop" for request in wire())

        sent = []
        for count, fault in enumerate(["garbled", "silent", "key", "unplugged"], 1):
            until(lambda count=count: log.read_text().count("press Enter") == count)
            leader.let_time_pass()
            assert wire() == sent
            os.write(keyboard, b"\n")
            until(lambda count=count: log.read_text().count("following the leader") == count)
            if fault == "key":
                leader.let_time_pass()  # Following begins up to 0.01 rad short of the leader.
                os.write(keyboard, b"x")
            elif fault == "unplugged":
                leader.close()
            else:
                leader.fault = fault
            until(lambda count=count: stops() == count)
            sent = wire()
            assert sent[-1]["command"] == "set_arm_slow_stop"
            assert np.radians(np.array(sent[-2]["joint"]) / 1000) == pytest.approx(leader.joints_rad, abs=0.005)
            leader.joints_rad, leader.fault = leader.joints_rad + 0.01, None
        until(lambda: "waiting for the leader: it was unplugged" in log.read_text())
        os.write(keyboard, b"\n")
        process.terminate()
        process.wait()
    assert wire() == sent
