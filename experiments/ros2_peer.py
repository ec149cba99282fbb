"""A user's ROS 2 node, for checks of the bridge. It runs on ROS's Python, and speaks JSON lines on stdin and stdout.

In: `[topic, value]`. Out: `[topic, value]` for what it hears, and `["sent", time.monotonic()]` for what it published.
"""

import json
import sys
import threading
import time
from functools import partial
from typing import Any

import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String

KINDS = {
    "/gello/joint_states": JointState,
    "/twin/target_joints": JointState,
    "/twin/right/target_pose": PoseStamped,
    "/twin/right/target_gripper": Float64,
    "/twin/command": String,
    "/record_command": String,
}
HEARD = {"/joint_states": JointState, "/twin/right/tcp_pose": PoseStamped, "/twin/status": String}


def _say(topic: str, value: Any) -> None:
    sys.stdout.write(json.dumps([topic, value]) + "\n")
    sys.stdout.flush()


def _hear(topic: str, message: Any) -> None:
    if isinstance(message, JointState):
        _say(topic, dict(zip(message.name, message.position, strict=True)))
    elif isinstance(message, PoseStamped):
        place, turn = message.pose.position, message.pose.orientation
        _say(topic, [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w, message.header.frame_id])
    else:
        _say(topic, json.loads(message.data))


def _message(kind: Any, value: Any) -> Any:
    if kind is JointState:
        return JointState(name=list(value), position=list(value.values()))
    if kind is not PoseStamped:
        return kind(data=value)
    message = PoseStamped()
    place, turn = message.pose.position, message.pose.orientation
    place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w, message.header.frame_id = value
    return message


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("peer")
    publishers = {topic: node.create_publisher(kind, topic, 10) for topic, kind in KINDS.items()}
    for topic in sys.argv[1:]:
        node.create_subscription(HEARD[topic], topic, partial(_hear, topic), 1)
    threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
    while not all(each.get_subscription_count() for each in publishers.values()):
        time.sleep(0.05)
    _say("ready", f"Python {sys.version.split()[0]}, {rclpy.get_rmw_implementation_identifier()}")
    for line in sys.stdin:
        topic, value = json.loads(line)
        message, sent_s = _message(KINDS[topic], value), time.monotonic()
        publishers[topic].publish(message)
        _say("sent", sent_s)


if __name__ == "__main__":
    main()
