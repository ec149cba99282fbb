"""`python -m twin.serve`. Only the chosen part is imported."""

from collections.abc import Sequence
from typing import Literal, get_args

from twin.shell.cli import Main, dispatch

Name = Literal["realman", "franky", "xr", "gello", "policy"]


def _find(name: Name) -> Main:
    match name:
        case "realman":
            from twin.serve.realman import main
        case "franky":
            from twin.serve.franky import main
        case "xr":
            from twin.serve.xr import main
        case "gello":
            from twin.serve.gello import main
        case "policy":
            from twin.serve.policy import main
    return main


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(get_args(Name), _find, "twin serve", argv)
