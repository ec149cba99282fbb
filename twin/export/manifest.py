"""What a dataset remembers of its export, so that more takes of the same kind can be added to it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from assets.base.errors import InputError

NAME = "twin_export.json"


class Manifest(BaseModel):
    settings: dict[str, Any] = {}  # What each added episode must share, by the option or field that sets it.
    setup: dict[str, Any] = {}  # The first take's tools, mounts and backend.
    takes: list[str] = []  # The fingerprint of each episode's take, in the dataset's order.
    image_levels: dict[str, list[list[int]]] = {}  # The counts behind LeRobot's image statistics.

    def write(self, root: Path) -> None:
        (root / NAME).write_text(self.model_dump_json(), "utf-8")

    def require(self, settings: dict[str, Any], out: Path) -> None:
        """Takes these settings on, or refuses those that differ from the ones that it has."""
        for name, value in json.loads(json.dumps(settings)).items():
            if (expected := self.settings.setdefault(name, value)) != value:
                raise InputError(
                    f"{out}: {name}: the dataset has {expected}, and this export {value}; "
                    "use the same, or name a new --out"
                )


def fingerprint(episode: Path) -> str:
    """An episode is never rewritten, so this outlasts marks, moves and new names."""
    with episode.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_manifest(root: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((root / NAME).read_bytes())
    except (FileNotFoundError, ValidationError) as error:
        raise InputError(
            f"{root}: --append: has no readable {NAME}, so its actions may mean something else; "
            "export all the folders to a new --out"
        ) from error
