"""A take cut at its grasps and releases, and the motion that it gives for another placement of its objects.

Near each of these moments the tool's path moves rigidly with the object that it is about. In between, the shift of
one piece fades into that of the next. Both arms keep one time base. Poses are in the world frame.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from assets.base.errors import InputError
from assets.base.poses import compose, difference, displace, gap, inverse, pose_error, transform
from assets.base.schema import Array
from twin.batch.stored import StoredTake
from twin.episodes import format as fmt
from twin.episodes.learning import SQUEEZE_M, held, stretches, working_rows
from twin.episodes.recorded import file_crc
from twin.scenario.script import minimum_jerk

GRASP_WITHIN_M, PLACE_WITHIN_M = 0.12, 0.25  # From the TCP to an object's origin.
CARRIED_M = 0.02
CLOSING_ROWS = fmt.FPS // 2
RIGID_M = 0.07  # Of path, to each side of a grasp or release.
NEAREST = 3  # One of this many demonstrations is drawn.
MAX_SPEEDUP, ALWAYS_ALLOWED_M_S, ALWAYS_ALLOWED_RAD_S = 1.2, 0.15, 0.6
_NO_CHANGE = np.array([0, 0, 0, 0, 0, 0, 1.0])


class Contact(NamedTuple):
    row: int
    arm: str
    anchor: str | None  # The object that this piece moves with.
    put_down: str | None = None  # The object that is let go of here.


class Demonstration(NamedTuple):
    name: str
    fingerprint: int
    tools: Mapping[str, Array]  # Each arm's measured TCP, one row per frame.
    openings: Mapping[str, Array]  # Commanded.
    objects: Mapping[str, Array]  # Their first poses.
    contacts: Sequence[Contact]  # In the order of time.
    prompt: str


class Motions(NamedTuple):
    times_s: Array
    tools: Mapping[str, Array]


def _nearest(tool: Array, objects: Mapping[str, Array], within_m: float) -> str | None:
    distance_m, name = min(((math.dist(tool[:3], pose[:3]), name) for name, pose in objects.items()), default=(0, None))
    return name if distance_m < within_m else None


def _contacts(arm: str, tools: Array, closed: Array, objects: Mapping[str, Array]) -> Iterator[Contact]:
    for hold in stretches(closed > 0):
        grasp, release = min(hold.start + CLOSING_ROWS, hold.stop - 1), hold.stop - 1
        name = _nearest(tools[grasp], {name: poses[grasp] for name, poses in objects.items()}, GRASP_WITHIN_M)
        if name is None:
            continue
        yield Contact(hold.start, arm, name)
        moved_m, tool_moved_m = (poses[release, :3] - poses[grasp, :3] for poses in (objects[name], tools))
        carried = math.hypot(*moved_m) > CARRIED_M and math.dist(moved_m, tool_moved_m) < GRASP_WITHIN_M
        if carried and hold.stop < len(tools):
            others = {other: poses[release] for other, poses in objects.items() if other != name}
            yield Contact(hold.stop, arm, _nearest(tools[release], others, PLACE_WITHIN_M), put_down=name)


def cut(take: StoredTake) -> Demonstration:
    episode, world = take.episode, take.world
    rows, bodies = working_rows(episode.facts.engaged), world.task.bodies if world.task else ()
    names, poses = [*(f"{arm}/tool" for arm in episode.arms), *bodies], []
    for qpos in take.states[rows]:
        world.data.qpos[:] = qpos
        mujoco.mj_kinematics(world.model, world.data)
        poses.append(list(map(world.body_pose, names)))
    paths = dict(zip(names, np.swapaxes(poses, 0, 1), strict=True))
    objects, tools, openings, contacts = {name: paths[name] for name in bodies}, {}, {}, list[Contact]()
    for arm, gripper in zip(episode.arms, episode.grippers, strict=True):
        if gripper.commanded.any():
            column = episode.names.index(gripper.column)
            commanded_m = held(episode.commands[:, column], gripper.commanded)[rows]
            tools[arm], openings[arm] = paths[f"{arm}/tool"], commanded_m / gripper.stroke_m
            closed = (openings[arm] < 0.5) | (commanded_m < episode.states[rows, column] - SQUEEZE_M)
            contacts += _contacts(arm, tools[arm], closed, objects)
    if not contacts:
        raise InputError(f"{episode.path}: the jaws never close on one of the task's objects; discard this take")
    first = {name: path[0] for name, path in objects.items()}
    contacts.sort(key=lambda contact: contact.row)
    return Demonstration(episode.path.name, file_crc(episode.path), tools, openings, first, contacts, episode.task)


def choose(sources: Sequence[Demonstration], objects: Mapping[str, Array], rng: np.random.Generator) -> Demonstration:
    """One of those whose objects lay most like these."""
    nearest = sorted(sources, key=lambda each: sum(gap(each.objects[name], objects[name]).size_m for name in objects))
    return nearest[rng.integers(min(NEAREST, len(nearest)))]


def _joined(poses: Array, first: Array, last: Array, rigid_first: bool) -> Array:
    """The poses between two contacts, moved by `first` at their beginning and by `last` at their end."""
    along_m = np.append(0, np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1).cumsum()) + 1e-6 * np.arange(
        len(poses)
    )
    rigid_m = min(RIGID_M, along_m[-1] / 3)
    leave, arrive = along_m.searchsorted([rigid_m * rigid_first, along_m[-1] - rigid_m])
    moved = np.vstack([transform(first, poses[: leave + 1]), transform(last, poses[leave + 1 :])])
    before, after = difference(poses[leave], moved[leave]), difference(poses[arrive], moved[arrive])
    for row in range(leave + 1, arrive):
        share = minimum_jerk((along_m[row] - along_m[leave]) / (along_m[arrive] - along_m[leave]))
        moved[row] = displace(poses[row], before + share * (after - before))
    return moved


def moved_to(source: Demonstration, objects: Mapping[str, Array], tools: Mapping[str, Array]) -> Motions:
    """For these first poses of the objects and the tools."""
    changes = {name: compose(objects[name], inverse(pose)) for name, pose in source.objects.items()}
    knots = {arm: [(0, compose(tools[arm], inverse(poses[0])))] for arm, poses in source.tools.items()}
    for contact in source.contacts:
        change = changes[contact.anchor] if contact.anchor else _NO_CHANGE
        knots[contact.arm].append((max(contact.row, knots[contact.arm][-1][0] + 1), change))
        if contact.put_down:  # Whoever takes it next finds it where this piece left it.
            changes[contact.put_down] = change

    paths, steps_s = {}, np.full(len(next(iter(source.tools.values()))) - 1, 1 / fmt.FPS)
    for arm, poses in source.tools.items():
        path = paths[arm] = transform(knots[arm][-1][1], poses)
        for (begin, first), (end, last) in itertools.pairwise(knots[arm]):
            path[begin : end + 1] = _joined(poses[begin : end + 1], first, last, rigid_first=begin > 0)
        # A longer way takes more time.
        sizes = zip(pose_error(poses[1:], poses[:-1]), pose_error(path[1:], path[:-1]), strict=True)
        for (old, new), allowed in zip(sizes, (ALWAYS_ALLOWED_M_S, ALWAYS_ALLOWED_RAD_S), strict=True):
            steps_s = np.maximum(steps_s, new / np.maximum(MAX_SPEEDUP * fmt.FPS * old, allowed))
    return Motions(np.append(0, steps_s.cumsum()), paths)
