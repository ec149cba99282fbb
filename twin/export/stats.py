"""The statistics that LeRobot normalises by."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
SAMPLED_IMAGES = 16  # Per episode and camera.
SAMPLED_SIZE = (160, 120)

Stats = dict[str, list[Any]]


def column_stats(values: NDArray[Any]) -> Stats:
    table = values.reshape(len(values), -1).astype(float)
    quantiles = dict(zip(QUANTILES, np.quantile(table, list(QUANTILES.values()), axis=0), strict=True))
    found = {"min": table.min(0), "max": table.max(0), "mean": table.mean(0), "std": table.std(0)} | quantiles
    return {name: value.tolist() for name, value in found.items()} | {"count": [len(table)]}


def count_levels(video: Path, frames: int) -> NDArray[np.int64]:
    """How often each of the 256 levels occurs in each colour, in a sample of the images. Such counts add up."""
    from twin.episodes.video import sample_video

    counts = np.zeros((3, 256), np.int64)
    for rgb in sample_video(video, SAMPLED_SIZE, max(1, frames // SAMPLED_IMAGES)):
        counts += [np.bincount(rgb[..., colour].ravel(), minlength=256) for colour in range(3)]
    return counts


def image_stats(counts: NDArray[np.int64]) -> Stats:
    """Per colour, from 0 to 1, in the shape 3 x 1 x 1."""
    levels, pixels = np.arange(256) / 255, counts[0].sum()
    share, below = counts / pixels, counts.cumsum(1) / pixels
    mean = share @ levels
    found = {
        "min": levels[(below > 0).argmax(1)],
        "max": levels[below.argmax(1)],
        "mean": mean,
        "std": np.sqrt((share * (levels - mean[:, None]) ** 2).sum(1)),
    } | {name: levels[(below >= quantile).argmax(1)] for name, quantile in QUANTILES.items()}
    images = int(pixels // np.prod(SAMPLED_SIZE))
    return {name: value.reshape(3, 1, 1).tolist() for name, value in found.items()} | {"count": [images]}
