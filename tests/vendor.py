"""The vendor's meshes, as a test oracle."""

import numpy as np

LINKS = ["base_link", *(f"link_{i}" for i in range(1, 8))]
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def link_meshes(shared):
    """Each link's vertices, in its own frame."""
    files = [shared / f"reference/rm75-b/meshes/{link}.STL" for link in LINKS]
    return [np.unique(np.fromfile(file, _TRIANGLE, offset=84)["corners"].reshape(-1, 3), axis=0) for file in files]
