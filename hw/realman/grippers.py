"""Three kinds of gripper on the arm's own handle, and the thread that keeps their slow calls out of the cycle."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod

from assets.settings.gripper import GripperSettings
from hw.arm import ArmError
from hw.realman.link import MIN_GAP_S, REFUSED, CallError, Link
from hw.realman.protocol import PICKER_COMMAND_REGISTER, PICKER_STATUS_REGISTER

PERIOD_S = 0.02
DEADBAND = 0.01
FAILURES_FOR_A_FAULT = 3  # RS485 drops a frame now and then.
POWER_UP_S = 5.0
FIRST_STATE_S = 1.0  # From a gripper's first command until the controller must know its state.
_VOLTAGE_TYPES = {12: 2, 24: 3}
_TOOL_PORT = 1
# Without blocking, a timeout of 0 makes the SDK sleep and ignore the reply; any other value waits for it.
_ACKNOWLEDGED = (False, 1)

log = logging.getLogger("twin")


class Gripper(ABC):
    """Making one prepares the port and moves nothing. Openings run from 0, closed, to 1."""

    def __init__(self, link: Link, settings: GripperSettings) -> None:
        self._link, self._settings = link, settings
        # A call of the other generation makes the SDK hang later, so none is ever tried.
        self._fourth = link.info["robot_controller_version"] == 4

    @abstractmethod
    def measure(self) -> float | None:
        """None while the gripper cannot tell yet."""

    @abstractmethod
    def move(self, opening: float) -> None: ...

    def differs(self, opening: float, last: float) -> bool:
        """Whether this opening is worth a command after the last."""
        return abs(opening - last) >= DEADBAND or (opening in (0, 1) and opening != last)


class SdkGripper(Gripper):
    """The Inspire EG2-4C2 and whatever else the controller drives itself.

    After power-up the controller reports only zeros, until the gripper's first command.
    """

    _state_due_s = math.inf

    def __init__(self, link: Link, settings: GripperSettings) -> None:
        super().__init__(link, settings)
        if self._fourth:
            link.call("set_tool_rs485_mode", 2, settings.baud)
            return
        try:
            link.call("close_modbus_mode", _TOOL_PORT)  # The mode survives a restart, and shuts out the gripper calls.
        except CallError as error:
            if error.code != REFUSED:  # The answer for a port that is not in that mode is not documented.
                raise

    def measure(self) -> float | None:
        state = self._link.call("get_gripper_state")
        if not any(state.values()):
            if time.monotonic() < self._state_due_s:
                return None
            raise ArmError("it reports nothing, so it is offline or its firmware is too old")
        self._state_due_s = -math.inf
        if not state["status"]:
            raise ArmError("it is offline")
        if state["error"] & ~1:  # Bit 0 is a stall, which is how a grasp ends.
            raise ArmError(f"it reports error 0x{state['error']:02X}")
        return min(max(int(state["actpos"]) / 1000, 0), 1)

    def move(self, opening: float) -> None:
        speed, force = self._settings.speed, self._settings.force
        if speed and force and opening == 0:
            grasp = max(round(1000 * speed), 1), max(round(1000 * force), 50)
            self._link.call("set_gripper_pick", *grasp, *_ACKNOWLEDGED)
        elif speed and opening == 1:
            self._link.call("set_gripper_release", max(round(1000 * speed), 1), *_ACKNOWLEDGED)
        else:
            # This takes no force. Only a pick does, and that would close the jaws further than asked.
            self._link.call("set_gripper_position", max(round(1000 * opening), 1), *_ACKNOWLEDGED)
        self._state_due_s = min(self._state_due_s, time.monotonic() + FIRST_STATE_S)


class DigitalGripper(Gripper):
    """One line of the tool connector. It becomes an output at the first command, as that can change its level."""

    _is_output = False

    def measure(self) -> float:
        state, line = self._link.call("get_tool_io_state"), (self._settings.output or 1) - 1
        self._is_output = bool(state["IO_Mode"][line])
        return float(bool(state["IO_state"][line]) != (self._settings.closed_level == "high"))

    def move(self, opening: float) -> None:
        if not self._is_output:
            self._link.call("set_tool_IO_mode", self._settings.output, 1)
        high = (opening < 0.5) == (self._settings.closed_level == "high")
        self._link.call("set_tool_do_state", self._settings.output, int(high))

    def differs(self, opening: float, last: float) -> bool:
        return opening < 0.4 if last >= 0.5 else opening > 0.6  # The gap keeps a half-held trigger from chattering.


class OmniPicker(Gripper):
    """Modbus RTU on the tool port. Generation 3 carries two bytes per register, generation 4 one value."""

    def __init__(self, link: Link, settings: GripperSettings) -> None:
        super().__init__(link, settings)
        if self._fourth:
            link.call("set_tool_rs485_mode", 0, settings.baud)
        else:
            link.call("set_modbus_mode", _TOOL_PORT, settings.baud, 2)

    def measure(self) -> float:
        link, device = self._link, self._settings.device
        if self._fourth:
            request = link.sdk.rm_modbus_rtu_read_params_t(PICKER_STATUS_REGISTER, device, _TOOL_PORT, 5)
            registers = link.call("read_modbus_rtu_holding_registers", request)
        else:
            request = link.sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, PICKER_STATUS_REGISTER, device, 5)
            registers = link.call("read_multiple_holding_registers", request)[1::2]
        fault, _, position, *_ = (int(value) & 0xFF for value in registers)
        if fault:
            raise ArmError(f"it reports fault {fault}")
        return position / 255

    def move(self, opening: float) -> None:
        link, settings = self._link, self._settings
        registers = [*(round(255 * (share or 0)) for share in (opening, settings.speed, settings.force)), 255, 255, 1]
        address, device, count = PICKER_COMMAND_REGISTER, settings.device, len(registers)
        if self._fourth:
            request = link.sdk.rm_modbus_rtu_write_params_t(address, device, _TOOL_PORT, count, registers)
            link.call("write_modbus_rtu_registers", request)
        else:
            request = link.sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, address, device, count)
            link.call("write_registers", request, [byte for value in registers for byte in (0, value)])


_DRIVERS: dict[str, type[Gripper]] = {"realman": SdkGripper, "digital": DigitalGripper, "omnipicker": OmniPicker}


def _gap_s(asked_s: float) -> float:
    return max(asked_s + PERIOD_S - time.monotonic(), MIN_GAP_S)


class GripperWorker:
    """Sends the last opening that was asked for, and keeps the measured one."""

    def __init__(self, link: Link, settings: GripperSettings, name: str) -> None:
        self._name, self._undriven_untold = name, settings.driver not in _DRIVERS
        self.opening, self.fault = 1.0, ""
        self._wanted: float | None = None
        self._halt, self._thread = threading.Event(), threading.Thread(target=self._run, name="gripper", daemon=True)
        ready_by_s = time.monotonic()
        if settings.voltage_v and link.call("get_tool_voltage") != _VOLTAGE_TYPES[settings.voltage_v]:
            link.call("set_tool_voltage", _VOLTAGE_TYPES[settings.voltage_v])
            ready_by_s += POWER_UP_S
        if settings.driver in _DRIVERS:
            self._gripper = _DRIVERS[settings.driver](link, settings)
            self.opening = self._first_opening(ready_by_s)
            self._thread.start()

    def want(self, opening: float | None) -> None:
        """None drops a command that has not gone out."""
        self._wanted = opening
        if self._undriven_untold and opening is not None and opening < 0.5:
            self._undriven_untold = False
            log.warning(
                "%s arm: the gripper was told to close, but the rig names no driver for it, so it does not move and "
                "is recorded as open; state arms.%s.tool.gripper.driver", self._name, self._name,
            )  # fmt: skip

    def _first_opening(self, ready_by_s: float) -> float:
        while True:
            try:
                opening = self._gripper.measure()
                break
            except ArmError as error:
                if time.monotonic() >= ready_by_s:
                    raise ArmError(f"gripper: {error}; check its cable, and tool.gripper with its voltage_v") from error
                time.sleep(0.1)
        if opening is None:
            log.warning(
                "%s arm: the gripper reports nothing until its first command, and counts as open until then; "
                "close and open it once before you record", self._name,
            )  # fmt: skip
        return 1.0 if opening is None else opening

    def _run(self) -> None:
        sent, failures, asked_s = self.opening, 0, time.monotonic()
        # A failure is tried again at once, so that slow replies do not delay the fault.
        while not self._halt.wait(0 if 0 < failures < FAILURES_FOR_A_FAULT else _gap_s(asked_s)):
            asked_s = time.monotonic()
            try:
                wanted = self._wanted
                if wanted is not None and self._gripper.differs(wanted, sent):
                    self._gripper.move(wanted)
                    sent = wanted
                if (opening := self._gripper.measure()) is not None:
                    self.opening = opening
                self.fault, failures = "", 0
            except ArmError as error:
                failures += 1
                if failures >= FAILURES_FOR_A_FAULT:
                    self.fault = f"gripper: {error}; check the gripper and its cable"

    def close(self) -> None:
        self._halt.set()
        if self._thread.is_alive():
            self._thread.join()
