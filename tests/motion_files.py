"""One motion of two seconds, and ways to save it as other programs do."""

import json
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from assets.rig_file import load_rig
from envs.model.kinematics import Kinematics
from twin.scenario.script import minimum_jerk

RIG = load_rig("default")
END_DEG = [113.4, -18.2, -89.57, 76, -29.1, 73.1, 26.3]
END_M = [0.3856, -0.0046, 0.2746]
TIMES_S = np.arange(61) / 30
START_RAD = RIG.arm("right").start_rad
JOINTS_RAD = START_RAD + minimum_jerk(TIMES_S / 2)[:, None] * (np.radians(END_DEG) - START_RAD)
STAMPS_NS = [1_700_000_000 * 10**9 + round(t * 1e9) for t in TIMES_S]
OPENING = (TIMES_S < 1).astype(float)
JOINT_NAMES = [f"joint{number}" for number in range(1, 8)]
HEADER = "t,x,y,z,qx,qy,qz,qw"


def poses_of(rig):
    return np.array(list(map(Kinematics(rig.arm("right")).tcp_pose, JOINTS_RAD)))


POSES = poses_of(RIG)


def text(header, *parts, delimiter=","):
    """Each part is a column, or several."""
    rows = zip(*(np.array(part, object).reshape(len(part), -1).tolist() for part in parts), strict=True)
    lines = [delimiter.join(str(cell) for cells in row for cell in cells) for row in rows]
    return "\n".join([header] * bool(header) + lines) + "\n"


def taught(joints_rad=JOINTS_RAD):
    return "".join(
        json.dumps({"point": row}) + "\n" for row in np.rint(np.degrees(joints_rad) * 1e3).astype(int).tolist()
    )


def write_act(path, datasets, attributes=None):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes or {"sim": False})
    return path


def write_lerobot(folder, columns, info):
    for name in ("meta", "data/chunk-000"):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), Path(folder, "data/chunk-000/file-000.parquet"))
    Path(folder, "meta/info.json").write_text(json.dumps(info))
    return folder


def write_bag(path, stamped=True, rows=61, topics=("/tcp", "/joint_states")):
    """Joint states come in a changing order, between those of a gripper's own publisher. Messages arrive unevenly."""
    is_ros1 = path.endswith(".bag")
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    make = {name.rpartition("/")[2]: kind for name, kind in store.types.items() if name != "std_msgs/msg/Time"}
    encode, none = store.serialize_ros1 if is_ros1 else store.serialize_cdr, np.zeros(0)
    storage = rosbag2.StoragePlugin.MCAP if "mcap" in path else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=storage) as bag:
        types = {"/tcp": make["PoseStamped"].__msgtype__, "/joint_states": make["JointState"].__msgtype__}
        connections = {topic: bag.add_connection(topic, types[topic], typestore=store) for topic in topics}
        for row, stamp_ns in enumerate(STAMPS_NS[:rows]):
            stamp = make["Time"](*divmod(stamp_ns * stamped, 10**9))
            header, order = make["Header"](*[row] * is_ros1, stamp, "base"), np.roll(range(7), row)
            pose = make["Pose"](make["Point"](*POSES[row, :3]), make["Quaternion"](*POSES[row, 3:]))
            names = [JOINT_NAMES[index] for index in order]
            for topic, message in (
                ("/tcp", make["PoseStamped"](header, pose)),
                ("/joint_states", make["JointState"](header, names, JOINTS_RAD[row, order], none, none)),
                ("/joint_states", make["JointState"](header, ["gripper"], OPENING[row : row + 1], none, none)),
            ):
                if topic in topics:
                    bag.write(connections[topic], stamp_ns + stamped * (row % 3) * 10**7, encode(message, types[topic]))
    return path
