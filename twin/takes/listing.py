"""A folder's takes as a table, for people or for programs."""

import itertools
import multiprocessing
import os
import signal
from pathlib import Path
from typing import Any

from assets.base.errors import InputError
from twin.episodes import format as fmt
from twin.episodes.facts import read_facts
from twin.episodes.learning import Standard
from twin.episodes.recorded import episodes_in

Entry = dict[str, Any]
HEADINGS = ("Take", "Seconds", "Engaged", "Dropped", "Ended by", "Mark", "Export", "Task")
NUMERIC_COLUMNS = 4
MAX_TASK_CHARACTERS = 60
TAKES_PER_WORKER = 200  # Fewer are not worth a process.


def _entry(path: Path, discarded: bool) -> Entry:
    entry = {"number": fmt.episode_number(path), "file": str(path), "discarded": discarded}
    try:
        take = read_facts(path)
    except InputError as error:  # One damaged file must not hide the others.
        return entry | {"error": str(error), "left_out": "it is damaged"}
    objection = Standard().objection(take)
    return entry | {
        "seconds": take.seconds,
        "engaged_share": int(take.engaged.sum()) / len(take.engaged),
        "dropped_frames": take.dropped_frames,
        "end_reason": take.end_reason,
        "mark": take.mark,
        "success": take.success,
        "task": take.task,
        "left_out": "it was discarded" if discarded else objection and objection.why,
    }


def entries(folder: Path) -> list[Entry]:
    """By number, the discarded ones among the others."""
    takes = [(path, False) for path in episodes_in(folder)]
    takes += [(path, True) for path in episodes_in(folder / fmt.DISCARDED)]
    workers = min(len(os.sched_getaffinity(0)), len(takes) // TAKES_PER_WORKER)
    if workers > 1:  # HDF5 lets only one thread of a process read.
        with multiprocessing.get_context("fork").Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            found = pool.starmap(_entry, takes)
    else:
        found = list(itertools.starmap(_entry, takes))
    return sorted(found, key=lambda entry: entry["number"])


def _cells(entry: Entry) -> tuple[str, ...]:
    export = f"no: {entry['left_out']}" if entry["left_out"] else "yes"
    if "error" in entry:
        return str(entry["number"]), "-", "-", "-", "-", "-", export, ""
    # A task text may hold line breaks or a terminal's control codes.
    task = "".join(character if character.isprintable() else " " for character in entry["task"])
    return (
        str(entry["number"]),
        f"{entry['seconds']:.1f}",
        f"{entry['engaged_share']:.0%}",
        str(entry["dropped_frames"]),
        (entry["end_reason"] or "-").replace("_", " "),
        entry["mark"] or "-",
        export,
        task[: MAX_TASK_CHARACTERS - 1] + "…" if len(task) > MAX_TASK_CHARACTERS else task or "-",
    )


def table(found: list[Entry]) -> str:
    rows = [HEADINGS, *map(_cells, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(widths[index]) if index < NUMERIC_COLUMNS else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
    fit = [entry for entry in found if not entry["left_out"]]
    minutes = sum(entry["seconds"] for entry in fit) / 60
    return "\n".join([*lines, f"An export takes {len(fit)} of {len(found)}, with {minutes:.1f} minutes."])
