"""Kills a recording run with SIGKILL at random moments, and checks what is left each time."""

import contextlib
import hashlib
import os
import random
import re
import signal
import time
from pathlib import Path
from typing import NamedTuple

from assets.base.errors import RunError
from experiments.bench_record.terminal_run import TerminalRun
from experiments.measuring import children
from twin.episodes.format import FPS, MIN_FRAMES
from twin.episodes.recorded import list_episodes, read_episode
from twin.record.folder import ROWS, finish_saves, interrupted_takes
from twin.record.recover import recover_take
from twin.record.take import read_header

VICTIMS = ("the recorder", "the loop", "every process")


class Kill(NamedTuple):
    victim: str
    saving: bool  # A take had just been stopped.
    lost_s: float | None  # From the last recovered row to the kill; None if too little had been recorded.
    reported_s: float  # Until the last process had said so and ended.


def _digests(folder: Path) -> dict[Path, bytes]:
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.glob("episode_*.*") if path.is_file()}


def _require(holds: object, what: str) -> None:
    if not holds:
        raise RunError(f"after a kill, {what}")


def _check_episodes(paths: list[Path]) -> None:
    for episode in map(read_episode, paths):
        for camera in episode.cameras:
            _require(sum(1 for _ in episode.frames(camera, (16, 16))) == len(episode.states), "a video is damaged")


def kill_once(folder: Path, victim: str, rng: random.Random, *args: object) -> Kill:
    """One run that saves a take, and is killed during the next or while it saves that."""
    before = _digests(folder)
    with TerminalRun(folder, *args) as run:
        run.wait_for_frames(run.start_take(), MIN_FRAMES)
        run.press(" ")
        take = run.start_take()
        run.wait_until(lambda: any(line.startswith("Saved") for line in run.lines))
        run.jog(rng.uniform(0, 2))
        ended_s, written = time.monotonic(), (take / ROWS).stat().st_size // read_header(take).row_type.itemsize
        if saving := rng.random() < 0.4:
            run.press(" ")
            time.sleep(rng.uniform(0.01, 0.06))
        workers = children(run.process.pid)
        killed_s = time.monotonic()
        pids = {"the recorder": workers[-1:], "the loop": [run.process.pid]}.get(victim, [*workers, run.process.pid])
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):  # The end of one process ends the others.
                os.kill(pid, signal.SIGKILL)
        run.finish()
        reported_s = time.monotonic() - killed_s
    said = "\n".join(run.lines)
    _require(victim != VICTIMS[0] or (run.process.returncode == 1 and "SIGKILL" in said), "the run did not report it")
    _require(victim != VICTIMS[1] or saving or "twin.record.recover" in said, "the recorder did not report it")
    _require(before.items() <= _digests(folder).items(), "an earlier episode has changed")
    _require(all(Path(path).exists() for path in re.findall(r"Saved (.*\.hdf5)", said)), "a saved episode is gone")
    _check_episodes([path for path in list_episodes(folder) if path not in before])

    finish_saves(folder)
    for take in interrupted_takes(folder):
        recover_take(take)
    new = [path for path in list_episodes(folder) if path not in before]
    _check_episodes(new[1:])
    last_s = read_episode(new[-1]).times_s[-1] if len(new) > 1 else None
    _require(last_s or written < MIN_FRAMES + FPS, "the take in progress is lost")
    return Kill(victim, saving, last_s and max(0.0, ended_s - last_s), reported_s)
