"""Finds the arm in a URDF, whatever its parts are called and whatever else the file holds."""

import re
from collections.abc import Sequence

import numpy as np

from assets.base.errors import suggest
from assets.urdf.file import Joint, Urdf, attribute, origin
from assets.urdf.skeleton import PARALLEL, across

MAX_JOINTS = 12
ARM_JOINTS = 5  # Heads, torsos and fingers have fewer in a row.
_CARRIERS = ("prismatic", "planar", "floating")
_HAND_JOINT = re.compile("gripper|finger|knuckle|jaw|claw", re.IGNORECASE)
_HAND_LINK = re.compile("finger|knuckle", re.IGNORECASE)
_FLANGE = re.compile("flange|tool0", re.IGNORECASE)
_PAST_THE_FLANGE = re.compile("tcp|grasp|grip|finger|tip|cam", re.IGNORECASE)


def _rows(urdf: Urdf, base: str | None) -> list[list[Joint]]:
    """Each run of moving joints that has no branch. Joints that mimic others belong to a gripper or a linkage."""
    followers: dict[str | None, list[Joint]] = {}
    for root in [base] if base else [link for link in urdf.links if link not in urdf.above]:
        carrier: dict[str, str | None] = {root: None}  # For each link, the child of the last joint that moves it.
        for joint in urdf.joints_under(root):
            driven = joint.moves and joint.element.find("mimic") is None
            carrier[joint.child] = joint.child if driven else carrier[joint.parent]
            if driven:
                followers.setdefault(carrier[joint.parent], []).append(joint)
    rows = [[joint] for link, joints in followers.items() if link is None or len(joints) > 1 for joint in joints]
    for row in rows:
        while len(following := followers.get(row[-1].child, [])) == 1:
            row += following
    return rows


def _trimmed(urdf: Urdf, row: list[Joint]) -> list[Joint]:
    """Without a rail or lift before the arm, and without a gripper after it."""
    mimicked = {attribute(joint.element, "mimic", "joint") for joint in urdf.above.values()}
    row = row[next((index for index, joint in enumerate(row) if joint.kind not in _CARRIERS), len(row)) :]
    while row and (
        row[-1].kind == "prismatic"
        or row[-1].name in mimicked
        or _HAND_JOINT.search(row[-1].name)
        or _HAND_LINK.search(row[-1].child)
    ):
        row.pop()
    return row


def _only_arm(urdf: Urdf, base: str | None, flange: str | None) -> list[Joint]:
    rows = _rows(urdf, base)
    if flange:
        path = urdf.joints_to(flange)
        rows = [[joint for joint in row if joint in path] for row in rows]
    rows = [trimmed for row in rows if (trimmed := _trimmed(urdf, row))]
    if not rows:
        raise urdf.lacks("has no arm: no joints turn in a row", "check robot.urdf, .base_link and .flange_link")
    enough = min(ARM_JOINTS, max(map(len, rows)))
    arms = [row for row in rows if len(row) >= enough]
    if not flange:  # What hangs from the end of an arm is a hand, however many joints its fingers have.
        wrists = {arm[-1].child for arm in arms}
        arms = [arm for arm in arms if not any(joint.child in wrists for joint in urdf.joints_to(arm[0].parent))]
    if len(arms) > 1 and not flange:
        ends = " or ".join(repr(flange_after(urdf, arm[-1])) for arm in arms[:6])
        raise urdf.fault(f"robot.flange_link: the file has {len(arms)} limbs; choose the arm by its flange: {ends}")
    return max(reversed(arms), key=len)


def _base_before(urdf: Urdf, first: Joint) -> str:
    """Makers put further frames at the foot of an arm, and the first of them is the one that users know."""
    link = first.parent
    for joint in reversed(urdf.joints_to(link)):
        if joint.moves or joint.parent == "world" or not np.abs(origin(joint.element)[:3, 3]).max() < 1e-6:
            break
        link = joint.parent
    return link


def flange_after(urdf: Urdf, last: Joint) -> str:
    """The empty frame where a tool goes, with its z out along the last axis; without one, the last link."""
    axis, frames, found = urdf.axis(last), {last.child: np.eye(4)}, []
    for joint in urdf.joints_under(last.child, fixed_only=True):
        if joint.parent not in frames or (urdf.has_shapes(joint.child) and not _FLANGE.search(joint.child)):
            continue
        frame = frames[joint.child] = frames[joint.parent] @ origin(joint.element)
        z, offset_m = frame[:3, 2], frame[:3, 3]
        on_axis = np.abs(across(z, axis)).max() < PARALLEL and np.abs(across(offset_m, axis)).max() < 1e-3
        if on_axis and z @ offset_m > -1e-3 and not _PAST_THE_FLANGE.search(joint.child):
            found.append(joint.child)
    return next(iter([*filter(_FLANGE.search, found), *found]), last.child)


def joints_between(urdf: Urdf, base: str, flange: str) -> list[Joint]:
    """Fixed joints too. It refuses a chain that the twin cannot drive."""
    path = urdf.joints_to(flange)
    parents = [joint.parent for joint in path]
    if base not in parents:
        raise urdf.fault(f"robot.base_link: {flange!r} does not hang from {base!r}; name this arm's base")
    path = path[parents.index(base) :]
    moving = [joint for joint in path if joint.moves]
    for joint in moving:
        if not joint.turns or joint.element.find("mimic") is not None:
            fault = "mimics another" if joint.turns else f"has the type {joint.kind!r}"
            raise urdf.fault(
                f"joint {joint.name!r} {fault}, but an arm must be a chain of revolute joints; "
                "make it fixed, or leave it out with robot.base_link or .flange_link"
            )
    if not 2 <= len(moving) <= MAX_JOINTS:
        raise urdf.lacks(
            f"the number of joints from {base!r} to {flange!r} is {len(moving)}",
            f"name an arm of 2 to {MAX_JOINTS} with robot.base_link and .flange_link",
        )
    return path


def find_arm(urdf: Urdf, base: str | None, flange: str | None, joints: Sequence[str] | None) -> list[Joint]:
    """The joints from base to flange. What the user has stated is kept, and the rest is found."""
    for field, link in (("base_link", base), ("flange_link", flange)):
        if link is not None and link not in urdf.links:
            raise urdf.lacks(f"robot.{field}: no link {link!r}", suggest(link, urdf.links))
    by_name = {joint.name: joint for joint in urdf.above.values()}
    for name in joints or ():
        if name not in by_name:
            raise urdf.lacks(f"robot.joints: no joint {name!r}", f"leave the list out, or {suggest(name, by_name)}")
    if base is None or flange is None:
        row = [by_name[name] for name in joints] if joints else _only_arm(urdf, base, flange)
        base, flange = base or _base_before(urdf, row[0]), flange or flange_after(urdf, row[-1])
    path = joints_between(urdf, base, flange)
    found = [joint.name for joint in path if joint.moves]
    if joints is not None and found != list(joints):
        raise urdf.fault(f"robot.joints: from base to flange they are {found}; list them in that order")
    return path
