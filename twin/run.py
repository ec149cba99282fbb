"""`python -m twin.run`"""

import json
import sys
from collections.abc import Sequence

from twin.app.options import RunOptions
from twin.shell.cli import command


def _run(options: RunOptions) -> int:
    from twin.app.runner import run  # Here, so that --help and a mistyped flag answer at once.

    summary = run(options, at_terminal=sys.stdin.isatty() and sys.stderr.isatty())
    print(json.dumps(summary.as_dict(), indent=2) if options.json else summary.as_text())
    return summary.exit_code


def main(argv: Sequence[str] | None = None) -> int:
    return command(RunOptions, _run, "twin run", argv)


if __name__ == "__main__":
    sys.exit(main())
