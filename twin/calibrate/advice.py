"""What a calibrated arm would do on a bundled motion, at the rig's settings and at bolder ones. All in simulation."""

import contextlib
import itertools
from typing import NamedTuple

import numpy as np

from assets.base.errors import InputError, RunError
from assets.rig import Rig
from assets.servo import Servo
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from twin.control.loop import Loop
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import load_scenario
from twin.solvers.table import make_solvers

BOLDER = 2.0
_HEADER = """\
                             error mm      top speed     run-on after a lost link
speed_scale  max_lead_deg    RMS  worst    mm/s  deg/s     mm    deg"""
_STOP_WORDS = {
    True: "A slow stop halts this arm's passthrough, so it runs on like this only when no stop gets through.",
    False: "A slow stop does NOT halt this arm's passthrough, so expect this run-on after every stop.",
    None: "It is not known whether a slow stop halts this arm, so allow for this run-on after every stop.",
}


class Forecast(NamedTuple):
    """Millimetres are the TCP's, and degrees those of the joint that has most."""

    rms_mm: float
    worst_mm: float
    top_mm_s: float
    top_deg_s: float
    run_on_mm: float  # The arm goes on to the last command that it got. This is the worst moment to lose the link.
    run_on_deg: float


def forecast(rig: Rig, name: str, servo: Servo, speed_scale: float, max_lead_deg: float) -> Forecast:
    limits = rig.arm(name).limits.model_copy(update={"max_lead_deg": max_lead_deg})
    rig = rig.with_arm(name, servo=servo, speed_scale=speed_scale, limits=limits)
    scenario, kinematics = load_scenario(rig.demo, rig, name), Kinematics(rig.arm(name))
    with contextlib.closing(Arms("sim", name, rig)) as arms:
        loop = Loop(arms, make_solvers(arms))
        arms.reset({name: scenario.start_rad})
        cycles = itertools.islice(loop.run(ScenarioInput({name: scenario})), len(scenario.motion.poses))
        moved = [arm for cycle in cycles if (arm := cycle.arms[name]).command_rad is not None]
        if stop := arms.latch.holding(name):
            raise RunError(stop.reason)
    joints_rad, commands_rad = np.array([[arm.joints_rad, arm.command_rad] for arm in moved]).swapaxes(0, 1)
    tcp_mm, commanded_mm = (
        1000 * np.array([kinematics.tcp_pose(row)[:3] for row in rows]) for rows in (joints_rad, commands_rad)
    )
    errors_mm = 1000 * np.array([arm.error[0] for arm in moved if arm.error])
    return Forecast(
        rms_mm=np.sqrt(np.mean(errors_mm**2)),
        worst_mm=errors_mm.max(),
        top_mm_s=np.linalg.norm(np.diff(tcp_mm, axis=0), axis=1).max() * rig.rate_hz,
        top_deg_s=np.degrees(np.abs(np.diff(joints_rad, axis=0))).max() * rig.rate_hz,
        run_on_mm=np.linalg.norm(commanded_mm - tcp_mm, axis=1).max(),
        run_on_deg=np.degrees(np.abs(commands_rad - joints_rad)).max(),
    )


def advise(rig: Rig, name: str, servo: Servo, slow_stop_halts: bool | None) -> None:
    scale, lead_deg = rig.arm(name).hardware_speed_scale, rig.arm(name).limits.max_lead_deg
    higher = min(BOLDER * scale, 1.0)
    choices = dict.fromkeys([(scale, lead_deg), (higher, lead_deg), (higher, BOLDER * lead_deg)])
    try:
        forecasts = {choice: forecast(rig, name, servo, *choice) for choice in choices}
    except (InputError, RunError) as error:
        print(f"\nNo forecast, because '{rig.demo}' does not play on this rig: {error}")
        return
    print(f"\nWith this calibration, the simulated arm plays '{rig.demo}' like this:\n{_HEADER}")
    for choice, found in forecasts.items():
        row = "{:11g}  {:12g}  {:5.1f}  {:5.1f}  {:6.0f}  {:5.0f}  {:5.0f}  {:5.1f}".format(*choice, *found)
        print(row + "  (your settings)" * (choice == (scale, lead_deg)))
    print(_STOP_WORDS[slow_stop_halts])
