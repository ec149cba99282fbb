"""Whether the leader, the headset, the cameras and the policy server answer."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from assets.rig import Rig
from hw.address import headset_address, per_arm
from hw.real_arm import Finding

HEADSET_WAIT_S = 3.0
SAMPLES = 10


def _leader(rig: Rig, name: str, device: str | None) -> Finding:
    from hw.dynamixel import PORT_ERRORS, Bus, ServoError
    from hw.gello import Assembly

    assembly = Assembly(rig, name)
    with contextlib.closing(Bus(assembly.port(device), assembly.settings.baud)) as bus:
        started_s = time.monotonic()
        try:
            for _ in range(SAMPLES):
                bus.read_rad(assembly.ids)
        except (ServoError, *PORT_ERRORS) as error:
            return Finding.failure(error)
        text = f"{len(assembly.ids)} servos answer at {SAMPLES / (time.monotonic() - started_s):.0f} Hz"
    if assembly.misfit:
        return Finding("warn", f"{text}, but are not calibrated for this robot", "run twin calibrate gello")
    return Finding("ok", text)


def _headset(device: str | None) -> Finding:
    from hw.xr import PICO_PORT, Reader, Sample, read_pico

    import_extra("xrobotoolkit_sdk", "xr")
    host, port = headset_address(device, PICO_PORT)
    samples: list[Sample] = []
    with contextlib.closing(Reader(read_pico, host, port)) as reader:
        while len(samples) < SAMPLES and time.monotonic() < reader.started_s + HEADSET_WAIT_S:
            time.sleep(0.02)
            samples += [packet for packet in reader.link.receive() if isinstance(packet, Sample)]
    if len(samples) < SAMPLES:
        return Finding("fail", f"no poses from {host}:{port}", "start the PC service, then the headset's app")
    rate_hz = (len(samples) - 1) / (samples[-1].arrived_s - samples[0].arrived_s)
    return Finding("ok", f"poses at {rate_hz:.0f} Hz; tracked: {', '.join(samples[-1].hands) or 'no controller'}")


def _camera(rig: Rig, label: str) -> Finding:
    from twin.cameras.cameras import DeviceCameras

    with contextlib.closing(DeviceCameras(rig.model_copy(update={"cameras": {label: rig.cameras[label]}}))) as cameras:
        cameras.await_frames()
    return Finding("ok", "it gives frames")


def _policy(address: str) -> Finding:
    from hw.openpi import PolicyClient
    from twin.inputs.policy.input import API_KEY_VARIABLE

    PolicyClient(address, os.environ.get(API_KEY_VARIABLE)).close()
    return Finding("ok", "it greets like an openpi server")


def check_devices(
    rig: Rig, arm: str, source: str | None, device: str | None, policy: str | None
) -> Iterator[tuple[str, list[Finding]]]:
    """Those that the options name, and those that the rig gives an address."""
    checks: dict[str, Callable[[], Finding]] = {}
    leaders: dict[str, str] = {name: "" for name, config in rig.arms.items() if config.gello.device}
    try:
        leaders = per_arm("--device", device, rig.select(arm)) if source == "gello" else leaders
    except InputError as error:
        yield "The GELLO leaders", [Finding.failure(error)]
    for name, port in leaders.items():
        checks[f"The {name} GELLO leader"] = partial(_leader, rig, name, port)
    if source == "xr":
        checks["The headset"] = partial(_headset, device)
    for label, camera in rig.cameras.items():
        if camera.enabled and camera.device:
            checks[f"Camera {label}"] = partial(_camera, rig, label)
    if policy:
        checks["The policy server"] = partial(_policy, policy)
    for title, check in checks.items():
        try:
            yield title, [check()]
        except (InputError, RunError) as error:
            yield title, [Finding.failure(error)]
        except ModuleNotFoundError as error:
            yield title, [Finding("fail", f"{error.name} is not installed", "install its extra, as listed above")]
