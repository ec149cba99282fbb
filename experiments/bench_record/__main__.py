"""`python -m experiments.bench_record`: what recording costs the loop and the operator, and what a kill costs."""

import contextlib
import json
import random
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.rig_file import load_rig
from experiments.bench_record.day import record_day, time_listing
from experiments.bench_record.kills import VICTIMS, kill_once
from experiments.bench_record.terminal_run import TerminalRun
from experiments.bench_record.writers import time_lerobot, time_ours
from experiments.measuring import lateness, report, served, timed, write_circles
from hw.emulators.camera import CameraServer
from twin.app import runner
from twin.app.options import RunOptions
from twin.export.command import export
from twin.export.options import ExportOptions
from twin.shell.cli import command

Part = Literal["sim", "streams", "memory", "day", "listing", "kills", "writer"]
Figures = Iterator[tuple[bool, str]]  # Each with whether it meets its goal.
MAX_NEXT_TAKE_S, MAX_LOST_S, MAX_WRITER_RATIO = 0.5, 1.0, 0.5
MAX_GROWTH_PERCENT = 2.0  # What the allocator varies by.
TAKE_S = 15.0
MAX_LISTING_S = 2.0


@dataclass(frozen=True)
class Options:
    """Measure the recorder. Exits with 1 when a figure misses its goal."""

    parts: tuple[Part, ...] = ("sim", "streams", "memory", "day", "listing", "kills")
    """sim and streams record on the wall clock, from rendered cameras and from an emulated arm and cameras."""
    seconds: float = 60.0
    """Of each wall-clock run, and of the shorter of the two takes whose memory is compared."""
    takes: int = 200
    """Of the part day, all in one run."""
    listed: int = 2000
    """How many takes twin.takes lists."""
    kills: int = 50
    """How many runs to kill."""
    lerobot: Path = Path(sys.executable)
    """For the part writer: the Python of an environment with LeRobot 0.6."""


def _takes(folder: Path, seconds: float, *args: object) -> Figures:
    waits_s, count = [], max(2, round(seconds / TAKE_S))
    with TerminalRun(folder, "--cameras", *args) as run:
        for take in range(count):
            asked_s = time.monotonic()
            run.press(" " if take else "")
            run.start_take()
            waits_s.append(time.monotonic() - asked_s)
            run.jog(seconds / count)
        run.process.send_signal(signal.SIGINT)
        summary = json.loads(run.finish())
    saved = [line for line in run.lines if line.startswith("Saved")]
    dropped, stale = (sum(map(int, re.findall(rf"{word} (\d+)", " ".join(saved)))) for word in ("dropped", "late"))
    yield lateness(summary["late_cycles"], summary["cycles"])
    yield max(waits_s) < MAX_NEXT_TAKE_S, f"next take on disk at most {max(waits_s):.3f} s after the key"
    yield len(saved) == count, f"{len(saved)} of {count} takes saved; {dropped} images dropped, {stale} late"


def sim(options: Options, scratch: Path) -> Figures:
    return _takes(scratch, options.seconds, "--task", "tomato")


def streams(options: Options, scratch: Path) -> Figures:
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(served("realman"))
        cameras = {
            name: {"device": stack.enter_context(contextlib.closing(CameraServer(camera.shape))).url}
            for name, camera in load_rig("default").cameras.items()
        }
        (rig := scratch / "rig.yaml").write_text(json.dumps({"cameras": cameras}))
        yield from _takes(scratch, options.seconds, "--backend", "realman", "--host", host, "--rig", rig, "--yes")


def memory(options: Options, scratch: Path) -> Figures:
    # Both takes play the same scenario, so only their length differs.
    take = "--scenario", write_circles(scratch / "long.yaml", 10 * options.seconds), "--cameras", "--record", scratch
    short_mb, long_mb = (timed("twin.run", *take, "--duration", n * options.seconds).megabytes for n in (1, 10))
    text = f"peak {short_mb:.0f} MB for a take of {options.seconds:g} s, {long_mb:.0f} MB for ten times that"
    yield long_mb <= short_mb * (1 + MAX_GROWTH_PERCENT / 100), text


def day(options: Options, scratch: Path) -> Figures:
    saved, early_mb, late_mb = record_day(scratch, options.takes)
    yield saved == options.takes, f"{saved} of {options.takes} takes saved in one run"
    text = f"peak {early_mb:.0f} MB after a tenth of them, {late_mb:.0f} MB after all"
    yield late_mb <= early_mb * (1 + MAX_GROWTH_PERCENT / 100), text


def listing(options: Options, scratch: Path) -> Figures:
    seconds = time_listing(scratch, options.listed)
    yield seconds < MAX_LISTING_S, f"twin.takes listed {options.listed} takes in {seconds:.2f} s"


def kills(options: Options, scratch: Path) -> Figures:
    rng = random.Random(0)
    done = [kill_once(scratch, VICTIMS[count % len(VICTIMS)], rng, "--cameras") for count in range(options.kills)]
    lost_s = [kill.lost_s for kill in done if kill.lost_s is not None]
    saving, worst_s = sum(kill.saving for kill in done), max(lost_s, default=0)
    yield True, f"{len(done)} kills, {saving} of them just after a stop: no saved episode harmed, each next run resumed"
    yield worst_s < MAX_LOST_S, f"{len(lost_s)} takes long enough to keep lost at most their last {worst_s:.2f} s"
    slowest_s = max(kill.reported_s for kill in done)
    yield slowest_s < MAX_LOST_S, f"every run had ended {slowest_s:.2f} s after its kill"


def writer(options: Options, scratch: Path) -> Figures:
    rig = load_rig("default")
    for seed in range(5):
        runner.run(RunOptions(input="picker", seed=seed, cameras=True, record=scratch / "picks"), rig)
    export(ExportOptions((scratch / "picks",), scratch / "act", "act"))
    ours_s = time_ours(scratch / "act", scratch, rig)
    for mode in ("default", "streaming"):
        theirs_s = time_lerobot(scratch / "act", scratch, options.lerobot, mode)
        text = f"ours {ours_s:.1f} s, LeRobot's {mode} writer {theirs_s:.1f} s: ratio {ours_s / theirs_s:.2f}"
        yield ours_s <= MAX_WRITER_RATIO * theirs_s, text


def bench(options: Options) -> int:
    parts = {part.__name__: part for part in (sim, streams, memory, day, listing, kills, writer)}
    missed = False
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            for met, text in parts[name](options, Path(scratch)):
                missed |= not report(met, f"{name}: {text}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(command(Options, bench, "experiments.bench_record"))
