"""`twin.serve policy DIR`: a nearest-neighbour policy from recorded episodes, over openpi's protocol."""

import contextlib
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assets.base.errors import check_range, refuse
from assets.base.extras import missing_extras
from twin.shell.arguments import Positional
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Serve a nearest-neighbour policy, which needs no training and no GPU."""

    folder: Positional[Path]
    """The folder that was given to --record."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Its policy section gives keys, image layout and joint order."""
    listen: str = "127.0.0.1"
    """The address to listen on. The server asks for no password."""
    port: int = 8000
    """0 picks a free one."""
    horizon: int = 50
    """Rows per chunk."""
    delay_ms: float = 0.0
    """Take at least this long to answer, as a large model would."""


def serve(options: Options) -> int:
    refuse(missing_extras("learn"))
    from assets.rig_file import load_rig
    from hw.openpi import Message, serving
    from twin.inputs.policy.messages import MAX_ROWS
    from twin.inputs.policy.stand_in import StandIn

    check_range("--horizon", options.horizon, 1, MAX_ROWS)
    check_range("--delay-ms", options.delay_ms, 0, 60_000)
    policy = StandIn(options.folder, load_rig(options.rig), options.horizon)

    def infer(request: Message) -> Message:
        ready_s = time.monotonic() + options.delay_ms / 1000
        reply = policy.infer(request)
        time.sleep(max(0.0, ready_s - time.monotonic()))
        return reply

    with (
        serving(infer, policy.metadata, options.listen, options.port) as address,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"Nearest-neighbour policy from {policy.episode_count} episode(s) on {address}", flush=True)
        threading.Event().wait()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve policy", argv)
