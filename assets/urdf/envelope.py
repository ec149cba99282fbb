"""The collision shapes of an arm from a user's URDF, and the pairs of them that are not worth checking."""

import math
from collections.abc import Sequence

import numpy as np

from assets.base.poses import to_matrix
from assets.base.schema import Array
from assets.robot import Capsule, Tool
from assets.urdf.capsules import fit_capsules, gaps_m, protrusion_m
from assets.urdf.chain import Chain
from assets.urdf.match import Match
from assets.urdf.shapes import ShapeError, Wires

# A file's simple shapes have corners that the real link has not. What reaches further is something else.
MAX_PROTRUSION_M = 0.035
SHORT_LINK_M = 0.05  # The neighbours' capsules cover a link up to this long.
NEAR_M, ALWAYS_NEAR = 0.015, 0.5  # Capsules that are this near in this share of all poses say nothing of the links.


def _solids(chain: Chain, link: int) -> list[Wires]:
    """Raises `ShapeError` if the file does not give this link's whole shape."""
    solids = [shape.wires() for part in chain.parts if part.link == link for shape in part.solid()]
    span_m, length_m = math.hypot(*chain.skeleton.span_m(link)), chain.skeleton.length_m
    if solids:
        size_m = np.ptp(np.vstack([solid.corners_m for solid in solids]), axis=0).max()
        if not 0.02 * span_m < size_m < 3 * length_m:
            raise ShapeError(f"its shape is {size_m:.2g} m across, on an arm of {length_m:.2g} m")
    elif link > 0 and span_m > SHORT_LINK_M:
        raise ShapeError("it has no <collision> or <visual>")
    return solids


def link_capsules(chain: Chain, link: int, known: Match | None) -> tuple[list[Capsule], list[Capsule]]:
    """The known robot's capsules of this link, and those that the file's shapes need besides.

    Raises `ShapeError` if neither says how large the link is.
    """
    kept = [capsule for capsule in known.capsules() if capsule.link == link] if known else []
    try:
        solids = _solids(chain, link)
    except ShapeError:
        if known is None:
            raise
        solids = []
    covered = all(protrusion_m(solid.corners_m, kept) <= MAX_PROTRUSION_M for solid in solids)
    return kept, [] if covered else fit_capsules(link, solids)


def tool_capsule(chain: Chain, tool: Tool) -> Capsule:
    flange = chain.skeleton.flange
    start_m, end_m = flange[:3, 3].tolist(), (flange @ to_matrix(tool.tcp))[:3, 3].tolist()
    return Capsule(link=len(chain.links), start_m=start_m, end_m=end_m, radius_m=tool.radius_m)


def always_near(capsules: Sequence[Capsule], motions: Array) -> list[tuple[int, int]]:
    """Pairs of links that would hold the arm still if they were checked."""
    return sorted(pair for pair, gap_m in gaps_m(capsules, motions).items() if np.mean(gap_m < NEAR_M) > ALWAYS_NEAR)
