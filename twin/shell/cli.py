"""What every command shares: argument parsing, logging, exit codes and confirmation."""

import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from assets.base.errors import InputError, RunError
from twin.shell.arguments import parse

Main = Callable[[Sequence[str] | None], int]


def log_to_terminal() -> None:
    # On a terminal, a message first clears the status lines.
    logging.basicConfig(format="\x1b[J%(message)s" if sys.stderr.isatty() else "%(message)s")
    logging.getLogger("twin").setLevel(logging.INFO)


def command[Options](
    options: type[Options], run: Callable[[Options], int], prog: str, argv: Sequence[str] | None = None
) -> int:
    """Parse `argv` into the dataclass `options`, call `run`, and give the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An ASCII locale has no degree sign.
    log_to_terminal()
    try:
        return run(parse(options, prog, argv))
    except (InputError, RunError) as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # Whoever read the output, `head` for instance, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 1


def dispatch[Name: str](
    names: Sequence[Name], find: Callable[[Name], Main], prog: str, argv: Sequence[str] | None = None
) -> int:
    """Run the command that the first argument names."""
    first, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    for name in names:
        if name == first:
            return find(name)(rest)
    asked = first in ("-h", "--help")
    print(f"usage: {prog} {{{','.join(names)}}} [--help] ...", file=sys.stdout if asked else sys.stderr)
    return 0 if asked else 2


def confirm(what: str, yes: bool) -> None:
    """Show `what`, and go on only after a typed yes or with `--yes`."""
    print(what, file=sys.stderr)
    if yes:
        return
    print("Type yes to go on: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise InputError("not confirmed, so nothing was moved; type yes, or pass --yes")


def output_folder(path: Path) -> Path:
    """Makes the folder before any long work, so that a bad one costs nothing."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: --out: {error.strerror}; choose a folder that can be written") from error
    return path
