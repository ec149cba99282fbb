"""The hand inputs' benchmark: what the filter adds and lets through, and how soon a sample becomes a command."""

import contextlib
import itertools
import json
import math
import multiprocessing
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Literal

import numpy as np

from assets.base.errors import RunError, check_range
from assets.base.extras import import_extra
from assets.base.poses import displace
from assets.base.schema import Array
from assets.rig import Rig
from assets.rig_file import load_rig
from envs.arms import Arms
from hw.emulators.xr import PcService, State, headset_state
from hw.xr import Controller, Lost, Sample
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Cycle, Input, Observer, Request, Tick
from twin.control.events import Event
from twin.control.loop import Loop
from twin.inputs.hand.headset import Hands
from twin.shell.cli import command
from twin.solvers.table import make_solvers

RATES_HZ = (15, 30, 60, 72, 90, 120)
SPEED_M_S, NOISE_M, NOISE_DEG, JITTER_S = 0.2, 0.0005, 0.1, 0.008
MAX_LAG_MS, MAX_STILL_DEG_S, MAX_EXTRA_MS = 15.0, 0.5, 2.0
GRIP_AT_S = 0.5
REST = np.array([0.2, -0.3, -0.3, 0, 0, 0, 1.0])
SEND_HZ = 89.0  # Off the loop's rate, so that samples fall evenly over the cycle.
TRIGGER_STEP = 1e-7  # Each sample carries its number in the trigger, which the command's gripper value shows.

Packets = Iterable[tuple[float, Sample | Lost]]


class _Played(Input):
    def __init__(self, hands: Hands, packets: Packets) -> None:
        self._hands, self._packets = hands, deque(packets)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        while self._packets and self._packets[0][0] <= tick.now_s:
            self._hands.take(self._packets.popleft()[1], tick.now_s)
        return self._hands.requests(tick)


def play(arms: Arms, packets: Packets, seconds: float, repeats_are_stale: bool = True) -> list[Cycle]:
    """Drives a simulated env flat out from packets, each with the time at which it arrives."""
    events = SimpleQueue[Event]()
    source = _Played(Hands(arms.configs, arms.rig.command_timeout_s, events, repeats_are_stale), packets)
    return list(itertools.islice(Loop(arms, make_solvers(arms), events).run(source), round(seconds * arms.rig.rate_hz)))


def tracked(shift_m: Callable[[float], Array], seconds: float, rate_hz: float, seed: int = 0) -> Packets:
    """A right hand that grips at `GRIP_AT_S`, as noisy samples that a network delays unevenly."""
    rng, arrived_s = np.random.default_rng(seed), 0.0
    for count in range(math.ceil(seconds * rate_hz)):
        t_s = (count + rng.uniform(0, 0.2)) / rate_hz
        noise = rng.normal(0, np.repeat((NOISE_M, math.radians(NOISE_DEG)), 3))
        pose = displace(REST, noise + np.append(shift_m(t_s), np.zeros(3)))
        arrived_s = max(arrived_s, t_s + rng.uniform(0, JITTER_S))
        hand = Controller(tuple(pose), float(t_s > GRIP_AT_S), 0.0, False, False)
        yield arrived_s, Sample(arrived_s, 1e9 + t_s, {"right": hand})


def _simulate(rig: Rig, shift_m: Callable[[float], Array], seconds: float, rate_hz: float) -> list[Cycle]:
    with contextlib.closing(Arms(rig=rig)) as arms:
        arms.reset()
        played = play(arms, tracked(shift_m, seconds, rate_hz), seconds)
        if arms.latch.history:
            raise RunError(f"at {rate_hz:g} Hz the arm was stopped: {arms.latch.history[0].reason}")
    return [cycle for cycle in played if cycle.arms["right"].command_rad is not None]


def still_deg_s(rig: Rig, rate_hz: float, seconds: float) -> float:
    """The RMS speed of the busiest joint's command, from the grip on, under a still hand."""
    played = _simulate(rig, lambda t_s: np.zeros(3), seconds, rate_hz)
    speeds = np.diff(np.array([cycle.arms["right"].command_rad for cycle in played]), axis=0) * rig.rate_hz
    return math.degrees(np.sqrt((speeds**2).mean(axis=0)).max())


def sweep(rig: Rig, rate_hz: float) -> tuple[float, float, float]:
    """A hand rises 0.25 m at `SPEED_M_S` and stops dead.

    Gives the target's lag in ms, its RMS speed ripple in mm/s, and its overshoot in mm.
    """

    def height_m(t_s: Any) -> Any:
        return np.clip((t_s - 1) * SPEED_M_S, 0, 0.25)

    played = _simulate(rig, lambda t_s: np.array([0, height_m(t_s), 0]), 2.8, rate_hz)
    times_s = np.array([cycle.t_s for cycle in played])
    target_m = np.array([cycle.arms["right"].goal_pose for cycle in played])[:, 2]
    target_m -= target_m[0]
    steady = (times_s > 1.3) & (times_s < 2.25)
    lag_s = (height_m(times_s) - target_m)[steady].mean() / SPEED_M_S
    return lag_s * 1e3, (np.diff(target_m[steady]) * rig.rate_hz).std() * 1e3, (target_m.max() - 0.25) * 1e3


