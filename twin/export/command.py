"""`python -m twin.export`: recorded episodes as a training dataset."""

import logging
import signal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import Progress

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from twin.episodes.format import LOOK_AHEAD_FRAMES
from twin.episodes.recorded import Episode, alike, list_episodes, look_ahead, read_episode
from twin.export.act import write_act
from twin.export.sample import Sample
from twin.record.folder import interrupted_takes, recovery_hint, sync
from twin.shell.arguments import Positional
from twin.shell.cli import command

log = logging.getLogger("twin")


@dataclass(frozen=True)
class ExportOptions:
    """Write recorded episodes as a dataset for LeRobot, openpi or ACT."""

    folder: Positional[Path]
    """The folder that was given to twin.run --record."""
    out: Path
    """The dataset's folder. It must be new or empty."""
    format: Literal["lerobot-v3", "lerobot-v2.1", "act"] = "lerobot-v3"
    """openpi reads lerobot-v2.1."""
    action: Literal["state", "command"] = "state"
    """Whether an action is the measured state or the command that was sent."""
    look_ahead: int | None = None
    """How many frames later the action is taken. Unset: 10 for the state, 0 for the command."""
    keep_failed: bool = False
    """Also export episodes that failed their task."""
    max_late_percent: float = 10.0
    """Leave out an episode when more of one camera's images than this are over 0.1 s from their rows."""
    pad: bool = False
    """For act: hold each episode's last frame until all are equally long."""


def _check(options: ExportOptions) -> None:
    out = options.out
    for wrong, message in (
        ((options.look_ahead or 0) < 0, "--look-ahead: give a number of frames from 0 up"),
        (not 0 <= options.max_late_percent <= 100, "--max-late-percent: give a number from 0 to 100"),
        (options.pad and options.format != "act", "--pad: needs --format act"),
        (out.exists() and (not out.is_dir() or any(out.iterdir())), f"{out}: --out: is in use; name a new folder"),
    ):
        if wrong:
            raise InputError(message)
    if options.format != "act":
        import_extra("pyarrow", "learn")


def _chosen(options: ExportOptions) -> Iterator[Episode]:
    if takes := interrupted_takes(options.folder):
        log.warning("Left out %d interrupted take(s). To include them, %s", len(takes), recovery_hint(options.folder))
    for episode in map(read_episode, list_episodes(options.folder)):
        late = max((video.late_frames for video in episode.cameras.values()), default=0)
        lateness = f"{late} of {len(episode.states)} images are late"
        if episode.success is False and not options.keep_failed:
            log.warning("Left out %s: it failed its task (--keep-failed includes it)", episode.path.name)
        elif 100 * late > options.max_late_percent * len(episode.states):
            log.warning("Left out %s: %s (see --max-late-percent)", episode.path.name, lateness)
        else:
            if late:
                log.warning("%s: %s", episode.path.name, lateness)
            yield episode


def _samples(options: ExportOptions) -> list[Sample]:
    episodes = list(_chosen(options))
    if not episodes:
        raise InputError(f"{options.folder}: every episode was left out; record more, or use the option named above")
    default = LOOK_AHEAD_FRAMES if options.action == "state" else 0
    frames = default if options.look_ahead is None else options.look_ahead
    samples = []
    for episode in alike(episodes, same_image_size=True):
        actions = look_ahead(episode.states if options.action == "state" else episode.commands, frames)
        samples.append(Sample(episode, episode.states.astype(np.float32), actions.astype(np.float32)))
    return samples


def _write(options: ExportOptions, samples: list[Sample], root: Path) -> None:
    console = Console(stderr=True)
    with Progress(console=console) as progress:
        bar = progress.add_task("Exporting", total=sum(len(it.states) for it in samples))
        if options.format == "act":
            done = write_act(root, samples, options.pad)
        else:
            from twin.export.lerobot import write_lerobot

            done = write_lerobot(root, samples, options.format.removeprefix("lerobot-"))
        for frames in done:
            progress.advance(bar, frames)
    sync(*root.rglob("*"), root)


def export(options: ExportOptions) -> int:
    """The dataset is built beside its place, and renamed into it only when it is whole."""
    out = options.out.resolve()
    try:
        _check(options)
        samples = _samples(options)
        out.parent.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=f".{out.name}.partial-", dir=out.parent)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; name a folder that you can use") from error
    try:
        with staging:
            root = Path(staging.name) / "dataset"
            root.mkdir()
            _write(options, samples, root)
            root.rename(out)
    except (OSError, RuntimeError) as error:  # h5py raises both.
        raise RunError(f"{options.out}: {getattr(error, 'strerror', None) or error}; nothing was exported") from error
    cameras = ", ".join(samples[0].episode.cameras) or "no cameras"
    episodes = f"{len(samples)} episode{'s' * (len(samples) > 1)}"
    print(f"Wrote {options.out}: {episodes}, {sum(len(it.states) for it in samples)} frames, {cameras}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up as on Ctrl-C.
    try:
        return command(ExportOptions, export, "twin.export", argv)
    finally:
        signal.signal(signal.SIGTERM, previous)
