"""Starts one of our modules in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def start_module(
    module: str, arguments: Sequence[object], fds: Sequence[int], stdin: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """It inherits `fds`. Its stdout is discarded, and no module in the user's folder can shadow ours."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        pass_fds=fds,
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
        process_group=0,  # Ctrl-C is for the parent, which stops the arms first.
    )
