"""Whether each of two arms answers at the other's address."""

from collections.abc import Callable, Mapping

import numpy as np

from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from hw.real_arm import Finding
from twin.doctor.arm import Visit

AT_START_DEG = 10.0


def _at_start(arm: ArmConfig, joints_rad: Array | None) -> bool:
    if joints_rad is None or len(joints_rad) != len(arm.start_deg):
        return False
    return bool(np.degrees(np.abs(joints_rad - arm.start_rad)).max() <= AT_START_DEG)


def _fits_better(swapped: Visit, given: Visit) -> bool:
    return swapped.joints_rad is not None and (given.joints_rad is None or swapped.failures < given.failures)


def check_swap(
    rig: Rig, hosts: Mapping[str, str], visits: Mapping[str, Visit], visit: Callable[[str, str], Visit]
) -> Finding | None:
    """`visit` checks an arm of the rig against an address. A swap is suggested only if it explains both arms."""
    pairs = [("left", "right"), ("right", "left")]
    fix = f"give the left arm {hosts['right']} and the right arm {hosts['left']}, before you change anything else"
    if all(each.failures for each in visits.values()) and all(
        _fits_better(visit(other, hosts[name]), visits[name]) for name, other in pairs
    ):
        return Finding("fail", "the hosts seem to be swapped: each controller fits the other arm of the rig", fix)
    if all(
        _at_start(rig.arm(other), visits[name].joints_rad) and not _at_start(rig.arm(name), visits[name].joints_rad)
        for name, other in pairs
    ):
        return Finding("warn", "the hosts may be swapped: each arm stands at the other's start pose", f"if so, {fix}")
    return None
