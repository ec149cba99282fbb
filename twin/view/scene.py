"""The 3D part of the view: the rig's bodies, and each driven arm's target, TCP and workspace."""

import itertools
import math
from collections.abc import Mapping

import mujoco
import numpy as np
import viser
from mjviser.conversions import merge_geoms

from assets.base.schema import Array
from assets.rig import Rig, Workspace
from twin.control.cycle import Cycle
from twin.view.messages import Setup

TARGET_RGB = (255, 170, 40)
ARM_RGB = {"left": (177, 151, 252), "right": (56, 217, 200)}
FIRST_HIDDEN_GROUP = 3  # As in MuJoCo's own viewer.
OBSTACLE_OPACITY = 0.3
FIELD_OF_VIEW_RAD = 0.7
CAMERA_DIRECTION = np.array([0.73, -0.59, 0.35])  # From the middle of the arms.
ELBOW_ROOM_M = 0.22  # Also for a window that is taller than wide.


def place(node: viser.SceneNodeHandle, pose: Array | tuple[float, ...]) -> None:
    node.position, node.wxyz = np.array(pose[:3]), np.roll(pose[3:], 1)


def workspace_lines_m(workspace: Workspace) -> Array:
    """The edges of the box, and both rims of the cylinder that the TCP must keep out of."""
    corners = workspace.corners_m
    edges = [(corners[row], corners[row | bit]) for row in range(8) for bit in (1, 2, 4) if not row & bit]
    rim = workspace.cylinder_radius_m * np.exp(1j * np.linspace(0, 2 * np.pi, 33))
    for z in (corners[:, 2].min(), corners[:, 2].max()):
        edges += itertools.pairwise((point.real, point.imag, z) for point in rim)
    return np.array(edges)


