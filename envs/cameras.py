"""The rig's cameras in a MuJoCo scene, and rendering them without a screen."""

import mujoco
import numpy as np

from assets.rig import Rig


def add_cameras(spec: mujoco.MjSpec, rig: Rig) -> None:
    """A fixed camera has its own name. One on an arm is `ARM/NAME`, and a `wrist` camera is on every arm."""
    for name, camera in rig.cameras.items():
        back = np.subtract(camera.position_m, camera.look_at_m)
        right = np.cross(camera.up, back)
        parents = {f"{arm}/{name}": spec.body(f"{arm}/tool") for arm in rig.arms if camera.mount in ("wrist", arm)}
        for full_name, body in ({name: spec.worldbody} if camera.mount == "world" else parents).items():
            body.add_camera(
                name=full_name, pos=camera.position_m, xyaxes=[*right, *np.cross(back, right)], fovy=camera.fovy_deg
            )
        spec.visual.global_.offwidth = max(spec.visual.global_.offwidth, camera.width)
        spec.visual.global_.offheight = max(spec.visual.global_.offheight, camera.height)
