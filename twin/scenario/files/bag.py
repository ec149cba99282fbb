"""One topic of a ROS 1 or ROS 2 bag.

Only the standard types are decoded, from the library's own definitions. `AnyReader` would compile those in the bag into
Python, and no data file may load code.
"""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from assets.base.errors import InputError
from twin.scenario.files.names import POSE_COLUMNS
from twin.scenario.files.ros import CLOCKS, joint_state_table
from twin.scenario.files.table import Table, check_size, held, listed

_JOINT_STATE = "sensor_msgs/msg/JointState"
_POSES = {  # Where each type keeps its position and its quaternion.
    "geometry_msgs/msg/Pose": attrgetter("position", "orientation"),
    "geometry_msgs/msg/PoseStamped": attrgetter("pose.position", "pose.orientation"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": attrgetter("pose.pose.position", "pose.pose.orientation"),
    "nav_msgs/msg/Odometry": attrgetter("pose.pose.position", "pose.pose.orientation"),
    "geometry_msgs/msg/TransformStamped": attrgetter("transform.translation", "transform.rotation"),
}


def _choose(connections: Iterable[Any], topic: str | None, path: Path) -> tuple[str, str]:
    """The topic and its type."""
    types = {each.topic: each.msgtype for each in connections if each.msgcount}
    usable = [name for name, kind in types.items() if kind in (_JOINT_STATE, *_POSES)]
    if not usable:
        wanted = ", ".join(kind.rpartition("/")[2] for kind in (_JOINT_STATE, *_POSES))
        found = listed([f"{name} ({kind.rpartition('/')[2]})" for name, kind in types.items()]) or "no message"
        raise InputError(f"{path}: holds {found}; record a topic of one of these types: {wanted}")
    chosen = [name for name in usable if topic is None or name.strip("/") == topic.strip("/")]
    if len(chosen) != 1:
        problem = "holds several motions" if topic is None else f"has no poses or joint states on {topic}"
        raise InputError(f"{path}: {problem}; choose with --topic, one of: {listed(usable)}")
    return chosen[0], types[chosen[0]]


def _stamp_ns(message: Any) -> int:
    stamp = message.header.stamp if hasattr(message, "header") else None
    return int(stamp.sec * 10**9 + stamp.nanosec) if stamp else 0


def _pose_table(path: Path, kind: str, message_type: str, messages: Iterable[tuple[int, Any]]) -> Table:
    rows, frames = [], dict[str, None]()
    for received_ns, message in messages:
        point, turn = _POSES[message_type](message)
        rows.append((received_ns, _stamp_ns(message), point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w))
        if hasattr(message, "header"):
            frames[f"{getattr(message, 'child_frame_id', 'poses')} in '{message.header.frame_id}'"] = None
    if len(frames) > 1:
        raise InputError(f"{path}: {kind} mixes {listed([*frames])}; record one body in one frame")
    names = [*CLOCKS, *POSE_COLUMNS[1:]]
    kind += f" ({listed([*frames])})" if frames else ""
    return Table(kind, names, held(np.array(rows, float).reshape(-1, len(names))), "message")


def _read(path: Path, topic: str | None) -> Table:
    is_ros1 = path.suffix.lower() == ".bag" and path.is_file()
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    decode = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
    with rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path) as reader:
        topic, message_type = _choose(reader.connections, topic, path)
        connections = [each for each in reader.connections if (each.topic, each.msgtype) == (topic, message_type)]
        check_size(path, sum(each.msgcount for each in connections), 1)
        messages: Iterator[tuple[int, Any]] = (
            (received_ns, decode(data, message_type)) for _, received_ns, data in reader.messages(connections)
        )
        kind = f"the bag's topic {listed([topic])}"
        if message_type != _JOINT_STATE:
            return _pose_table(path, kind, message_type, messages)
        states = (
            (number, received_ns, _stamp_ns(message), message.name, message.position.tolist())
            for number, (received_ns, message) in enumerate(messages)
        )
        return joint_state_table(str(path), kind, "message", states)


def bag_table(path: Path, topic: str | None) -> Table:
    try:
        return _read(path, topic)
    except InputError:
        raise
    except Exception as error:  # Damage shows as an error of the library, of SQLite, or of any of three decompressors.
        problem = f"is damaged, or no ROS bag ({listed([str(error)])})"
        raise InputError(f"{path}: {problem}; copy it again, or reindex it") from error
