"""`python -m twin.record.recover DIR`: make episodes of the takes that a kill or a full disk interrupted."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assets.base.errors import InputError, RunError
from twin.episodes.format import END_REASON, FORMAT_VERSION, MIN_FRAMES, RECOVERED, EndReason
from twin.record import folder
from twin.record.take import Ending, read_ending, read_header, save_episode, video_path, whole_frames
from twin.shell.arguments import Positional
from twin.shell.cli import command


@dataclass(frozen=True)
class RecoverOptions:
    """Turn interrupted takes into episodes. Until then no export includes them."""

    folder: Positional[Path]
    """The folder that was given to --record."""


def recover_take(take: Path) -> str:
    """Returns what to tell the user."""
    with folder.locked(take):
        try:
            header = read_header(take)
        except (FileNotFoundError, TypeError, ValueError):
            return f"Left {take} alone: its {folder.HEADER} is damaged"
        frames = whole_frames(take, header)
        for name in header.cameras if frames else ():
            from twin.episodes.video import count_intact_frames

            frames = min(frames, count_intact_frames(video_path(take, name)))
        if frames < MIN_FRAMES:
            folder.remove(take)
            return f"Dropped {take}: it has {frames} frames, and an episode needs at least {MIN_FRAMES}"
        for name in header.cameras:
            from twin.episodes.video import copy_video

            # The files end at different frames.
            trimmed = take / "trimmed"
            copy_video(video_path(take, name), trimmed, range(frames))
            folder.sync(trimmed)
            trimmed.replace(video_path(take, name))
        has_reasons = header.attributes[FORMAT_VERSION] >= 2
        attributes, discarded = read_ending(take) or Ending(
            {END_REASON: EndReason.INTERRUPTED.value} if has_reasons else {}
        )
        return save_episode(take, header, frames, Ending(attributes | {RECOVERED: True}, discarded)).line


def recover(options: RecoverOptions) -> int:
    if not options.folder.is_dir():
        raise InputError(f"{options.folder}: no such folder; name the one that was given to --record")
    try:
        finished, takes = folder.finish_saves(options.folder), folder.interrupted_takes(options.folder)
        for episode in finished:
            print(f"Finished saving {episode}")
        for take in takes:
            print(recover_take(take))
    except (OSError, RuntimeError) as error:
        raise RunError(
            f"cannot write to {options.folder}: {error}. Nothing is lost; make room and try again"
        ) from error
    if not finished and not takes:
        print(f"{options.folder} holds no interrupted take")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(RecoverOptions, recover, "twin.record.recover", argv)


if __name__ == "__main__":
    sys.exit(main())
