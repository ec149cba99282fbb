"""`python -m twin.calibrate`. Only the chosen part is imported."""

from collections.abc import Sequence
from typing import Literal, get_args

from twin.shell.cli import Main, dispatch

Name = Literal["servo", "gello", "limits"]


def _find(name: Name) -> Main:
    match name:
        case "servo":
            from twin.calibrate.servo import main
        case "gello":
            from twin.calibrate.gello import main
        case "limits":
            from twin.calibrate.limits import main
    return main


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(get_args(Name), _find, "twin calibrate", argv)
