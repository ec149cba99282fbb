"""`python -m experiments.bench_realman`: the RealMan backend's figures, through the vendor's SDK and the emulator."""

import contextlib
import functools
import io
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from assets.base.errors import check_range
from assets.base.poses import pose_error
from assets.base.schema import Array
from assets.rig import Rig
from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS, Servo
from assets.settings.gripper import GripperSettings
from envs.arms import Arms
from envs.plant import Pacer
from envs.safety.causes import StopKind
from experiments.hand_motions import hand_motions
from experiments.holds import bundled_holds, random_holds, within_tolerance
from experiments.measuring import LAP_S, lateness, report, served
from experiments.replay import errors_mm_deg, play_rows
from hw.realman.link import Link
from twin.app import runner
from twin.app.options import RunOptions
from twin.calibrate import servo as calibration
from twin.calibrate.servo_fit import fit_joint
from twin.control.cycle import Cycle, Observer, State
from twin.control.loop import Loop
from twin.scenario.loader import Scenario, load_scenario
from twin.shell.cli import command
from twin.solvers.table import make_solvers

Part = Literal["calibration", "holds", "path", "slow-path", "stop", "soak"]
MAX_GROWTH_MB = 2.0
MAX_PATH_MM, MAX_SLOW_PATH_MM = 2.0, 3.0
MAX_LAG_SHARE = 0.15
MAX_FEEDBACK_AGE_MS = 15.0
RELEASED_FAULTS: tuple[str, ...] = (
    "silence",
    "late",
    "garbled",
    "short",
    "deaf",
    "close",
    "reset",
    "controller-error",
    "joint-error",
)
RELEASED_FAULTS += ("power-off", "gripper-offline", "frozen", "ignore-stop")
GRIPPERS = {
    "left": GripperSettings(driver="realman"),
    "right": GripperSettings(driver="omnipicker", speed=1, force=0.3),
}


@dataclass(frozen=True)
class Options:
    """Measure the RealMan backend against emulators. Exits with 1 if a figure misses its target."""

    parts: tuple[Part, ...] = ("calibration", "holds", "path", "slow-path", "stop", "soak")
    """What to measure."""
    seconds: float = 600.0
    """The length of the two-arm soak."""
    holds: int = 10
    """Seeded random holds per arm, besides the bundled ones."""
    scenarios: tuple[Path, ...] = ()
    """For slow-path. Unset: synthetic hand motions."""
    stops: int = 5
    """Trials of the stop after each fault."""
    baseline: Path | None = None
    """An older checkout. Its stops are timed too, against its own emulator."""


emulator = functools.partial(served, "realman", "--rig", "default")


def calibrate(preset: str) -> Servo:
    with emulator("--servo", preset) as host, contextlib.redirect_stderr(io.StringIO()):
        options = calibration.Options(host=host, skip_stop_test=True, yes=True)
        recording = calibration.record(options, full_speed(None, scale=None)).recording
    fits = [fit for joint in range(recording.measured_rad.shape[1]) if (fit := fit_joint(recording, joint))]
    return Servo(delay_s=tuple(fit.delay_s for fit in fits), lag_s=tuple(fit.lag_s for fit in fits))


def full_speed(servo: Servo | None, scale: float | None = 1.0) -> Rig:
    """The default rig, as a user would state it after a calibration."""
    stated = {"speed_scale": scale, "servo": servo and servo.model_dump()}
    arms = {name: stated | {"mount": config.mount} for name, config in load_rig("default").arms.items()}
    return load_rig("default", {"arms": arms})


def measure_calibration(_: Options, rig: Rig) -> bool:
    met = True
    for preset, found in (("fast", rig.arm("right").servo), ("slow", calibrate("slow"))):
        assert found
        true = SERVO_PRESETS[preset]
        delay_s = np.abs(np.subtract(found.delay_s, true.delay_s)).max()
        lag_share = np.abs(np.divide(found.lag_s, true.lag_s) - 1).max()
        text = f"calibration, {preset}: worst joint's delay off by {1000 * delay_s:.1f} ms, lag by {lag_share:.1%}"
        met &= report(delay_s <= rig.dt_s and lag_share <= MAX_LAG_SHARE, text)
    return met


def tcp_path(arms: Arms, arm: str, scenario: Scenario) -> Array:
    """The measured TCP at the end of each cycle. Through the emulator, the joints are MuJoCo's."""
    with contextlib.closing(arms):
        loop = Loop(arms, make_solvers(arms))
        arms.reset({arm: scenario.start_rad})
        cycles = [cycle.arms[arm] for cycle in play_rows(loop, arm, scenario)]
        if any(cycle.state is State.HOLDING for cycle in cycles):
            raise SystemExit(f"MISS  {scenario.path}: the solver failed")
        if arms.latch.history:
            raise SystemExit(f"MISS  {scenario.path}: stopped by {arms.latch.history[0].reason}")
        return np.array([*(cycle.tcp_pose for cycle in cycles[1:]), loop.views()[arm].tcp_pose])


