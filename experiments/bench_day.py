"""`python -m experiments.bench_day`: from the end of a simulated take to being ready for the next."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import twin
from twin.episodes.status import Fate
from twin.plugins import Event, Input, InputSetup, Request, State, Tick
from twin.shell.cli import command

TARGET_S = 1.0
TAKE_S = 1.5


@dataclass(frozen=True)
class Options:
    """Record takes of the tomato task back to back, on the wall clock, with both cameras."""

    takes: int = 30
    """How many."""


class _Operator(Input):
    """Times each pause from the press that ends a take until the new scene's arm obeys and the take is on disk."""

    operated = True

    def __init__(self, setup: InputSetup, takes: int, ready_s: list[float], saved_s: list[float]) -> None:
        self._setup, self._steps = setup, self._day(takes, ready_s, saved_s)

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        self._arm = tick.arms["right"]
        return next(self._steps, None)

    def _day(self, takes: int, ready_s: list[float], saved_s: list[float]) -> Iterator[dict[str, Request]]:
        start_rad = self._setup.arms["right"].start_rad
        for take in range(takes):
            self._setup.events.put(Event.TOGGLE_TAKE)
            for _ in range(round(TAKE_S * self._setup.rig.rate_hz)):
                yield {"right": Request(True, joints_rad=start_rad + 0.1)}
            ended_s = time.monotonic()
            self._setup.events.put(Event.TOGGLE_TAKE)
            yield {}
            while self._arm.state is not State.ACTIVE:
                yield {"right": Request(self._arm.state is State.READY, joints_rad=start_rad)}
            ready_s.append(time.monotonic() - ended_s)
            while not any(f"Take {take} {Fate.SAVED}" in line.text for line in self._setup.board.briefing.lines):
                yield {"right": Request(True, joints_rad=start_rad)}
            saved_s.append(time.monotonic() - ended_s)


def run(options: Options) -> int:
    ready_s: list[float] = []
    saved_s: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        summary = twin.drive(
            lambda setup: _Operator(setup, options.takes, ready_s, saved_s),
            rig="default",
            task="tomato",
            cameras=True,
            record=Path(folder),
        )
    for what, times_s in (("the arm obeys in the new scene", ready_s), ("the take is shown as saved", saved_s)):
        print(f"Until {what}: {statistics.median(times_s):.3f} s median, {max(times_s):.3f} s worst of {len(times_s)}")
    return int(summary.exit_code != 0 or max(ready_s) > TARGET_S)


if __name__ == "__main__":
    sys.exit(command(Options, run, "python -m experiments.bench_day"))
