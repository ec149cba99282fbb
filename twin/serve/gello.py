"""`twin.serve gello`: an emulated leader arm on a pty."""

import contextlib
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.base.errors import check_range
from assets.base.schema import Array
from assets.rig_file import check_start, load_rig
from hw.emulators.gello import Fault, GelloEmulator
from hw.gello import Assembly
from twin.serve.faults import MAX_FAULT_S
from twin.shell.cli import command

PAUSE_S, SWAY_S = 2.0, 6.0
SWAY_DEG = (10.0, -8.0, 6.0, -8.0, 12.0, 10.0, 20.0)
MAX_TURNS = 256


@dataclass(frozen=True)
class Options:
    """Emulate the Dynamixel servos of the rig's GELLO leader. It plays a scripted sway around the start pose."""

    rig: str | None = None
    """A rig file or a bundled rig's name. It gives IDs, baud rate, offsets and signs."""
    arm: Literal["left", "right"] = "right"
    """Whose leader this is."""
    port: Literal[0] = 0
    """A pty is always a free one."""
    pose_deg: tuple[float, ...] | None = None
    """Hold these joint angles instead of swaying."""
    turns: int = 0
    """Add this many whole turns to every servo's count."""
    fault: Fault | None = None
    """Misbehave in this way."""
    fault_after: float = 5.0
    """Seconds from the first request until the fault."""


def sway(t_s: float) -> float:
    """Rests at 0, so that an approach can catch up, then goes to 1 and back; over and over."""
    return math.sin(math.pi * max(0.0, t_s % (PAUSE_S + SWAY_S) - PAUSE_S) / SWAY_S) ** 2


def serve(options: Options) -> int:
    rig = load_rig(options.rig)
    config, assembly = rig.arm(options.arm), Assembly(rig, options.arm)
    if options.pose_deg is not None:
        check_start(config, options.pose_deg, "--pose-deg")
    check_range("--turns", options.turns, -MAX_TURNS, MAX_TURNS)
    check_range("--fault-after", options.fault_after, 0, MAX_FAULT_S)
    start_rad = np.radians(options.pose_deg or config.start_deg)
    sway_rad = np.radians(np.resize(SWAY_DEG, len(start_rad)))

    def angles_rad(t_s: float) -> Array:
        share = 0.0 if options.pose_deg else sway(t_s)
        return assembly.raw_rad(start_rad + share * sway_rad, opening=1 - share)

    emulator = GelloEmulator(assembly.ids, angles_rad, assembly.settings.baud, options.turns)
    with contextlib.closing(emulator), contextlib.suppress(KeyboardInterrupt):
        print(f"Emulated GELLO leader for {config.robot.name} on {emulator.device}", flush=True)
        emulator.asked.wait()
        time.sleep(options.fault_after)
        emulator.fault = options.fault
        threading.Event().wait()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve gello", argv)
