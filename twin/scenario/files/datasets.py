"""What ACT and LeRobot episodes share: a measured state and an action per frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from twin.scenario.files.names import column
from twin.scenario.files.unnamed import joint_names
from twin.scenario.read_options import ReadOptions

MAX_LOOK_AHEAD_FRAMES = 100


def _default_names(
    values: NDArray[Any], widths: set[int], joint_count: int, options: ReadOptions, where: str
) -> list[str]:
    """ALOHA's order: each arm's joints and then its gripper, the left arm first."""
    width, one_arm = values.shape[1], [*joint_names(joint_count), "gripper"]
    if options.columns is not None:
        return [f"column {index + 1}" for index in range(width)]
    # Many datasets hold the tool's pose instead. Its quaternion shows that, or an action of another length.
    norms = np.linalg.norm(values[:, 3:7].astype(float).clip(-9, 9), axis=1)
    if len(widths) > 1 or (np.abs(norms - 1) < 1e-3).all():
        raise InputError(f"{where}: its {width} values per frame have no names, and may not be joints; give --columns")
    if width == len(one_arm):
        return one_arm
    if width == 2 * len(one_arm):
        return [f"{side}_{name}" for side in ("left", "right") for name in one_arm]
    raise InputError(
        f"{where}: has {width} values per frame without names, and an arm with its gripper has {len(one_arm)}; "
        f"give the --rig of that robot, or name them with --columns, such as {','.join(one_arm[:-1])}"
    )


def _with_commanded_gripper(state: NDArray[Any], action: NDArray[Any], names: Sequence[str]) -> NDArray[Any]:
    """A measured width would not squeeze. Where the action is a later state, the command is moved back to its time."""
    grippers = np.array([column(name).role in ("gripper", "width") for name in names])
    for ahead in range(min(MAX_LOOK_AHEAD_FRAMES, len(state) - 1)):
        if np.array_equal(state[ahead:, ~grippers], action[: len(state) - ahead, ~grippers]):
            action = np.vstack([state[:ahead], action[: len(state) - ahead]])
            break
    return np.where(grippers, action, state)


def frames_to_play(
    parts: Mapping[str, NDArray[Any]],
    names: Mapping[str, Sequence[str]],
    joint_count: int,
    options: ReadOptions,
    where: str,
) -> tuple[str, Sequence[str], NDArray[Any]]:
    """From the `state` and the `action`: what is played, its columns' names, and its values."""
    part = next((name for name in parts if name == options.group), next(iter(parts)))
    values, stated = parts[part], names.get(part, ())
    widths = {each.shape[1] for each in parts.values()}
    chosen = stated if len(stated) == values.shape[1] else _default_names(values, widths, joint_count, options, where)
    alike = len(parts) == 2 and parts["action"].shape == values.shape and names.get("action", ()) == stated
    if alike and options.group not in parts:
        return "the state, with the action's gripper", chosen, _with_commanded_gripper(values, parts["action"], chosen)
    return f"the {part}", chosen, values
