import contextlib
import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.model.joint_limits import joint_limits
from tests.checks import assert_within_limits
from twin import __main__ as console
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.run import main
from twin.scenario.loader import bundled_scenarios

STOPS = {
    "stale_input": "stale input",
    "bad_quaternion": "bad quaternion",
    "missing_feedback": "no feedback",
    "stale_feedback": "stale feedback",
    "malformed_feedback": "malformed feedback",
    "send_failure": "send failed",
    "interrupt": "Ctrl-C",
    "terminate": "SIGTERM",
    "exception": "RuntimeError",
}


def traced(**options):
    summary = run(RunOptions(trace=Path("trace.csv"), **options))
    with Path("trace.csv").open() as file:
        return summary, list(csv.DictReader(file))


def commands(rows):
    return np.array([[float(row[f"cmd{i}"]) for i in range(1, 8)] for row in rows])


@pytest.mark.parametrize("solver", ["predictive", "iterative", "single-step"])
def test_the_demo_runs_on_both_arms_inside_the_limits(solver):
    summary, rows = traced(arm="both", solver=solver, duration=4)
    assert (summary.exit_code, summary.cycles, [stop.arm for stop in summary.stops]) == (0, 360, ["left", "right"])
    assert list(rows[0])[:24] == [
        "t",
        "arm",
        "state",
        *["x", "y", "z", "qx", "qy", "qz", "qw"],
        *(f"{k}{i}" for k in ("q", "cmd") for i in range(1, 8)),
    ]
    assert [float(row["t"]) for row in rows[::2]] == [k / 90 for k in range(360)]
    for name, arm in summary.arms.items():
        limits, sent = joint_limits(load_rig().arm(name)), commands([row for row in rows if row["arm"] == name])
        assert_within_limits(sent, limits)
        assert arm.peak_speed_share == pytest.approx(np.abs(np.diff(sent, axis=0)).max() * 90 / 3.14)
        assert arm.position_rmse_mm < (3 if solver == "predictive" else 40)


def test_the_summary_agrees_with_the_trace():
    summary, rows = traced(scenario="circle", servo="slow", duration=3)
    targets, reached = (np.array([[float(row[prefix + k]) for k in "xyz"] for row in rows]) for prefix in ("", "tcp_"))
    errors_mm = np.linalg.norm(targets[:-1] - reached[1:], axis=1) * 1e3
    assert summary.arms["right"].position_rmse_mm == pytest.approx(np.sqrt((errors_mm**2).mean()), rel=0.01)


@pytest.mark.parametrize("arm", ["right", "both"])
@pytest.mark.parametrize("fault", STOPS)
def test_each_fault_gives_one_slow_stop_and_no_command_after_it(fault, arm):
    summary, rows = traced(scenario=f"fault_{fault}", arm=arm)
    assert summary.exit_code == 1
    assert STOPS[fault] in summary.ended_by
    assert sorted(stop.arm for stop in summary.stops) == sorted(summary.arms)
    assert not [row for row in rows if row["cmd1"] and float(row["t"]) > summary.stops[0].t_s + 1e-9]
    assert any(row["cmd1"] for row in rows) == (fault != "missing_feedback")


def test_every_bundled_fault_scenario_is_tested():
    bundled = {name.removeprefix("fault_") for name in bundled_scenarios() if name.startswith("fault_")}
    assert bundled == {*STOPS, "grip_release", "solver_failure"}


def test_a_released_grip_and_a_failing_solver_are_survived():
    summary, rows = traced(scenario="fault_grip_release")
    assert (summary.exit_code, [stop.reason for stop in summary.stops]) == (0, ["grip released", summary.ended_by])
    assert sum(not row["cmd1"] for row in rows) == 45
    summary, rows = traced(scenario="fault_solver_failure")
    assert (summary.exit_code, len(summary.stops), summary.arms["right"].failed_solves) == (0, 1, 27)
    assert summary.arms["right"].position_final_mm < 0.1


