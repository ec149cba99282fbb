import sys
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from hw.gello import Assembly
from tests.gello import SKEWED, emulated_leader, rig_with
from twin.calibrate.gello import find_offsets_deg, main

pytestmark = pytest.mark.realtime
SIGNS = ["--signs", *map(str, SKEWED["signs"])]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("offset_deg", [0, 90, 180, 270])
def test_every_sign_and_offset_comes_back(sign, offset_deg):
    pose_deg = np.array([0.0, 90, -90, 45])
    raw_rad = np.radians((pose_deg + 12) * sign + offset_deg - 720)
    offsets_deg, residuals_deg = find_offsets_deg(raw_rad, np.radians(pose_deg), np.full(4, sign))
    assert offsets_deg.tolist() == [offset_deg] * 4
    assert residuals_deg == pytest.approx(12)


@pytest.mark.parametrize(("base", "pose_deg"), [("default", [0] * 7), ("fr3", [0, 0, 0, -90, 0, 180, 0])])
def test_the_printed_rig_maps_the_leader_back(base, pose_deg, capsys, monkeypatch):
    truth = rig_with(base, gripper={"closed_deg": 380, "open_deg": 338}, **SKEWED)
    held_rad = np.radians(np.add(pose_deg, [8, -11, 3, 14, -6, 0, 9]))
    with emulated_leader(truth, held_rad, turns=-1) as emulator:
        openings = iter([1.0, 0.0])

        class Operator:
            def readline(self):
                emulator.opening = next(openings)
                emulator.let_time_pass()  # Typing takes longer than the reply that was on its way.
                return "yes\n"

        monkeypatch.setattr(sys, "stdin", Operator())
        assert main(["--rig", base, "--device", emulator.device, *SIGNS]) == 0
    Path("leader.yaml").write_text(capsys.readouterr().out)
    rig = load_rig("leader.yaml")
    assert rig.arm("right").gello.robot == rig.arm("right").robot.name == truth.arm("right").robot.name
    raw_rad = Assembly(truth, "right").raw_rad(rig.arm("right").start_rad, 0.3)
    assert Assembly(rig, "right").joints_rad(raw_rad) == pytest.approx(rig.arm("right").start_rad)
    assert Assembly(rig, "right").opening(raw_rad) == pytest.approx(0.3, abs=0.01)


def test_a_pose_between_two_quarter_turns_is_refused(capsys):
    with emulated_leader(rig_with(), np.radians([0, 0, 40, 0, 0, 0, 0])) as emulator:
        assert main(["--device", emulator.device, "--yes"]) == 1
    printed = capsys.readouterr()
    assert "3 was held 40 degrees from the pose" in printed.err
    assert not printed.out


def test_a_silent_leader_is_reported(capsys):
    with emulated_leader(rig_with()) as emulator:
        emulator.fault = "silent"
        assert main(["--device", emulator.device, "--yes"]) == 1
    assert "servo 1 does not answer" in capsys.readouterr().err
