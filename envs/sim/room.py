"""A room around the rig. Only cameras see it, and nothing touches it."""

from typing import Any

import mujoco
import numpy as np

from assets.base.schema import Array
from assets.rig import Rig

GROUP = 5  # Of its shapes, which MuJoCo and the view hide unless asked.
HALF_WIDTH_M, HEIGHT_M, TABLE_LEGS_M = 2.5, 3.0, 0.75
ON_TABLE_M = 0.5  # A "table" that is further below every arm is the floor.
PATTERN_PX = 64
PATTERNS = ("planks", "tiles", "speckle", "stripes")
# Each material's pattern, colour, and repeats per metre.
MATERIALS = {
    "table": ("planks", (0.74, 0.66, 0.56), 1.5),
    "floor": ("tiles", (0.56, 0.58, 0.6), 1.0),
    "wall": (None, (0.82, 0.82, 0.79), 1.0),
}
TEXTURE_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)


def _brightness(pattern: str) -> Array:
    rng, (rows, columns) = np.random.default_rng(0), np.indices((PATTERN_PX, PATTERN_PX))
    grain, noise = rng.random(PATTERN_PX)[rows], rng.random(rows.shape)
    darkness = {
        "planks": 0.06 * grain + 0.03 * (rows // 16 % 3) + 0.12 * (rows % 16 == 0),
        "tiles": 0.07 * ((rows // 32 + columns // 32) % 2) + 0.15 * ((rows % 32 == 0) | (columns % 32 == 0)),
        "speckle": 0.25 * noise**3,
        "stripes": 0.2 * ((rows + columns) // 8 % 2),
    }[pattern]
    return np.asarray(1 - darkness)


def add_room(spec: Any, rig: Rig) -> None:
    for pattern in PATTERNS:
        size = {"width": PATTERN_PX, "height": PATTERN_PX, "nchannel": 3}
        texture = spec.add_texture(name=f"room/{pattern}", type=mujoco.mjtTexture.mjTEXTURE_2D, **size)
        texture.data = (255 * _brightness(pattern)).astype(np.uint8).repeat(3).tobytes()
    for name, (own, colour, repeats) in MATERIALS.items():
        looks = {"rgba": (*colour, 1), "specular": 0, "emission": 0.1 if own else 0.35}
        material = spec.add_material(name=f"room/{name}", texuniform=True, texrepeat=(2 * repeats,) * 2, **looks)
        material.textures[TEXTURE_ROLE] = f"room/{own}" if own else ""

    mounts_m = np.array([arm.mount[:3] for arm in rig.arms.values()])
    lowest_m, table_m = mounts_m[:, 2].min(), rig.collisions.table_height_m
    on_floor = table_m is not None and lowest_m - table_m > ON_TABLE_M
    floor_m = (lowest_m if table_m is None else table_m) - (0.002 if on_floor else TABLE_LEGS_M)
    places_m = np.vstack([mounts_m, *(each.position_m for each in rig.cameras.values() if each.mount == "world")])
    middle_m = mounts_m[:, :2].mean(axis=0)
    half_m = max(HALF_WIDTH_M, np.abs(places_m[:, :2] - middle_m).max() + 0.5)
    height_m = max(HEIGHT_M, places_m[:, 2].max() + 1.2 - floor_m)

    def add_side(name: str, position_m: Any, facing: Any) -> None:
        size = (half_m, half_m, 1) if facing[2] else (max(half_m, height_m),) * 3
        shape = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "pos": position_m, "zaxis": facing, "size": size}
        spec.worldbody.add_geom(**shape, material=f"room/{name}", group=GROUP, contype=0, conaffinity=0)

    add_side("floor", (*middle_m, floor_m), (0, 0, 1))
    add_side("wall", (*middle_m, floor_m + height_m), (0, 0, -1))
    for outward in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        add_side("wall", (*(middle_m + half_m * outward), floor_m + height_m / 2), (*-outward, 0))
    if on_floor:
        spec.geom("table").name = "floor"
