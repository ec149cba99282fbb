"""A chain of Dynamixel X servos on one serial port, through `dynamixel-sdk` (protocol 2.0)."""

import math
import termios
from collections.abc import Sequence

import numpy as np

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from assets.base.schema import Array

RAD_PER_PULSE = 2 * math.pi / 4096
# Registers, as address and size.
MODEL_NUMBER, OPERATING_MODE, TORQUE_ENABLE, GOAL_CURRENT = (0, 2), (11, 1), (64, 1), (102, 2)
GOAL_POSITION, PRESENT_POSITION = (116, 4), (132, 4)
CURRENT_BASED_POSITION_MODE = 5
# One step of the goal current, by model number: the XL330s and XC330s, then the XM430s and XM540s.
MILLIAMPERES_PER_STEP = dict.fromkeys((1190, 1200, 1210, 1220, 1230, 1240), 1.0)
MILLIAMPERES_PER_STEP |= dict.fromkeys((1020, 1030, 1120, 1130), 2.69)
ALERT_BIT = 0x80
# pyserial passes some errors of a vanished port on as they are.
PORT_ERRORS = (OSError, termios.error)


class ServoError(RunError):
    """One exchange failed; the next may work."""


class Bus:
    """For one thread at a time. Once the port is gone, calls raise one of `PORT_ERRORS`."""

    def __init__(self, device: str, baud: int) -> None:
        self._sdk = import_extra("dynamixel_sdk", "gello")
        self._port, self._packets = self._sdk.PortHandler(device), self._sdk.PacketHandler(2.0)
        try:
            self._port.setBaudRate(baud)  # This also opens the port.
        except PORT_ERRORS as error:
            raise InputError(
                f"{device}: cannot be opened as a serial port ({error}); "
                "check the path (see /dev/serial/by-id) and that you are in the dialout group"
            ) from error
        try:
            self._port.ser.exclusive = True
        except OSError as error:
            self._port.closePort()
            raise InputError(f"{device}: is in use; end the other run, or give each leader its own port") from error
        # The SDK polls a non-blocking port, which would take a whole core and keep the GIL from the control loop.
        self._port.ser.timeout = 0.005
        self._port.ser.write_timeout = 0.5

    def _read(self, register: tuple[int, int], ids: Sequence[int]) -> list[int]:
        # Not GroupSyncRead: it drops the error byte, and does not say which servo failed.
        sent = self._packets.syncReadTx(self._port, *register, list(ids), len(ids), False)
        if sent != self._sdk.COMM_SUCCESS:
            raise ServoError(f"the request was not sent: {self._packets.getTxRxResult(sent)}")
        values = []
        for servo in ids:
            try:
                data, result, error = self._packets.readRx(self._port, servo, register[1])
            except IndexError:  # The SDK reads past the end of a packet whose length field is too small.
                data, result, error = [], self._sdk.COMM_RX_CORRUPT, 0
                self._port.is_using = False
            if result == self._sdk.COMM_RX_TIMEOUT:
                raise ServoError(f"servo {servo} does not answer at {self._port.baudrate} baud; check power and cables")
            if error & ALERT_BIT:
                raise ServoError(f"servo {servo} reports a hardware error; check its supply, then power it off and on")
            if result != self._sdk.COMM_SUCCESS or error or len(data) != register[1]:
                raise ServoError(f"the reply of servo {servo} is garbled; check the cables and that IDs are unique")
            values.append(int.from_bytes(bytes(data), "little", signed=True))
        return values

    def _write(self, register: tuple[int, int], ids: Sequence[int], values: Sequence[int]) -> None:
        packed = b"".join(
            bytes([servo]) + value.to_bytes(register[1], "little", signed=True)
            for servo, value in zip(ids, values, strict=True)
        )
        self._packets.syncWriteTxOnly(self._port, *register, list(packed), len(packed))

    def read_rad(self, ids: Sequence[int]) -> Array:
        """Raw angles. They count whole turns since the servo was powered."""
        return np.array([pulses * RAD_PER_PULSE for pulses in self._read(PRESENT_POSITION, ids)])

    def write_goals(self, ids: Sequence[int], raw_rad: Array) -> None:
        self._write(GOAL_POSITION, ids, [round(angle / RAD_PER_PULSE) for angle in raw_rad])

    def _current_steps(self, ids: Sequence[int], current_ma: int) -> list[int]:
        steps = []
        for servo, model in zip(ids, self._read(MODEL_NUMBER, ids), strict=True):
            if model not in MILLIAMPERES_PER_STEP:
                raise ServoError(
                    f"servo {servo} is of model {model}, whose unit of current is not known, so torque stays off; "
                    "remove gello.hold, which needs an XL330, XC330, XM430 or XM540"
                )
            steps.append(int(current_ma / MILLIAMPERES_PER_STEP[model]))
        return steps

    def torque_on(self, ids: Sequence[int], current_ma: int) -> Array:
        """Hold the present position with at most this current. Returns it, since a new mode may drop whole turns."""
        # The mode is in EEPROM, which wears, and which is locked while torque is on.
        self.torque_off(ids)
        currents = self._current_steps(ids, current_ma)
        modes = [CURRENT_BASED_POSITION_MODE] * len(ids)
        if self._read(OPERATING_MODE, ids) != modes:
            self._write(OPERATING_MODE, ids, modes)
        self._write(GOAL_CURRENT, ids, currents)
        # A sync write is not acknowledged, and in any other mode the servo would pull with its full current.
        if self._read(OPERATING_MODE, ids) != modes or self._read(GOAL_CURRENT, ids) != currents:
            raise ServoError("a servo did not take the current limit, so torque stays off; remove gello.hold")
        goals_rad = self.read_rad(ids)
        self.write_goals(ids, goals_rad)
        self._write(TORQUE_ENABLE, ids, [1] * len(ids))
        return goals_rad

    def torque_off(self, ids: Sequence[int]) -> None:
        self._write(TORQUE_ENABLE, ids, [0] * len(ids))

    def close(self) -> None:
        self._port.closePort()
