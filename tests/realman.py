"""An emulated RealMan controller in a thread, so that a test can read its log and change its state.

PYTEST_DONT_REWRITE: it is both imported and loaded as a plugin.
"""

import contextlib
import gc
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml

from assets.rig_file import load_rig
from envs.env import ArmEnv
from hw.arm import ArmError
from hw.realman.arm import RealmanArm
from tests.hands import until
from twin.serve.realman import Options, make_emulator

PATIENT_S = 2.0  # The timeout of tests that are not about it.
FRAME, SLOW_STOP, HARD_STOP = "movej_canfd", "set_arm_slow_stop", "set_arm_stop"
HEARTBEAT, POLL = "get_arm_power_state", "get_joint_degree"
MOUNTS = {"left": {"mount": [0, 0.35, 0, 0, 0, 0, 1]}, "right": {"mount": [0, -0.35, 0, 0, 0, 0, 1]}}


def rig_with(timeout_s=PATIENT_S, rate_hz=90, **right):
    return load_rig("default", {"command_timeout_s": timeout_s, "rate_hz": rate_hz, "arms": {"right": right}})


def write_rig(timeout_s=PATIENT_S, **arms):
    """As rig.yaml in the test's folder, where every command finds it."""
    Path("rig.yaml").write_text(yaml.safe_dump({"command_timeout_s": timeout_s, "arms": arms}))


def fault_of(arm):
    try:
        arm.read()
    except ArmError as error:
        return str(error)
    return ""


class Emulated:
    def __init__(self, rig, **options):
        self.log = []
        self.server, self.world = make_emulator(Options(**{"port": 0, "push_port": 0} | options), rig, self.log.append)
        self.controller, self.host = self.server.controller, self.server.address

    def requests(self, *commands):
        found = [entry["request"] for entry in self.log[:] if "request" in entry]
        return [each for each in found if not commands or each["command"] in commands]

    def names(self, *commands):
        return [each["command"] for each in self.requests(*commands)]

    def writes(self):
        return [name for name in self.names() if not name.startswith(("get_", "read_"))]

    def await_more(self, command, count):
        """Lets the driver ask this many more times."""
        before = len(self.names(command))
        until(lambda: len(self.names(command)) >= before + count)

    def events(self, event):
        return [entry for entry in self.log[:] if entry.get("event") == event]

    def ignored(self):
        return [entry["ignored"] for entry in self.log[:] if entry.get("ignored")]

    def frames_deg(self):
        return np.array([each["joint"] for each in self.requests(FRAME)]) / 1000

    @property
    def joints_deg(self):
        return self.controller.drives.joints_deg

    def inject(self, fault):
        count = len(self.events("fault"))
        self.server.fault = fault
        until(lambda: len(self.events("fault")) > count)

    def assert_stopped_once(self):
        until(lambda: self.names(SLOW_STOP))
        motion = self.names(FRAME, SLOW_STOP)
        assert motion.count(SLOW_STOP) == 1
        assert motion[-1] == SLOW_STOP


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def emulate(closing):
    # A full collection in a process that holds the whole test suite would look like a silent controller.
    gc.disable()
    closing.callback(gc.enable)

    def start(rig=None, **options):
        emulated = Emulated(rig or load_rig("default"), **options)
        thread = threading.Thread(target=emulated.server.serve, daemon=True)
        thread.start()
        closing.callback(thread.join)
        closing.callback(emulated.server.halt.set)
        return emulated

    return start


@pytest.fixture
def connect(closing):
    """A driver that has had its first feedback."""

    def start(emulated, rig=None):
        arm = RealmanArm(rig or rig_with(), "right", emulated.host)
        closing.callback(arm.close)
        arm.limits = arm.connect()
        until(arm.latest)
        return arm

    return start


@pytest.fixture
def open_env(closing):
    def start(emulated, rig=None):
        env = ArmEnv("realman", rig=rig or rig_with(), host=emulated.host)
        closing.callback(env.close)
        return env, env.reset()[0]

    return start
