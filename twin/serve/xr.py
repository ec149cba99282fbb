"""`twin.serve xr`: an emulated PICO headset behind its PC service."""

import contextlib
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from assets.errors import InputError
from hw.emulators.xr import PcService
from hw.xr import PICO_PORT
from twin.cli import command


@dataclass(frozen=True)
class Options:
    """Emulate XRoboToolkit's PC service on loopback. For each client, scripted hands grip and draw loops."""

    port: int = PICO_PORT
    """0 picks a free one."""
    rate_hz: float = 90.0
    """Samples per second, 15 to 120."""


def serve(options: Options) -> int:
    if not 0 <= options.port <= 65535:
        raise InputError(f"--port: is {options.port}; give 1 to 65535, or 0 for a free one")
    if not 15 <= options.rate_hz <= 120:
        raise InputError(f"--rate-hz: is {options.rate_hz:g}; give 15 to 120")
    service = PcService(port=options.port, rate_hz=options.rate_hz)
    with contextlib.closing(service), contextlib.suppress(KeyboardInterrupt):
        print(f"Emulated PICO PC service on {service.address}", flush=True)
        threading.Event().wait()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve xr", argv)


if __name__ == "__main__":
    sys.exit(main())
