import json
import sys
import threading
import time

from websockets.sync.client import connect


def send(link, t, pose, grip, trigger=0.0):
    """`pose` is in ROS axes: x forward, y left, z up."""
    x, y, z, qx, qy, qz, qw = pose
    hand = {"pose": [-y, z, -x, -qy, qz, -qx, qw], "grip": grip, "trigger": trigger}
    link.send(json.dumps({"t": t, "right": hand}))


def drop_status(link):
    for _ in link:
        pass


with connect(sys.argv[1] if sys.argv[1:] else "ws://127.0.0.1:8443/ws") as link:
    link.recv()  # The first status: the twin is running.
    threading.Thread(target=drop_status, args=[link], daemon=True).start()
    for step in range(120):
        height = min(max(step - 30, 0) / 1000, 0.05)
        send(link, time.monotonic(), [0, 0, height, 0, 0, 0, 1], grip=float(step >= 15))
        time.sleep(1 / 60)
