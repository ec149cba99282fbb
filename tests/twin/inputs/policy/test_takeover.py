"""A scripted headset and a policy take turns, through the WebXR messages and the SDK, on an emulated RM75."""

import contextlib
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import yaml

from tests.attended import Headset, Terminal
from tests.hands import until
from tests.realman import FRAME, MOUNTS
from twin.episodes.learning import stretches
from twin.export import command as export

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

TURNING = """
import numpy as np

def infer(request):
    rows = np.tile(request["observation/state"], (200, 1))
    rows[:, 6] += 0.3 * (np.arange(200) + 10) / 30
    return {"actions": rows}
"""


def test_the_grip_takes_over_without_a_jump_and_the_policy_waits_to_be_handed_back(emulate, closing):
    Path("turning.py").write_text(TURNING)
    cameras = {name: {"enabled": False} for name in ("cam_high", "cam_wrist")}
    rig = {"command_timeout_s": 1, "arms": {"left": "absent", "right": MOUNTS["right"]}, "cameras": cameras}
    Path("rig.yaml").write_text(yaml.safe_dump(rig | {"policy": {"image_keys": {}, "timeout_s": 5}}))
    arm = emulate()
    options = ["--backend", "realman", "--host", arm.host, "--input", "webxr", "--device", 0, "--yes"]
    terminal = Terminal("twin.run", *options, "--policy", "turning:infer", "--record", "takes", "--prompt", "turn")
    closing.callback(terminal.close)
    headset = closing.enter_context(contextlib.closing(Headset(terminal.shows(r"open (http\S+/)")[1])))

    def sends_nothing():
        time.sleep(0.2)
        count = len(arm.names(FRAME))
        time.sleep(0.6)
        return len(arm.names(FRAME)) == count

    def turns_on():
        start_deg = arm.joints_deg[6]
        until(lambda: arm.joints_deg[6] > start_deg + 8)

    headset.shows("press and hold the grip")
    headset.tap("Recording take 0", primary=True)
    assert sends_nothing()
    terminal.press("p")
    turns_on()
    first = len(arm.names(FRAME))
    headset.hold(grip=1)
    headset.shows("You have taken over")
    time.sleep(1)
    frames_deg = arm.frames_deg()[first - 5 :]
    assert np.abs(np.diff(frames_deg, 2, axis=0)).max() * 90**2 < 320
    assert frames_deg[:, 6].max() - frames_deg[-1, 6] < 1 > np.abs(frames_deg[-1] - frames_deg[-10]).max()
    headset.tap("Let go. The policy starts", stick_pressed=True)  # A grip that stayed held could not take over.
    assert sends_nothing()
    headset.hold(grip=0)
    turns_on()
    headset.tap("Take 0 saved", primary=True)
    terminal.press("x")
    assert sends_nothing()
    assert terminal.quit() == 0

    assert export.main(["takes", "--out", "set", "--max-stall-s", "5"]) == 0
    by_operator = np.array(pyarrow.parquet.read_table("set/data/chunk-000/file-000.parquet")["by_operator"])
    (turn,) = stretches(by_operator == 1)
    assert turn.start > 0 and len(turn) > 25 and turn.stop < len(by_operator)
