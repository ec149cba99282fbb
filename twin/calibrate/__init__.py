"""Measures a servo or a leader arm, or writes an arm's limits."""

from collections.abc import Sequence

from twin.shell.cli import dispatch


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch({name: f"twin.calibrate.{name}" for name in ("servo", "gello", "limits")}, "twin calibrate", argv)
