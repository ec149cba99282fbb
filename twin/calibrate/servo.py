"""`twin.calibrate servo`: measures how far an arm's joints trail their commands."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import yaml

from assets.base.errors import InputError, RunError, check_range
from assets.base.schema import Array
from assets.rig import Rig
from assets.rig_file import load_rig
from assets.servo import Calibration, Servo
from envs.arms import Arms
from envs.hardware import HardwarePlant, backend_of
from twin.app.preflight import assumptions
from twin.calibrate.advice import advise
from twin.calibrate.servo_fit import MIN_TRAVEL_DEG, JointFit, Recording, fit_joint, plot_fits
from twin.calibrate.servo_trace import read_trace
from twin.calibrate.slow_stop import StopTest
from twin.control.cycle import Input, Request, Tick
from twin.control.loop import Loop
from twin.shell.cli import command, confirm
from twin.shell.terminal import Signals, key_reader
from twin.solvers.table import make_solvers

MAX_AMPLITUDE_DEG = 4.0  # From one side to the other stays inside the default lead limit.
# Seconds, and the side to be on. Quick reversals tell a short delay from a short lag; long holds show a long lag.
PATTERN = ((0.2, 0), (1.0, 1), (1.0, -1), *[(0.25, 1), (0.25, -1)] * 6, (1.2, 0))


@dataclass(frozen=True)
class Options:
    """Swing every joint a little, fit each one's delay and lag, and save them as a file for the rig's `servo:`."""

    backend: Literal["realman", "franky"] | None = None
    """The make of the arm. Unset: by the rig's robot."""
    arm: Literal["left", "right"] = "right"
    """Which of the rig's arms."""
    rig: str | None = None
    """A rig file or a bundled rig's name."""
    host: str | None = None
    """HOST[:PORT] of the arm. Unset: the rig's."""
    trace: Path | None = None
    """Fit this trace of an earlier run, and move nothing."""
    out: Path | None = None
    """The YAML file to write; the plot goes beside it. Unset: servo_ARM.yaml."""
    amplitude_deg: float = 2.0
    """How far each joint swings to either side."""
    skip_stop_test: bool = False
    """Leave out the small move that tells whether a slow stop halts a RealMan arm."""
    skip_advice: bool = False
    """Do not simulate what this arm would do on the rig's demo."""
    yes: bool = False
    """Move without asking."""


class _Swings(Input):
    def __init__(self, name: str, amplitude_deg: float, rate_hz: float) -> None:
        self._name, self._amplitude_rad = name, np.radians(amplitude_deg)
        self.sides = [side for seconds, side in PATTERN for _ in range(round(seconds * rate_hz))]
        self._middle_rad: Array | None = None

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        arm = tick.arms[self._name]
        if arm.stop:
            raise RunError(arm.stop.reason)
        if tick.index == len(self.sides):
            return None
        self._middle_rad = arm.command_rad if self._middle_rad is None else self._middle_rad
        # Neighbours swing opposite ways, so that the tool moves less than if their turns added up.
        swing_rad = self._amplitude_rad * np.resize([1, 1, -1, -1], len(self._middle_rad))
        return {self._name: Request(True, joints_rad=self._middle_rad + self.sides[tick.index] * swing_rad)}


class Measured(NamedTuple):
    recording: Recording
    slow_stop_halts: bool | None = None
    failure: str = ""  # What cut the stop test short. The swings before it still count.


def _test_stop(loop: Loop, test: StopTest, name: str) -> tuple[bool | None, str]:
    try:
        for _ in loop.run(test):
            pass
    except RunError as error:
        plant = loop.arms.plant
        needed_hard_stop = isinstance(plant, HardwarePlant) and plant.arms[name].alarm
        return False if needed_hard_stop else test.halts, str(error)
    return test.halts, ""


