"""Gives up the part of the target that a hard limit keeps the tool from: the turn first, and then the position.

A squared error would trade centimetres of position for a turn that cannot be had. With the lasting error taken off the
target, each of the two pulls no harder than its leash, and the position's leash is the stronger.
"""

import numpy as np

from assets.base.schema import Array
from twin.solvers.predictive.horizon import NODES

LEASHES = np.array([[0.01], [0.006]])  # Metres and radians. A radian is then worth at most 0.06 m.
KEPT = 0.97  # Per cycle, once nothing holds the arm. A quicker return would press it and free it by turns.
NOTHING = 1e-5


class Relief:
    def __init__(self) -> None:
        self.given_up: Array | None = None  # At each node, a shift and a turn.

    def restored(self, errors: Array) -> Array:
        """From errors to the relieved target, those to the whole one."""
        return errors if self.given_up is None else errors + self.given_up

    def update(self, lasting: Array) -> None:
        """For a cycle in which a hard limit held the plan, with the errors that the plan leaves."""
        parts = lasting.reshape(NODES, 2, 3)
        sizes = np.linalg.norm(parts, axis=2, keepdims=True)
        self.given_up = (parts * (1 - LEASHES / np.maximum(sizes, LEASHES))).reshape(NODES, 6)

    def fade(self) -> None:
        """For any other cycle."""
        if self.given_up is not None:
            self.given_up = KEPT * self.given_up if np.abs(self.given_up).max() > NOTHING else None
