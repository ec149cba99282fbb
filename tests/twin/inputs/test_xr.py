"""The real PICO SDK against the emulated PC service."""

import contextlib
import json
import math
import sys

import numpy as np
import pytest

from assets.base.errors import InputError
from hw.emulators.xr import PcService, headset_state
from hw.xr import Controller
from tests.hands import motion_on_the_wire, running, until
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.events import Event

realtime = pytest.mark.realtime


class Headset:
    """A right hand that sways by a centimetre. `spoil` changes each sample before it is sent."""

    def __init__(self):
        self.grip, self.primary, self.secondary = 0.0, False, False
        self.mend()
        self.service = PcService(self.state)

    def mend(self):
        self.spoil = lambda state: state

    def state(self, t_s):
        pose = (0.2, 0.01 * math.sin(3 * t_s), -0.3, 0, 0, 0, 1)
        return self.spoil(headset_state({"right": Controller(pose, self.grip, 0.0, self.primary, self.secondary)}))

    def close(self):
        self.service.close()


def with_pose(text):
    return lambda state: state | {"Controller": {"right": state["Controller"]["right"] | {"pose": text}}}


@realtime
def test_the_emulator_in_one_process_moves_both_arms_in_another(serve, cli, tmp_path):
    _, address = serve("xr")
    (tmp_path / "rig.yaml").write_text("command_timeout_s: 2\n")
    result = cli(
        "twin.run", "--input", "xr", "--device", address, "--arm", "both", "--duration", 8, "--json", "--trace", "t.csv"
    )
    assert result.returncode == 0, result.stderr
    assert {stop["reason"] for stop in json.loads(result.stdout)["stops"]} <= {"grip released", "the set duration"}
    heights_m = np.genfromtxt("t.csv", delimiter=",", names=True, usecols=range(10))["z"].reshape(-1, 2)
    assert (np.nanmax(heights_m, axis=0) - np.nanmin(heights_m, axis=0) > 0.01).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rig.yaml", "t.csv"]


@realtime
def test_each_fault_gives_one_slow_stop_on_the_realman_wire_and_no_later_frame(serve, tmp_path):
    _, host = serve("realman", "--log", tmp_path / "wire.jsonl")
    with (
        contextlib.closing(Headset()) as headset,
        running("xr", headset.service.address, "realman", host, timeout_s=1) as loop,
    ):
        faults = [
            ("stale", lambda state: state | {"Controller": {}}),  # The timestamps go on, and the SDK repeats the rest.
            ("stale", lambda state: None),
            ("invalid", with_pose("nan,0,0,0,0,0,1")),
            ("jumped", with_pose("0.6,0,-0.3,0,0,0,1")),
            ("recentred", lambda state: state | {"Head": {"pose": "0.5,0,0,0,0,0,1"}}),
            ("crashed", with_pose("left,0,0,0,0,0,1")),  # Aborts the SDK's process.
        ]
        for words, spoil in faults:
            loop.engage(lambda grip: setattr(headset, "grip", grip))
            assert words in loop.stops_once(lambda spoil=spoil: setattr(headset, "spoil", spoil))
            headset.mend()
            assert all(cycle.arms["right"].command_rad is None for cycle in loop.wait())

        loop.engage(lambda grip: setattr(headset, "grip", grip))
        start_m = loop.arm.tcp_pose[2]
        until(lambda: abs(loop.arm.tcp_pose[2] - start_m) > 0.004)
        for count, button in enumerate(("primary", "secondary"), 1):
            setattr(headset, button, True)
            until(lambda count=count: len(loop.events) == count)
        assert loop.events == [Event.TOGGLE_TAKE, Event.DISCARD_TAKE]
        assert "stale" in loop.stops_once(headset.close)
        reader = loop.source.reader.process
    assert reader.poll() is not None
    assert motion_on_the_wire(tmp_path / "wire.jsonl") == ["movej_canfd", "set_arm_slow_stop"] * (len(faults) + 1)


def test_a_missing_sdk_gives_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "xrobotoolkit_sdk", None)
    with pytest.raises(InputError, match=r'pip install ".\[xr\]"'):
        run(RunOptions(input="xr", device="127.0.0.1:1"))


def test_the_emulator_refuses_a_port_in_use():
    with contextlib.closing(PcService()) as first, pytest.raises(InputError, match="cannot listen"):
        PcService(port=int(first.address.split(":")[1]))
