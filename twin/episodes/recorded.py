"""Reads the episodes that `--record` wrote, whole: states, commands and images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.settings.cameras import Image
from twin.episodes import format as fmt
from twin.episodes.lookup import check_version, opened, read_table

GRIPPER_NAME = "gripper_width"


class Video(NamedTuple):
    path: Path
    shape: tuple[int, ...]
    late_frames: int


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

    def in_order(self, names: list[str]) -> "Episode":
        """The same values, with their columns in the order of `names`."""
        columns = [self.names.index(name) for name in names]
        return replace(self, names=names, states=self.states[:, columns], commands=self.commands[:, columns])


def column_names(joints_of_arms: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        f"{arm}_{name}" if len(joints_of_arms) > 1 else str(name)
        for arm, joints in joints_of_arms.items()
        for name in (*joints, GRIPPER_NAME)
    ]


def list_episodes(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    numbered = [(fmt.episode_number(path), path) for path in folder.glob("episode_*.hdf5")]
    paths = [path for _, path in sorted(pair for pair in numbered if pair[0] is not None)]
    if not paths:
        raise InputError(f"{folder}: holds no episode_N.hdf5; name a folder that twin.run --record has written to")
    return paths


def _read(file: h5py.File, path: Path) -> Episode:
    check_version(file, path)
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
    cameras = {
        name: Video(fmt.video_path(path, name), tuple(map(int, it.attrs[fmt.SHAPE])), int(it.attrs[fmt.LATE_FRAMES]))
        for name, it in file.get(fmt.CAMERAS, {}).items()
    }
    return Episode(
        path,
        arms,
        [str(group.attrs[fmt.ARM]) for group in groups],
        names,
        tables[fmt.QPOS],
        tables[fmt.ACTION],
        times_s,
        cameras,
        task=str(file.attrs[fmt.TASK]),
        source=str(file.attrs[fmt.SOURCE]),
        backend=str(file.attrs[fmt.BACKEND]),
        success=bool(file.attrs[fmt.SUCCESS]) if fmt.SUCCESS in file.attrs else None,
        recovered=fmt.RECOVERED in file.attrs,
    )


def read_episode(path: Path) -> Episode:
    with opened(path) as file:
        return _read(file, path)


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
                    f"{episode.path}: {field}: {own} differs from {expected} in {first.path.name}; "
                    "keep each setup in a folder of its own"
                )
    return [episode.in_order(first.names) for episode in episodes]


def look_ahead(states: Array, frames: int = fmt.LOOK_AHEAD_FRAMES) -> Array:
    """For each row the one `frames` later, held at the end."""
    return states.take(np.arange(len(states)) + min(frames, len(states)), axis=0, mode="clip")
