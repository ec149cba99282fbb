"""A chain of XL330 servos behind a pty, speaking Dynamixel protocol 2.0 at the pace of a real wire."""

import math
import os
import select
import struct
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from assets.base.schema import Array
from hw import dynamixel
from hw.dynamixel import GOAL_POSITION, OPERATING_MODE, PRESENT_POSITION, TORQUE_ENABLE

HEADER = b"\xff\xff\xfd\x00"
PING, READ, WRITE, STATUS, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x55, 0x82, 0x83
INSTRUCTION_ERROR = 0x02
XL330_M288 = 1200
EEPROM_END = 64
MAX_PACKET_BYTES = 1024

Fault = Literal["silent", "garbled", "alert", "jump"]


def crc16(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1) ^ 0x18005 if crc & 0x8000 else crc << 1
    return crc


def status_packet(servo: int, error: int, data: bytes) -> bytes:
    body = (bytes([STATUS, error]) + data).replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
    packet = HEADER + struct.pack("<BH", servo, len(body) + 2) + body
    return packet + struct.pack("<H", crc16(packet))


class GelloEmulator:
    """`angles_rad(t)` gives the servos' shafts, t seconds after the first request. Serves until it is closed."""

    def __init__(self, ids: Sequence[int], angles_rad: Callable[[float], Array], baud: int, turns: int = 0) -> None:
        self.fault: Fault | None = None  # May be set at any time.
        self.tables = {servo: bytearray(256) for servo in ids}
        for table in self.tables.values():
            table[0:2], table[OPERATING_MODE[0]] = struct.pack("<H", XL330_M288), 3
        self.asked = threading.Event()
        self._angles_rad, self._baud, self._start_s = angles_rad, baud, 0.0
        # A servo wakes up within its first turn, and counts on from there.
        self._lost_pulses = [pulses // 4096 * 4096 - 4096 * turns for pulses in self._pulses(0.0)]
        # The far end stays open here too, so that clients can come and go.
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.device = os.ttyname(self._slave)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def register(self, servo: int, register: tuple[int, int]) -> int:
        address, size = register
        return int.from_bytes(self.tables[servo][address : address + size], "little", signed=True)

    def close(self) -> None:
        """To a client this is an unplugged adapter."""
        self._closing.set()
        self._thread.join()

    def _pulses(self, t_s: float) -> list[int]:
        return [round(angle / dynamixel.RAD_PER_PULSE) for angle in self._angles_rad(t_s)]

    def _serve(self) -> None:
        pending = bytearray()
        while not self._closing.is_set():
            if not select.select([self._master], [], [], 0.05)[0]:
                pending.clear()  # Servos give up on a packet that pauses.
                continue
            pending += os.read(self._master, 4096)
            for packet in _take_packets(pending):
                understood = termios.tcgetattr(self._slave)[5] == getattr(termios, f"B{self._baud}")
                if understood and self.fault != "silent":
                    self._answer(packet)
        os.close(self._master)
        os.close(self._slave)

    def _answer(self, packet: bytes) -> None:
        now_s = time.monotonic()
        self._start_s = self._start_s or now_s
        self.asked.set()
        jump = round(math.pi / 2 / dynamixel.RAD_PER_PULSE) if self.fault == "jump" else 0
        shafts = zip(self.tables.values(), self._pulses(now_s - self._start_s), self._lost_pulses, strict=True)
        for table, pulses, lost in shafts:
            struct.pack_into("<i", table, PRESENT_POSITION[0], pulses - lost + jump)
        alert = dynamixel.ALERT_BIT if self.fault == "alert" else 0
        parameters = packet[8:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
        replies = self._execute(packet[4], packet[7], parameters)
        reply = b"".join(status_packet(servo, error | alert, data) for servo, error, data in replies)
        if self.fault == "garbled":
            reply = bytes(byte ^ 0x10 if index % 15 == 10 else byte for index, byte in enumerate(reply))
        # Ten bits a byte, and the bus carries one direction at a time.
        time.sleep(max(0.0, now_s + 10 * (len(packet) + len(reply)) / self._baud - time.monotonic()))
        if select.select([], [self._master], [], 0)[1]:
            os.write(self._master, reply)

    def _execute(self, servo: int, instruction: int, parameters: bytes) -> Iterator[tuple[int, int, bytes]]:
        address, size = (int.from_bytes(parameters[start : start + 2], "little") for start in (0, 2))
        if instruction == SYNC_READ:
            for each in parameters[4:]:
                if each not in self.tables:
                    return  # Each servo waits for the reply of the one before it.
                yield each, 0, bytes(self.tables[each][address : address + size])
        elif instruction == SYNC_WRITE:
            for start in range(4, len(parameters), size + 1):
                self._store(parameters[start], address, parameters[start + 1 : start + 1 + size])
        elif servo not in self.tables:
            return
        elif instruction == PING:
            yield servo, 0, struct.pack("<HB", XL330_M288, 52)
        elif instruction == READ:
            yield servo, 0, bytes(self.tables[servo][address : address + size])
        elif instruction == WRITE:
            self._store(servo, address, parameters[2:])
            yield servo, 0, b""
        else:
            yield servo, INSTRUCTION_ERROR, b""

    def _store(self, servo: int, address: int, data: bytes) -> None:
        table = self.tables.get(servo)
        if table is None or address + len(data) > sum(GOAL_POSITION):
            return
        if address >= EEPROM_END or not table[TORQUE_ENABLE[0]]:
            table[address : address + len(data)] = data


def _take_packets(pending: bytearray) -> Iterator[bytes]:
    """Removes whole packets from `pending`, and yields those that are intact."""
    while (start := pending.find(HEADER)) >= 0 and len(pending) >= start + 7:
        end = start + 7 + min(int.from_bytes(pending[start + 5 : start + 7], "little"), MAX_PACKET_BYTES)
        if len(pending) < end:
            return
        packet = bytes(pending[start:end])
        del pending[:end]
        if len(packet) >= 10 and struct.pack("<H", crc16(packet[:-2])) == packet[-2:]:
            yield packet
    del pending[:-6]  # Noise; the rest may be the start of a header.