def emulated_path(rig: Rig, arm: str, scenario: Scenario, *options: str) -> Array:
    with emulator("--arm", arm, *options, "--start-deg", *np.degrees(scenario.start_rad).round(4)) as host:
        return tcp_path(Arms("realman", arm, rig, host=host), arm, scenario)


def measure_holds(options: Options, rig: Rig) -> bool:
    met = True
    for arm in rig.arms:
        holds = [*bundled_holds(rig, arm), *random_holds(rig, arm, options.holds)]
        errors = np.vstack(
            [errors_mm_deg(each.motion.poses, emulated_path(rig, arm, each))[checks] for each, checks in holds]
        )
        worst_mm, worst_deg = errors.max(axis=0)
        text = f"holds, {arm}: the worst of {len(errors)} is {worst_mm:.2f} mm and {worst_deg:.2f}°"
        met &= report(bool(within_tolerance(errors).all()), text)
    return met


def measure_path(_: Options, rig: Rig) -> bool:
    scenario = load_scenario(rig.demo, rig, "right")
    simulated = tcp_path(Arms(rig="default", servo="fast"), "right", scenario)
    rms_mm = 1000 * np.sqrt(np.mean(pose_error(simulated, emulated_path(rig, "right", scenario))[0] ** 2))
    return report(rms_mm <= MAX_PATH_MM, f"path: the demo in simulation and through the emulator, {rms_mm:.2f} mm RMS")


def measure_slow_path(options: Options, _: Rig) -> bool:
    rig, misses_mm = full_speed(calibrate("slow")), []
    found = [load_scenario(path, rig, "right") for path in options.scenarios]
    for scenario in found or hand_motions(rig, "right", "careful", 2):
        simulated = tcp_path(Arms(rig=rig), "right", scenario)
        distances_m, _turns = pose_error(simulated, emulated_path(rig, "right", scenario, "--servo", "slow"))
        misses_mm.append(round(1000 * float(np.sqrt(np.mean(distances_m**2))), 2))
    return report(
        max(misses_mm) <= MAX_SLOW_PATH_MM, f"slow path: one rig in simulation and emulated, {misses_mm} mm RMS"
    )


def _stop_times_ms(checkout: Path, faults: Sequence[str], trials: int, *options: str) -> dict[str, list[float]]:
    line = [sys.executable, str(Path(__file__).with_name("fault_times.py")), str(trials), ",".join(faults), *options]
    printed = subprocess.check_output(line, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout.resolve())})
    times_ms: dict[str, list[float]] = json.loads(printed.splitlines()[-1])
    return times_ms


def measure_stop(options: Options, rig: Rig) -> bool:
    """Faults are seen once a cycle, so a median less than one cycle after the baseline's is no later."""
    met = True
    for fault in (*RELEASED_FAULTS, "emergency-stop"):
        ours = _stop_times_ms(Path(__file__).parents[1], [fault], options.stops, "--push-port", "0")[fault]
        text = f"stop, {fault}: {np.median(ours):.0f} ms median, {np.max(ours):.0f} ms at worst"
        in_time = bool(np.isfinite(ours).all())
        if options.baseline and fault in RELEASED_FAULTS:
            theirs = _stop_times_ms(options.baseline, [fault], options.stops)[fault]
            text += f"; the baseline has {np.median(theirs):.0f} and {np.max(theirs):.0f} ms"
            in_time &= bool(np.median(ours) <= np.median(theirs) + 1000 * rig.dt_s)
        met &= report(in_time, text)
    return met


def _memory_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


