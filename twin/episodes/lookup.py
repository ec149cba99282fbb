"""Finds and reads the few small fields that a replay needs in an HDF5 file of any size and origin."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from twin.episodes.format import FORMAT_VERSION, VERSION

MAX_ROWS = 500_000  # Over four hours at 30 Hz.
MAX_COLUMNS = 64
MAX_CHUNK_BYTES = 64 << 20  # HDF5 inflates a whole chunk to read any part of it.
MAX_GROUPS = 2000
MAX_MEMBERS = 200  # A group with more holds one member per frame, and is not searched further.


@contextlib.contextmanager
def damage_as_one_line(path: Path) -> Iterator[None]:
    """For whatever shows inside that the file is damaged."""
    try:
        yield
    except InputError:
        raise
    except (OSError, RuntimeError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged, or not a readable HDF5 file ({error}); copy it again") from error


@contextlib.contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    with damage_as_one_line(path), h5py.File(path, "r") as file:
        yield file


def require_version(version: object, where: object) -> None:
    if not (isinstance(version, int | np.integer) and version <= VERSION):
        raise InputError(
            f"{where}: {FORMAT_VERSION}: is {version!s:.20}, and this program reads up to {VERSION}; "
            "give an episode of twin.run --record, or update the program"
        )


def groups(root: h5py.Group, where: str) -> list[h5py.Group]:
    """`root` and the groups below it. Links to elsewhere are not followed."""
    found, seen = [root], {root.id}
    for group in found:
        for member in _members(group):
            if isinstance(member, h5py.Group) and member.id not in seen:
                seen.add(member.id)
                found.append(member)
        if len(found) > MAX_GROUPS:
            raise InputError(f"{where}: has over {MAX_GROUPS} groups; give a file that holds one episode")
    return found


def _members(group: h5py.Group) -> Iterator[Any]:
    for name in group if len(group) <= MAX_MEMBERS else ():
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield group[name]


def find_leaf(searched: list[h5py.Group], leaf: str, where: str) -> str:
    """The path of the one dataset with this name."""
    paths = [
        f"{group.name.rstrip('/')}/{leaf}"
        for group in searched
        if isinstance(group.get(leaf, getlink=True), h5py.HardLink) and isinstance(group[leaf], h5py.Dataset)
    ]
    if not paths:
        raise InputError(f"{where}: {leaf}: missing from every group; add this flag, one value per sample")
    if len(paths) > 1:
        raise InputError(f"{where}: {leaf}: ambiguous, found at {' and '.join(paths)}; keep one, rename the rest")
    return paths[0]


def texts(node: Any, attribute: str) -> list[str]:
    """The strings of a small text attribute; none for any other kind."""
    header = node.attrs.get_id(attribute)
    if h5py.check_string_dtype(header.dtype) is None or header.shape is None or math.prod(header.shape) > MAX_COLUMNS:
        return []
    values = np.ravel(node.attrs[attribute]).tolist()
    return [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]


def find_arm(searched: list[h5py.Group], robot: str, where: str) -> tuple[str, str]:
    """The one value such as `right_rm75` among the attributes, and the attribute that has it."""
    datasets = [member for group in searched for member in _members(group) if isinstance(member, h5py.Dataset)]
    sided = {
        text.strip().lower(): f"{node.name}@{attribute}"
        for node in reversed(searched + datasets)
        for attribute in node.attrs
        for text in texts(node, attribute)
        if re.fullmatch(r"(left|right)_\w{1,40}", text.strip().lower())
    }
    # Values such as `right_wrist` name cameras, so only this robot's name counts.
    arms = [(value, place) for value, place in sided.items() if value.partition("_")[2] == robot]
    if len(arms) == 1:
        return arms[0]
    listed = ", ".join(f"{place} = {value}" for value, place in (arms or list(sided.items()))[:4])
    if arms:
        raise InputError(f"{where}: the arm is ambiguous ({listed}); keep only the attribute of the recorded arm")
    raise InputError(
        f"{where}: the arm is missing: no attribute has the value left_{robot} or right_{robot}"
        f"{f' (found {listed})' if listed else ''}; add one under any name, or give the --rig of that robot"
    )


def read_table(root: h5py.Group, path: str, where: str) -> NDArray[Any]:
    """A numeric dataset as rows by columns. Its declared size is checked before a byte of it is read."""
    node, where = root, f"{where}: {path.lstrip('/')}"
    if path.startswith("/"):
        node = root.file
    for name in path.strip("/").split("/"):
        link = node.get(name, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            raise InputError(f"{where}: missing; an episode needs this dataset")
        if not isinstance(link, h5py.HardLink):
            raise InputError(f"{where}: is a link; store the values themselves there")
        node = node[name]
    if not isinstance(node, h5py.Dataset) or node.dtype.kind not in "biuf" or node.ndim not in (1, 2):
        raise InputError(f"{where}: is not a table of numbers; store one row per sample")
    if node.is_virtual or node.external:
        raise InputError(f"{where}: is stored in other files; store the values themselves there")
    rows, columns = (*node.shape, 1)[:2]
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{where}: declares the size {node.shape}; store at most {MAX_ROWS} samples of {MAX_COLUMNS} values each"
        )
    if math.prod(node.chunks or ()) * node.dtype.itemsize > MAX_CHUNK_BYTES:
        raise InputError(f"{where}: declares chunks of {node.chunks}; keep them under {MAX_CHUNK_BYTES >> 20} MB")
    return np.reshape(node[()], (rows, columns))
