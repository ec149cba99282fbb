"""The two ways a command fails, and the messages that several readers share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input, exit code 2. The message is one line: file, field and remedy."""


class RunError(RuntimeError):
    """A run that could not go on, exit code 1. The message names the cause."""


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(names)}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or give its install line."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed; in the project\'s folder run: pip install ".[{extra}]"'
        ) from error
