"""The bridge on a real rclpy, to an emulated arm. `nox -s interop` runs this where there is only loopback."""

import json
import threading
import time

import h5py
import numpy as np
import pytest

from experiments.bench_ros2 import bridged
from tests.attended import Terminal
from tests.hands import until
from tests.realman import FRAME, MOUNTS, write_rig

pytest_plugins = ["tests.realman"]
JOINTS, POSE, STATUS = "/joint_states", "/twin/right/tcp_pose", "/twin/status"


class Streaming:
    """Publishes `message` 50 times a second."""

    def __init__(self, peer):
        self.peer, self.message, self.commands, self._done = peer, None, [], threading.Event()
        self._thread = threading.Thread(target=self._send)
        self._thread.start()

    def _send(self):
        while not self._done.wait(0.02):
            while self.commands:
                self.peer.publish(*self.commands.pop(0))
            if self.message:
                self.peer.publish(*self.message)

    def says(self, text):
        until(lambda: text in json.dumps(self.peer.latest.get(STATUS)))

    def close(self):
        self._done.set()
        self._thread.join()


def start(closing, *options):
    terminal = Terminal("twin.run", "--input", "remote", "--device", 8443, *options)
    closing.callback(terminal.close)
    terminal.shows("Waiting for targets")
    return terminal


@pytest.fixture
def ros(closing):
    streaming = Streaming(closing.enter_context(bridged("ws://127.0.0.1:8443/ws", JOINTS, POSE, STATUS)))
    closing.callback(streaming.close)
    return streaming


def test_a_round_trip_moves_the_arm_and_saves_a_take(emulate, closing, ros):
    write_rig(left="absent", right=MOUNTS["right"] | {"speed_scale": 1})
    arm, heard = emulate(), ros.peer.latest
    terminal = start(closing, "--backend", "realman", "--host", arm.host, "--yes", "--record", "takes")
    start_rad = until(lambda: heard.get(JOINTS))
    goal_rad = {name: value + 0.3 * (name == "joint_1") for name, value in reversed(start_rad.items())}

    ros.message = "/gello/joint_states", goal_rad | {"finger": 0.0}
    ros.says("17 degrees at joint_1")
    ros.commands += [("/twin/command", "engage")]
    time.sleep(1)
    assert not arm.names(FRAME)
    ros.commands += [("/record_command", "START"), ("/record_command", "START"), ("/twin/command", "approach")]
    until(lambda: abs(heard[JOINTS]["joint_1"] - goal_rad["joint_1"]) < 0.005)
    ros.commands += [("/record_command", "STOP")]
    ros.says("Take 0 saved")
    with h5py.File("takes/episode_0.hdf5") as take:
        np.testing.assert_allclose(take["observations/qpos"][-1, :7], [goal_rad[name] for name in start_rad], atol=0.01)
        assert take.attrs["source"] == "remote"

    ros.commands += [("/twin/command", "stop")]
    ros.says("stop requested")
    count = len(arm.names(FRAME))
    pose = list(heard[POSE])
    pose[2] += 0.01
    ros.message = "/twin/right/target_pose", [*pose[:7], "world"]
    time.sleep(2.5)
    ros.commands += [("/twin/command", "engage")]
    time.sleep(1)
    ros.message = "/twin/right/target_pose", pose
    time.sleep(1.5)
    assert len(arm.names(FRAME)) == count
    ros.commands += [("/twin/command", "engage")]
    until(lambda: abs(heard[POSE][2] - pose[2]) < 0.002)
    assert terminal.quit() == 0


def test_two_arms_go_by_name_and_a_new_run_is_found(closing, ros):
    heard = ros.peer.latest
    first = start(closing)
    until(lambda: "joint_1" in heard.get(JOINTS, ()))
    first.quit()
    start(closing, "--arm", "both")
    start_rad = until(lambda: len(heard[JOINTS]) == 14 and heard[JOINTS])
    goal_rad = {name: value + 0.1 for name, value in start_rad.items() if name.startswith("left_")}
    ros.message = "/twin/target_joints", goal_rad
    until(lambda: all(abs(heard[JOINTS][name] - value) < 0.005 for name, value in (start_rad | goal_rad).items()))
