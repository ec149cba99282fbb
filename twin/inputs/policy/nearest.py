"""A policy that needs no training: do what the demonstrations did in the most similar moments."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from assets.base.schema import Array
from twin.inputs.policy.messages import Rgb

SIZE_PX = (160, 120)
DULL = 40  # A pixel has a colour once one channel is this far above both others.
NEIGHBOURS = 300
WIDTH_RAD_M = 5.0  # In distances, a radian counts like a picture's side, and like a fifth of a metre of gripper width.
RIDGE = 0.001
MARGIN_RAD = 0.1  # How far past anything that was demonstrated an action may lie.


def colour_blobs(rgb: Rgb) -> Array:
    """For the red, the green and the blue things in a picture: where they are, and how large."""
    if rgb.shape[1::-1] != SIZE_PX:
        rgb = np.asarray(Image.fromarray(rgb).resize(SIZE_PX, Image.Resampling.BOX))
    channels = np.ascontiguousarray(rgb.transpose(2, 0, 1))
    # In bytes throughout, which is several times faster; the floor stops at 255, and the difference at 0.
    floor = np.minimum(np.maximum(channels[[1, 2, 0]], channels[[2, 0, 1]]), 255 - DULL) + np.uint8(DULL)
    colour = np.maximum(channels, floor) - floor
    columns, rows = colour.sum(axis=1, dtype=np.uint16), colour.sum(axis=2, dtype=np.uint16)
    # The added pixel lets a blob that fades away drift to the middle, rather than jump.
    mass = rows.sum(axis=1) + 10.0
    x, y = (sums @ np.linspace(-0.5, 0.5, sums.shape[1]) / mass for sums in (columns, rows))
    return np.concatenate([x, y, np.sqrt(mass / (100 * colour[0].size))])


class NearestNeighbours:
    """`features` and `actions` hold a table per episode. Features begin with the state; `widths` marks its grippers."""

    def __init__(
        self, widths: Sequence[bool], features: Sequence[Array], actions: Sequence[Array], horizon: int
    ) -> None:
        self._scales = np.ones(features[0].shape[1])
        self._scales[np.flatnonzero(widths)] = WIDTH_RAD_M
        self._features, self._actions = np.vstack(features) * self._scales, np.vstack(actions)
        margin = np.where(widths, 0.0, MARGIN_RAD)
        self._range = self._actions.min(axis=0) - margin, self._actions.max(axis=0) + margin
        lengths = [len(rows) for rows in actions]
        self._last_rows = np.repeat(np.cumsum(lengths) - 1, lengths)
        self._steps = np.arange(horizon)

    def chunk(self, features: Array) -> Array:
        """A mix of what followed the nearest frames. Its shares are those of a linear fit through them.

        A plain average would never reach a tomato that hangs a little outside the demonstrated ones.
        """
        offsets = self._features - features * self._scales
        squares = np.einsum("ij,ij->i", offsets, offsets) + 1e-12
        near = np.argpartition(squares, min(NEIGHBOURS, len(squares) - 1))[:NEIGHBOURS]
        closeness = 1 / squares[near] / (1 / squares[near]).sum()
        mean = closeness @ offsets[near]
        spread = offsets[near] - mean
        covariance = spread.T * closeness @ spread + RIDGE * (closeness @ squares[near]) * np.eye(len(mean))
        shares = closeness * (1 - spread @ np.linalg.solve(covariance, mean))
        rows = np.minimum(near[:, np.newaxis] + self._steps, self._last_rows[near, np.newaxis])
        chunk: Array = np.einsum("i,ijk->jk", shares, self._actions[rows])
        return chunk.clip(*self._range)
