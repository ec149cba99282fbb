"""A day of recording, by scripted hands: through the WebXR messages and the vendor's SDK to an emulated RM75."""

import contextlib
import time
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from tests.attended import Headset, Terminal
from tests.gello import emulated_leader
from tests.hands import until
from tests.realman import FRAME, HARD_STOP, MOUNTS, write_rig
from twin.episodes.format import episode_number
from twin.export.manifest import fingerprint, read_manifest

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

START_DEG = load_rig("default").arm("right").start_deg


@pytest.fixture
def lab(emulate, closing):
    write_rig(1.0, left="absent", right=MOUNTS["right"] | {"speed_scale": 1})
    arm = emulate()
    options = ["--backend", "realman", "--host", arm.host, "--input", "webxr", "--device", 0, "--yes"]
    terminal = Terminal("twin.run", *options, "--record", "takes", "--prompt", "lift")
    closing.callback(terminal.close)
    headset = closing.enter_context(contextlib.closing(Headset(terminal.shows(r"open (http\S+/)")[1])))
    headset.shows("press and hold the grip")
    return arm, terminal, headset


def sends_nothing(arm, seconds=0.25):
    count = len(arm.names(FRAME))
    time.sleep(seconds)
    return len(arm.names(FRAME)) == count


def test_ten_takes_with_mishaps_in_one_run_and_the_export_holds_exactly_the_good_ones(lab, cli):
    arm, terminal, headset = lab

    def silent_spell():
        arm.inject("silence")
        headset.shows("Wait for the arm to answer")
        until(lambda: arm.controller.drives.status == "stop")  # It was moving, so it got a hard stop.
        arm.controller.drives.rest_status = "idle"  # As after a jog on the teach pendant.
        arm.inject(None)
        headset.shows("release the grip, then press it")
        assert sends_nothing(arm)

    def controller_error():
        arm.inject("controller-error")
        headset.shows("collision (0x100D)")
        arm.inject(None)
        headset.tap("No take was started: the arm has a fault", primary=True)
        terminal.shows(r"collision \(0x100D\).*\s+Remove the cause")
        assert not arm.names("clear_system_err")
        checks = len(arm.names("get_install_pose"))
        terminal.confirm()
        headset.shows("release the grip, then press it")
        assert (len(arm.names("clear_system_err")), len(arm.names("get_install_pose")) > checks) == (1, True)
        assert sends_nothing(arm)

    mishaps = {4: silent_spell, 6: controller_error}
    for take in range(10):
        headset.tap(f"Recording take {take}", primary=True)
        headset.stroke(0.008)
        headset.hold(grip=0)
        headset.stroke(0.008)
        if take in mishaps:
            mishaps[take]()
            headset.shows("ended by a fault")
        headset.hold(grip=0)
        headset.shows("press and hold the grip")
        if take in (2, 8):
            headset.tap(f"Take {take} discarded", secondary=True)
        elif take not in mishaps:
            headset.tap(f"Take {take} saved", primary=True)
        if take in (1, 3):
            headset.tap("marked good" if take == 1 else "marked failed", stick=1.0 if take == 1 else -1.0)
        assert np.abs(arm.joints_deg - START_DEG).max() > 0.5
        headset.tap("At the start pose", stick_pressed=True)
        assert arm.joints_deg == pytest.approx(START_DEG, abs=0.2)
    terminal.shows("Recording take 9")
    assert terminal.quit() == 0
    headset.shows("Ended by: Ctrl-C")
    assert set(arm.ignored()) <= {"an error is set"}  # Frames that were on their way when it came.

    assert cli("twin.takes", "takes", "--restore", 2).returncode == 0
    # On a busy machine any take may stall, which is not what this test is about.
    exported = cli("twin.export", "takes", "--format", "act", "--out", "dataset", "--max-stall-s", 5)
    assert exported.returncode == 0, exported.stderr
    takes = {fingerprint(path): episode_number(path) for path in Path("takes").rglob("*.hdf5")}
    assert [takes[each] for each in read_manifest(Path("dataset")).takes] == [0, 1, 2, 5, 7, 9]


def test_homing_needs_the_stick_a_closed_link_needs_enter_and_an_ignored_stop_ends_the_run(lab):
    arm, terminal, headset = lab
    headset.stroke(0.08)
    until(lambda: np.abs(arm.joints_deg - START_DEG).max() > 8)
    headset.tap("Release the grip before you go home", stick_pressed=True)
    headset.hold(grip=0)
    headset.shows("press and hold the grip")
    count = len(arm.names(FRAME))
    headset.hold(stick_pressed=True)
    until(lambda: len(arm.names(FRAME)) > count + 10)
    headset.hold(stick_pressed=False)
    headset.shows("the stick was let go")
    assert sends_nothing(arm) and np.abs(arm.joints_deg - START_DEG).max() > 1
    assert np.abs(np.diff(arm.frames_deg()[count + 1 :], axis=0)).max() * 90 < 10.2

    # What the operator has not been shown is not cleared.
    arm.inject("close")
    headset.shows("press Enter at the computer")
    arm.inject("controller-error")
    arm.inject(None)
    terminal.confirm()
    headset.shows("collision (0x100D)")
    assert not arm.names("clear_system_err")
    terminal.confirm()
    headset.shows("every check passed")

    arm.inject("ignore-stop")
    headset.stroke(0.05)
    headset.hold(grip=0)
    assert terminal.process.wait(30) == 1
    headset.shows("ignored the slow stop")
    assert arm.names(HARD_STOP)


def test_a_leaders_follower_homes_from_the_terminal_and_then_needs_a_new_approach(closing):
    write_rig(left="absent")
    rig = load_rig()
    leader = closing.enter_context(emulated_leader(rig, rig.arm("right").start_rad + np.radians(5) * np.eye(7)[0]))
    terminal = Terminal("twin.run", "--input", "gello", "--device", leader.device)
    closing.callback(terminal.close)
    terminal.shows("following the leader")
    terminal.press("0")
    terminal.shows(r"joint 1 .*\(-[45]\.\d\)[\s\S]*Press Enter")
    terminal.confirm()
    terminal.shows(r"At the start pose[\s\S]*the leader is \[\+[45] .*press Enter to approach")
    assert "right: ready" in terminal.shows(r"right: \w+")[0]
    terminal.press("\n")
    terminal.shows("following the leader")
