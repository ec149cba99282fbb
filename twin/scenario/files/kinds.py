"""Finds the reader of a motion file. One that needs a further library loads it only when it is chosen."""

from dataclasses import replace
from pathlib import Path

from assets.base.errors import InputError
from assets.base.extras import import_extra
from assets.rig import Rig
from twin.scenario.files.table import Table
from twin.scenario.files.taught import taught_table
from twin.scenario.files.text import checked_head, text_table
from twin.scenario.files.to_motion import Reading, to_motion
from twin.scenario.files.unnamed import npy_table
from twin.scenario.read_options import ReadOptions

HDF5_SUFFIXES = (".hdf5", ".h5")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tum", ".dat", ".log", ".jsonl", "")


def is_dataset(path: Path) -> bool:
    return (path / "meta" / "info.json").is_file()


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() or path.suffix.lower() in (".bag", ".db3", ".mcap")


def is_pose_episode(path: Path) -> bool:
    """One of ours or of the specification, which `twin.scenario.episode` reads."""
    if path.suffix.lower() not in HDF5_SUFFIXES:
        return False
    from twin.scenario.files.act import is_act

    return not is_act(path)


def _table(path: Path, arm: str, joint_count: int, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if is_bag(path):
        options.refuse_unused(path, "episode")
        import_extra("rosbags", "ros")
        from twin.scenario.files.bag import bag_table

        return bag_table(path, options.topic)
    if is_dataset(path) or suffix == ".parquet":
        options.refuse_unused(path, "topic")
        import_extra("pyarrow", "learn")
        from twin.scenario.files.lerobot import lerobot_table

        return lerobot_table(path, joint_count, options)
    options.refuse_unused(path, "topic", "episode")
    if suffix in HDF5_SUFFIXES:
        from twin.scenario.files.act import act_table

        return act_table(path, joint_count, options)
    if suffix == ".npy":
        return npy_table(path, joint_count, options)
    if suffix not in _TEXT_SUFFIXES:
        raise InputError(
            f"{path}: not a scenario; give a .yaml, a table (.csv, .txt, .npy or .parquet; save a workbook as CSV), "
            "an .hdf5 episode, a ROS bag or a LeRobot dataset"
        )
    head = checked_head(path)
    if "".join(head).lstrip().startswith("{"):
        return taught_table(path)
    return text_table(path, head, arm, joint_count, options)


def read_motion_file(path: Path, rig: Rig, arm: str, options: ReadOptions, prefer_joints: bool = False) -> Reading:
    table = _table(path, arm, len(rig.arm(arm).robot.joints), options)
    if table.row_word == "frame" and options.group in ("state", "action"):
        options = replace(options, group=None)  # The episode's reader has made that choice.
    return to_motion(table, rig, arm, options, str(path), prefer_joints)
