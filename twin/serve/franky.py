"""`twin.serve franky`: the `franky-sim` server on loopback, at the rig's start pose."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.base.errors import InputError, check_range
from assets.rig_file import check_start, load_rig
from hw.emulators.franka import Fault, FrankaEmulator
from twin.serve.faults import MAX_FAULT_S
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Emulate a Franka FR3 and its hand with franky-sim, on the first free loopback address."""

    rig: str | None = None
    """A rig file or a bundled rig's name. It gives the start pose. Unset: rig.yaml here, or else fr3."""
    arm: Literal["left", "right"] = "right"
    """Which of the rig's arms this is."""
    port: Literal[0] = 0
    """The ports are always 1337 and 1338."""
    start_deg: tuple[float, ...] | None = None
    """Where the joints are at first. Unset: the rig's start pose."""
    fault: Fault | None = None
    """Misbehave in this way, until the server ends."""
    fault_after: float = 2.0
    """Seconds from the first motion until the fault; with 0 it is there from the start."""


def serve(options: Options) -> int:
    rig = load_rig(options.rig, fallback="fr3")
    config = rig.arm(options.arm)
    if config.robot.name != "fr3":
        raise InputError(f"{rig.source}: arms.{options.arm}.robot: {config.robot.name} is no fr3; choose another --rig")
    if options.start_deg is not None:
        check_start(config, options.start_deg, "--start-deg")
    check_range("--fault-after", options.fault_after, 0, MAX_FAULT_S)
    with contextlib.suppress(KeyboardInterrupt):
        emulator = FrankaEmulator(np.radians(options.start_deg or config.start_deg).tolist())
        print(f"Emulated FR3, {options.arm} arm, on {emulator.address}", flush=True)
        emulator.serve(options.fault, options.fault_after)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve franky", argv)
