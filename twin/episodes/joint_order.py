"""The order of an arm's joints in a dataset or a policy's messages."""

from collections.abc import Sequence

from assets.base.errors import InputError, suggest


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
