"""`python -m twin.home`"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from assets.rig import ArmChoice, Backend
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Move the arms slowly to the rig's start pose. The way is checked and shown first, and you are asked."""

    backend: Backend = "sim"
    """What to drive. A simulated arm begins at its start pose."""
    arm: ArmChoice = "right"
    """Which of the rig's arms."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    host: str | None = None
    """HOST[:PORT] of the arm; for both arms, LEFT,RIGHT."""
    yes: bool = False
    """Move without asking."""


def _run(options: Options) -> int:
    from envs.arms import Arms  # Here, so that --help and a mistyped flag answer at once.
    from twin.app.home import go_home

    moved = go_home(Arms(options.backend, options.arm, options.rig, host=options.host), options.yes)
    print("At the start pose." if moved else "Already at the start pose, so nothing was moved.")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, _run, "twin home", argv)


if __name__ == "__main__":
    sys.exit(main())
