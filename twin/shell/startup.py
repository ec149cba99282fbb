"""What must happen before anything else loads. Importing this module does it."""

import importlib.util
import os
import sys
from pathlib import Path

# The matrices are tiny, and a pool of BLAS threads would only take cores from the control loop.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _refuse_shadowing() -> None:
    """`python -m` puts the working directory first, where a user's module can hide a package of ours."""
    home = Path(__file__).resolve().parents[2]
    for name in ("assets", "hw", "envs", "scenarios", "experiments"):
        found = importlib.util.find_spec(name)
        if found and found.origin and Path(found.origin).resolve() != home / name / "__init__.py":
            print(
                f"error: {found.origin} hides the twin's own '{name}' package; "
                "use the console script (twin run ...), rename it, or run from another folder",
                file=sys.stderr,
            )
            raise SystemExit(2)


_refuse_shadowing()