def test_a_fresh_engage_resumes_after_a_fault():
    steps = (
        "[hold: 0.1, fault: {kind: stale_feedback}, hold: 0.5, engage: true, move: {by_m: [0.02, 0, 0], seconds: 1}]"
    )
    Path("again.yaml").write_text(f"steps: {steps}")
    summary = run(RunOptions(scenario="again.yaml"))
    assert (summary.exit_code, len(summary.stops)) == (0, 2)
    assert summary.arms["right"].position_final_mm < 1


def test_gripping_again_while_the_arm_still_brakes_moves_nothing():
    spin = "move: {turn_deg: [0, 0, 100], seconds: 0.05}, hold: 0.4, fault: {kind: grip_release, seconds: 0.05}"
    Path("early.yaml").write_text(f"steps: [{spin}, hold: 1]")
    summary, rows = traced(scenario="early.yaml")
    assert (len(summary.stops), "still moving" in summary.ended_by) == (1, True)
    assert not [row for row in rows if row["cmd1"] and float(row["t"]) > summary.stops[0].t_s]


@pytest.mark.realtime
def test_a_real_sigterm_ends_a_wall_clock_run_with_one_stop():
    command = [sys.executable, "-m", "twin.run", "--realtime", "--json", "--trace", "live.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        while process.poll() is None and not (Path("live.csv").exists() and Path("live.csv").stat().st_size):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        summary = json.load(process.stdout)
    assert (process.returncode, [stop["reason"] for stop in summary["stops"]]) == (1, ["SIGTERM"])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--scenario", "cirle"], "did you mean 'circle'"),
        (["--arm", "middle"], "left"),
        (["--senario", "x"], "--senario"),
        (["--rig", "site.yaml", "--trace", "site.yaml"], "would overwrite"),
        (["--scenario", "sunk.yaml"], "is inside table"),
        (["--duration", "0"], "--duration"),
        (["--host", "127.0.0.1"], "--backend"),
        (["--input", "keyboard", "--scenario", "demo"], "--input scenario"),
        (["--trace", "."], "--trace"),
        (["--scenario", "mine.yaml", "--trace", "mine.yaml"], "would overwrite"),
        (["--frame", "first"], "--frame"),
    ],
)
def test_bad_arguments_exit_with_2_and_one_line(args, message, capsys):
    Path("mine.yaml").write_text("steps: [hold: 1]")
    Path("site.yaml").touch()
    Path("sunk.yaml").write_text("start_deg: [0, 90, 0, 90, 0, 0, 0]\nsteps: [hold: 1]")
    assert main(args) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("mine.yaml").read_text() == "steps: [hold: 1]"


@pytest.mark.parametrize("name", console.COMMANDS)
def test_every_subcommand_of_the_console_script_gives_its_help(name, capsys):
    with contextlib.suppress(SystemExit):
        console.main([name, "--help"])
    assert "usage" in capsys.readouterr().out


def test_data_folders_do_not_shadow_but_a_module_is_named(cli):
    for name in ("assets", "scenarios"):
        Path(name).mkdir()
    done = cli("twin", "run", "--duration", 0.1, "--json")
    assert (done.returncode, json.loads(done.stdout)["cycles"]) == (0, 9)
    Path("envs.py").touch()
    done = cli("twin.run")
    assert (done.returncode, "envs.py hides" in done.stderr, "console script" in done.stderr) == (2, True, True)


def test_a_trace_is_replaced_only_by_a_run_that_starts(cli):
    Path("trace.csv").write_text("mine\n" * 10**5)
    real = "--backend", "realman", "--host", "127.0.0.1:1", "--input", "scenario", "--record", "takes"
    refused = cli("twin.run", *real, "--trace", "trace.csv")
    assert "not confirmed" in refused.stderr
    assert "Dropped" not in refused.stderr
    assert Path("trace.csv").read_text() == "mine\n" * 10**5
    assert cli("twin.run", "--duration", 0.1, "--trace", "trace.csv").returncode == 0
    lines = Path("trace.csv").read_text().splitlines()
    assert (lines[0][:5], len(lines)) == ("t,arm", 10)
