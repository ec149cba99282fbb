import itertools
import json
import math
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest

from assets.base.poses import difference
from assets.rig_file import load_rig
from envs.arms import Arms
from tests.hands import until
from tests.loops import make_loop
from twin.inputs.keyboard import KeyboardInput


def jog(typed, seconds, arm="right", servo=None, settings=None):
    """Flat out. `typed` maps a cycle's number to its keys."""
    arms = Arms(arm=arm, rig=load_rig(overrides={"arms": {"right": settings or {}}}), servo=servo)
    arms.reset()
    keys = (typed.get(index, "") for index in itertools.count())
    loop = make_loop(arms, read_keys=keys.__next__).run(KeyboardInput(arms.configs, arms.rig.dt_s))
    return list(itertools.islice(loop, round(seconds * 90))), [stop.reason for stop in arms.latch.history]


def held(key, start_s, end_s):
    return dict.fromkeys(range(round(start_s * 90), round(end_s * 90), 3), key)


def moved(played, arm="right"):
    return difference(played[0].arms[arm].tcp_pose, played[-1].arms[arm].tcp_pose)


TAP = np.array([0.01] * 3 + [math.radians(3)] * 3)


@pytest.mark.parametrize(
    ("key", "axis", "taps"),
    [
        *((key, axis, 1) for axis, key in enumerate("ijuytf")),
        ("K", 0, -1),
        ("\x1b[D", 1, 1),
        ("\x1b[6~", 2, -1),
        ("+h", 5, -2),
        ("i" * 200, 0, 1),  # Pasted.
    ],
)
def test_a_tap_is_a_centimetre_or_three_degrees(key, axis, taps):
    played, stops = jog({2: key}, 0.8)
    assert moved(played) / TAP == pytest.approx(taps * np.eye(6)[axis], abs=0.1)
    assert stops == ["grip released"]


def test_other_keys_move_nothing():
    played, stops = jog({2: "\x1b[F\x1b[H\x1bOR\x1b[1;5Cwé"}, 0.2)
    assert all(cycle.arms["right"].command_rad is None for cycle in played)
    assert not stops


@pytest.mark.parametrize("servo", ["fast", "slow"])
def test_motion_ends_when_the_keys_stop(servo):
    played, stops = jog(held("u", 0.1, 1.1), 2.3, servo=servo)
    assert moved(played)[2] > 0.04
    assert moved(played[99:])[2] < 0.035
    assert all(cycle.arms["right"].command_rad is None for cycle in played[165:])
    assert len(stops) == 1


def test_a_key_held_against_a_limit_stores_up_no_motion():
    played, _ = jog(held("u", 0.1, 1.5) | held("o", 1.5, 2), 2, settings={"workspace": {"max_m": [0.85, 0.7, 0.05]}})
    assert moved(played)[2] < -0.015


def test_after_the_stop_key_a_held_key_drives_no_more_until_it_is_let_go():
    played, stops = jog(held("u", 0.1, 1.5) | {40: "x", 210: "u"}, 2.4)
    assert stops == ["stop requested by the operator"]
    assert [cycle.index for cycle in played[40:212] if cycle.arms["right"].command_rad is not None] == [210, 211]


def test_the_gripper_is_jogged_and_tab_changes_arm():
    played, _ = jog(held("c", 0.1, 0.7) | {70: "\tu"}, 1.5, arm="both")
    assert [arm.gripper for arm in played[-1].arms.values()] == pytest.approx([1, 0], abs=0.05)
    assert (moved(played, "left")[2], moved(played)[2]) == pytest.approx((0.01, 0), abs=0.001)


def test_without_a_terminal_it_is_refused(cli):
    result = cli("twin.run", "--input", "keyboard")
    assert result.returncode == 2
    assert "not a terminal" in result.stderr


@pytest.mark.realtime
def test_keys_in_a_terminal_move_the_twin(tmp_path):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "twin.run", "--input", "keyboard", "--json", "--trace", "trace.csv"]
    trace = tmp_path / "trace.csv"
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as process:
        try:
            until(lambda: os.write(keyboard, b"u") and trace.exists() and trace.read_text().count(",active,") > 30)
        finally:
            process.send_signal(signal.SIGINT)
        summary = json.load(process.stdout)
    for end in (keyboard, terminal):
        os.close(end)
    rows = np.genfromtxt(trace, delimiter=",", names=True, usecols=range(10))
    assert process.returncode == 0
    assert summary["arms"]["right"]["commands"] > 30
    assert np.nanmax(rows["z"]) - np.nanmin(rows["z"]) > 0.005
