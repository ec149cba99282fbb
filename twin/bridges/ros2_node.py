"""A ROS 2 node between topics and the twin's WebSocket API. docs/ros2.md lists the topics.

    python3 ros2_node.py --ros-args -p url:=ws://127.0.0.1:8443/ws

It imports nothing of the twin, and runs on ROS's own Python, from 3.10 on. It needs `apt install python3-websocket`.
"""

import contextlib
import json
import math
import threading
import time
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import rclpy
import websocket
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String

ARMS = ("left", "right")
RETRY_S, SILENCE_S = 0.5, 3.0
# Only the newest target matters. Best effort also hears publishers of either kind.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
COMMANDS = ("engage", "approach", "release", "stop", "mark_good", "mark_failed")
RECORD_COMMANDS = {"start": "start_take", "stop": "end_take", "discard": "discard_take"}


class Bridge(Node):
    def __init__(self) -> None:
        super().__init__("twin", start_parameter_services=False)  # Each service slows every callback.
        url = urlsplit(self.declare_parameter("url", "ws://127.0.0.1:8443/ws").value)
        self._url = url._replace(query="&".join(filter(None, [url.query, "status=every_cycle"]))).geturl()
        self._where = url.netloc  # Without the token, for messages.
        self._certificate = self.declare_parameter("certificate", "").value
        self._frames = {arm: self.declare_parameter(f"{arm}_frame", f"{arm}_base_link").value for arm in ARMS}
        self._link: Any = None
        self._joints: dict[str, list[str]] = {}  # The names of each driven arm.
        self._openings: dict[str, float] = {}
        self._told = ""

        self._joint_states = self.create_publisher(JointState, "joint_states", 10)
        self._status = self.create_publisher(String, "~/status", 10)
        self._poses = {arm: self.create_publisher(PoseStamped, f"~/{arm}/tcp_pose", 10) for arm in ARMS}
        self._grippers = {arm: self.create_publisher(Float64, f"~/{arm}/gripper", 10) for arm in ARMS}
        for topic in ("~/target_joints", "gello/joint_states"):
            self.create_subscription(
                JointState, topic, self._on_joints, QoSProfile(depth=2, reliability=NEWEST.reliability)
            )
        for arm in ARMS:
            self.create_subscription(PoseStamped, f"~/{arm}/target_pose", partial(self._on_pose, arm), NEWEST)
            self.create_subscription(Float64, f"~/{arm}/target_gripper", partial(self._on_gripper, arm), NEWEST)
        self.create_subscription(String, "~/command", partial(self._on_command, {each: each for each in COMMANDS}), 10)
        self.create_subscription(String, "record_command", partial(self._on_command, RECORD_COMMANDS), 10)
        threading.Thread(target=self._stay_connected, daemon=True).start()

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=2.0)

    def _stay_connected(self) -> None:
        while rclpy.ok():
            try:
                tls = {"ca_certs": self._certificate} if self._certificate else {}
                link = websocket.create_connection(self._url, SILENCE_S, suppress_origin=True, sslopt=tls)
                with contextlib.closing(link):
                    self._listen(link)
            except (OSError, websocket.WebSocketException) as error:
                self.get_logger().warning(f"No twin at {self._where}: {error}", throttle_duration_sec=10.0)
            except Exception:
                if rclpy.ok():  # Otherwise ROS shut down in the middle of a publish.
                    raise
            self._link, self._joints, self._openings = None, {}, {}
            time.sleep(RETRY_S)

    def _listen(self, link: Any) -> None:
        self._link = link
        self.get_logger().info(f"Connected to the twin at {self._where}")
        while True:
            kind, data = link.recv_data()
            if kind == websocket.ABNF.OPCODE_CLOSE:
                self.get_logger().error(f"The twin closed the connection: {data[2:].decode() or 'its run is over'}")
                return
            self._publish(json.loads(data))

    def _ros_name(self, arm: str, joint: str) -> str:
        return f"{arm}_{joint}" if len(self._joints) > 1 else joint

    def _publish(self, status: dict[str, Any]) -> None:
        arms, joint_state = status["arms"], JointState()
        self._joints = {arm: list(each["joints"] or self._joints.get(arm, ())) for arm, each in arms.items()}
        joint_state.header.stamp = self.get_clock().now().to_msg()
        for arm, each in arms.items():
            joints, pose, opening = each.pop("joints"), each.pop("tcp_pose"), each.pop("gripper")
            if joints is None:
                continue
            joint_state.name += [self._ros_name(arm, joint) for joint in joints]
            joint_state.position.extend(joints.values())
            stamped = PoseStamped()
            stamped.header.stamp, stamped.header.frame_id = joint_state.header.stamp, self._frames[arm]
            place, turn = stamped.pose.position, stamped.pose.orientation
            place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = pose
            self._poses[arm].publish(stamped)
            self._grippers[arm].publish(Float64(data=opening))
        if joint_state.name:
            self._joint_states.publish(joint_state)
        # At each change, and once a second for late subscribers.
        text = json.dumps(status | {"t": int(status["t"])})
        if text != self._told:
            self._told = text
            self._status.publish(String(data=text))

    def _send(self, message: dict[str, Any]) -> None:
        if (link := self._link) is None:
            self._warn("A message was dropped, because the twin is not connected")
            return
        with contextlib.suppress(OSError, websocket.WebSocketException):  # The listener reports it.
            link.send(json.dumps(message))

    def _send_targets(self, targets: dict[str, dict[str, Any]]) -> None:
        self._send({"targets": {arm: each | {"gripper": self._openings.get(arm)} for arm, each in targets.items()}})

    def _on_joints(self, message: JointState) -> None:
        given, joints_of_arms = dict(zip(message.name, message.position, strict=False)), self._joints
        wanted = {arm: {self._ros_name(arm, joint): joint for joint in each} for arm, each in joints_of_arms.items()}
        targets = {
            arm: {"joints": {joint: given[name] for name, joint in names.items()}}
            for arm, names in wanted.items()
            if names and names.keys() <= given.keys()
        }
        if targets and len(given) == len(message.name) == len(message.position):
            self._send_targets(targets)
        elif wanted:
            needed = " or ".join(str(list(names)) for names in wanted.values())
            self._warn(f"Ignored the joints {list(message.name)}. Give one position for each of {needed}")

    def _on_pose(self, arm: str, message: PoseStamped) -> None:
        if message.header.frame_id not in ("", self._frames[arm]):
            self._warn(f"Ignored a pose in the frame '{message.header.frame_id}'. Give it in '{self._frames[arm]}'")
            return
        place, turn = message.pose.position, message.pose.orientation
        self._send_targets({arm: {"pose": [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w]}})

    def _on_gripper(self, arm: str, message: Float64) -> None:
        """It goes out with the arm's next targets."""
        if math.isfinite(message.data) and 0 <= message.data <= 1:
            self._openings[arm] = message.data
        else:
            self._warn(f"Ignored a gripper of {message.data}. Give 0 for closed to 1 for open")

    def _on_command(self, known: dict[str, str], message: String) -> None:
        if command := known.get(message.data.strip().lower()):
            self._send({"command": command})
        else:
            self._warn(f"Ignored the command '{message.data}'. Known: {', '.join(known)}")


def main() -> None:
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Bridge())


if __name__ == "__main__":
    main()
