"""`twin.serve realman`: an emulated RealMan controller on loopback, with the MuJoCo twin behind it."""

import contextlib
import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

import numpy as np

from assets.base.errors import InputError, check_range
from assets.rig import Rig
from assets.rig_file import check_start, load_rig
from assets.servo import ServoName
from envs.sim.world import World
from hw.emulators.realman import Fault, RealmanEmulator
from hw.emulators.realman_controller import Controller
from hw.emulators.realman_models import BY_JOINT_COUNT, FLANGE_MM, Variant
from hw.emulators.realman_timing import TimingName
from hw.emulators.realman_tool import Message
from hw.realman.protocol import PORT, PUSH_PORT, to_euler_pose
from twin.serve.faults import MAX_FAULT_S
from twin.shell.cli import command

# Well above any stream's rate, so that a frame takes effect when it arrives.
PHYSICS_HZ = 400.0

_log = logging.getLogger("twin")


@dataclass(frozen=True)
class Options:
    """Emulate a RealMan controller on loopback, for twin.run and for any program that uses the vendor's SDK."""

    port: int = PORT
    """The TCP port; 0 picks a free one."""
    rig: str | None = None
    """A rig file or a bundled rig's name. It gives the robot, the mount, the tool and the start pose."""
    arm: Literal["left", "right"] = "right"
    """Which of the rig's arms this is."""
    servo: ServoName | None = None
    """The arm's lag. Unset: the rig's, or else fast."""
    start_deg: tuple[float, ...] | None = None
    """Where the joints are at first. Unset: the rig's start pose."""
    generation: Literal[3, 4] = 3
    """Of the controller."""
    variant: Variant | None = None
    """The flange that the controller reports. Unset: the rig's, or else B."""
    timing: TimingName = "field"
    """How long replies take: 11 ms and up to 50 ms, as measured on a real controller, or no time."""
    push_port: int = PUSH_PORT
    """The UDP port on loopback that gets the arm's state, until a client names another; 0 picks an unused one."""
    fault: Fault | None = None
    """Misbehave in this way."""
    fault_after: float = 2.0
    """Seconds from the first passthrough frame until the fault."""
    fault_for: float | None = None
    """Seconds until the fault ends. Unset: it stays."""
    log: Path | None = None
    """Append every request, with its time, to this file as JSON lines."""


def make_emulator(options: Options, rig: Rig, record: Callable[[Message], None]) -> tuple[RealmanEmulator, World]:
    config = rig.arm(options.arm)
    model, variant = BY_JOINT_COUNT.get(len(config.robot.joints)), options.variant or config.robot.variant or "B"
    if config.robot.impedance or model is None or variant not in FLANGE_MM:
        raise InputError(
            f"{rig.source}: arms.{options.arm}.robot: {config.robot.name} is no RM75 or RM65; choose another --rig"
        )
    world = World(rig, {options.arm: config.simulated_servo(options.servo)}, rate_hz=PHYSICS_HZ)
    if options.start_deg is not None:
        check_start(config, options.start_deg, "--start-deg")
        world.reset({options.arm: np.radians(options.start_deg)})
    controller = Controller(
        world.arms[options.arm],
        model,
        options.generation,
        variant,
        np.degrees(to_euler_pose(config.mount)[3:]).tolist(),
    )
    controller.push["port"] = options.push_port
    return RealmanEmulator(controller, world.advance, 1 / PHYSICS_HZ, options.port, record, options.timing), world


def _recorder(file: TextIO | None) -> Callable[[Message], None]:
    """Says on stderr why requests are ignored, once a second at most."""
    quiet_until_s = 0.0

    def record(entry: Message) -> None:
        nonlocal quiet_until_s
        if file:
            print(json.dumps(entry), file=file, flush=True)
        if entry.get("ignored") and entry["t_s"] >= quiet_until_s:
            quiet_until_s = entry["t_s"] + 1
            _log.warning("Ignored %.40r: %s", entry["request"]["command"], entry["ignored"])

    return record


def _stage_fault(emulator: RealmanEmulator, options: Options) -> None:
    emulator.streamed.wait()
    time.sleep(options.fault_after)
    emulator.fault = options.fault
    if options.fault_for is not None:
        time.sleep(options.fault_for)
        emulator.fault = None


def serve(options: Options) -> int:
    check_range("--push-port", options.push_port, 0, 65535)
    check_range("--fault-after", options.fault_after, 0, MAX_FAULT_S)
    check_range("--fault-for", options.fault_for or 0, 0, MAX_FAULT_S)
    with contextlib.ExitStack() as closing, contextlib.suppress(KeyboardInterrupt):
        try:
            file = closing.enter_context(options.log.open("a", encoding="utf-8")) if options.log else None
        except OSError as error:
            raise InputError(f"{options.log}: --log: {error.strerror}; choose a file that can be written") from error
        emulator, _ = make_emulator(options, load_rig(options.rig), _recorder(file))
        threading.Thread(target=_stage_fault, args=(emulator, options), daemon=True).start()
        print(f"Emulated {emulator.controller.model.name}, {options.arm} arm, on {emulator.address}", flush=True)
        emulator.serve()
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, serve, "twin serve realman", argv)
