"""`twin.doctor`: read-only checks of the install, the rig, the arms and the other devices."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.base.errors import InputError
from assets.rig import ArmChoice
from assets.rig_file import LOCAL_RIG, load_rig
from hw.real_arm import Finding
from twin.doctor.install import check_install
from twin.shell.cli import command

TEMPLATE = Path(__file__).with_name("rig_template.yaml")


@dataclass(frozen=True)
class Options:
    """Check the install, the rig and each device that has an address, and say how to fix each fault. Moves nothing."""

    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    backend: Literal["realman", "franky"] | None = None
    """The make of the arm, which then needs an address. Unset: by the rig's robot."""
    arm: ArmChoice | None = None
    """Which arms. Unset: the right one with --host or --backend, otherwise those that have an address in the rig."""
    host: str | None = None
    """HOST[:PORT] of the arm; for both arms, LEFT,RIGHT."""
    input: Literal["xr", "gello"] | None = None
    """Also check this input device."""
    device: str | None = None
    """Its address."""
    policy: str | None = None
    """Also check the policy server at this ws:// address."""
    init: bool = False
    """Write a commented rig file instead, to --rig or else rig.yaml."""
    json: bool = False
    """Print the findings as JSON."""


def write_template(path: Path) -> int:
    if path.suffix not in (".yaml", ".yml"):
        raise InputError(f"{path}: --init: name a .yaml file; to build on a bundled rig, add 'extends: NAME' to it")
    try:
        with path.open("xb") as file:
            file.write(TEMPLATE.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: --init: {error.strerror}; name another file with --rig") from error
    print(f"Wrote {path}. Uncomment and fill in what differs at your site, then run twin doctor.")
    return 0


def _sections(options: Options) -> Iterator[tuple[str, list[Finding]]]:
    rig = load_rig(options.rig)
    install = check_install()
    yield "Install", install
    if any(finding.level == "fail" for finding in install):
        return
    # These import the libraries that were just checked.
    from envs.hardware import backend_of, resolve_hosts
    from twin.doctor import arm, devices, swap

    if options.arm or options.host or options.backend:
        hosts = resolve_hosts(rig, options.arm or "right", options.host)
    else:
        hosts = {name: config.host for name, config in rig.arms.items() if config.host}
    yield f"Rig {rig.source}", arm.check_rig(rig, hosts)

    def visit(name: str, host: str) -> arm.Visit:
        return arm.check_arm(options.backend or backend_of(rig, name), rig, name, host)

    visits = {}
    for name, host in hosts.items():
        visits[name] = visit(name, host)
        yield f"The {name} arm", visits[name].findings
    if len(visits) == 2 and (swapped := swap.check_swap(rig, hosts, visits, visit)):
        yield "Both arms", [swapped]
    yield from devices.check_devices(rig, options.arm or "right", options.input, options.device, options.policy)


def examine(options: Options) -> int:
    if options.init:
        return write_template(Path(options.rig or LOCAL_RIG))
    if options.device and not options.input:
        raise InputError("--device: does not say what it is; add --input xr or gello")
    results = []
    for title, findings in _sections(options):
        results += [{"section": title, **finding._asdict()} for finding in findings]
        if not options.json:
            print(title)
            for level, text, fix in findings:
                print(f"  {level:<4}  {text}" + (f"\n        fix: {fix}" if fix else ""), flush=True)
    if options.json:
        print(json.dumps(results, indent=2))
    return int(any(result["level"] == "fail" for result in results))


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, examine, "twin doctor", argv)