class Scene:
    def __init__(self, server: viser.ViserServer, setup: Setup) -> None:
        self._scene, self._setup = server.scene, setup
        self._data = mujoco.MjData(setup.model)
        self._data.qpos[:] = setup.qpos
        self._bodies: dict[int, viser.FrameHandle] = {}
        # An environment map looks little better, and costs a browser without a GPU three times as much per frame.
        self._scene.configure_environment_map(None)
        self._scene.add_light_hemisphere("/sky", ground_color=(80, 85, 95), intensity=1.9, position=(0, 0, 1))
        self._add_bodies()
        self._paths: dict[str, viser.SceneNodeHandle] = {}
        self._targets, self._tcps, self.workspaces = {}, {}, []
        for name in setup.servos:
            arm = setup.rig.arm(name)
            place(self._scene.add_frame(f"/{name}", show_axes=False), arm.mount)
            self._targets[name] = self._scene.add_frame(
                f"/{name}/target", axes_length=0.09, axes_radius=0.002, origin_radius=0.011, origin_color=TARGET_RGB
            )
            self._tcps[name] = self._scene.add_frame(
                f"/{name}/tcp", axes_length=0.045, axes_radius=0.004, origin_radius=0.009, origin_color=ARM_RGB[name]
            )
            self._targets[name].visible = self._tcps[name].visible = False
            dimmed = np.array(ARM_RGB[name], np.uint8) // 2
            self.workspaces.append(
                self._scene.add_line_segments(
                    f"/{name}/workspace",
                    workspace_lines_m(arm.workspace),
                    dimmed,
                    thickness=1,
                    thickness_units="screen",
                )
            )
        centre_m, radius_m = self._bounding_sphere()
        server.initial_camera.look_at = centre_m
        server.initial_camera.position = centre_m + CAMERA_DIRECTION * radius_m / math.sin(FIELD_OF_VIEW_RAD / 2)
        server.initial_camera.fov = FIELD_OF_VIEW_RAD

    def _bounding_sphere(self) -> tuple[Array, float]:
        """Around the arms and the task's objects."""
        places_m = self._data.geom_xpos[self._setup.model.geom_bodyid > 0]
        centre_m = (places_m.min(axis=0) + places_m.max(axis=0)) / 2
        return centre_m, float(np.linalg.norm(places_m - centre_m, axis=1).max()) + ELBOW_ROOM_M

    def toggle_workspaces(self) -> None:
        for lines in self.workspaces:
            lines.visible = not lines.visible

    def show_paths(self, paths_m: Mapping[str, Array]) -> None:
        """The ways of the TCPs to the start pose."""
        for name in self._paths.keys() - paths_m.keys():
            self._paths.pop(name).remove()
        for name in paths_m.keys() - self._paths.keys():
            segments_m = np.stack([paths_m[name][:-1], paths_m[name][1:]], axis=1)
            self._paths[name] = self._scene.add_line_segments(
                f"/{name}/way_home", segments_m, TARGET_RGB, thickness=4, thickness_units="screen"
            )

    def _add_bodies(self) -> None:
        model = self._setup.model
        for index in np.flatnonzero(model.geom_group < FIRST_HIDDEN_GROUP).tolist():
            geom = model.geom(index)
            body, material = int(geom.bodyid[0]), int(geom.matid[0])
            *rgb, alpha = (model.mat_rgba[material] if material >= 0 else geom.rgba).tolist()
            if body not in self._bodies:
                self._bodies[body] = self._scene.add_frame(f"/bodies/{body}", show_axes=False)
            name = f"/bodies/{body}/{index}"
            if geom.type[0] == int(mujoco.mjtGeom.mjGEOM_PLANE):
                self._scene.add_grid(
                    name,
                    *(2 * geom.size[:2]),
                    cell_size=0.1,
                    section_size=0.5,
                    cell_color=(70, 76, 86),
                    section_color=(96, 104, 118),
                    plane_color=(52, 57, 66),
                    plane_opacity=1.0,
                    shadow_opacity=0.35,
                    position=geom.pos,
                    wxyz=geom.quat,
                )
            elif alpha > 0:
                mesh = merge_geoms(model, [index]).smooth_shaded
                color = np.round(255 * np.array(rgb)).astype(np.uint8)
                # The rig's obstacles are on the world's body, and must not hide the arms.
                opacity = OBSTACLE_OPACITY if body == 0 else alpha if alpha < 1 else None
                self._scene.add_mesh_simple(
                    name,
                    mesh.vertices,
                    mesh.faces,
                    color=color,
                    opacity=opacity,
                    receive_shadow=False,
                    cast_shadow=body > 0,
                )
        self._place_bodies()

    def _place_bodies(self) -> None:
        data = self._data
        mujoco.mj_kinematics(self._setup.model, data)
        for body, frame in self._bodies.items():
            frame.position, frame.wxyz = data.xpos[body].copy(), data.xquat[body].copy()

    def park(self, rig: Rig) -> None:
        """Puts each arm at this rig's start pose."""
        for name, config in rig.arms.items():
            for joint, angle_rad in zip(config.robot.joints, config.start_rad, strict=True):
                self._data.joint(f"{name}/{joint}").qpos = angle_rad

    def show(self, cycle: Cycle) -> None:
        data = self._data
        if cycle.world_qpos is not None:
            data.qpos[:] = cycle.world_qpos
        for name, arm in cycle.arms.items():
            if cycle.world_qpos is None and arm.joints_rad is not None:
                config = self._setup.rig.arm(name)
                jaws_m = dict.fromkeys(("jaw_a", "jaw_b"), arm.gripper * config.tool.stroke_m / 2)
                for joint, value in (dict(zip(config.robot.joints, arm.joints_rad, strict=True)) | jaws_m).items():
                    data.joint(f"{name}/{joint}").qpos = value
            for marker, pose in ((self._targets[name], arm.target_pose), (self._tcps[name], arm.tcp_pose)):
                marker.visible = pose is not None
                if pose is not None:
                    place(marker, pose)
        self._place_bodies()
