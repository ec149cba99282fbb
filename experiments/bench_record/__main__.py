"""`python -m experiments.bench_record`: what recording costs the loop and the operator, and what a kill costs."""

import contextlib
import json
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.errors import RunError
from assets.rig_file import load_rig
from experiments.bench_record.kills import VICTIMS, kill_once
from experiments.bench_record.terminal_run import TerminalRun, children
from experiments.bench_record.writers import time_lerobot, time_ours
from experiments.serving import served
from hw.emulators.camera import CameraServer
from twin import runner
from twin.cli import command
from twin.export import ExportOptions, export
from twin.options import RunOptions

Part = Literal["sim", "streams", "memory", "kills", "writer"]
Figures = Iterator[tuple[str, bool]]  # Each with whether it meets its goal.
MAX_LATE_PERCENT, MAX_NEXT_TAKE_S, MAX_LOST_S, MAX_WRITER_RATIO = 0.1, 0.5, 1.0, 0.5
MAX_GROWTH_PERCENT = 2.0  # What the allocator varies by.
TAKE_S = 15.0


@dataclass(frozen=True)
class Options:
    """Measure the recorder. Exits with 1 when a figure misses its goal."""

    parts: tuple[Part, ...] = ("sim", "streams", "memory", "kills")
    """sim and streams record on the wall clock, from rendered cameras and from an emulated arm and cameras."""
    seconds: float = 60.0
    """Of each wall-clock run, and of the shorter of the two takes whose memory is compared."""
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
    late, cycles = summary["late_cycles"], summary["cycles"]
    saved = [line for line in run.lines if line.startswith("Saved")]
    dropped, stale = (sum(map(int, re.findall(rf"{word} (\d+)", " ".join(saved)))) for word in ("dropped", "late"))
    yield f"{late} of {cycles} cycles late ({100 * late / cycles:.3f}%)", 100 * late < MAX_LATE_PERCENT * cycles
    yield f"next take on disk at most {max(waits_s):.3f} s after the key", max(waits_s) < MAX_NEXT_TAKE_S
    yield f"{len(saved)} of {count} takes saved; {dropped} images dropped, {stale} late", len(saved) == count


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


def _peak_mb(scratch: Path, seconds: float) -> float:
    """Of the loop and its workers together. Both takes play the same scenario, so only their length differs."""
    args = ["--scenario", scratch / "long.yaml", "--duration", str(seconds), "--cameras", "--record", scratch]
    peaks_kb: dict[int, int] = {}
    with subprocess.Popen([sys.executable, "-m", "twin.run", *map(str, args)], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError):
                for pid in (run.pid, *children(run.pid)):
                    for peak_kb in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                        peaks_kb[pid] = int(peak_kb)
            time.sleep(0.01)
    if run.returncode:
        raise RunError("the long take failed")
    return sum(peaks_kb.values()) / 1024


def memory(options: Options, scratch: Path) -> Figures:
    circle = {"seconds": 10 * options.seconds, "radius_m": 0.05, "turns": round(options.seconds) + 1}
    (scratch / "long.yaml").write_text(json.dumps({"steps": [{"circle": circle}]}))
    short_mb, long_mb = (_peak_mb(scratch, factor * options.seconds) for factor in (1, 10))
    text = f"peak {short_mb:.0f} MB for a take of {options.seconds:g} s, {long_mb:.0f} MB for ten times that"
    yield text, long_mb <= short_mb * (1 + MAX_GROWTH_PERCENT / 100)


def kills(options: Options, scratch: Path) -> Figures:
    rng = random.Random(0)
    done = [kill_once(scratch, VICTIMS[count % len(VICTIMS)], rng, "--cameras") for count in range(options.kills)]
    lost_s = [kill.lost_s for kill in done if kill.lost_s is not None]
    saving, worst_s = sum(kill.saving for kill in done), max(lost_s, default=0)
    yield f"{len(done)} kills, {saving} of them just after a stop: no saved episode harmed, each next run resumed", True
    yield f"{len(lost_s)} takes long enough to keep lost at most their last {worst_s:.2f} s", worst_s < MAX_LOST_S
    slowest_s = max(kill.reported_s for kill in done)
    yield f"every run had ended {slowest_s:.2f} s after its kill", slowest_s < MAX_LOST_S


def writer(options: Options, scratch: Path) -> Figures:
    rig = load_rig("default")
    for seed in range(5):
        runner.run(RunOptions(input="picker", seed=seed, cameras=True, record=scratch / "picks"), rig)
    export(ExportOptions(scratch / "picks", scratch / "act", "act"))
    ours_s = time_ours(scratch / "act", scratch, rig)
    for mode in ("default", "streaming"):
        theirs_s = time_lerobot(scratch / "act", scratch, options.lerobot, mode)
        text = f"ours {ours_s:.1f} s, LeRobot's {mode} writer {theirs_s:.1f} s: ratio {ours_s / theirs_s:.2f}"
        yield text, ours_s <= MAX_WRITER_RATIO * theirs_s


def bench(options: Options) -> int:
    parts = {part.__name__: part for part in (sim, streams, memory, kills, writer)}
    missed = False
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            for text, met in parts[name](options, Path(scratch)):
                print(f"{name:8} {text}{'' if met else '   MISSED'}", flush=True)
                missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(command(Options, bench, "experiments.bench_record"))
