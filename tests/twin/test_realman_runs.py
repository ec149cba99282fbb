"""`twin.run --backend realman` as a process, through the vendor's SDK, against emulators that fail in every way."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hands import until
from tests.realman import FRAME, HARD_STOP, MOUNTS, SLOW_STOP, write_rig

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

TIMEOUT_S = 0.5
THERE_AND_BACK = "steps:\n- move: {by_m: [0, 0.03, 0], seconds: 0.4}\n- move: {by_m: [0, -0.03, 0], seconds: 0.4}\n"
LONG = "steps:\n" + "- circle: {radius_m: 0.05, plane: yz, seconds: 2}\n" * 30


@pytest.fixture
def run(closing):
    def start(*emulators, scenario=LONG):
        """Returns once every arm is being streamed to."""
        Path("scenario.yaml").write_text(scenario)
        args = ["--backend", "realman", "--input", "scenario", "--scenario", "scenario.yaml", "--yes", "--json"]
        args += ["--host", ",".join(each.host for each in emulators), "--arm", "both" if emulators[1:] else "right"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = closing.enter_context(subprocess.Popen([sys.executable, "-m", "twin.run", *args], **pipes))
        closing.callback(process.kill)
        until(lambda: process.poll() is not None or all(len(each.names(FRAME)) > 10 for each in emulators))
        return process

    return start


def ending(process):
    """The summary and stderr of a run that must not hang."""
    stdout, stderr = process.communicate(timeout=30)
    assert stdout and "Traceback" not in stderr, stderr
    summary = json.loads(stdout)
    assert summary["exit_code"] == process.returncode
    return summary, stderr


def test_a_scenario_on_two_arms_streams_every_cycle_on_one_connection_each(emulate, run):
    """The left arm's replies come in pieces, which is no fault."""
    write_rig(**MOUNTS)
    left, right = emulate(arm="left"), emulate(generation=4)
    left.inject("split")
    summary, stderr = ending(run(left, right, scenario=THERE_AND_BACK))
    assert summary["exit_code"] == 0, stderr
    for emulated in (left, right):
        emulated.assert_stopped_once()
        assert len(emulated.events("connect")) == 1
        assert len(emulated.names(FRAME)) == summary["cycles"] == 73
        assert not emulated.ignored() and not emulated.names(HARD_STOP)
        assert emulated.frames_deg().std(axis=0).max() > 0.5


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("silence", "silent"),
        ("late", "late"),
        ("garbled", "garbled"),
        ("short", "incomplete"),
        ("deaf", "no reply"),
        ("close", "closed"),
        ("reset", "reset"),
        ("controller-error", "collision (0x100D)"),
        ("joint-error", "joint 4 error: overcurrent"),
        ("emergency-stop", "emergency stop"),
        ("frozen", "strayed"),
    ],
)
def test_a_fault_ends_the_run_with_one_slow_stop_and_its_cause(emulate, run, fault, cause):
    write_rig(TIMEOUT_S)
    emulated = emulate()
    emulated.server.late_s = TIMEOUT_S + 0.2
    process = run(emulated)
    emulated.inject(fault)
    summary, stderr = ending(process)
    assert (summary["exit_code"], len(summary["stops"])) == (1, 1)
    assert cause in summary["ended_by"]
    emulated.inject(None)  # A peer that had stopped reading now gets to what was sent.
    if fault in ("close", "reset"):
        assert stderr.count("the slow stop was not confirmed") == 1
    else:
        emulated.assert_stopped_once()
    assert len(emulated.events("connect")) == 1


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_a_signal_ends_the_run_with_one_slow_stop(emulate, run, number, cause):
    write_rig()
    emulated = emulate()
    process = run(emulated)
    process.send_signal(number)
    summary, _ = ending(process)
    assert (summary["exit_code"], summary["ended_by"]) == (1, cause)
    emulated.assert_stopped_once()


def test_an_ignored_last_slow_stop_gets_a_hard_stop_an_alarm_and_exit_code_1(emulate, run):
    write_rig()
    emulated = emulate()
    emulated.inject("ignore-stop")
    summary, stderr = ending(run(emulated, scenario="steps:\n- move: {by_m: [0, 0.02, 0], seconds: 0.3}"))
    assert summary["exit_code"] == 1
    assert "ALARM" in stderr and "ignored the slow stop" in summary["ended_by"]
    assert emulated.names(FRAME, SLOW_STOP, HARD_STOP)[-3:] == [FRAME, SLOW_STOP, HARD_STOP]


def test_when_one_of_two_arms_fails_both_stop(emulate, run):
    write_rig(TIMEOUT_S, **MOUNTS)
    left, right = emulate(arm="left"), emulate()
    process = run(left, right)
    left.inject("silence")
    summary, _ = ending(process)
    assert summary["exit_code"] == 1
    assert summary["ended_by"].startswith("left arm: no reply")
    left.assert_stopped_once()
    right.assert_stopped_once()


def test_a_refused_connection_stops_the_arm_that_was_connected(emulate, cli):
    write_rig(**MOUNTS)
    left = emulate(arm="left")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hosts = f"{left.host},127.0.0.1:{unused.getsockname()[1]}"
        result = cli(
            "twin.run", "--backend", "realman", "--arm", "both", "--host", hosts, "--input", "scenario", "--yes"
        )
    assert result.returncode == 1
    assert "right arm: could not connect" in result.stderr and "refused" in result.stderr
    assert left.names(FRAME, SLOW_STOP) == [SLOW_STOP]
