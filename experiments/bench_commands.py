"""`python -m experiments.bench_commands`: each command that reads files, on a usual input and on a far larger one."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from assets.base.errors import check_range
from assets.base.schema import Array
from assets.rig_file import load_rig
from experiments.bench_report import write_minimal_episode
from experiments.hand_motions import hand_motions
from experiments.measuring import peak_mb, report, server, timed, write_circles, write_laps
from twin.cameras.ring import Frame
from twin.control.cycle import ArmCycle, Cycle, State
from twin.episodes.format import FPS
from twin.episodes.recorded import read_episode
from twin.record.rows import Origin, make_header, row_values
from twin.record.take import Take
from twin.shell.cli import command

Part = Literal["run", "load", "doctor", "calibrate", "trials", "takes", "export", "recover", "policy"]
Case = tuple[str, Callable[[int], tuple[float, float]]]  # Given a multiple of the usual size: seconds and megabytes.
RIG = ("--rig", "default")
NOISE = 1.25


@dataclass(frozen=True)
class Options:
    """Time whole commands. Exits with 1 if a larger input costs more than in proportion."""

    parts: tuple[Part, ...] = get_args(Part)
    """Which commands."""
    scale: int = 10
    """How many times as large the large input is."""


class Inputs:
    """Makes each input in a scratch folder, outside the timing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._rig = folder, load_rig("default")
        there = hand_motions(self._rig, "right", "careful", 1, seed=8)[0].motion.poses[::3]
        self._lap: Array = np.vstack([there, there[-2:0:-1]])

    def path(self, suffix: str = "") -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder), f"input{suffix}")

    def poses(self, seconds: float) -> Path:
        return write_laps(self.path(".csv"), self._lap, seconds)

    def steps(self, seconds: float) -> Path:
        return write_circles(self.path(".yaml"), seconds)

    def episode(self, seconds: float) -> Path:
        write_minimal_episode(path := self.path(".hdf5"), round(seconds * FPS))
        return path

    def boxes(self, count: int) -> Path:
        """A rig with shelves on a circle around both arms."""
        angles_rad, path = np.linspace(0, 2 * np.pi, count, endpoint=False), self.path(".yaml")
        poses = [[1.2 * np.cos(angle), 1.2 * np.sin(angle), 0.4, 0, 0, 0, 1] for angle in angles_rad]
        path.write_text(json.dumps({"collisions": {"boxes": [{"pose": p, "size_m": [0.2] * 3} for p in poses]}}))
        return path

    def trace(self, seconds: float) -> Path:
        timed("twin.run", *RIG, "--scenario", self.poses(seconds), "--trace", path := self.path(".csv"))
        return path

    def _pick(self) -> Path:
        if not (folder := self._folder / "pick").exists():
            timed("twin.trials", *RIG, "--count", 1, "--record", folder)
        return folder

    def picks(self, count: int) -> Path:
        (folder := self.path()).mkdir()
        for number in range(count):
            for file in self._pick().glob("episode_0.*"):
                os.link(file, folder / file.name.replace("_0.", f"_{number}."))
        return folder

    def interrupted_take(self, seconds: float) -> Path:
        """The pick over and over, as a killed recorder leaves it."""
        (folder := self.path()).mkdir()
        pick, arms = read_episode(self._pick() / "episode_0.hdf5"), self._rig.select("right")
        images = {name: list(pick.frames(name)) for name in pick.cameras}
        take = Take(folder, make_header(self._rig, arms, list(images), Origin("scripted", "sim", "pick")))
        for index in range(round(seconds * FPS)):
            row, t_s = index % len(pick.states), index / FPS
            arm = ArmCycle(State.READY, pick.states[row, :-1], 1.0, self._lap[0])
            frames = {name: Frame(each[row], t_s) for name, each in images.items()}
            take.append(row_values(Cycle(index, t_s, t_s, {"right": arm}), arms, {}), frames)
        copy = shutil.copytree(folder, self.path())  # Which no recorder holds.
        take.drop()
        return copy


def _cost(module: str, *arguments: object) -> tuple[float, float]:
    return timed(module, *arguments)[:2]


def _until_ready(folder: Path) -> tuple[float, float]:
    started_s = time.perf_counter()
    with server("policy", folder, *RIG) as (process, _):
        return time.perf_counter() - started_s, peak_mb(process.pid)


def cases(part: Part, made: Inputs) -> Iterator[Case]:
    def run(scenario: Path, *arguments: object) -> tuple[float, float]:
        return _cost("twin.run", *RIG, "--scenario", scenario, *arguments)

    if part == "run":
        yield "run, a minute of poses", lambda n: run(made.poses(60 * n))
        both = ("--arm", "both", "--trace", made.path(".csv"), "--record", made.path())
        yield "run, both arms, trace and record", lambda n: run(made.poses(60 * n), *both)
        yield "run, a minute among 20 boxes", lambda n: run(made.poses(60), "--rig", made.boxes(min(20 * n, 200)))
    elif part == "load":
        yield "run, to load 20 minutes of poses", lambda n: run(made.poses(1200 * n), "--duration", 0.1)
        yield "run, to load 20 minutes of steps", lambda n: run(made.steps(1200 * n), "--duration", 0.1)
        yield "run, to load a 20-minute episode", lambda n: run(made.episode(1200 * n), "--duration", 0.1)
    elif part == "doctor":
        yield "doctor, 20 boxes", lambda n: _cost("twin.doctor", "--rig", made.boxes(min(20 * n, 200)))
    elif part == "calibrate":
        fit = ("twin.calibrate", "servo", *RIG, "--trace")
        yield "calibrate, 2 minutes of trace", lambda n: _cost(*fit, made.trace(120 * n), "--out", made.path(".yaml"))
    elif part == "trials":
        yield "trials, 5 picks", lambda n: _cost("twin.trials", *RIG, "--count", 5 * n)
        yield "trials, 1 recorded pick", lambda n: _cost("twin.trials", *RIG, "--count", n, "--record", made.path())
    elif part == "takes":
        yield "takes, 20 picks", lambda n: _cost("twin.takes", made.picks(20 * n))
        yield "render, 1 pick", lambda n: _cost("twin.render", made.picks(n), *RIG, "--out", made.path())
        more = (*RIG, "--count", 1, "--out")
        yield "multiply, 1 from 10 picks", lambda n: _cost("twin.multiply", made.picks(10 * n), *more, made.path())
    elif part == "export":
        yield "export, 20 picks", lambda n: _cost("twin.export", made.picks(20 * n), "--out", made.path())
        act = ("--format", "act", "--out")
        yield "export, 1 pick for ACT", lambda n: _cost("twin.export", made.picks(n), *act, made.path())
    elif part == "recover":
        yield "recover, 30 s", lambda n: _cost("twin.record.recover", made.interrupted_take(30 * n))
    else:
        yield "serve policy, until ready on 10 picks", lambda n: _until_ready(made.picks(10 * n))


def bench(options: Options) -> int:
    check_range("--scale", options.scale, 2, 12)
    met = True
    with tempfile.TemporaryDirectory() as folder:
        made = Inputs(Path(folder))
        for part in options.parts:
            for label, cost in cases(part, made):
                usual, large = cost(1), cost(options.scale)
                figures = "   large:".join(f"{each_s:6.1f} s{each_mb:5.0f} MB" for each_s, each_mb in (usual, large))
                met &= report(large[0] <= NOISE * options.scale * usual[0], f"{label:40}{figures}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(command(Options, bench, "python -m experiments.bench_commands"))
