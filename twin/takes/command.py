"""`python -m twin.takes DIR`: list, show and judge takes. No episode file is ever rewritten."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from assets.base.errors import InputError, RunError, refuse
from assets.base.extras import missing_extras
from twin.episodes import format as fmt
from twin.episodes.notes import Notes, check_task_text
from twin.record import folder
from twin.shell.arguments import Positional
from twin.shell.cli import command
from twin.takes import listing

log = logging.getLogger("twin")
Numbers = tuple[int, ...] | None


@dataclass(frozen=True)
class TakesOptions:
    """List the takes of a folder. Show, mark, relabel, discard or restore them by their numbers."""

    folder: Positional[Path]
    """The folder that was given to twin.run --record."""
    good: Numbers = None
    """Mark these takes good."""
    failed: Numbers = None
    """Mark these takes failed, so that exports leave them out."""
    unmark: Numbers = None
    """Remove the mark of these takes."""
    relabel: Numbers = None
    """Give these takes the task text of --prompt."""
    prompt: str | None = None
    """The task text for --relabel."""
    discard: Numbers = None
    """Move these takes to the subfolder discarded."""
    restore: Numbers = None
    """Bring these takes back from there."""
    show: int | None = None
    """Play this take in the browser, with its videos, until Ctrl-C."""
    rig: str | None = None
    """For --show: the rig that recorded it. Unset: rig.yaml here, or else the default rig."""
    task: str | None = None
    """For --show: the take's own task as module:name, if that is not bundled."""
    view_port: int = 8080
    """For --show: the port of the page; 0 picks a free one."""
    json: bool = False
    """Print the list as JSON, and nothing else on stdout."""


def _check(options: TakesOptions) -> None:
    """Before anything is changed, so that a slip in one number changes no take."""
    marks = [set(numbers or ()) for numbers in (options.good, options.failed, options.unmark)]
    moves = [set(numbers or ()) for numbers in (options.discard, options.restore)]
    if not options.folder.is_dir():
        raise InputError(f"{options.folder}: no such folder; name the one that was given to --record")
    for wrong, message in (
        ((options.relabel is None) != (options.prompt is None), "--relabel and --prompt: give both, or neither"),
        (sum(map(len, marks)) > len(set().union(*marks)), "--good, --failed and --unmark: give each take to one"),
        (moves[0] & moves[1], "--discard and --restore: give each take to one"),
        (options.show is None and (options.rig or options.task), "--rig and --task: need --show"),
    ):
        if wrong:
            raise InputError(message)
    check_task_text(options.prompt or "")
    shown = () if options.show is None else (options.show,)
    for number in sorted(set(shown).union(*marks, *moves, options.relabel or ())):
        if not (0 <= number < 10**18 and folder.find_episode(options.folder, number)):
            raise InputError(f"{options.folder}: has no take {number}; twin takes {options.folder} lists them")


def _change(options: TakesOptions) -> bool:
    """Whether any change was asked for."""
    changes: list[tuple[Numbers, str, Callable[[Notes], Notes]]] = [
        (options.good, "marked good", lambda notes: notes._replace(mark=fmt.Mark.GOOD)),
        (options.failed, "marked failed", lambda notes: notes._replace(mark=fmt.Mark.FAILED)),
        (options.unmark, "has no mark", lambda notes: notes._replace(mark=None)),
        (options.relabel, "relabelled", lambda notes: notes._replace(task=options.prompt)),
    ]
    for numbers, done, change in changes:
        for number in numbers or ():
            folder.change_notes(options.folder, number, change)
            log.info("Take %d %s", number, done)
    for number in options.discard or ():
        log.info("Take %d is now %s", number, folder.discard(options.folder, number))
    for number in options.restore or ():
        log.info("Take %d is now %s", number, folder.restore(options.folder, number))
    return bool(options.discard or options.restore or any(numbers for numbers, _, _ in changes))


def _list(options: TakesOptions) -> None:
    entries = listing.entries(options.folder)
    if options.json:
        print(json.dumps(entries, indent=2))
    else:
        print(listing.table(entries) if entries else f"{options.folder} holds no take")
    for entry in entries:
        if "error" in entry:
            log.warning("%s", entry["error"])
    if interrupted := folder.interrupted_takes(options.folder):
        log.warning(
            "%d take(s) were interrupted. To keep them, %s", len(interrupted), folder.recovery_hint(options.folder)
        )


def takes(options: TakesOptions) -> int:
    try:
        _check(options)
        changed = _change(options)
    except OSError as error:
        raise RunError(f"{error.filename or options.folder}: {error.strerror}; no take is lost") from error
    if options.show is not None and (path := folder.find_episode(options.folder, options.show)):
        refuse(missing_extras("view"))
        from twin.takes.playback import show

        show(path, options.rig, options.task, options.view_port)
    elif options.json or not changed:
        _list(options)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(TakesOptions, takes, "twin.takes", argv)
