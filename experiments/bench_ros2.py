"""`python -m experiments.bench_ros2`: from a ROS 2 publish to the arm's command. `nox -s interop` runs it."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from assets.base.errors import InputError, RunError
from assets.rig_file import load_rig
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Cycle, Observer
from twin.shell.cli import command

NODE = Path(__file__).parents[1] / "twin" / "bridges" / "ros2_node.py"
PEER = Path(__file__).with_name("ros2_peer.py")
STEP_RAD = 1e-4
ALLOWED_MS = 3.0  # Beyond one cycle.


@dataclass(frozen=True)
class Options:
    """Time joint targets through the bridge. The variable ROS2 names a Python that has rclpy."""

    samples: int = 1000
    """At about 50 a second."""


class Peer:
    """`latest` has the last value of each topic, and `sent_s` the time of each publish."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process, self.latest, self.sent_s = process, dict[str, Any](), list[float]()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for topic, value in map(json.loads, self._process.stdout or ()):
            self.latest[topic] = value
            self.sent_s += [value] * (topic == "sent")

    def publish(self, topic: str, value: object) -> None:
        print(json.dumps([topic, value]), file=self._process.stdin, flush=True)


@contextlib.contextmanager
def bridged(url: str, *heard: str) -> Iterator[Peer]:
    """The bridge, and a peer that has found it."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] or "ROS2" not in os.environ:
        raise InputError("ROS 2 probes the network; run nox -s interop, which gives it a namespace with only loopback")
    python, env = os.environ["ROS2"], {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pipe = subprocess.PIPE
    node = subprocess.Popen([python, NODE, "--ros-args", "-p", f"url:={url}"], env=env)
    process = subprocess.Popen([python, PEER, *heard], stdin=pipe, stdout=pipe, text=True, env=env)
    try:
        peer, deadline_s = Peer(process), time.monotonic() + 30
        while "ready" not in peer.latest:
            if time.monotonic() > deadline_s:
                raise RunError("the peer did not find the bridge")
            time.sleep(0.05)
        yield peer
    finally:
        process.kill()
        node.terminate()
        process.wait()
        node.wait(10)


class _Commands(Observer):
    def __init__(self) -> None:
        self.rows: list[tuple[float, float]] = []  # When each went out, and the last joint's target in it.
        self.done = False

    def observe(self, cycle: Cycle) -> None:
        if self.done:
            raise RunError("the benchmark has its samples, so it ends the run")
        if (target_rad := cycle.arms["right"].raw_target_rad) is not None:
            self.rows.append((cycle.now_s + cycle.sent_after_s, target_rad[-1]))


def measure(options: Options) -> int:
    rig, commands, rng = load_rig("default"), _Commands(), np.random.default_rng(0)
    config, warm_up = rig.arm("right"), 200
    last_rad = config.start_rad[-1] + STEP_RAD * np.arange(warm_up + options.samples)

    def publish(peer: Peer) -> None:
        for value in last_rad:
            peer.publish(
                "/gello/joint_states", dict(zip(config.robot.joints, [*config.start_rad[:-1], value], strict=True))
            )
            time.sleep(rng.uniform(0.015, 0.025))
        commands.done = True

    with bridged("ws://127.0.0.1:8443/ws", "/joint_states") as peer:
        sender = threading.Thread(target=publish, args=[peer])
        run(RunOptions(input="remote"), rig, [commands], on_start=lambda _: sender.start())
    times_s, targets_rad = np.transpose(commands.rows)
    # A sample shows in the first command whose target is past the sample before it.
    first = np.searchsorted(np.maximum.accumulate(targets_rad), last_rad[warm_up - 1 : -2] + 1e-9)
    delays_ms = 1000 * (times_s[first] - peer.sent_s[warm_up:-1])
    median, p95, p99 = np.percentile(delays_ms, [50, 95, 99])
    allowed_ms = 1000 * rig.dt_s + ALLOWED_MS
    print(f"{peer.latest['ready']}. From publish to command, of {len(delays_ms)} samples:")
    print(f"median {median:.1f} ms, p95 {p95:.1f}, p99 {p99:.1f}, most {delays_ms.max():.1f}; goal {allowed_ms:.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(command(Options, measure, "python -m experiments.bench_ros2"))
