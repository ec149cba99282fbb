"""A long day: many takes in one run, and a folder of very many."""

import signal
from pathlib import Path
from typing import NamedTuple

from assets.base.errors import RunError
from experiments.bench_record.terminal_run import TerminalRun
from experiments.measuring import children, peak_mb, timed, write_circles
from twin.episodes.format import FPS
from twin.episodes.recorded import list_episodes

TAKE_S = 1.0
WARM_UP_SHARE = 0.1


class Day(NamedTuple):
    saved: int
    early_mb: float  # The sum of the processes' peaks after the first tenth of the takes,
    late_mb: float  # and after the last.


def record_day(folder: Path, takes: int) -> Day:
    """In the tomato task with both cameras. Each take moves the arm, and is followed by a new scene."""
    megabytes = []
    with TerminalRun(folder, "--task", "tomato", "--cameras") as run:
        for number in range(takes):
            take = run.start_take()
            run.jog(TAKE_S / 2)
            run.wait_for_frames(take, round(TAKE_S * FPS))
            run.press(" ")
            run.wait_until((folder / f"episode_{number}.hdf5").exists)
            megabytes.append(sum(map(peak_mb, (run.process.pid, *children(run.process.pid)))))
        run.process.send_signal(signal.SIGINT)
        run.finish()
    return Day(len(list_episodes(folder)), megabytes[int(WARM_UP_SHARE * takes)], megabytes[-1])


def time_listing(folder: Path, takes: int) -> float:
    """Of the whole command. Each take is a 30 s one with two cameras, and has a mark."""
    timed("twin.run", "--scenario", write_circles(folder / "long.yaml", 30), "--cameras", "--record", folder)
    timed("twin.takes", folder, "--good", 0)
    for file in list(folder.glob("episode_0.*")):
        for number in range(1, takes):
            copy = folder / file.name.replace("_0.", f"_{number}.")
            # HDF5 knows a file by its inode, so links would be too easy. The videos are not read.
            copy.write_bytes(b"" if file.suffix == ".mp4" else file.read_bytes())
    listed = timed("twin.takes", folder)
    if f"takes {takes} of {takes}" not in listed.stdout:
        raise RunError(f"twin.takes did not list them all: {listed.stdout[-200:]}")
    return listed.seconds
