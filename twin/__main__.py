"""The `twin` console script."""

import sys

from twin.shell.cli import dispatch

COMMANDS = {
    **{name: f"twin.{name}" for name in ("run", "serve", "doctor", "calibrate", "export", "trials")},
    "recover": "twin.record.recover",
    "acceptance": "experiments.acceptance",
    **{name: f"experiments.{name}.command" for name in ("benchmark", "ik_comparison")},
}


def main() -> int:
    return dispatch(COMMANDS, "twin")


if __name__ == "__main__":
    sys.exit(main())
