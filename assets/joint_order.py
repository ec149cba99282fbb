"""The order of an arm's joints in a dataset or a policy's messages."""

from collections.abc import Iterable, Sequence

from assets.base.errors import InputError, suggest
from assets.rig import ArmConfig, Rig


def joint_indices(order: Sequence[int | str], joints: Sequence[str], where: str) -> list[int]:
    """`order` gives each of `joints` once, by name or by its number from 1."""
    indices = []
    for entry in order:
        if isinstance(entry, str) and entry not in joints:
            raise InputError(f"{where}: no joint '{entry}'; {suggest(entry, joints)}")
        indices.append(joints.index(entry) if isinstance(entry, str) else entry - 1)
    if sorted(indices) != list(range(len(joints))):
        raise InputError(f"{where}: give each of the {len(joints)} joints once, by name or by its number from 1")
    return indices


def policy_columns(rig: Rig, arms: Iterable[ArmConfig]) -> list[int]:
    """For each of a policy's values, its place in our order: each arm's joints from the base, then its gripper."""
    columns: list[int] = []
    for joints in (arm.robot.joints for arm in arms):
        order = joints if rig.policy.joint_order is None else rig.policy.joint_order
        indices = joint_indices(order, joints, f"{rig.source}: policy.joint_order")
        columns += [len(columns) + index for index in (*indices, len(joints))]
    return columns
