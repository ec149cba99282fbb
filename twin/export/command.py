"""`python -m twin.export`: recorded episodes as a training dataset."""

import contextlib
import logging
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from twin.export import choosing
from twin.export.act import write_act
from twin.export.manifest import Manifest, fingerprint, read_manifest
from twin.export.options import ExportOptions
from twin.export.sample import Sample
from twin.record.folder import locked, sync
from twin.shell.cli import command

log = logging.getLogger("twin")


@contextlib.contextmanager
def _progress(what: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. Anywhere else, a line for each tenth."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar, done = progress.add_task(what, total=total), 0.0

        def advance(amount: float) -> None:
            nonlocal done
            progress.advance(bar, amount)
            tenths_before, done = round(10 * done / total), done + amount
            if not console.is_terminal and round(10 * done / total) > tenths_before:
                log.info("%s: %.0f%%", what, 100 * done / total)

        yield advance


def _existing(options: ExportOptions, held: contextlib.ExitStack) -> Manifest:
    """What the dataset holds so far. No other export can add to it meanwhile."""
    out, dataset = options.out, Manifest()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        if not options.append:
            raise InputError(f"{out}: --out: is in use; name a new folder, or give --append")
        try:
            held.enter_context(locked(out, wait=False))
        except BlockingIOError:
            raise InputError(f"{out}: --append: another export is adding to it; wait until that has ended") from None
        dataset = read_manifest(out)
    settings = {"--format": options.format, "--action": options.action, "--look-ahead": options.look_ahead_frames}
    dataset.require(settings | {"--pad": options.pad}, out)
    return dataset


def _samples(options: ExportOptions, dataset: Manifest) -> list[Sample]:
    read = (choosing.read_if_wanted(path, options, dataset) for path in choosing.find_takes(options))
    episodes = [episode for episode in read if episode]
    if not episodes:
        return []
    episodes = choosing.of_one_kind(episodes, options, dataset)
    with _progress("Checking the videos", len(episodes)) as advance:
        for episode in episodes if episodes[0].cameras else ():
            for camera in episode.cameras:
                episode.check_video_is_intact(camera)
            advance(1)
    return [sample for episode in episodes for sample in choosing.samples_of(episode, options)]


def _link_or_copy(source: str, target: str) -> None:
    """Videos and ACT's episodes are large, and are never written again. Some file systems have no links."""
    with contextlib.suppress(OSError):
        if source.endswith((".mp4", ".hdf5")):
            os.link(source, target)
            return
    shutil.copy2(source, target)


def _write(options: ExportOptions, samples: list[Sample], dataset: Manifest, root: Path) -> None:
    with _progress("Exporting", sum(len(it.states) for it in samples)) as advance:
        if options.format == "act":
            done = write_act(root, samples, len(dataset.takes), options.pad)
        else:
            from twin.export.lerobot import write_lerobot

            done = write_lerobot(root, samples, dataset, options.format.removeprefix("lerobot-"))
        for frames in done:
            advance(frames)
    dataset.takes += [fingerprint(sample.episode.path) for sample in samples]
    dataset.write(root)
    sync(*root.rglob("*"), root)


def _swap(root: Path, out: Path) -> None:
    """The old dataset goes aside under a name that is plain to see, in case this is killed between the renames."""
    aside = Path(tempfile.mkdtemp(prefix=f"{out.name}.before-append-", dir=out.parent))
    try:
        out.rename(aside)
        root.rename(out)
    finally:
        if out.exists():
            shutil.rmtree(aside)
        else:
            aside.rename(out)


def _build(options: ExportOptions, samples: list[Sample], dataset: Manifest, staging: Path) -> None:
    """The dataset is built beside its place, and renamed into it only when it is whole."""
    root, out = staging / "dataset", options.out.resolve()
    if dataset.takes:
        shutil.copytree(out, root, symlinks=True, copy_function=_link_or_copy)
        _write(options, samples, dataset, root)
        _swap(root, out)
    else:
        root.mkdir()
        _write(options, samples, dataset, root)
        root.rename(out)


def export(options: ExportOptions) -> int:
    options.check()
    if options.format != "act":
        import_extra("pyarrow", "learn")
    out = options.out.resolve()
    with contextlib.ExitStack() as held:
        try:
            dataset = _existing(options, held)
            samples, before = _samples(options, dataset), len(dataset.takes)
            if not samples and before:
                print(f"{options.out} is unchanged: there is no new take to add")
                return 0
            if not samples:
                folders = ", ".join(map(str, options.folders))
                raise InputError(f"{folders}: every episode was left out; record more, or use an option named above")
            out.parent.mkdir(parents=True, exist_ok=True)
            staging = held.enter_context(tempfile.TemporaryDirectory(prefix=f".{out.name}.partial-", dir=out.parent))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}; name a folder that you can use") from error
        try:
            _build(options, samples, dataset, Path(staging))
        except (OSError, RuntimeError) as error:  # h5py raises both.
            cause = getattr(error, "strerror", None) or error
            raise RunError(f"{options.out}: {cause}; nothing was exported") from error
    cameras = ", ".join(samples[0].episode.cameras) or "no cameras"
    added = (
        f"{len(samples)} episode{'s' * (len(samples) > 1)}, {sum(len(it.states) for it in samples)} frames, {cameras}"
    )
    print(f"Added to the {before} in {options.out}: {added}" if before else f"Wrote {options.out}: {added}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up as on Ctrl-C.
    try:
        return command(ExportOptions, export, "twin.export", argv)
    finally:
        signal.signal(signal.SIGTERM, previous)
