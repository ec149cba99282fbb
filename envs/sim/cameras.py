"""The rig's cameras in a MuJoCo scene, and rendering them without a screen."""

import copy
import os
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.schema import Array
from assets.rig import Rig
from assets.settings.cameras import Image
from assets.task import Variation
from envs.sim import room
from envs.sim.looks import Looks

MAX_SHAPES = 2000
NEAREST_M = 0.015


def add_cameras(spec: mujoco.MjSpec, rig: Rig) -> None:
    """A camera in the world frame has its own name. Any other is on every arm, as `ARM/NAME`."""
    for name, camera in rig.cameras.items():
        back = np.subtract(camera.position_m, camera.look_at_m)
        right = np.cross(camera.up, back)
        parents = {
            f"{arm}/{name}": spec.body(f"{arm}/{config.robot.chain.links[0] if camera.mount == 'base' else 'tool'}")
            for arm, config in rig.arms.items()
        }
        for full_name, body in ({name: spec.worldbody} if camera.mount == "world" else parents).items():
            body.add_camera(
                name=full_name, pos=camera.position_m, xyaxes=[*right, *np.cross(back, right)], fovy=camera.fovy_deg
            )
        spec.visual.global_.offwidth = max(spec.visual.global_.offwidth, camera.width)
        spec.visual.global_.offheight = max(spec.visual.global_.offheight, camera.height)


def _open_context(width: int, height: int) -> Any:
    """EGL needs no screen, and draws with Mesa where there is no GPU. MUJOCO_GL chooses another way."""
    # Mesa would take every core, the loop's too, and its threads cost a small picture more than they save.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        if os.environ.get("MUJOCO_GL"):
            return mujoco.GLContext(width, height)
        from mujoco.egl import GLContext

        return GLContext(width, height)
    except Exception as error:  # PyOpenGL fails in many ways when a library is missing.
        raise InputError(
            f"OpenGL could not start ({type(error).__name__}: {error}); unset MUJOCO_GL if it is set, and run: "
            "sudo apt install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error


class Renderer:
    """Draws what the rig's cameras see. `arm` is the one that `base` and `wrist` cameras follow."""

    def __init__(self, model: mujoco.MjModel, rig: Rig, arm: str, vary: Variation) -> None:
        model = copy.copy(model)  # Looks change it.
        self._model, self._rig, self._arm = model, rig, arm
        self._data, self._looks = mujoco.MjData(model), Looks(model, rig, vary)
        model.vis.map.znear = NEAREST_M / model.stat.extent
        # Antialiasing, shadows and reflections each cost a CPU more than the whole plain picture.
        quality = model.vis.quality
        quality.offsamples = quality.shadowsize = 0
        quality.numslices, quality.numstacks, quality.numquads = 16, 8, 1  # Half the time of MuJoCo's finer shapes.
        self._scene = mujoco.MjvScene(model, MAX_SHAPES)
        self._scene.flags[[int(mujoco.mjtRndFlag.mjRND_SHADOW), int(mujoco.mjtRndFlag.mjRND_REFLECTION)]] = False
        self._shown = mujoco.MjvOption()
        self._shown.sitegroup[:] = False  # A policy must not learn from markers that no real camera sees.
        self._shown.geomgroup[room.GROUP] = rig.look == "room"
        self._gl = _open_context(model.vis.global_.offwidth, model.vis.global_.offheight)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def pictures(self, qpos: Array, look_seed: int, cameras: Iterable[str]) -> dict[str, Image]:
        self._looks.choose(look_seed)
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        return {name: self._picture(self._data, name) for name in cameras}

    def _picture(self, data: mujoco.MjData, camera_name: str) -> Image:
        if camera_name not in self._rig.cameras:
            raise InputError(
                f"{self._rig.source}: cameras: no '{camera_name}'; {suggest(camera_name, self._rig.cameras)}"
            )
        settings = self._rig.cameras[camera_name]
        prefix = ""
        if settings.mount != "world":
            arm = self._arm if settings.mount in ("base", "wrist") else settings.mount
            if arm not in self._rig.arms:
                raise InputError(f"{self._rig.source}: cameras.{camera_name}.mount: no {arm} arm here; use wrist")
            prefix = f"{arm}/"
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, self._model.camera(prefix + camera_name).id
        mujoco.mjv_updateScene(self._model, data, self._shown, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        viewport = mujoco.MjrRect(0, 0, settings.width, settings.height)
        bottom_up = np.empty(settings.shape, np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(bottom_up, None, viewport, self._context)
        return bottom_up[::-1].copy()

    def close(self) -> None:
        if self._gl is not None:
            self._gl.make_current()
            self._context.free()
            self._gl.free()
            self._gl = None
