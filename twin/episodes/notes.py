"""What people say about a take. It lies in a small file beside the episode, so that no episode is ever rewritten."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from assets.base.errors import InputError
from twin.episodes.format import Mark


class Notes(NamedTuple):
    mark: Mark | None = None
    task: str | None = None  # Takes the place of the episode's own task text.


def check_task_text(text: str) -> None:
    """HDF5 and Parquet would refuse it only when they come to write it."""
    if re.search("[\0\ud800-\udfff]", text):
        raise InputError("--prompt: holds bytes that are not text; type it in a UTF-8 terminal")


def notes_path(episode: Path) -> Path:
    return episode.with_suffix(".notes.json")


def read_notes(episode: Path) -> Notes:
    """A damaged file is an error: it may have said that the take failed."""
    path = notes_path(episode)
    try:
        mark, task = Notes(**json.loads(path.read_bytes()))
        if not isinstance(task, str | None):
            raise TypeError("task is no text")
        return Notes(None if mark is None else Mark(mark), task)
    except FileNotFoundError:
        return Notes()
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged ({error}); delete it, and mark the take again with twin takes") from error
