"""`python -m experiments.bench_calls`: the public Python calls, on a small rig and on a large one."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
import yaml

import twin
from twin.shell.cli import command
from twin.tcp_env import TcpControl

BOXES = [
    {"pose": [1.2 * float(np.cos(angle_rad)), 1.2 * float(np.sin(angle_rad)), 0.4, 0, 0, 0, 1], "size_m": [0.2] * 3}
    for angle_rad in np.linspace(0, 2 * np.pi, 200, endpoint=False)
]


@dataclass(frozen=True)
class Options:
    """Time each call with one arm and no box, and with two arms among 200 boxes."""

    repeats: int = 200
    """Of the quick calls. The median is shown."""


def _ms(call: Callable[[], object], repeats: int = 1) -> float:
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - started_s)
    return 1000 * float(np.median(times_s))


def _times_ms(arm: str, rig: str, repeats: int) -> Iterator[tuple[str, float]]:
    yield "gymnasium.make", _ms(lambda: gymnasium.make("envs:RM75-v0", arm=arm, rig=rig).close(), 3)
    with gymnasium.make("envs:RM75-v0", arm=arm, rig=rig) as env:
        yield "env.reset", _ms(env.reset, 5)
        joints, _ = env.reset()
        yield "env.step", _ms(lambda: env.step(joints + 0.1), repeats)
        poses = (tcp := TcpControl(env)).reset()[1]["tcp_pose"] + [0, 0, 0.05, 0, 0, 0, 0]
        yield "TcpControl.step", _ms(lambda: tcp.step(np.insert(poses, 7, 1, axis=1).ravel()), repeats)
    yield "twin.drive, for 1 s of motion", _ms(lambda: twin.drive(arm=arm, rig=rig, duration=1))
    with contextlib.ExitStack() as stack:
        started_s, arms = time.perf_counter(), stack.enter_context(twin.connect(arm=arm, rig=rig))
        yield "twin.connect", 1000 * (time.perf_counter() - started_s)
        right = arms["right"]
        yield "tcp_pose", _ms(lambda: right.tcp_pose, repeats)
        yield "move_to, asked to take 500 ms", _ms(lambda: right.move_to(poses[-1], seconds=0.5))
        yield "home, from there", _ms(right.home)
    with contextlib.closing(twin.background(arm=arm, rig=rig)) as run:
        yield "twin.background: start", _ms(run.start)
        target = run.commands()
        yield "send", _ms(lambda: run.send(target), repeats)
        yield "observe", _ms(run.observe, repeats)


def bench(options: Options) -> int:
    with tempfile.TemporaryDirectory() as folder:
        (large := Path(folder, "large.yaml")).write_text(yaml.safe_dump({"collisions": {"boxes": BOXES}}))
        small_ms = dict(_times_ms("right", "default", options.repeats))
        for label, large_ms in _times_ms("both", str(large), options.repeats):
            print(f"{label:34}{small_ms[label]:10.3f} ms   large:{large_ms:10.3f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(command(Options, bench, "python -m experiments.bench_calls"))
