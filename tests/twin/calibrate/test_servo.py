import csv
import io
import sys
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS, Servo
from envs.arms import Arms
from tests.realman import write_rig
from twin.app import runner
from twin.app.options import RunOptions
from twin.calibrate import servo

pytest_plugins = ["tests.realman"]


def saved():
    write_rig(right={"servo": "servo_right.yaml"})
    return Arms().servos["right"]


def assert_recovered(found, true):
    assert found.delay_s == pytest.approx(np.resize(true.delay_s, 7), abs=1 / 90)
    assert found.lag_s == pytest.approx(np.resize(true.lag_s, 7), rel=0.15)


def trace(true, scenario="demo", seconds=4):
    rig = load_rig("default", {"arms": {"right": {"servo": true.model_dump()}}})
    runner.run(RunOptions(scenario=scenario, duration=seconds, trace=Path("trace.csv")), rig)
    return ["--trace", "trace.csv"]


@pytest.mark.parametrize(
    "true",
    [SERVO_PRESETS["fast"], Servo(delay_s=(0.15, 0.1, 0.05, 0.02, 0.08, 0.2, 0.03), lag_s=(0.38, 0.05) * 3 + (0.1,))],
)
def test_a_trace_gives_each_joints_delay_and_lag_and_the_twin_takes_them(true):
    assert servo.main(trace(true)) == 0
    assert_recovered(saved(), true)
    assert Path("servo_right.png").read_bytes().startswith(b"\x89PNG")
    before = Path("servo_right.yaml").read_text()
    assert servo.main(["--trace", "trace.csv"]) == 2
    assert Path("servo_right.yaml").read_text() == before


@pytest.mark.realtime
def test_the_moves_are_small_and_recover_the_emulators_servo(emulate):
    """`fast` is left to the benchmark: 15% of its lag is 2 ms, which is a timing."""
    write_rig(
        right={"servo": SERVO_PRESETS["ideal"].model_dump(mode="json")}
    )  # A wrong calibration must not get in the way of a new one.
    emulated = emulate(servo="slow")
    assert servo.main(["--host", emulated.host, "--yes"]) == 0
    assert_recovered(saved(), SERVO_PRESETS["slow"])
    offsets_deg = emulated.frames_deg() - load_rig().arm("right").start_deg
    assert np.abs(offsets_deg).max(axis=0) == pytest.approx([2] * 7, abs=0.05)
    emulated.assert_stopped_once()


def test_nothing_connects_without_a_yes(emulate, monkeypatch):
    emulated = emulate()
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))
    assert servo.main(["--host", emulated.host]) == 2
    assert not emulated.log


def test_a_trace_that_says_nothing_about_the_servo_saves_nothing(capsys):
    assert servo.main(trace(SERVO_PRESETS["fast"], seconds=0.1)) == 1
    assert "no joint was sent" in capsys.readouterr().err
    trace(SERVO_PRESETS["fast"], seconds=2)
    rows = list(csv.reader(Path("trace.csv").read_text().splitlines()))
    for row in rows[2:]:
        row[rows[0].index("q2")] = rows[1][rows[0].index("q2")]  # The joint is stuck.
    with Path("trace.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    assert servo.main(["--trace", "trace.csv"]) == 1
    assert "joint 2 does not act like" in capsys.readouterr().err
    assert not Path("servo_right.yaml").exists()


HEADER = ",".join(["t", "arm", *(f"{kind}{joint}" for kind in ("q", "cmd") for joint in range(1, 8))])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t,x,y,z\n0,0,0,0", "no column arm"),
        (f"{HEADER}\n0,left{',0' * 14}", "check --arm"),
        (f"{HEADER}\n0,right{',nan' * 14}", "line 2"),
        (f"{HEADER}\n0,right{',0' * 14}\n0,right{',0' * 14}", "does not rise"),
    ],
)
def test_a_bad_trace_is_refused_with_the_cause(text, words, capsys):
    Path("trace.csv").write_text(text)
    assert servo.main(["--trace", "trace.csv"]) == 2
    assert words in capsys.readouterr().err
