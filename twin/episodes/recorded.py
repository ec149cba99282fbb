"""Reads the episodes that `--record` wrote, whole: states, commands and images."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.settings.cameras import Image
from twin.episodes import format as fmt
from twin.episodes.facts import Facts, read_facts
from twin.episodes.lookup import opened, read_table

GRIPPER_NAME = "gripper_width"


class Video(NamedTuple):
    path: Path
    shape: tuple[int, ...]
    late_frames: int
    crc: int | None  # Format 1 has none.


class Gripper(NamedTuple):
    column: str
    stroke_m: float
    driven: bool
    commanded: NDArray[np.bool_]  # For each row, whether its arm was sent a command.


@dataclass(frozen=True, eq=False)
class Episode:
    path: Path
    arms: list[str]
    labels: list[str]  # Of those arms, such as `right_rm75`.
    names: list[str]  # Of the columns below: for each arm its joints, then its gripper's width.
    states: Array  # Measured.
    commands: Array  # Sent.
    times_s: Array
    cameras: dict[str, Video]
    task: str
    source: str
    backend: str
    success: bool | None  # None where no task scene judged it.
    recovered: bool
    input: str | None  # Format 1 has neither this nor the next.
    emulated: bool | None
    grippers: list[Gripper]  # One for each arm.
    rig: dict[str, Any]  # As docs/episodes.md describes it.
    setup: dict[str, str]  # Its tools, mounts and backend in words, to compare episodes by.
    facts: Facts
    by_operator: NDArray[np.bool_]  # For each row, whether a person drove any arm.

    def frames(self, camera: str, size: tuple[int, int] | None = None) -> Iterator[Image]:
        """One RGB image per row, scaled to `size` (width, height)."""
        from twin.episodes.video import read_video

        self.check_video(camera)
        return read_video(self.cameras[camera].path, size)

    def check_video(self, camera: str) -> None:
        from twin.episodes.video import count_frames

        path = self.cameras[camera].path
        if (frames := count_frames(path)) != len(self.states):
            found = f"has {frames} frames for {len(self.states)} rows" if path.exists() else "is missing"
            raise InputError(f"{path}: {found}; copy the video again, or move {self.path.name} out of the folder")

    def check_video_is_intact(self, camera: str) -> None:
        """A decoder overlooks some damage, so the checksum decides where there is one."""
        video = self.cameras[camera]
        if video.crc is not None and video.path.is_file() and file_crc(video.path) == video.crc:
            return
        decoded = sum(1 for _ in self.frames(camera, (2, 2)))
        if video.crc is not None or decoded != len(self.states):
            raise InputError(f"{video.path}: is damaged, or was changed after the take; copy the video again")

    def in_order(self, names: list[str]) -> "Episode":
        """The same values, with their columns in the order of `names`."""
        columns = [self.names.index(name) for name in names]
        return replace(self, names=names, states=self.states[:, columns], commands=self.commands[:, columns])


def file_crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc


def column_names(joints_of_arms: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        f"{arm}_{name}" if len(joints_of_arms) > 1 else str(name)
        for arm, joints in joints_of_arms.items()
        for name in (*joints, GRIPPER_NAME)
    ]


def episodes_in(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    numbered = [(fmt.episode_number(path), path) for path in folder.glob("episode_*.hdf5")]
    return [path for _, path in sorted(pair for pair in numbered if pair[0] is not None)]


def list_episodes(folder: Path) -> list[Path]:
    """As `episodes_in`, but there must be one."""
    paths = episodes_in(folder)
    if not paths:
        raise InputError(f"{folder}: holds no episode_N.hdf5; name a folder that twin.run --record has written to")
    return paths


def _gripper(group: h5py.Group, column: str, stroke_m: float, simulated: bool) -> Gripper:
    where = group.file.filename
    if fmt.GRIPPER_DRIVEN in group.attrs:
        driven = group.attrs[fmt.GRIPPER_DRIVEN]
    else:  # A tool with no driver always reads as fully open.
        driven = simulated or (read_table(group, fmt.QPOS, where)[:, -1] != stroke_m).any()
    return Gripper(column, stroke_m, bool(driven), read_table(group, fmt.COMMAND_SENT, where)[:, 0] > 0)


def _setup(configs: list[dict[str, Any]], backend: str, emulated: bool | None) -> dict[str, str]:
    def rounded(values: Any) -> Any:
        return (np.round(values, 4) + 0.0).tolist()

    tools = [config["tool"] for config in configs]
    return {
        "tools": " and ".join(
            f"{it['name']} (TCP {rounded(it['tcp'])}, stroke {rounded(it['stroke_m'])})" for it in tools
        ),
        "mounts": " and ".join(str(rounded(config["mount"])) for config in configs),
        "backends": f"emulated {backend}" if emulated else backend,
    }


def _by_operator(groups: list[h5py.Group], source: str, facts: Facts) -> NDArray[np.bool_]:
    by_operator = facts.engaged & (source in ("teleoperation", fmt.SHARED))
    for group in groups if source == fmt.SHARED else ():
        by_operator &= read_table(group, fmt.BY_POLICY, str(facts.path))[:, 0] == 0
    return by_operator


def _video(path: Path, camera: h5py.Group) -> Video:
    shape, crc = tuple(map(int, camera.attrs[fmt.SHAPE])), camera.attrs.get(fmt.VIDEO_CRC)
    return Video(path, shape, int(camera.attrs[fmt.LATE_FRAMES]), None if crc is None else int(crc))


def _read(file: h5py.File, facts: Facts) -> Episode:
    path = facts.path
    arms = [str(arm) for arm in file.attrs[fmt.ARMS]]
    groups = [file[fmt.arm_group(arms, arm)] for arm in arms]
    names = column_names({arm: group.attrs[fmt.JOINT_NAMES] for arm, group in zip(arms, groups, strict=True)})
    times_s = read_table(groups[0], fmt.TIME_NS, str(path))[:, 0] / 1e9
    if len(times_s) < 2 or not (np.diff(times_s) > 0).all():
        raise ValueError(f"{fmt.TIME_NS} does not rise")
    tables = {}
    for field in (fmt.QPOS, fmt.ACTION):
        tables[field] = np.hstack([read_table(group, field, str(path)) for group in groups])
        if tables[field].shape != (len(times_s), len(set(names))) or not np.isfinite(tables[field]).all():
            raise ValueError(f"{field} lacks a finite value for each time and joint name")
    cameras = {name: _video(fmt.video_path(path, name), it) for name, it in file.get(fmt.CAMERAS, {}).items()}
    rig, backend = json.loads(file.attrs[fmt.RIG]), str(file.attrs[fmt.BACKEND])
    configs = [rig["arms"][arm] for arm in arms]
    grippers = [
        _gripper(group, column, float(config["tool"]["stroke_m"]), backend == "sim")
        for group, column, config in zip(groups, column_names(dict.fromkeys(arms, ())), configs, strict=True)
    ]
    if any(len(gripper.commanded) != len(times_s) for gripper in grippers):
        raise ValueError(f"{fmt.COMMAND_SENT} lacks a value for each time")
    emulated = bool(file.attrs[fmt.EMULATED]) if fmt.EMULATED in file.attrs else None
    return Episode(
        path,
        arms,
        [str(group.attrs[fmt.ARM]) for group in groups],
        names,
        tables[fmt.QPOS],
        tables[fmt.ACTION],
        times_s,
        cameras,
        task=facts.task,
        source=str(file.attrs[fmt.SOURCE]),
        backend=backend,
        success=facts.success,
        recovered=fmt.RECOVERED in file.attrs,
        input=str(file.attrs[fmt.INPUT]) if fmt.INPUT in file.attrs else None,
        emulated=emulated,
        grippers=grippers,
        rig=rig,
        setup=_setup(configs, backend, emulated),
        facts=facts,
        by_operator=_by_operator(groups, str(file.attrs[fmt.SOURCE]), facts),
    )


def read_episode(path: Path) -> Episode:
    facts = read_facts(path)
    with opened(path) as file:
        return _read(file, facts)


def _layout(episode: Episode, sized: bool) -> dict[str, object]:
    shapes = {name: video.shape for name, video in episode.cameras.items()}
    return {"arm": episode.labels, "joint_names": sorted(episode.names), "cameras": shapes if sized else sorted(shapes)}


def alike(episodes: Sequence[Episode], same_image_size: bool) -> list[Episode]:
    """The episodes with their columns in the order of the first. They must all come from one setup."""
    first = episodes[0]
    layout = _layout(first, same_image_size)
    for episode in episodes:
        for field, own in _layout(episode, same_image_size).items():
            if own != (expected := layout[field]):
                raise InputError(
                    f"{episode.path}: {field}: {own} differs from {expected} in {first.path}; "
                    "keep each setup in a folder of its own"
                )
    return [episode.in_order(first.names) for episode in episodes]


def look_ahead(states: Array, frames: int = fmt.LOOK_AHEAD_FRAMES) -> Array:
    """For each row the one `frames` later, held at the end."""
    return states.take(np.arange(len(states)) + min(frames, len(states)), axis=0, mode="clip")
