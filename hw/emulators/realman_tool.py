"""The tool connector of an emulated RealMan controller. Every kind of gripper on it moves the same jaws."""

from typing import Any

from hw.arm import Arm
from hw.realman.protocol import PICKER_COMMAND_REGISTER, PICKER_STATUS_REGISTER

Message = dict[str, Any]


def ack(request: Message, key: str, success: bool = True) -> Message:
    return {"command": request["command"], key: success}


class ToolPort:
    """A method named after a command answers it. A digital line closes the jaws when it is high."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self.online, self.voltage_type = True, 0
        self._modes, self._levels = [0, 0], [0, 0]
        self._modbus = False
        self.commanded = False  # Until then, the controller has not asked its own kind of gripper anything.

    @property
    def opening(self) -> float:
        feedback = self._arm.read()
        return feedback.gripper if feedback else 1.0

    def set_tool_voltage(self, request: Message) -> Message:
        self.voltage_type = int(request["voltage_type"])
        return ack(request, "state")

    def get_tool_voltage(self, _: Message) -> Message:
        return {"state": "tool_voltage_state", "voltage_type": self.voltage_type}

    def set_tool_IO_mode(self, request: Message) -> Message:
        self._modes[(1, 2).index(request["IO_Num"])] = int(request["state"])
        return ack(request, "set_state")

    def set_tool_DO_state(self, request: Message) -> Message:
        line = (1, 2).index(request["IO_Num"])
        if self._modes[line]:
            self._levels[line] = int(request["state"])
            self._arm.grip(float(not request["state"]))
        return ack(request, "set_state", bool(self._modes[line]))

    def get_tool_IO_state(self, _: Message) -> Message:
        return {"state": "tool_IO_state", "IO_Mode": self._modes, "IO_State": self._levels}

    def _grip(self, opening: float) -> Message:
        usable = self.online and not self._modbus and 0 <= opening <= 1
        if usable:
            self.commanded = True
            self._arm.grip(opening)
        return {"command": "set_gripper", "state": usable}

    def set_gripper_position(self, request: Message) -> Message:
        return self._grip(request["position"] / 1000)

    def set_gripper_release(self, _: Message) -> Message:
        return self._grip(1.0)

    def set_gripper_pick(self, _: Message) -> Message:
        return self._grip(0.0)

    set_gripper_pick_on = set_gripper_pick

    def get_gripper_state(self, request: Message) -> Message:
        state = {"enable": 1, "status": int(self.online and not self._modbus), "error": 0, "mode": 3}
        readings = {"current_force": 0, "temperature": 30, "actpos": round(1000 * self.opening)}
        values = state | readings
        return {"command": request["command"], **(values if self.commanded else dict.fromkeys(values, 0))}

    def set_modbus_mode(self, request: Message) -> Message:
        self._modbus = self._modbus or request["port"] == 1
        return ack(request, "set_state")

    def close_modbus_mode(self, request: Message) -> Message:
        """Refuses if there is nothing to close, which is the more awkward of the two possible answers."""
        closes = self._modbus and request["port"] == 1
        if closes:
            self._modbus = False
        return ack(request, "set_state", closes)

    def set_tool_rs485_mode(self, request: Message) -> Message:
        self._modbus = request["mode"] == 0
        return ack(request, "set_state")

    def _picker_answers(self, request: Message, address: int) -> bool:
        on_tool_port = request.get("port", request.get("type")) == 1
        return self.online and self._modbus and on_tool_port and (request["device"], request["address"]) == (1, address)

    def _write(self, request: Message, registers: list[int]) -> Message:
        taken = self._picker_answers(request, PICKER_COMMAND_REGISTER) and all(0 <= each <= 255 for each in registers)
        if taken and registers[5:] == [1]:
            self._arm.grip(registers[0] / 255)
        return ack(request, "write_state", taken)

    def write_registers(self, request: Message) -> Message:
        data = request["data"]
        return self._write(request, [256 * high + low for high, low in zip(data[::2], data[1::2], strict=True)])

    def write_modbus_rtu_registers(self, request: Message) -> Message:
        return self._write(request, request["data"])

    def read_modbus_rtu_holding_registers(self, request: Message) -> Message:
        if not self._picker_answers(request, PICKER_STATUS_REGISTER):
            return ack(request, "read_state", False)
        return {"command": request["command"], "data": [0, 0, round(255 * self.opening), 0, 0][: request["num"]]}

    def read_multiple_holding_registers(self, request: Message) -> Message:
        reply = self.read_modbus_rtu_holding_registers(request)
        if "data" in reply:
            reply["data"] = [byte for value in reply["data"] for byte in divmod(value, 256)]
        return reply
