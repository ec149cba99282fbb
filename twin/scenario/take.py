"""One of our own takes as a motion: whole, on the take's one time base, and with every pause."""

import logging
from pathlib import Path

import h5py
import numpy as np

from assets.base.errors import InputError
from assets.base.poses import gap, pose_error
from assets.rig import ArmConfig, Rig
from assets.rig_file import check_start
from envs.model.kinematics import Kinematics
from twin.episodes import format as fmt
from twin.episodes import lookup
from twin.episodes.learning import held
from twin.episodes.scene import read_scene
from twin.scenario import episode
from twin.scenario.frame_check import check_frame
from twin.scenario.motion import Motion, Replay

_PROBES = 20
_SAME_TCP_M = 0.003
_log = logging.getLogger("twin")


def _driven_by_joints(root: h5py.Group, config: ArmConfig, engaged: episode.Flags, where: str) -> bool:
    rows = np.flatnonzero(engaged)
    if not len(rows):
        return False
    if fmt.BY_JOINTS in root:
        return bool(lookup.read_table(root, fmt.BY_JOINTS, where)[rows].mean() > 0.5)
    # Format 1 does not say. But only a joint input's target is exactly the pose of its joint target.
    rows = rows[:: -(-len(rows) // _PROBES)]
    joints_rad, poses = (lookup.read_table(root, path, where)[rows] for path in (fmt.RAW_TARGET, fmt.TARGET_POSE))
    return bool(pose_error(np.array(list(map(Kinematics(config).tcp_pose, joints_rad))), poses)[0].max() < 1e-12)


def read_take(path: Path, rig: Rig, arm: str, frame: str, replay: Replay) -> Motion:
    """Other software's episodes may hold anything in their pauses, so they give their longest stretch."""
    config, where = rig.arm(arm), str(path)
    with lookup.opened(path) as file:
        if not episode.is_ours(file):
            return episode.read_stretch(path, rig, arm, frame).motion
        content = episode.read_content(file, config, arm, where)
        tables, engaged = content.tables, content.valid
        by_joints = _driven_by_joints(episode.arm_group(file, arm, where), config, engaged, where)
        scene = read_scene(file)
        commands, measured = tables[fmt.ACTION], tables[fmt.CURRENT_POSE]
    if frame == "world":
        raise InputError(f"{path}: --frame world: a take's poses are in the arm's base frame; use --frame base")
    if len(engaged) < 2:
        raise InputError(f"{path}: has fewer than two samples; give a whole take")
    every, whole = np.ones_like(engaged), slice(None)
    times_s = episode.seconds(tables[fmt.TIME_NS][:, 0], whole, f"{where}: {fmt.TIME_NS}")
    joints_rad = episode.finite(tables[fmt.QPOS][:, : len(config.robot.joints)], every, f"{where}: {fmt.QPOS}")
    # In a pause the target is where the arm was, so the replay brakes and stands as the take did.
    poses = episode.unit_poses(tables[fmt.TARGET_POSE], every, whole, f"{where}: {fmt.TARGET_POSE}")
    measured = episode.unit_poses(measured, every, whole, f"{where}: {fmt.CURRENT_POSE}")
    width_m = held(episode.finite(commands, every, f"{where}: {fmt.ACTION}")[:, -1], engaged)
    check_frame(config, "base", times_s, joints_rad, poses, measured, f"{where}: {fmt.TARGET_POSE}")
    check_start(config, tuple(np.degrees(joints_rad[0])), f"{where}: {fmt.QPOS}: sample 0")
    if (apart := gap(measured[0], Kinematics(config).tcp_pose(joints_rad[0]))).size_m > _SAME_TCP_M:
        _log.warning("%s: its TCP is %s from this rig's; give the take's tool and robot.variant", path, apart)
    by_joints = replay == "joints" or (by_joints and replay != "poses")
    return Motion(
        times_s,
        measured if by_joints else poses,
        gripper=np.clip(width_m / config.tool.stroke_m, 0, 1),
        start_rad=joints_rad[0],
        source=content.source,
        joints_rad=joints_rad if by_joints else None,
        scene=scene,
    )
