"""Tells values that were typed in another unit than their field's."""

import math
from collections.abc import Sequence

WIDEST_GRIPPER_M = 0.15  # Data may come from a wider tool than this arm's, but a larger number is no width.


def pose_in_radians(values_deg: Sequence[float]) -> bool:
    """Nobody types a joint pose in fractions of a degree with every joint nearly at zero."""
    return 0.5 < max(map(abs, values_deg), default=0) < 2 * math.pi + 0.01 and any(value % 1 for value in values_deg)


def offsets_in_radians(values_deg: Sequence[float]) -> bool:
    """Other GELLO software keeps its offsets in radians: multiples of pi/2 up to 8 pi, often adjusted by hand."""
    largest = max(map(abs, values_deg), default=0)
    if not any(value % 1 for value in values_deg):
        return 1.5 < largest < 2 * math.pi

    def multiples_of(step: float, tolerance: float) -> bool:
        return all(abs(math.remainder(value, step)) < tolerance for value in values_deg)

    return largest < 10 * math.pi or (multiples_of(math.pi / 2, 0.05) and not multiples_of(90, 5))
