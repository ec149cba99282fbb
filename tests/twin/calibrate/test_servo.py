import csv
import io
import sys
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS, Servo
from envs.arms import Arms
from tests.realman import HARD_STOP, SLOW_STOP, write_rig
from twin.app import runner
from twin.app.options import RunOptions
from twin.calibrate import servo
from twin.calibrate.advice import advise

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
    return ["--trace", "trace.csv", "--skip-advice"]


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
    assert servo.main(["--host", emulated.host, "--yes", "--skip-advice"]) == 0
    assert_recovered(saved(), SERVO_PRESETS["slow"])
    assert load_rig().arm("right").slow_stop_halts is True
    offsets_deg = emulated.frames_deg() - load_rig().arm("right").start_deg
    assert np.abs(offsets_deg).max(axis=0) == pytest.approx([2] * 7, abs=0.05)
    assert len(emulated.names(SLOW_STOP)) == 2
    assert emulated.joints_deg == pytest.approx(load_rig().arm("right").start_deg, abs=0.25)


@pytest.mark.realtime
@pytest.mark.parametrize(("runs_away", "exit_code"), [(False, 0), (True, 1)])
def test_a_slow_stop_that_does_not_halt_the_arm_is_kept_with_the_calibration(
    emulate, monkeypatch, runs_away, exit_code
):
    monkeypatch.setattr(servo, "PATTERN", ((0.1, 0), (0.5, 1), (0.6, -1), (0.6, 0)))
    write_rig()
    emulated = emulate()
    if runs_away:
        emulated.inject("ignore-stop")
    else:
        monkeypatch.setattr(emulated.controller.drives, "slow_stop", lambda _: None)
    assert servo.main(["--host", emulated.host, "--yes", "--skip-advice"]) == exit_code
    saved()
    assert load_rig().arm("right").slow_stop_halts is False
    assert bool(emulated.names(HARD_STOP)) == runs_away


def test_the_advice_shows_what_higher_settings_gain_and_cost(capsys):
    Path("sweep.yaml").write_text("steps: [{move: {by_m: [0, 0.25, 0], seconds: 0.7}}, {hold: 0.8}]")
    rig = load_rig("default").model_copy(update={"demo": "sweep.yaml"})
    advise(rig, "right", Servo(delay_s=(0.14,), lag_s=(0.74,)), slow_stop_halts=False)
    *rows, verdict = capsys.readouterr().out.splitlines()[-4:]
    scale, lead_deg, rms_mm, _, _, top_deg_s, run_on_mm, run_on_deg = np.array(
        [row.split()[:8] for row in rows], float
    ).T
    assert (scale.tolist(), lead_deg.tolist()) == ([0.25, 0.5, 0.5], [10, 10, 20])
    assert (run_on_deg > 5).all() and (top_deg_s <= 180 * scale).all()
    assert rms_mm[2] < rms_mm[0] and top_deg_s[2] > top_deg_s[0] and run_on_mm[2] > run_on_mm[0]
    assert (run_on_deg <= lead_deg + 0.5).all()
    assert "your settings" in rows[0] and "does NOT halt" in verdict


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
