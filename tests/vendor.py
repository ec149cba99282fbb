"""The vendor's meshes, as a test oracle."""

import numpy as np

LINKS = ["base_link", *(f"link_{i}" for i in range(1, 8))]  # Of the RM75.
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def link_meshes(shared, model="rm75-b"):
    """Each link's vertices, in its own frame."""
    files = sorted((shared / "reference" / model / "meshes").glob("*.STL"))  # base_link, link_1, ...
    return [np.unique(np.fromfile(file, _TRIANGLE, offset=84)["corners"].reshape(-1, 3), axis=0) for file in files]
