"""What every command shares: argument parsing, logging, exit codes and confirmation."""

import contextlib
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import tyro

from assets.base.errors import InputError, RunError

Options = TypeVar("Options")


def _parse(options: type[Options], prog: str, argv: Sequence[str] | None) -> Options:
    try:
        with contextlib.redirect_stderr(io.StringIO()) as complaint:
            return tyro.cli(options, args=argv, prog=prog, config=(tyro.conf.FlagCreatePairsOff,))
    except SystemExit as ending:
        if not ending.code:
            raise
    # Tyro draws a titled box of several lines.
    lines = re.sub(r"\x1b\[[0-9;]*m|[│─]", "", complaint.getvalue()).splitlines()
    raise InputError(" ".join(word for line in lines if not line.startswith(("╭", "╰")) for word in line.split()))


def command(options: type[Options], run: Callable[[Options], int], prog: str, argv: Sequence[str] | None = None) -> int:
    """Parse `argv` into the dataclass `options`, call `run`, and give the exit code."""
    # On a terminal, a message first clears the status line.
    logging.basicConfig(format="\x1b[K%(message)s" if sys.stderr.isatty() else "%(message)s")
    logging.getLogger("twin").setLevel(logging.INFO)
    try:
        return run(_parse(options, prog, argv))
    except (InputError, RunError) as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # Whoever read the output, `head` for instance, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 1


def dispatch(modules: dict[str, str], prog: str, argv: Sequence[str] | None = None) -> int:
    """Run `main(argv)` of the module that the first argument names. Only that one is imported."""
    name, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if name in modules:
        code: int = __import__(modules[name], fromlist=["main"]).main(rest)
        return code
    asked = name in ("-h", "--help")
    print(f"usage: {prog} {{{','.join(modules)}}} [--help] ...", file=sys.stdout if asked else sys.stderr)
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
