import io
import sys

import pytest

from tests.realman import write_rig
from twin.calibrate import limits

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime


def test_it_shows_and_asks_then_writes_each_disabled_joint_and_enables_it_again(emulate, monkeypatch, capsys):
    write_rig(right={"limits": {"speed_deg_s": 90, "upper_deg": [120, 130, 178, 135, 178, 128, 360]}})
    emulated = emulate()
    stored = emulated.controller.joint_limits
    monkeypatch.setattr(sys, "stdin", io.StringIO("no\nyes\n"))
    assert limits.main(["--host", emulated.host]) == 2
    assert "225.0 ->   90.0" in capsys.readouterr().err
    assert not emulated.writes()

    assert limits.main(["--host", emulated.host]) == 0
    assert (stored["max_speed"], stored["max_acc"]) == ([15_000] * 7, [50_000] * 7)
    assert stored["max_pos"][:2] == [120_000, 130_000]
    assert emulated.controller.enabled == [1] * 7

    writes = emulated.writes()
    assert limits.main(["--host", emulated.host]) == 0
    assert emulated.writes() == writes


@pytest.mark.parametrize(
    ("rig_limits", "start_deg", "joint_error", "code", "words"),
    [
        ({"acceleration_deg_s2": 200}, None, 0, 2, "1.5 times the speed"),
        ({}, None, 0x40, 1, "overcurrent"),
        ({"upper_deg": [105, 130, 178, 135, 178, 128, 360]}, (110, -23, -90, 82, -29, 68, 11), 0, 1, "outside its new"),
    ],
)
def test_it_writes_nothing_that_is_unsafe(emulate, capsys, rig_limits, start_deg, joint_error, code, words):
    write_rig(right={"limits": rig_limits})
    emulated = emulate(start_deg=start_deg)
    emulated.controller.joint_errors[6] = joint_error
    assert limits.main(["--host", emulated.host, "--yes"]) == code
    assert words in capsys.readouterr().err
    assert not emulated.writes()
