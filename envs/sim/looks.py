"""How a scene looks to its cameras: the room or the plain look, and what a seed varies. It changes no physics."""

from typing import Any

import mujoco
import numpy as np

from assets.rig import Rig
from assets.task import Variation
from envs.sim.room import MATERIALS, PATTERNS, TEXTURE_ROLE

LIGHT_SHIFT_M = 2.0  # Sideways, at the widest variation.
_VARIED = ("light_pos", "light_dir", "light_diffuse", "geom_rgba", "mat_rgba", "mat_texid", "cam_pos", "cam_quat")


class Looks:
    def __init__(self, model: Any, rig: Rig, vary: Variation) -> None:
        self._model, self._vary, self._seed = model, vary, -1
        self._room = [model.material(f"room/{name}").id for name in MATERIALS]
        surfaces = {"table": "table", "worktop": "table", "floor": "floor"} if rig.look == "room" else {}
        for geom in map(model.geom, range(model.ngeom)):
            if geom.name in surfaces:
                geom.matid, geom.rgba = model.material(f"room/{surfaces[geom.name]}").id, (0.5, 0.5, 0.5, 1)
        arms = tuple(f"{name}/" for name in rig.arms)
        # MuJoCo takes this grey to mean the material's colour.
        own_colour = (model.geom_rgba[:, :3] != 0.5).any(axis=1)
        self._coloured = own_colour & [not model.body(body).name.startswith(arms) for body in model.geom_bodyid]
        self._usual = {name: getattr(model, name).copy() for name in _VARIED}
        self._ambient = model.vis.headlight.ambient.copy()

    def choose(self, seed: int) -> None:
        model, vary = self._model, self._vary
        if seed == self._seed or not (vary.light or vary.colours or vary.textures or vary.camera_m or vary.camera_deg):
            return
        self._seed, rng = seed, np.random.default_rng(seed)
        for name, values in self._usual.items():
            getattr(model, name)[:] = values

        shift_m = vary.light * LIGHT_SHIFT_M * rng.uniform(-1, 1, (model.nlight, 3)) * (1, 1, 0)
        model.light_pos += shift_m
        model.light_dir -= shift_m / LIGHT_SHIFT_M
        model.light_dir /= np.linalg.norm(model.light_dir, axis=1, keepdims=True)
        model.light_diffuse *= 1 + vary.light * (rng.uniform(-1, 1) + 0.2 * rng.uniform(-1, 1, 3))
        model.vis.headlight.ambient = self._ambient * (1 + vary.light * rng.uniform(-1, 1))

        tints = vary.colours * rng.uniform(-1, 1, (model.nbody + model.nmat, 3))  # One for all parts of a body.
        model.geom_rgba[:, :3] += tints[model.geom_bodyid] * self._coloured[:, None]
        model.mat_rgba[:, :3] += tints[model.nbody :]
        for colours in (model.geom_rgba, model.mat_rgba):
            colours.clip(0, 1, out=colours)
        patterns = rng.choice([model.texture(f"room/{name}").id for name in PATTERNS], len(self._room))
        if vary.textures:
            model.mat_texid[self._room, TEXTURE_ROLE] = patterns

        model.cam_pos += vary.camera_m * rng.uniform(-1, 1, (model.ncam, 3))
        for quaternion in model.cam_quat:
            mujoco.mju_quatIntegrate(quaternion, np.radians(vary.camera_deg) * rng.uniform(-1, 1, 3), 1)