def _numbered(sent_s: Any) -> Iterator[Controller]:
    """A swaying hand. Notes when each sample was made."""
    for count in range(len(sent_s)):
        t_s = count / SEND_HZ
        pose = (0.2 + 0.05 * math.sin(2 * t_s), -0.3 + 0.05 * math.cos(2 * t_s), -0.3, 0.0, 0.0, 0.0, 1.0)
        sent_s[count] = time.monotonic()
        # A run on a busy machine may be stopped as stale; it goes on at the next grip.
        yield Controller(pose, float(t_s % 4 > GRIP_AT_S), count * TRIGGER_STEP, False, False)


def _send(name: str, port: int, sent_s: Any) -> None:
    hands = _numbered(sent_s)
    if name == "xr":

        def script(t_s: float) -> State:
            return headset_state({"right": next(hands)})

        with contextlib.closing(PcService(script, port, SEND_HZ)):
            time.sleep(len(sent_s) / SEND_HZ)
        return
    client = import_extra("websockets.sync.client", "webxr")
    closed = import_extra("websockets", "webxr").ConnectionClosed
    while True:
        with (
            contextlib.suppress(OSError, closed),
            client.connect(f"ws://127.0.0.1:{port}/ws", max_queue=None) as link,
        ):
            while True:
                time.sleep(-time.monotonic() % (1 / SEND_HZ))
                link.send(json.dumps({"right": next(hands)._asdict(), "t": time.monotonic()}))
        time.sleep(0.1)


class _Commands(Observer):
    """For each cycle that sent a command: when, and the number of the newest sample behind it."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, float, int]] = []

    def observe(self, cycle: Cycle) -> None:
        if (opening := cycle.arms["right"].gripper_command) is not None:
            self.rows.append((cycle.index, cycle.now_s + cycle.sent_after_s, round((1 - opening) / TRIGGER_STEP)))


def latencies_ms(rig: Rig, name: Literal["xr", "webxr"], seconds: float) -> Array:
    """Per sample, from its making in another process until a command that includes it has been sent."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    context, commands = multiprocessing.get_context("spawn"), _Commands()
    sent_s = context.RawArray("d", round((seconds + 30) * SEND_HZ))
    sender = context.Process(target=_send, args=(name, port, sent_s), daemon=True)
    sender.start()
    try:
        run(RunOptions(input=name, device=str(port), duration=seconds + 3), rig, [commands])
    finally:
        sender.kill()
    found_ms = [
        (commanded_s - sent_s[number]) * 1e3
        for (last_index, _, last), (index, commanded_s, newest) in itertools.pairwise(commands.rows)
        if index == last_index + 1
        for number in range(last + 1, newest + 1)
    ]
    if len(found_ms) < seconds * SEND_HZ / 2:
        raise RunError(f"{name}: only {len(found_ms)} samples moved the arm; run this on a quieter machine")
    return np.array(found_ms)


@dataclass(frozen=True)
class Options:
    """Measure the hand filter in simulation, and each headset's latency through its emulator on the wall clock."""

    seconds: float = 30.0
    """The length of each still hold and of each latency run."""


def benchmark(options: Options) -> int:
    check_range("--seconds", options.seconds, 2, 3600)
    rig, met = load_rig("default"), True
    print(f"Noise of {NOISE_M * 1e3:g} mm and {NOISE_DEG:g} deg per axis, arrival jitter of {JITTER_S * 1e3:g} ms")
    print(f"samples   still joints (< {MAX_STILL_DEG_S} deg/s)   lag (<= {MAX_LAG_MS:g} ms)   ripple   overshoot")
    for rate_hz in RATES_HZ:
        still, (lag_ms, ripple_mm_s, overshoot_mm) = still_deg_s(rig, rate_hz, options.seconds), sweep(rig, rate_hz)
        met &= still < MAX_STILL_DEG_S and lag_ms <= MAX_LAG_MS
        print(f"{rate_hz:4} Hz {still:22.3f} deg/s {lag_ms:14.1f} ms {ripple_mm_s:3.0f} mm/s {overshoot_mm:8.1f} mm")
    limit_ms = rig.dt_s * 1e3 + MAX_EXTRA_MS
    for name in ("xr", "webxr"):
        found_ms = latencies_ms(rig, name, options.seconds)
        median_ms, p99_ms = np.percentile(found_ms, (50, 99))
        met &= bool(p99_ms <= limit_ms)
        print(
            f"{name}: sample to command {median_ms:.1f} ms median, {p99_ms:.1f} ms p99 (<= {limit_ms:.1f}), "
            f"{len(found_ms)} samples"
        )
    print("All targets met." if met else "A target was missed.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(command(Options, benchmark, "python -m experiments.bench_hands"))
