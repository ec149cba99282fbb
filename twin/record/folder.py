"""How a take becomes a numbered episode. Each step is one rename, so a kill between any two loses nothing.

A take grows in `take_TIME.unfinished/`. With its episode file written, that becomes `episode_N.saving/`, which claims
the number. The videos are moved out first and the episode file last, so an episode that can be seen is whole.
A discarded take goes the same way into `discarded/`, and keeps its number there.
"""

import contextlib
import fcntl
import json
import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from twin.episodes import format as fmt
from twin.episodes.notes import Notes, notes_path, read_notes

UNFINISHED = ".unfinished"
SAVING = ".saving"
ROWS = "rows.bin"
HEADER = "header.json"
ENDING = "ending.json"
EPISODE = "episode.hdf5"


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    fd = os.open(path, os.O_RDONLY)
    try:
        yield fd
    finally:
        os.close(fd)


def sync(*paths: Path) -> None:
    """Makes files, or the names in a folder, outlast a power cut."""
    for path in paths:
        with _opened(path) as fd:
            os.fsync(fd)


@contextlib.contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """The lock ends with its process, however that ends."""
    with _opened(folder) as fd:
        fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def write_json(path: Path, values: object) -> None:
    """Whenever it is cut off, the file is the old one or the new one."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(json.dumps(values))
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def _move_out(saving: Path) -> Path:
    episode, inner = saving.with_suffix(".hdf5"), saving / EPISODE
    if inner.exists():
        for file in [*saving.glob(f"{inner.stem}.*.*"), inner]:
            target = episode.with_name(episode.stem + file.name.removeprefix(inner.stem))
            if target.exists():
                raise FileExistsError(0, f"{target.name} is in the way of {saving.name}; move it elsewhere")
            file.rename(target)
        sync(saving.parent)
    shutil.rmtree(saving)
    return episode


def next_number(folder: Path) -> int:
    """Discarded episodes count, so that each can be restored under its own number."""
    paths = [*folder.iterdir(), *(folder / fmt.DISCARDED).glob("episode_*")]
    return max((number for number in map(fmt.episode_number, paths) if number is not None), default=-1) + 1


def publish(take: Path, discarded: bool) -> Path:
    """Gives a take whose episode file is written the next number."""
    folder = take.parent
    sync(*take.iterdir(), take)
    with locked(folder):
        place = folder / fmt.DISCARDED if discarded else folder
        place.mkdir(exist_ok=True)
        return _move_out(take.rename(fmt.episode_path(place, next_number(folder)).with_suffix(SAVING)))


def finish_saves(folder: Path) -> list[Path]:
    """Completes those that a kill interrupted."""
    with locked(folder):
        places = (folder, folder / fmt.DISCARDED)
        return [_move_out(saving) for place in places for saving in sorted(place.glob(f"episode_*{SAVING}"))]


def find_episode(folder: Path, number: int) -> Path | None:
    """In the folder, or among its discarded takes."""
    paths = (fmt.episode_path(place, number) for place in (folder, folder / fmt.DISCARDED))
    return next((path for path in paths if path.exists()), None)


def change_notes(folder: Path, number: int, change: Callable[[Notes], Notes]) -> bool:
    """False if there is no such episode."""
    with locked(folder):
        if episode := find_episode(folder, number):
            write_json(notes_path(episode), change(read_notes(episode))._asdict())
        return episode is not None


def _move(number: int, source: Path, target: Path, episode_first: bool) -> Path:
    """Moves whichever of the episode's files are in `source`, so it also completes a move that was cut off."""
    files = [path for path in source.glob(f"episode_{number}.*") if path.is_file()]
    for file in files:
        if (target / file.name).exists():
            raise FileExistsError(0, "is in the way; move it elsewhere", str(target / file.name))
    target.mkdir(exist_ok=True)
    for file in sorted(files, key=lambda path: (path.suffix == ".hdf5") != episode_first):
        file.rename(target / file.name)
    sync(target, source if files else target)
    return fmt.episode_path(target, number)


def discard(folder: Path, number: int) -> Path:
    """The episode file leaves first and comes back last, so an episode that an export can see is whole."""
    with locked(folder):
        return _move(number, folder, folder / fmt.DISCARDED, episode_first=True)


def restore(folder: Path, number: int) -> Path:
    with locked(folder):
        return _move(number, folder / fmt.DISCARDED, folder, episode_first=False)


def remove(take: Path) -> None:
    (take / ROWS).unlink()  # First, so that what a kill leaves of it is no take.
    shutil.rmtree(take)


def interrupted_takes(folder: Path) -> list[Path]:
    """The unfinished takes that no recorder is writing, oldest first."""
    takes = []
    for rows in sorted(folder.glob(f"take_*{UNFINISHED}/{ROWS}")):
        with contextlib.suppress(BlockingIOError, FileNotFoundError), locked(rows.parent, wait=False):
            takes.append(rows.parent)
    return takes


def recovery_hint(folder: Path) -> str:
    return f"run: python -m twin.record.recover {shlex.quote(str(folder))}"
