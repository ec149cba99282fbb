"""The real franky-control against the franky-sim server. The arm contract is in test_arm_contract.py."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.arms import Arms, Command
from envs.hardware import missing
from hw.arm import ArmError
from hw.franky.arm import FrankyArm, for_leader, range_margin_rad
from hw.franky.motion import ArmLink
from tests.franka import patient_rig
from tests.hands import until
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.doctor import command as doctor

IMPEDANCE = {"franky": {"motion": "impedance"}}
realtime = pytest.mark.realtime


def bound_addresses(process):
    """The local address of each of its sockets, as the kernel lists them."""
    inodes = {str(fd.readlink())[8:-1] for fd in Path(f"/proc/{process.pid}/fd").iterdir()}
    rows = [row.split() for kind in ("tcp", "udp") for row in Path(f"/proc/net/{kind}").read_text().splitlines()[1:]]
    return [bytes.fromhex(row[1][:8])[::-1] for row in rows if row[9] in inodes]


@pytest.mark.parametrize(
    ("rig", "host", "cause"),
    [
        (load_rig("default"), "127.0.0.1", "use --rig fr3"),
        (load_rig("fr3"), "", "no address"),
        (load_rig("fr3"), "127.0.0.1:1337", "ports are fixed"),
        (patient_rig({"tool": {"grip_force_n": 200}}), "127.0.0.1", "grip_force_n"),
    ],
)
def test_what_is_wrong_shows_before_anything_connects(rig, host, cause):
    (problem,) = missing("franky", rig, {"right": host})
    assert cause in problem


def test_a_leader_gets_the_impedance_motion_unless_the_rig_chose():
    led = for_leader(patient_rig({"servo": {"delay_s": 0.02, "lag_s": 0.01}}))
    assert (led.arm("right").franky.motion, led.arm("right").servo) == ("impedance", None)
    assert led.stated("arms.right.servo")
    assert for_leader(patient_rig({"franky": {"motion": "position"}})).arm("right").franky.motion == "position"


def test_the_bundled_leader_does_not_count_as_calibrated():
    with pytest.raises(InputError, match="no calibration"):
        run(RunOptions("franky", input="gello", device="leader", host="127.0.0.1", yes=True), load_rig("fr3"))


def test_braking_inside_the_margin_stays_under_the_speed_that_joint_2_may_have_near_its_end():
    margin_rad = range_margin_rad(load_rig("fr3").arm("right"), np.full(7, 0.65), np.full(7, 5.0))[1]
    left_rad = np.linspace(0, 0.5, 200)
    ours_rad_s = np.minimum(np.sqrt(2 * 5.0 * left_rad), 0.65)
    spare_rad_s = np.sqrt(2 * 2.585 * (left_rad + margin_rad)) - 0.25 - ours_rad_s
    assert -1e-9 < spare_rad_s.min() < 0.01


@realtime
def test_a_scenario_runs_at_a_tenth_of_the_dynamics_and_the_server_stays_on_loopback(serve):
    server, host = serve("franky")
    with contextlib.closing(Arms("franky", rig=patient_rig(), host=host)) as arms:
        arms.reset()
        addresses = bound_addresses(server)
        np.testing.assert_allclose(arms.limits["right"].speed_rad_s, 0.8 * np.array([0.2175] * 4 + [0.261] * 3))
        np.testing.assert_allclose(arms.limits["right"].acceleration_rad_s2, 0.08 * np.array([9.99, 7.5, *[9.99] * 5]))
    assert len(addresses) == 6
    assert {address[0] for address in addresses} == {127}

    Path("nudge.yaml").write_text("steps: [{move: {by_m: [0.01, 0.02, 0], seconds: 1}}, {hold: 0.5}]")
    options = RunOptions("franky", input="scenario", scenario="nudge.yaml", host=host, yes=True, trace=Path("t.csv"))
    summary = run(options, patient_rig())
    assert [stop.reason for stop in summary.stops] == ["the end of the scenario"]
    assert np.ptp(np.genfromtxt("t.csv", delimiter=",", names=True)["q1"]) > 0.01


@realtime
def test_at_full_dynamics_franky_plans_within_the_fr3s_limits(serve):
    link = ArmLink(patient_rig({"franky": {"dynamics_factor": 1}}).arm("right"), serve("franky")[1])
    robot = link._connect()
    assert (robot.joint_velocity_limit.get() <= [2.62] * 4 + [5.26, 4.18, 5.26]).all()
    assert robot.joint_acceleration_limit.get().max() <= 10
    assert robot.joint_jerk_limit.get().max() <= 5000


@realtime
def test_the_doctor_compares_the_rig_with_the_arm_and_a_wrong_mass_keeps_it_from_going_soft(serve, capsys):
    host = serve("franky")[1]
    Path("rig.yaml").write_text(
        "extends: fr3\ncommand_timeout_s: 2\narms: {right: {tool: {tcp: [0, 0, 0.12, 0, 0, 0, 1]}}}"
    )
    assert doctor.main(["--host", host, "--json"]) == 1
    findings = {each["text"]: each["level"] for each in json.loads(capsys.readouterr().out)}
    assert findings["our flange pose and the controller's differ by 0.0 mm and 0.00 degrees"] == "ok"
    assert findings["the rig's tool and the controller's differ by 16.6 mm and 45.00 degrees"] == "fail"
    assert findings["the hand opens to 80 mm"] == "ok"

    arm = FrankyArm(patient_rig(IMPEDANCE | {"tool": {"mass_kg": 1.5}}), "right", host)
    with contextlib.closing(arm), pytest.raises(ArmError, match=r"compensates 0\.73 kg"):
        arm.connect()


@realtime
@pytest.mark.parametrize(
    ("fault", "right", "cause"),
    [
        ("reflex", IMPEDANCE, "cartesian_reflex"),
        ("user-stop", {}, "user stop"),
        ("silence", {}, "lost the link to the "),
    ],
)
def test_a_fault_ends_the_run_and_is_named(serve, fault, right, cause):
    host = serve("franky", "--fault", fault, "--fault-after", 0.3)[1]
    summary = run(RunOptions("franky", input="scenario", host=host, yes=True), patient_rig(right))
    assert summary.exit_code == 1
    assert cause in summary.ended_by.lower()
    assert len(summary.stops) == 1
    if fault != "silence":  # Nothing was cleared behind the user's back.
        with pytest.raises(ArmError, match=cause):
            Arms("franky", rig=patient_rig(), host=host).reset()


@realtime
def test_a_reconnect_clears_a_reflex_that_was_shown(serve):
    host = serve("franky", "--fault", "reflex", "--fault-after", 0.1)[1]
    with contextlib.closing(Arms("franky", rig=patient_rig(), host=host)) as arms:
        arms.reset()
        hold = {"right": Command(arms.states["right"].joints_rad)}
        until(lambda: (arms.send(hold), arms.finish_cycle(), arms.trouble)[-1])
        assert "reflex" in arms.unchecked
        arms.reconnect()
        assert not arms.trouble and not arms.send(hold)


@realtime
def test_bad_commands_are_refused_a_hard_stop_holds_and_nothing_waits_for_a_frozen_arm(serve):
    server, host = serve("franky")
    with contextlib.closing(FrankyArm(patient_rig(), "right", host)) as arm:
        arm.connect()
        start_rad = arm.read().joints_rad
        for bad_rad in (start_rad[:6], start_rad * np.nan, start_rad + 0.5):
            with pytest.raises(ArmError, match="7 finite joints"):
                arm.send(bad_rad)
        arm.send(start_rad + 0.17)
        until(lambda: arm.read().joints_rad[0] > 0.005)
        arm.hard_stop()
        time.sleep(1)
        assert arm.read().joints_rad[0] < 0.15

        server.send_signal(signal.SIGSTOP)
        arm.grip(0.0)
        arm.send(arm.read().joints_rad)
        arm.slow_stop()
        assert arm.latest() is not None
        server.kill()
        with pytest.raises(ArmError, match="lost the link"):
            until(lambda: not arm.read())


SWAYING = """
import sys, time, numpy as np
from hw.franky.arm import FrankyArm
from tests.franka import patient_rig
arm = FrankyArm(patient_rig(), "right", sys.argv[1])
arm.connect()
start_rad = arm.read().joints_rad
for step in range(150):
    arm.send(start_rad + 0.05 * np.sin(step / 30))
    time.sleep(0.011)
    print(np.abs(arm.read().joints_rad - start_rad).max(), flush=True)
arm.close()
"""


@realtime
def test_the_emulated_arm_does_not_run_away_from_a_client_that_stalls(serve):
    line, root = [sys.executable, "-c", SWAYING, serve("franky")[1]], Path(__file__).parents[2]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=root) as client:
        away_rad = [float(client.stdout.readline())]
        while client.poll() is None:
            for sent in (signal.SIGSTOP, signal.SIGCONT):
                client.send_signal(sent)
                time.sleep(0.015)
        away_rad += map(float, client.stdout)
    assert len(away_rad) == 150
    assert 0.002 < max(away_rad) < 0.07  # How far it follows depends on the speed of this computer.
