"""The two ways a command fails, and the messages that several readers share."""

import difflib
import math
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input, exit code 2. The message is one line: file, field and remedy."""


class RunError(RuntimeError):
    """A run that could not go on, exit code 1. The message names the cause."""


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(names)}"


def refuse(problems: list[str]) -> None:
    """One error for all of them, so that they can be fixed in one go."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        raise InputError(" ".join(f"({number}) {problem}." for number, problem in enumerate(problems, 1)))


def check_range(flag: str, value: float, low: float, high: float = math.inf) -> None:
    if not low <= value <= high:
        raise InputError(f"{flag}: is {value:g}; give {low:g} {'or more' if high == math.inf else f'to {high:g}'}")
