"""A take on disk: rows appended to a plain file and one video per camera, all readable wherever they are cut."""

import contextlib
import dataclasses
import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from assets.base.errors import RunError
from twin.cameras.ring import Frame
from twin.episodes import format as fmt
from twin.episodes.notes import Notes, notes_path
from twin.episodes.recorded import file_crc
from twin.record import folder
from twin.record.rows import Header, capture_field

BLOCK_ROWS = 256


class Ending(NamedTuple):
    attributes: dict[str, Any]  # Those that are known only now.
    discarded: bool = False


class Saved(NamedTuple):
    number: int
    line: str  # For the operator.


def video_path(take: Path, camera: str) -> Path:
    return fmt.video_path(take / folder.EPISODE, camera)


class Take:
    def __init__(self, parent: Path, header: Header) -> None:
        self.path = Path(tempfile.mkdtemp(folder.UNFINISHED, time.strftime("take_%Y%m%d_%H%M%S_"), parent))
        self.frames = 0
        self._header, self._row_type = header, header.row_type
        self._capture_ns: list[int] = []
        self._held = contextlib.ExitStack()
        self._held.enter_context(folder.locked(self.path))
        (self.path / folder.HEADER).write_text(json.dumps(dataclasses.asdict(header)))
        self._rows = self._held.enter_context((self.path / folder.ROWS).open("wb"))
        self._videos = {}
        for name, shape in header.cameras.items():
            from twin.episodes.video import VideoWriter

            self._videos[name] = VideoWriter(video_path(self.path, name), shape)

    def append(self, values: list[Any], images: Mapping[str, Frame]) -> None:
        for name, video in self._videos.items():
            video.write(images[name].rgb)
        self._capture_ns = [round(images[name].time_s * 1e9) for name in self._videos]
        self._write_row(values)
        self.frames += 1

    def replace_last_row(self, values: list[Any]) -> None:
        self._rows.seek((self.frames - 1) * self._row_type.itemsize)
        self._write_row(values)

    def _write_row(self, values: list[Any]) -> None:
        self._rows.write(np.array((*values, *self._capture_ns), self._row_type).tobytes())
        self._rows.flush()

    def sync(self) -> None:
        folder.sync(*self.path.iterdir(), self.path, self.path.parent)

    def close_videos(self) -> None:
        for video in self._videos.values():
            video.close()

    def mark(self, mark: fmt.Mark) -> None:
        folder.write_json(notes_path(self.path / folder.EPISODE), Notes(mark)._asdict())

    def end(self, ending: Ending) -> None:
        """Written before the save begins, so that a kill cannot turn a spoiled or discarded take into a good one."""
        (self.path / folder.ENDING).write_text(json.dumps(ending))

    def save(self, ending: Ending) -> Saved:
        with self._held:
            self.close_videos()
            whole = whole_frames(self.path, self._header)
            if whole != self.frames:
                raise RunError(f"only {whole} of {self.frames} frames are in order and in every file")
            return save_episode(self.path, self._header, self.frames, ending)

    def drop(self) -> None:
        with self._held:
            self.close_videos()
            folder.remove(self.path)


def read_header(take: Path) -> Header:
    return Header(**json.loads((take / folder.HEADER).read_text()))


def read_ending(take: Path) -> Ending | None:
    """None if the take was still running."""
    try:
        return Ending(*json.loads((take / folder.ENDING).read_text()))
    except (FileNotFoundError, ValueError):
        return None


def _blocks(take: Path, header: Header, frames: int) -> Iterator[tuple[int, NDArray[np.void]]]:
    """A few rows at a time, so that a long take needs no more memory than a short one."""
    with (take / folder.ROWS).open("rb") as file:
        for start in range(0, frames, BLOCK_ROWS):
            yield start, np.fromfile(file, header.row_type, min(BLOCK_ROWS, frames - start))


def whole_frames(take: Path, header: Header) -> int:
    """How many frames, from the first, have a row in time order and an image from every camera."""
    frames = (take / folder.ROWS).stat().st_size // header.row_type.itemsize
    for name in header.cameras:
        from twin.episodes.video import count_frames

        frames = min(frames, count_frames(video_path(take, name)))
    last_ns = -1
    for start, rows in _blocks(take, header, frames):
        # A power cut can leave zeros at the end of a file.
        backwards = np.flatnonzero(np.diff(rows[header.time_field], prepend=last_ns) <= 0)
        if len(backwards):
            return start + int(backwards[0])
        last_ns = rows[header.time_field][-1]
    return frames


def _count_faults(file: h5py.File, header: Header) -> list[str]:
    """Stores how far the take is from an even grid with a fresh image in each row, and words it."""
    times_s = file[header.time_field][:] / 1e9
    off_grid = np.abs(times_s - times_s[0] - np.arange(len(times_s)) / fmt.FPS) > 1 / fmt.FPS
    file.attrs[fmt.OFF_GRID_FRAMES] = off_grid.sum()
    notes = [f"{off_grid.sum()} off the {fmt.FPS} Hz grid"] if off_grid.any() else []
    for name, shape in header.cameras.items():
        captures = file[capture_field(name)]
        captures_s = captures[:] / 1e9
        late, dropped = (np.abs(captures_s - times_s) > fmt.MATCH_S).sum(), (np.diff(captures_s) == 0).sum()
        captures.parent.attrs.update({fmt.SHAPE: shape, fmt.LATE_FRAMES: late, fmt.DROPPED_FRAMES: dropped})
        if late or dropped:
            notes.append(f"{name} dropped {dropped}, late {late}")
    return notes


def save_episode(take: Path, header: Header, frames: int, ending: Ending) -> Saved:
    """Writes the first `frames` rows as the next episode."""
    with h5py.File(take / folder.EPISODE, "w") as file:
        file.attrs.update(header.attributes | ending.attributes)
        row_type = header.row_type
        datasets = {
            name: file.create_dataset(name, (frames, *row_type[name].shape), row_type[name].base)
            for name in row_type.names or ()
        }
        for start, rows in _blocks(take, header, frames):
            for name, dataset in datasets.items():
                dataset[start : start + len(rows)] = rows[name]
        for arm, arm_attributes in header.arms.items():
            file[header.group(arm)].attrs.update(arm_attributes)
        notes = _count_faults(file, header)
        for name in header.cameras:
            file[fmt.CAMERAS][name].attrs[fmt.VIDEO_CRC] = file_crc(video_path(take, name))
    if (reason := ending.attributes.get(fmt.END_REASON)) and fmt.EndReason(reason).spoils:
        notes.append(f"ended by {fmt.EndReason(reason).words}, so exports leave it out")
    episode = folder.publish(take, ending.discarded)
    number = fmt.episode_number(episode)
    assert number is not None
    if ending.discarded:
        return Saved(number, f"Discarded the take, as {episode}")
    return Saved(number, "; ".join([f"Saved {episode}: {frames} frames, {frames / fmt.FPS:.1f} s", *notes]))