class _Sends(Observer):
    """When each cycle's commands were out, its feedback, and the memory a fifth of the way in and at the end."""

    def __init__(self, count: int) -> None:
        self.times_s, self.memory_mb = np.full(count, np.nan), list[float]()
        self.ages_s, self.openings = np.full((2, count, len(GRIPPERS)), np.nan)

    def observe(self, cycle: Cycle) -> None:
        self.times_s[cycle.index] = cycle.now_s + cycle.sent_after_s
        self.ages_s[cycle.index] = [arm.feedback_age_s for arm in cycle.arms.values()]
        self.openings[cycle.index] = [arm.gripper for arm in cycle.arms.values()]
        if cycle.index in (len(self.times_s) // 5, len(self.times_s) - 1):
            self.memory_mb.append(_memory_mb())


def _jitter(times_s: Array, dt_s: float) -> str:
    median, p99, worst = 1000 * np.nanpercentile(np.abs(np.diff(times_s) - dt_s), [50, 99, 100])
    return f"period jitter {median:.2f} ms median, {p99:.2f} ms p99, {worst:.1f} ms worst"


def _bare_loop(rig: Rig, hosts: Sequence[str], seconds: float) -> str:
    """The same pacing and the same SDK call on both arms, and nothing else."""
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(contextlib.closing(Link(host, rig.command_timeout_s))) for host in hosts]
        held: list[tuple[Link, Any]] = [(link, link.call("get_joint_degree")) for link in links]
        pacer, times_s = Pacer(rig.dt_s), np.empty(round(seconds * rig.rate_hz))
        for index in range(len(times_s)):
            for link, joints_deg in held:
                link.call("movej_canfd", joints_deg, False)
            times_s[index] = time.monotonic()
            pacer.wait()
    return f"{pacer.late_cycles} of {len(times_s)} cycles late; {_jitter(times_s, rig.dt_s)}"


def _write_soak(path: Path, seconds: float) -> None:
    """Circles. The gripper closes for one, and opens for the next."""
    lap = {"circle": {"radius_m": 0.05, "plane": "yz", "seconds": LAP_S}}
    steps = [{"gripper": 0}, lap, {"gripper": 1}, lap] * math.ceil(seconds / LAP_S / 2)
    path.write_text(json.dumps({"steps": steps}))


def _report_link(sends: _Sends, stops: int) -> bool:
    median, p99, worst = 1000 * np.nanpercentile(sends.ages_s, [50, 99, 100])
    closings = (np.diff((sends.openings < 0.5).astype(int), axis=0) > 0).sum(axis=0)
    met = report(not stops, f"soak, false stops: {stops}")
    met &= report(bool(closings.all()), f"soak, grippers: seen to close {closings[0]} and {closings[1]} times")
    age = f"soak, feedback age: {median:.1f} ms median, {p99:.1f} ms p99, {worst:.1f} ms worst"
    return met & report(p99 < MAX_FEEDBACK_AGE_MS, age)


def measure_soak(options: Options, rig: Rig) -> bool:
    for name, gripper in GRIPPERS.items():
        rig = rig.with_arm(name, tool=rig.arm(name).tool.model_copy(update={"gripper": gripper}))
    sends = _Sends(round(options.seconds * rig.rate_hz))
    with (
        emulator("--arm", "left") as left,
        emulator("--arm", "right") as right,
        tempfile.NamedTemporaryFile("w", suffix=".yaml") as file,
    ):
        _write_soak(Path(file.name), options.seconds)
        duration_s = (len(sends.times_s) - 0.5) * rig.dt_s
        run = RunOptions(
            "realman", "both", "scenario", file.name, host=f"{left},{right}", duration=duration_s, yes=True
        )
        with contextlib.redirect_stderr(io.StringIO()):
            summary = runner.run(run, rig, [sends])
        bare = _bare_loop(rig, (left, right), min(options.seconds, 60))
    link_met = _report_link(sends, len({stop.t_s for stop in summary.stops if stop.kind is not StopKind.ENDED}))
    if summary.exit_code:
        return report(False, f"soak: ended after {summary.duration_s:.0f} s by {summary.ended_by}")
    if any(arm.failed_solves for arm in summary.arms.values()):
        return report(False, "soak: the solver failed")
    met, late = lateness(summary.late_cycles, summary.cycles)
    report(met, f"soak, two arms: {late}; {_jitter(sends.times_s, rig.dt_s)}")
    print(f"      bare SDK loop: {bare}")
    early_mb, last_mb = sends.memory_mb
    memory = f"soak, memory: {early_mb:.1f} MB, then {last_mb:.1f} MB"
    return link_met & met & report(last_mb - early_mb <= MAX_GROWTH_MB, memory)


MEASURES: dict[Part, Callable[[Options, Rig], bool]] = {
    "calibration": measure_calibration,
    "holds": measure_holds,
    "path": measure_path,
    "slow-path": measure_slow_path,
    "stop": measure_stop,
    "soak": measure_soak,
}


def benchmark(options: Options) -> int:
    check_range("--seconds", options.seconds, 1, 7200)
    check_range("--holds", options.holds, 0)
    check_range("--stops", options.stops, 1)
    rig = full_speed(calibrate("fast"))
    results = [MEASURES[part](options, rig) for part in options.parts]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(command(Options, benchmark, "python -m experiments.bench_realman"))
