"""Starts `twin.serve` in a process of its own, for as long as a benchmark needs it."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def served(device: str, *arguments: object) -> Iterator[str]:
    """Gives its address."""
    line = [sys.executable, "-m", "twin.serve", device, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()
