"""The `twin` console script. Only the chosen command is imported."""

import sys
from collections.abc import Sequence
from typing import Literal, get_args

from twin.shell.cli import Main, dispatch

Name = Literal[
    "run",
    "home",
    "serve",
    "doctor",
    "calibrate",
    "takes",
    "export",
    "trials",
    "multiply",
    "render",
    "recover",
    "acceptance",
    "benchmark",
    "ik_comparison",
]
COMMANDS: tuple[Name, ...] = get_args(Name)


def _find(name: Name) -> Main:
    match name:
        case "run":
            from twin.run import main
        case "home":
            from twin.home import main
        case "serve":
            from twin.serve.command import main
        case "doctor":
            from twin.doctor.command import main
        case "calibrate":
            from twin.calibrate.command import main
        case "takes":
            from twin.takes.command import main
        case "export":
            from twin.export.command import main
        case "trials":
            from twin.trials import main
        case "multiply":
            from twin.multiply import main
        case "render":
            from twin.render import main
        case "recover":
            from twin.record.recover import main
        case "acceptance":
            from experiments.acceptance import main
        case "benchmark":
            from experiments.benchmark.command import main
        case "ik_comparison":
            from experiments.ik_comparison.command import main
    return main


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(COMMANDS, _find, "twin", argv)


if __name__ == "__main__":
    sys.exit(main())
