"""The links' inertias, mended where a simulator would refuse them, and the loads that they put on the joints."""

import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assets.base.schema import MAX_POSITION_M, Array
from assets.urdf.file import number, origin
from assets.urdf.skeleton import Skeleton, across, moved

TENSOR_KEYS = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
MASS_RANGE_KG = (1e-4, 1e4)
GYRATION_M = 0.04  # Of a link whose inertia has to be guessed.
GRAVITY_M_S2 = 9.81


class Inertia(NamedTuple):
    mass_kg: float
    center_m: Array
    tensor_kg_m2: Array  # About the centre, along the link's axes.
    guessed: bool = False


def guess_inertia(mass_kg: float, center_m: Array) -> Inertia:
    return Inertia(mass_kg, center_m, mass_kg * GYRATION_M**2 * np.eye(3), guessed=True)


def read_inertia(link: ET.Element) -> Inertia | None:
    """None for a link with no usable mass."""
    inertial = link.find("inertial")
    if inertial is None:
        return None
    mass_kg, pose = number(inertial, "mass", "value"), origin(inertial)
    if not (MASS_RANGE_KG[0] <= mass_kg <= MASS_RANGE_KG[1] and np.abs(pose).max() < MAX_POSITION_M):
        return None
    tensor = np.array([[number(inertial, "inertia", key) for key in row] for row in TENSOR_KEYS])
    tensor[np.isnan(tensor)] = 0
    if np.abs(tensor).max() < mass_kg:  # No link of an arm has its mass a metre from its centre.
        least, middle, most = np.linalg.eigvalsh(tensor)
        if least > 1e-10 and least + middle > most * (1 + 1e-9):
            return Inertia(mass_kg, pose[:3, 3], pose[:3, :3] @ tensor @ pose[:3, :3].T)
    return guess_inertia(mass_kg, pose[:3, 3])


def loads(skeleton: Skeleton, masses: Sequence[tuple[int, Inertia]], motions: Array) -> tuple[Array, Array]:
    """For each joint, the most torque that gravity takes in these poses of an upright arm, and the most inertia.

    Each mass comes with its link's number, and has its centre in the base frame with every joint at zero.
    """
    axes, points_m = skeleton.moved_axes(motions)
    torque_nm, inertia_kg_m2 = np.zeros((2, *axes.shape[:2]))
    for link, mass in masses:
        levers_m = across(moved(motions[:, link], mass.center_m)[:, None] - points_m, axes)[:, :link]
        torque_nm[:, :link] += mass.mass_kg * GRAVITY_M_S2 * np.cross(axes[:, :link], levers_m)[..., 2]
        inertia_kg_m2[:, :link] += mass.mass_kg * np.vecdot(levers_m, levers_m) + np.trace(mass.tensor_kg_m2) / 3
    return np.abs(torque_nm).max(axis=0), inertia_kg_m2.max(axis=0)
