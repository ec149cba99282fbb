"""Pinocchio, loaded in a way that also works after Placo. LeRobot loads Placo before any plugin."""

import sys

# Both libraries wrap these two C++ types. The second to load reuses the first's, and Pinocchio looks for its own names.
if (placo := sys.modules.get("placo")) and "pinocchio" not in sys.modules:
    placo.vector_double.__name__, placo.vector_Vector3d.__name__ = "StdVec_Scalar", "StdVec_Vec3s"

import pinocchio as pin

__all__ = ["pin"]
