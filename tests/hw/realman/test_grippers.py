import re

import pytest

from assets.base.errors import InputError
from hw.arm import ArmError
from tests.hands import until
from tests.realman import FRAME, HEARTBEAT, SLOW_STOP, fault_of, rig_with

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

PICKER = {"driver": "omnipicker", "speed": 1, "force": 0.2}
MOVES = ("set_gripper_position", "set_gripper_pick", "set_gripper_release", "set_tool_DO_state", "set_tool_IO_mode")
MOVES += ("write_registers", "write_modbus_rtu_registers")
REGISTERS = [0, 255, 51, 255, 255, 1]


def gripper_rig(settings):
    return rig_with(tool={"gripper": settings})


@pytest.mark.parametrize(
    ("generation", "settings", "closes_with"),
    [
        (3, {"driver": "realman"}, {"command": "set_gripper_position", "position": 1, "block": False}),
        (4, {"driver": "realman", "speed": 0.5, "force": 0.2}, {"command": "set_gripper_pick", "force": 200}),
        (3, {"driver": "digital", "output": 2, "closed_level": "high"}, {"IO_Num": 2, "state": 1}),
        (3, PICKER, {"num": 6, "data": [byte for value in REGISTERS for byte in (0, value)]}),
        (4, PICKER, {"command": "write_modbus_rtu_registers", "data": REGISTERS}),
    ],
)
def test_each_gripper_closes_and_opens_on_the_arms_handle(emulate, connect, caplog, generation, settings, closes_with):
    emulated = emulate(generation=generation)
    arm = connect(emulated, gripper_rig(settings))
    caplog.clear()
    arm.grip(1.0)  # As it is already.
    emulated.await_more(HEARTBEAT, 4)
    assert not emulated.names(*MOVES, "set_tool_voltage")

    until(lambda: arm.grip(0.0) or max(emulated.controller.tool.opening, arm.read().gripper) < 0.8)
    assert closes_with.items() <= emulated.requests(*MOVES)[-1].items()
    assert len(emulated.names(*MOVES)) == 1 + (settings["driver"] == "digital")
    until(lambda: arm.grip(1.0) or min(emulated.controller.tool.opening, arm.read().gripper) > 0.95)

    # After one call of the other generation, the SDK would never return from this stop.
    arm.slow_stop()
    arm.close()
    assert (len(emulated.events("connect")), emulated.ignored(), caplog.text) == (1, [], "")


@pytest.mark.parametrize("generation", [3, 4])
def test_the_sdks_gripper_works_after_a_run_that_left_the_port_in_modbus_mode(emulate, connect, generation):
    emulated = emulate(generation=generation)
    connect(emulated, gripper_rig(PICKER)).close()
    arm = connect(emulated, gripper_rig({"driver": "realman"}))
    until(lambda: arm.grip(0.0) or arm.read().gripper < 0.8)
    assert not emulated.ignored()


def test_a_partial_close_is_no_grasp_since_that_would_close_further_than_asked(emulate, connect):
    emulated = emulate()
    arm = connect(emulated, gripper_rig({"driver": "realman", "speed": 0.5, "force": 0.2}))
    until(lambda: arm.grip(0.5) or arm.read().gripper < 0.8)
    assert emulated.requests(*MOVES) == [{"command": "set_gripper_position", "position": 500, "block": False}]


def test_the_sdks_gripper_reply_is_awaited_so_that_a_refusal_shows(emulate, connect):
    emulated = emulate()
    arm = connect(emulated, gripper_rig({"driver": "realman"}))
    emulated.inject("gripper-offline")
    arm.grip(0.0)
    until(lambda: len(emulated.names(*MOVES)) > 3)
    with pytest.raises(ArmError, match="gripper: rm_set_gripper_position: the controller refused"):
        arm.read()


def test_a_gripper_that_is_silent_since_power_up_is_not_moved_and_must_report_after_its_first_command(
    emulate, connect, caplog, monkeypatch
):
    monkeypatch.setattr("hw.realman.grippers.FIRST_STATE_S", 0.1)
    emulated = emulate()
    monkeypatch.setattr(type(emulated.controller.tool), "commanded", property(lambda _: False, lambda *_: None), False)
    arm = connect(emulated, gripper_rig({"driver": "realman"}))
    emulated.await_more("get_gripper_state", 6)
    assert "counts as open" in caplog.text
    assert (arm.read().gripper, emulated.names(*MOVES)) == (1, [])
    arm.grip(0.0)
    until(lambda: "firmware is too old" in fault_of(arm))


def test_a_slow_gripper_holds_up_no_frame_and_a_stop_drops_its_pending_command(emulate, connect):
    emulated = emulate()
    arm = connect(emulated, gripper_rig(PICKER))
    emulated.server.late_s = 0.6
    emulated.inject("late")
    reads = len(emulated.names("read_multiple_holding_registers"))
    until(lambda: len(emulated.names("read_multiple_holding_registers")) > reads)
    arm.grip(0.0)
    arm.send(arm.latest().joints_rad)
    arm.slow_stop()
    emulated.inject(None)
    until(lambda: len(emulated.names("read_multiple_holding_registers")) > reads + 3)
    assert emulated.names(FRAME, SLOW_STOP, *MOVES) == [FRAME, SLOW_STOP]


def test_a_closed_gripper_stays_closed_across_a_stop_and_a_new_connection(emulate, open_env):
    emulated, rig = emulate(), gripper_rig(PICKER | {"voltage_v": 24})
    env, action = open_env(emulated, rig)
    action[-1] = 0
    until(lambda: env.step(action)[0][-1] < 0.02)
    env.stop()
    action[-1] = 1
    for _ in range(10):
        env.step(action)
    env.close()
    assert open_env(emulated, rig)[1][-1] < 0.02
    assert len(emulated.names(*MOVES)) == 1
    assert emulated.requests("set_tool_voltage") == [{"command": "set_tool_voltage", "voltage_type": 3}]


def test_the_bundled_tool_drives_no_output_and_says_so_at_the_first_close(emulate, connect, caplog):
    emulated = emulate()
    arm = connect(emulated)
    arm.grip(1.0)
    assert not caplog.text
    arm.grip(0.0)
    arm.grip(0.1)
    assert caplog.text.count("arms.right.tool.gripper.driver") == 1
    emulated.await_more(HEARTBEAT, 4)
    assert not [name for name in emulated.writes() if not re.search("frame|arm_max|push", name)]


def test_a_gripper_that_does_not_answer_is_refused_on_connect(emulate, connect):
    with pytest.raises(ArmError, match=r"gripper: .*check its cable"):
        connect(emulate(), gripper_rig(PICKER | {"device": 9}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"driver": "omnipicker"}, "speed and force"),
        ({"driver": "digital", "output": 1}, "closed_level"),
        ({"voltage_v": 5}, "12 or 24"),
    ],
)
def test_outputs_have_no_defaults(settings, words):
    with pytest.raises(InputError, match=words):
        gripper_rig(settings)
