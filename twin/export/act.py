"""ACT and ALOHA's layout: one HDF5 file per episode, with uncompressed images."""

import itertools
import logging
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from assets.base.errors import InputError, RunError
from twin.episodes.format import FPS, episode_path
from twin.episodes.lookup import opened
from twin.episodes.recorded import episodes_in
from twin.export.sample import Sample


def _write_episode(file: h5py.File, sample: Sample, length: int) -> Iterator[float]:
    episode, frames = sample.episode, len(sample.states)
    file.attrs.update(
        sample.origin, sim=episode.backend == "sim", task=episode.task, names=episode.names, frames=frames
    )
    padding = ((0, length - frames), (0, 0))
    file["observations/qpos"] = np.pad(sample.states, padding, "edge")
    file["observations/qvel"] = np.pad(np.gradient(sample.states, 1 / FPS, axis=0), padding)
    file["action"] = np.pad(sample.actions, padding, "edge")
    file["by_operator"] = np.pad(episode.by_operator[sample.rows], padding[0], "edge")
    kept = np.isin(np.arange(sample.rows[-1] + 1), sample.rows)
    images = file.create_group("observations/images")
    for name, video in episode.cameras.items():
        dataset = images.create_dataset(name, (length, *video.shape), np.uint8, chunks=(1, *video.shape))
        written = 0
        for rgb in itertools.compress(episode.frames(name), kept):
            if rgb.shape != video.shape:
                break
            dataset.id.write_direct_chunk((written, 0, 0, 0), np.ascontiguousarray(rgb))
            written += 1
            yield 1 / len(episode.cameras)
        if written != frames:
            raise InputError(f"{video.path}: frame {written} is damaged; copy the video again")
        for index in range(frames, length):
            dataset[index] = rgb
    if not episode.cameras:
        yield frames


def _length(path: Path) -> int:
    with opened(path) as file:
        return len(file["action"])


def write_act(root: Path, samples: list[Sample], before: int, pad: bool) -> Iterator[float]:
    """Yields the frames done, as it goes. `root` holds `before` episodes already."""
    if episodes_in(root) != [episode_path(root, number) for number in range(before)]:
        raise InputError("--append: the dataset's episodes were changed after its export; name a new --out")
    lengths, earlier = [len(sample.states) for sample in samples], list(map(_length, episodes_in(root)))
    if pad:
        lengths = [max(lengths + earlier)] * len(lengths)
    if len(set(lengths + earlier)) > 1:
        if pad:
            raise InputError("--pad: a new take is longer than the dataset's episodes; export all to a new --out")
        logging.getLogger("twin").warning("The episodes differ in length. ACT's original loader needs --pad")
    needed = sum(lengths) * sum(math.prod(video.shape) for video in samples[0].episode.cameras.values())
    if needed > (free := shutil.disk_usage(root).free):
        raise RunError(f"needs {needed / 1e9:.2f} GB for uncompressed images, and {free / 1e9:.2f} GB are free")
    for number, (sample, length) in enumerate(zip(samples, lengths, strict=True), before):
        with h5py.File(episode_path(root, number), "w") as file:
            yield from _write_episode(file, sample, length)
