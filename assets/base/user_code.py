"""Loads a user's own code. Only command lines and Python callers come here: no data file may name code."""

import importlib
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from assets.base.errors import InputError, suggest


def is_reference(text: str) -> bool:
    """Whether it is meant as `module:name`, and not as an address."""
    return re.fullmatch(r"[^:]+:[^\W\d]\w*", text) is not None


def load(what: str, reference: str) -> Any:
    """The object `module:name`, from the working directory or the path. An error inside the module passes through."""
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", reference) or ".py:" in reference:
        raise InputError(f"{what}: '{reference}' is no module:name; for the class Mine in lab.py, write lab:Mine")
    module_name, name = reference.split(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise InputError(f"{what}: no module '{module_name}' here or on the path; run from its folder") from None
    if not hasattr(module, name):
        public = [each for each, value in vars(module).items() if callable(value) and not each.startswith("_")]
        raise InputError(f"{what}: {module.__file__ or module_name} has no '{name}'; {suggest(name, public)}")
    return getattr(module, name)


def find(what: str, choice: object, bundled: Mapping[str, object]) -> Any:
    """What a bundled name or `module:name` stands for. Anything else stands for itself."""
    if not isinstance(choice, str):
        return choice
    if ":" in choice:
        return load(what, choice)
    if choice not in bundled:
        raise InputError(f"{what}: '{choice}' is unknown; {suggest(choice, [*bundled, 'module:name'])}")
    return bundled[choice]


def build[Part](
    what: str, choice: object, bundled: Mapping[str, Callable[..., Part]], base: type, *setup: object
) -> Part:
    """An instance of `base`. A class or function is called with `setup`, unless the class has no `__init__`."""
    found = find(what, choice, bundled)
    if callable(found) and not isinstance(found, base):
        found = found() if found.__init__ is object.__init__ else found(*setup)
    if not isinstance(found, base):
        raise InputError(f"{what}: {choice} gives {found!r:.60}; derive your class from twin.plugins.{base.__name__}")
    part: Part = found  # type: ignore[assignment]
    return part


def name_of(choice: object) -> str:
    """For summaries."""
    return str(choice) if isinstance(choice, str | Path) else getattr(choice, "__name__", type(choice).__name__)
