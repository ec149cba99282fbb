"""Where a trajectory came from, as far as its file proves it."""

from pathlib import Path
from typing import Literal

import numpy as np

from twin.episodes import format as fmt
from twin.episodes import lookup

# `simulated` and `unproven` were recorded from a teleoperation input, which a script can drive as well as a person.
Source = Literal["real", "simulated", "unproven", "scripted", "policy", "replay", "unknown"]
_OPERATED_INPUTS = ("xr", "webxr", "gello", "keyboard", "gizmo")


def _of_teleoperation(episode: Path) -> Source:
    """An episode of format 1 does not say whether its arm was an emulator, so it proves nothing."""
    with lookup.opened(episode) as file:
        backend, device = (
            next(iter(lookup.texts(file, name)), "") if name in file.attrs else "" for name in (fmt.BACKEND, fmt.INPUT)
        )
        emulated = file.attrs.get(fmt.EMULATED)
    known = isinstance(emulated, np.bool_)
    if backend == "sim" or (known and emulated):
        return "simulated"
    return "real" if known and backend and device in _OPERATED_INPUTS else "unproven"


def source_in_file(label: str, episode: Path | None) -> Source:
    """`label` is the motion's own."""
    match label:
        case "teleoperation" if episode:
            return _of_teleoperation(episode)
        case "scripted" | "policy" | "replay":
            return label
    return "unknown"
