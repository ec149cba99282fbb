"""`twin.calibrate limits`: stores the rig's joint limits in a RealMan controller."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.base.errors import InputError, refuse
from assets.rig_file import load_rig
from envs.hardware import missing, resolve_hosts
from envs.model.joint_limits import joint_limits
from hw.realman import flash
from hw.realman.checks import read_limits, require_model
from hw.realman.link import Link
from twin.shell.cli import command, confirm
from twin.shell.terminal import Signals

_LABELS = ("lower limit, deg", "upper limit, deg", "speed, deg/s", "acceleration, deg/s²")
_WARNING = (
    "These are saved to flash and apply to every program, so note the old values. Each of these joints is disabled "
    "for a moment and enabled again: support the arm and its load. No run needs this; the vendor advises against it."
)


@dataclass(frozen=True)
class Options:
    """Write the rig's joint ranges, speeds and accelerations to a RealMan controller's flash."""

    arm: Literal["left", "right"] = "right"
    """Which of the rig's arms."""
    rig: str | None = None
    """A rig file or a bundled rig's name."""
    host: str | None = None
    """HOST[:PORT] of the arm. Unset: the rig's."""
    yes: bool = False
    """Write without asking."""


def write(options: Options) -> int:
    rig = load_rig(options.rig)
    hosts, wanted = resolve_hosts(rig, options.arm, options.host), joint_limits(rig.arm(options.arm))
    refuse(missing("realman", rig, hosts))
    _, _, speed, acceleration = wanted_deg = np.degrees(wanted)
    if (
        acceleration < flash.MIN_ACCELERATION_PER_SPEED * speed - 1e-6
    ).any() or acceleration.max() > flash.MAX_ACCELERATION_DEG_S2:
        raise InputError(
            f"{rig.source}: arms.{options.arm}.limits.acceleration_deg_s2: the controller needs from "
            f"{flash.MIN_ACCELERATION_PER_SPEED:g} times the speed up to {flash.MAX_ACCELERATION_DEG_S2:g}; change it"
        )
    with contextlib.closing(Link(hosts[options.arm], rig.command_timeout_s)) as link, link.patient():
        require_model(link, len(speed))
        stored = read_limits(link)
        old_deg = np.degrees(stored)
        rows = [
            f"  joint {joint + 1}  {_LABELS[kind]:<21}{old_deg[kind, joint]:7.1f} ->{wanted_deg[kind, joint]:7.1f}"
            for joint, kind in np.argwhere(flash.differences(stored, wanted).T)
        ]
        if not rows:
            print("The controller has the rig's limits already.")
            return 0
        confirm("\n".join([f"The {options.arm} arm at {hosts[options.arm]} will get:", *rows, _WARNING]), options.yes)
        flash.require_ready(link, wanted)
        with Signals() as signals:
            signals.defer()  # Ending half way would leave a joint disabled.
            flash.write_limits(link, wanted)
    print(f"Wrote {len(rows)} limits. Every joint is enabled again.")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, write, "twin calibrate limits", argv)
