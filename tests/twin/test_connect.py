"""`twin.connect`, in simulation and through the vendors' libraries against the emulators."""

import io
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import twin
from assets.base.errors import InputError, RunError
from assets.base.poses import gap
from assets.rig_file import load_rig
from tests.hands import until
from tests.realman import FRAME, MOUNTS, SLOW_STOP, rig_with

pytest_plugins = ["tests.realman"]

UP = np.array([0, 0, 0.03, 0, 0, 0, 0])
WALL = {"name": "wall", "pose": [0.45, -0.35, 0.3, 0, 0, 0, 1], "size_m": [0.002, 0.6, 0.6]}


def test_two_arms_move_at_once_grip_and_come_home():
    with twin.connect(arm="both") as arms:
        goals = {name: arm.tcp_pose + UP for name, arm in arms.items()}
        motions = [arm.move_to(goals[name], seconds=0.8, wait=False) for name, arm in arms.items()]
        until(lambda: all(0.005 < goals[name][2] - arm.tcp_pose[2] < 0.025 for name, arm in arms.items()))
        for motion in motions:
            motion.wait()
        assert max(gap(goals[name], arm.tcp_pose).distance_m for name, arm in arms.items()) < 5e-4
        right = arms["right"]
        right.grip(0.5)
        right.home()
        assert right.joints_rad == pytest.approx(load_rig().arm("right").start_rad, abs=1e-3)
        assert right.gripper == pytest.approx(0.5, abs=0.02)
    with pytest.raises(RunError, match="closed"):
        right.home()


def test_a_move_that_cannot_get_there_names_the_cause_and_the_next_one_works():
    with twin.connect(rig=load_rig("default", {"collisions": {"boxes": [WALL]}})) as arms:
        right = arms["right"]
        start = right.tcp_pose
        with pytest.raises(RunError, match=r"ended \d+.*collision.*'wall'"):
            right.move_to(start + [0.2, 0, 0, 0, 0, 0, 0], seconds=0.5)  # noqa: RUF005
        with pytest.raises(RunError, match=r"did not move.*workspace box"):
            right.move_to(start * [1000, 1000, 1000, 1, 1, 1, 1])
        right.move_to(start, seconds=0.5)
        assert gap(start, right.tcp_pose).distance_m < 0.001


@pytest.mark.parametrize(
    "call",
    [
        lambda arm: arm.move_to([0.3, 0, 0.3]),
        lambda arm: arm.move_to([0.3, 0, np.nan, 0, 0, 0, 1]),
        lambda arm: arm.move_to(arm.tcp_pose, seconds=0),
        lambda arm: arm.move_joints(np.degrees(arm.joints_rad)),
        lambda arm: arm.grip(80),
    ],
)
def test_a_bad_argument_moves_nothing(call):
    with twin.connect() as arms:
        start_rad = arms["right"].joints_rad
        with pytest.raises(InputError):
            call(arms["right"])
        assert arms["right"].joints_rad == pytest.approx(start_rad, abs=1e-5)


def test_a_failure_that_nobody_waited_for_is_raised_at_the_end():
    rig = load_rig("default", {"arms": {"right": {"workspace": {"max_m": [0.85, 0.7, 0.34]}}}})
    with pytest.raises(RunError, match="workspace box"), twin.connect(rig=rig) as arms:
        motion = arms["right"].move_joints(arms["right"].joints_rad - [0, 0, 0, 0.6, 0, 0, 0], wait=False)
        until(lambda: motion.done)


def test_the_script_can_stop_a_move_and_go_on():
    with twin.connect() as arms:
        right = arms["right"]
        start = right.tcp_pose
        motion = right.move_to(start + 5 * UP, seconds=4, wait=False)
        until(lambda: right.tcp_pose[2] > start[2] + 0.002)
        arms.stop()
        with pytest.raises(RunError, match="stopped"):
            motion.wait()
        right.move_to(start)
        assert gap(start, right.tcp_pose).distance_m < 0.001


