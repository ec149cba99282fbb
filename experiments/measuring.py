"""What the timing benchmarks share: running our commands as users do, and judging the figures."""

import contextlib
import json
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from twin.scenario.files.names import POSE_COLUMNS

MAX_LATE_SHARE = 0.001
LAP_S = 4.0


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # The sum of its processes' peaks.
    stdout: str


def command_line(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", module, *map(str, arguments)]


def children(pid: int) -> list[int]:
    """In the order in which they were started."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def peak_mb(pid: int) -> float:
    """Not `ru_maxrss`, which starts at the parent's size."""
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))) / 1024


def timed(module: str, *arguments: object) -> Timed:
    megabytes, started_s = 0.0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        run = subprocess.Popen(command_line(module, *arguments), stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        while run.poll() is None:
            time.sleep(0.02)
            with contextlib.suppress(OSError):
                megabytes = max(megabytes, sum(map(peak_mb, (run.pid, *children(run.pid)))))
        stdout.seek(0)
        stderr.seek(0)
        if run.returncode:
            raise RunError(f"{module} failed: {stderr.read()[-500:]}")
        return Timed(time.perf_counter() - started_s, megabytes, stdout.read())


@contextlib.contextmanager
def server(device: str, *arguments: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`twin.serve` on a free port: its process, and its address."""
    line = command_line("twin.serve", device, *arguments, "--port", 0)
    if device == "realman":
        line += ["--push-port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (said := process.stdout.readline()):
                raise RunError(f"twin.serve {device} did not start")
            yield process, said.split()[-1]
        finally:
            process.kill()


@contextlib.contextmanager
def served(device: str, *arguments: object) -> Iterator[str]:
    """The address alone."""
    with server(device, *arguments) as (_, address):
        yield address


def write_circles(path: Path, seconds: float) -> Path:
    """A scenario that keeps an arm moving for at least this long."""
    lap = {"circle": {"radius_m": 0.05, "plane": "yz", "seconds": LAP_S}}
    path.write_text(json.dumps({"steps": [lap] * math.ceil(seconds / LAP_S)}))
    return path


def write_laps(path: Path, poses: Array, seconds: float) -> Path:
    """A pose CSV at 30 Hz that goes through these poses over and over."""
    rows = np.arange(round(seconds * 30) + 1)
    table = np.column_stack([rows / 30, poses[rows % len(poses)]])
    np.savetxt(path, table, "%.6f", ",", header=",".join(POSE_COLUMNS), comments="")
    return path


def report(met: bool, text: str) -> bool:
    print(f"{'ok  ' if met else 'MISS'}  {text}", flush=True)
    return met


def lateness(late_cycles: int, cycles: int) -> tuple[bool, str]:
    """Whether there were few enough, and the figure in words."""
    return late_cycles < MAX_LATE_SHARE * cycles, f"{late_cycles} of {cycles} cycles late ({late_cycles / cycles:.3%})"
