"""`twin.serve xr`: an emulated PICO headset behind its PC service."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from assets.base.errors import check_range
from hw.emulators.xr import PcService, day_state, demo_state
from hw.xr import PICO_PORT
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Emulate XRoboToolkit's PC service on loopback. Scripted hands draw loops, and grip afresh for each."""

    port: int = PICO_PORT
    """0 picks a free one."""
    rate_hz: float = 90.0
    """Samples per second, 15 to 120."""
    buttons: bool = False
    """Also press the buttons: start and end takes, mark or discard them, and go home between them."""


def serve(options: Options) -> int:
    check_range("--port", options.port, 0, 65535)
    check_range("--rate-hz", options.rate_hz, 15, 120)
    service = PcService(day_state if options.buttons else demo_state, port=options.port, rate_hz=options.rate_hz)
    with contextlib.closing(service), contextlib.suppress(KeyboardInterrupt):
        print(f"Emulated PICO PC service on {service.address}", flush=True)
        threading.Event().wait()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve xr", argv)