def record(options: Options, rig: Rig) -> Measured:
    name, swings = options.arm, _Swings(options.arm, options.amplitude_deg, rig.rate_hz)
    # An old calibration may be what is wrong, and would get the arm stopped for straying from it.
    driven = Arms(options.backend or backend_of(rig, name), name, rig.with_arm(name, servo=None), host=options.host)
    tests_stop = not options.skip_stop_test and driven.backend == "realman"
    halts, failure = None, ""
    with Signals() as signals:
        try:
            what = f"Every joint will swing {options.amplitude_deg:g} degrees to each side of where it is, for "
            what += f"{len(swings.sides) * rig.dt_s:.0f} s. X, Esc or Ctrl-C stops it. Keep the emergency stop in hand."
            if tests_stop:
                what += (
                    f"\nThen the last joint turns {options.amplitude_deg:g} degrees, gets a slow stop while it "
                    "moves, and turns back. --skip-stop-test leaves that out."
                )
            confirm(f"{what}\n{assumptions(driven.rig, driven.hosts)}", options.yes)
            solvers = make_solvers(driven)
            driven.reset()
            with key_reader() as read_keys:
                loop = Loop(driven, solvers, read_keys=read_keys)
                cycles = list(loop.run(swings))
                if tests_stop:
                    test = StopTest(name, loop.views()[name].command_rad, options.amplitude_deg, rig.dt_s)
                    halts, failure = _test_stop(loop, test, name)
        finally:
            signals.defer()
            driven.close()
    arms = [cycle.arms[name] for cycle in cycles]
    recording = Recording(
        np.array([cycle.now_s + cycle.sent_after_s for cycle in cycles]),
        np.array([arm.command_rad for arm in arms]),
        np.array([cycle.now_s - arm.feedback_age_s for cycle, arm in zip(cycles, arms, strict=True)]),
        np.array([arm.joints_rad for arm in arms]),
    )
    return Measured(recording, halts, failure)


def _report(fits: Mapping[int, JointFit], count: int) -> dict[str, list[float]]:
    """Prints the table, and gives the file's content."""
    times_s = np.tile(np.median([fit[:2] for fit in fits.values()], axis=0), (count, 1))
    print("joint  delay ms  lag ms  error deg RMS")
    for joint in range(count):
        note = "hardly moved: the median of the others"
        if fit := fits.get(joint):
            times_s[joint], note = fit[:2], f"{fit.error_deg:.3f}"
        print(f"{joint + 1:>5}  {1000 * times_s[joint, 0]:8.1f}  {1000 * times_s[joint, 1]:6.1f}  {note}")
    return dict(zip(("delay_s", "lag_s"), times_s.T.round(4).tolist(), strict=True))


def calibrate(options: Options) -> int:
    rig, out = load_rig(options.rig), options.out or Path(f"servo_{options.arm}.yaml")
    count = len(rig.arm(options.arm).robot.joints)
    check_range("--amplitude-deg", options.amplitude_deg, MIN_TRAVEL_DEG, MAX_AMPLITUDE_DEG)
    if out.suffix not in (".yaml", ".yml") or not os.access(out.parent, os.W_OK):
        raise InputError(f"{out}: --out: cannot be written; name a .yaml file in a folder that exists")
    plot = out.with_suffix(".png")
    if out.exists():
        raise InputError(f"{out}: exists, and a rig may be using it; choose another --out, or delete it")

    measured = Measured(read_trace(options.trace, options.arm, count)) if options.trace else record(options, rig)
    fits = {joint: fit for joint in range(count) if (fit := fit_joint(measured.recording, joint))}
    if not fits:
        raise RunError(
            f"no joint was sent as far as {MIN_TRAVEL_DEG:g} degree; use a larger motion, away from obstacles"
        )
    plot_fits(fits, plot)
    for joint, fit in fits.items():
        if not fit.trusted:
            raise RunError(
                f"joint {joint + 1} does not act like a delay and a lag ({fit.error_deg:.2f} degrees RMS), so nothing "
                f"was saved; look at {plot}, and check that the joint moves freely"
            )
    servo = Servo.model_validate(_report(fits, count))
    calibration = Calibration(delay_s=servo.delay_s, lag_s=servo.lag_s, slow_stop_halts=measured.slow_stop_halts)
    content = calibration.model_dump(mode="json", exclude_none=True)
    out.write_text(yaml.safe_dump(content, default_flow_style=None), encoding="utf-8")
    print(f"Saved {out} and {plot}. It takes effect once your rig file has:")
    print(yaml.safe_dump({"arms": {options.arm: {"servo": str(out.absolute())}}}), end="", flush=True)
    if measured.failure:
        raise RunError(f"the calibration is saved, but its stop test ended early: {measured.failure}")
    if not options.skip_advice:
        advise(rig, options.arm, servo, measured.slow_stop_halts)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, calibrate, "twin calibrate servo", argv)
