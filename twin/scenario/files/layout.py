"""Chooses the columns that one arm plays."""

from collections.abc import Sequence
from typing import NamedTuple

from assets.base.errors import InputError, suggest
from twin.scenario.files.names import CLOCKS, EULER, POSITION, QUATERNION, Column, column, split_unit, words
from twin.scenario.files.table import listed
from twin.scenario.read_options import ReadOptions

_SIDES = {"left": {"left", "l"}, "right": {"right", "r"}}
_REMEDY = "name the columns t,x,y,z,qx,qy,qz,qw or t,q1,q2,... in the file, or with --columns"


class Layout(NamedTuple):
    """Indices into the table's columns."""

    columns: list[Column]  # All of them.
    clocks: list[int]  # None; one; seconds and nanoseconds; or a message's stamp and the time that it was received.
    motion: list[int]  # The joints from base to flange, or the position and then the orientation.
    gripper: list[int]  # None or one.

    @property
    def by_joints(self) -> bool:
        return self.columns[self.motion[0]].role == "joint"


class _Candidate(NamedTuple):
    group: tuple[str, ...]
    indices: list[int]

    @property
    def label(self) -> str:
        return "_".join(self.group) or "pose"


def renamed(names: Sequence[str], columns: str | None, where: str) -> list[str]:
    """The names after `--columns`."""
    if columns is None:
        return list(names)
    entries = [entry.strip() for entry in columns.split(",")]
    if "=" not in columns:
        if len(entries) != len(names):
            raise InputError(f"{where}: --columns: has {len(entries)} names for {len(names)} columns; write _ to skip")
        return entries
    result = list(names)
    for new, _, old in (entry.partition("=") for entry in entries):
        if old.strip() not in names:
            raise InputError(f"{where}: --columns: no column {old!r}; {suggest(old, names)}")
        unit = split_unit(new)[1] or split_unit(old)[1]
        result = ["_" if name.lower() == new.strip().lower() else name for name in result]
        result[names.index(old.strip())] = new if split_unit(new)[1] or not unit else f"{new} [{unit}]"
    return result


def _columns(names: Sequence[str], joints: Sequence[str]) -> list[Column]:
    """The robot's own joint names count too, also where they hold no number."""
    own, split = [words(joint) for joint in joints], [split_unit(name) for name in names]
    has_all = all(joint in (parts for parts, _ in split) for joint in own)
    return [
        Column("joint", ("joint",), own.index(parts) + 1, unit) if has_all and parts in own else column(name)
        for name, (parts, unit) in zip(names, split, strict=True)
    ]


def _candidates(names: Sequence[str], columns: list[Column], count: int, where: str) -> list[_Candidate]:
    groups: dict[tuple[bool, tuple[str, ...]], dict[str | int, list[int]]] = {}
    for index, each in enumerate(columns):
        if each.role in ("joint", *POSITION, *QUATERNION, *EULER):
            members = groups.setdefault((each.role == "joint", each.group), {})
            members.setdefault(each.number if each.role == "joint" else each.role, []).append(index)
    found, lacking = [], list[tuple[int, str]]()
    for (is_joints, group), members in groups.items():
        forms: list[Sequence[str | int]] = [(*POSITION, *QUATERNION), (*POSITION, *EULER)]
        if is_joints:
            forms = [range(first, first + count) for first in (1, 0) if len(members) == count]
        if whole := next((form for form in forms if all(key in members for key in form)), None):
            for key in whole:  # Beside a plain `x`, `tx` is something else, such as a torque.
                members[key] = [index for index in members[key] if split_unit(names[index])[0] == [key]] or members[key]
            if twice := [members[key] for key in whole if len(members[key]) > 1]:
                raise InputError(f"{where}: column {listed([names[twice[0][0]]])} appears twice; keep one")
            found.append(_Candidate(group, [members[key][0] for key in whole]))
        elif is_joints:
            shown = listed([names[indices[0]] for indices in members.values()])
            cause = f"has {len(members)} joints ({shown}), and the arm has {count}, numbered without a gap"
            lacking.append((len(members), f"{cause}; give the --rig of that robot, or name them with --columns"))
        else:
            absent = [str(key) for key in forms[1 if members.keys() & EULER else 0] if key not in members]
            # With a position, q0 to q3 are a quaternion rather than too few joints.
            lacking.append((2 * len(members) - 1, f"no column {', '.join(absent)}; {_REMEDY}"))
    if not found:
        nothing = f"no pose or joints among the columns {listed(names)}; {_REMEDY}"
        raise InputError(f"{where}: {max(lacking)[1] if lacking and max(lacking)[0] > 1 else nothing}")
    return found


def _of_other_arm(group: Sequence[str], arm: str) -> bool:
    return any(spellings.intersection(group) for side, spellings in _SIDES.items() if side != arm)


def _choose(found: list[_Candidate], arm: str, group: str | None, where: str) -> _Candidate:
    labels = listed([each.label for each in found])
    if group is not None:
        exact = [each for each in found if words(each.label) == words(group)]
        found = exact or [each for each in found if set(words(group)) <= set(each.group)]
        if not found:
            raise InputError(f"{where}: --group: has no '{group}'; use one of: {labels}")
        if len(found) == 1:
            return found[0]
    found = [each for each in found if not _of_other_arm(each.group, arm)]
    if not found:
        raise InputError(f"{where}: holds only the other arm ({labels}); change --arm, or insist with --group")
    # A plain pose goes first, as in a trace of ours.
    found = [each for each in found if not each.group] or found
    if len(found) > 1:
        raise InputError(f"{where}: holds several motions; choose with --group, one of: {labels}")
    return found[0]


def _clocks(names: Sequence[str], columns: list[Column], where: str) -> list[int]:
    def rank(index: int) -> tuple[int, bool]:
        return columns[index].number, columns[index].unit != "s"

    clocks = sorted((index for index, each in enumerate(columns) if each.role == "t"), key=rank)
    if len(clocks) > 1:
        first, second = (columns[index] for index in clocks[:2])
        if first == second:
            raise InputError(f"{where}: column {listed([names[clocks[0]]])} appears twice; keep one")
        is_split = (first.number, first.unit, second.unit) == (second.number, "s", "ns")
        if is_split or CLOCKS[first.number] == "header stamp":
            return clocks[:2]
    return clocks[:1]


def _gripper(columns: list[Column], group: tuple[str, ...], arm: str, where: str) -> list[int]:
    """The one whose group is most like the motion's."""

    def distance(index: int) -> int:
        return len(set(columns[index].group) ^ set(group))

    found = [
        index
        for index, each in enumerate(columns)
        if each.role in ("gripper", "width") and _of_other_arm(each.group, arm) <= _of_other_arm(group, arm)
    ]
    found.sort(key=distance)
    if len(found) > 1 and distance(found[0]) == distance(found[1]):
        raise InputError(f"{where}: has several gripper columns; give --columns gripper=NAME or --gripper-unit ignore")
    return found[:1]


def find_layout(
    names: Sequence[str], arm: str, joints: Sequence[str], options: ReadOptions, where: str, prefer_joints: bool
) -> Layout:
    columns = _columns(names, joints)
    found = _candidates(names, columns, len(joints), where)
    if prefer_joints:
        found = [each for each in found if columns[each.indices[0]].role == "joint"] or found
    chosen = _choose(found, arm, options.group, where)
    clocks = [] if options.rate_hz else _clocks(names, columns, where)
    gripper = [] if options.gripper_unit == "ignore" else _gripper(columns, chosen.group, arm, where)
    return Layout(columns, clocks, chosen.indices, gripper)