def test_a_caught_ctrl_c_still_stops_the_arm_for_good():
    with twin.connect() as arms:
        motion = arms["right"].move_to(arms["right"].tcp_pose + UP, seconds=20, wait=False)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        for call in (motion.wait, arms["right"].home):
            with pytest.raises(RunError, match="stop requested"):
                call()


@pytest.mark.realtime
def test_x_stops_a_move():
    program = """import twin
with twin.connect() as arms:
    start = arms["right"].tcp_pose
    motion = arms["right"].move_to(start + [0, 0, 0.2, 0, 0, 0, 0], seconds=10, wait=False)
    while arms["right"].tcp_pose[2] < start[2] + 0.001: pass
    print(flush=True)
    motion.wait()"""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=theirs, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        os.write(ours, b"x")
        assert b"RunError: stop requested by the operator" in run.communicate(timeout=30)[1]
    os.close(ours)
    os.close(theirs)


def test_a_real_arm_is_not_connected_without_a_typed_yes(emulate, monkeypatch, capsys):
    emulated = emulate()
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))
    with pytest.raises(InputError, match="not confirmed"), twin.connect("realman", host=emulated.host):
        pass
    assert re.search("45 deg/s.*no lag compensation.*left arm.*ASSUMED", capsys.readouterr().err, re.DOTALL)
    assert not emulated.log


@pytest.mark.realtime
def test_on_a_real_arm_a_sleep_is_harmless_and_an_exception_stops_it(emulate):
    emulated = emulate()
    rig = rig_with(0.4, tool={"gripper": {"driver": "omnipicker", "voltage_v": 24, "speed": 1, "force": 0.3}})
    with pytest.raises(KeyError), twin.connect("realman", rig=rig, host=emulated.host, yes=True) as arms:
        right = arms["right"]
        goal = right.tcp_pose + UP
        right.move_to(goal)
        time.sleep(0.6)
        right.grip(0.2)
        assert not emulated.names(SLOW_STOP)
        assert (gap(goal, right.tcp_pose).distance_m < 0.001, right.gripper) == (True, pytest.approx(0.2, abs=0.03))
        count = len(emulated.names(FRAME))
        right.move_joints(right.joints_rad + 0.5, wait=False)
        until(lambda: len(emulated.names(FRAME)) > count + 30)
        arms["left"]
    emulated.assert_stopped_once()
    assert np.abs(np.diff(emulated.frames_deg()[count:], axis=0)).max() * 90 == pytest.approx(10, abs=0.2)


@pytest.mark.realtime
def test_a_fault_fails_the_moves_of_both_arms_and_gives_no_old_values(emulate):
    left, right = emulate(arm="left"), emulate()
    rig = load_rig("default", {"command_timeout_s": 0.5, "arms": MOUNTS})
    with twin.connect("realman", "both", rig=rig, host=f"{left.host},{right.host}", yes=True) as arms:
        with pytest.raises(RunError, match="no driver"):
            arms["right"].grip(0)
        motion = arms["right"].move_to(arms["right"].tcp_pose + UP, seconds=20, wait=False)
        left.inject("silence")
        for call in (motion.wait, lambda: arms["left"].tcp_pose, arms["right"].home):
            with pytest.raises(RunError, match="left arm"):
                call()
    right.assert_stopped_once()


@pytest.mark.realtime
def test_it_moves_an_fr3_through_franky(serve):
    _, host = serve("franky")
    Path("rig.yaml").write_text("extends: fr3\ncommand_timeout_s: 2")
    with twin.connect("franky", host=host, yes=True) as arms:
        goal = arms["right"].tcp_pose + UP
        arms["right"].move_to(goal)
        arms["right"].grip(0)
        assert gap(goal, arms["right"].tcp_pose).distance_m < 0.005
        assert arms["right"].gripper < 0.05
