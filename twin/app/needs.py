"""What a run needs of the install, the rig and its options, as far as that shows before anything is opened."""

from assets.base.errors import InputError
from assets.base.extras import missing_extras
from assets.rig import Rig
from envs.hardware import missing, resolve_hosts
from hw.address import per_arm
from hw.gello import Assembly
from twin.app.options import RunOptions

_INPUT_EXTRAS = {"xr": ["xr"], "webxr": ["webxr"], "remote": ["webxr"], "gello": ["gello"], "policy": ["learn"]}


def _for_leaders(options: RunOptions, rig: Rig) -> list[str]:
    problems = []
    for name, device in per_arm("--device", options.device, rig.select(options.arm)).items():
        assembly = Assembly(rig, name)
        try:
            assembly.port(device)
        except InputError as error:
            problems.append(str(error))
        if assembly.misfit and options.backend != "sim":
            problems.append(
                f"{assembly.where}.robot: {assembly.misfit}; a real {rig.arm(name).robot.name} needs a leader with its "
                "own kinematics, calibrated with twin calibrate gello"
            )
    return problems


def _for_hardware(options: RunOptions, rig: Rig) -> list[str]:
    problems = missing(options.backend, rig, resolve_hosts(rig, options.arm, options.host))
    for name, camera in rig.cameras.items() if options.cameras else ():
        if camera.enabled and not camera.device:
            problems.append(
                f"{rig.source}: cameras.{name}.device: is not set; "
                "give a device such as /dev/video0 or a stream's URL, or set enabled: false"
            )
    if options.move_to_start and options.input != "scenario":
        problems.append("--move-to-start: only a scenario has a start; add --input scenario, or leave it out")
    if options.servo:
        problems.append("--servo: is for simulation; put a real arm's calibration in the rig")
    return problems


def unmet(options: RunOptions, rig: Rig) -> list[str]:
    """Each with its remedy."""
    hardware = options.backend != "sim"
    video = options.cameras and (hardware or options.record is not None)
    problems = _for_hardware(options, rig) if hardware else []
    problems += missing_extras(
        *_INPUT_EXTRAS.get(options.input or "", []),
        *["view"] * options.view,
        *["webxr"] * (options.api is not None),
        *["learn"] * bool(video or options.policy),
    )
    if options.input == "policy" and not options.policy:
        problems.append("--policy: is missing; give the server's address, such as ws://127.0.0.1:8000")
    return problems + (_for_leaders(options, rig) if options.input == "gello" else [])
