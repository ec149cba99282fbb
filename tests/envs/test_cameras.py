import contextlib
import os
from pathlib import Path

import mujoco
import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from envs.env import ArmEnv
from envs.sim.cameras import Renderer
from tests.recording import needs_egl


@needs_egl
@pytest.mark.parametrize(("arm", "camera"), [("right", "cam_high"), ("left", "cam_high"), ("left", "cam_wrist")])
def test_a_camera_shows_the_tomato_where_its_settings_project_it(arm, camera):
    env = ArmEnv(arm=arm, task="tomato")
    env.reset(seed=0)
    model, data, settings = env.arms.world.model, env.arms.world.data, env.arms.rig.cameras[camera]
    frame = data.body(f"{arm}/{'tool' if camera == 'cam_wrist' else env.arms.rig.arm(arm).robot.base_link}")
    forward = np.subtract(settings.look_at_m, settings.position_m)
    right = np.cross(forward, settings.up)
    right, down, forward = (axis / np.linalg.norm(axis) for axis in (right, np.cross(forward, right), forward))
    point_m = settings.position_m + 0.15 * forward - 0.01 * right - 0.03 * down
    data.joint("tomato").qpos[:3] = frame.xpos + frame.xmat.reshape(3, 3) @ point_m
    mujoco.mj_forward(model, data)
    with contextlib.closing(Renderer(model, env.arms.rig, arm, env.arms.world.vary)) as renderer:
        rgb = renderer.pictures(data.qpos, 0, [camera])[camera]
    assert (rgb.shape, rgb.dtype) == ((480, 640, 3), np.uint8)
    red = np.argwhere(rgb[..., 0] > 3 * rgb[..., 1:].max(-1).astype(int) + 20)
    focal_px = 240 / np.tan(np.radians(settings.fovy_deg / 2))
    np.testing.assert_allclose(red.mean(0), [240 - focal_px * 0.03 / 0.15, 320 - focal_px * 0.01 / 0.15], atol=8)


def test_a_machine_without_opengl_gets_the_install_line(cli):
    Path("hidden/OpenGL").mkdir(parents=True)
    Path("hidden/OpenGL/__init__.py").write_text("raise ImportError('Unable to load EGL library')")
    env = os.environ | {"PYTHONPATH": f"hidden:{os.environ['PYTHONPATH']}", "MUJOCO_GL": ""}
    done = cli("twin.run", "--cameras", env=env)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "sudo apt install libegl1" in line


@pytest.mark.parametrize(
    ("cameras", "field"),
    [
        ({"../up": {}}, "cameras"),
        ({"cam_high": {"width": 641}}, "cam_high.width"),
        ({"top": {"position_m": [0, 0, 1], "look_at_m": [0, 0, 0]}}, "up must not lie"),
    ],
)
def test_unusable_settings_are_refused(cameras, field):
    with pytest.raises(InputError, match=field):
        load_rig("default", {"cameras": cameras})
