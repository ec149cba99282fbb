"""A GELLO leader arm: how its servos map to joints, and a thread that samples them."""

import contextlib
import math
import threading
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.rig import Rig
from assets.rig_file import joint_range_deg
from assets.settings.gello import LeaderHold
from hw.dynamixel import PORT_ERRORS, Bus, ServoError

# A fast bus could give more, at a cost in time that the control loop shares.
MAX_SAMPLE_RATE_HZ = 200.0


def wrap(angle_rad: Array, middle_rad: Array | float = 0.0) -> Array:
    """The same direction, within half a turn of `middle_rad`."""
    wrapped_rad: Array = np.mod(angle_rad - middle_rad + math.pi, 2 * math.pi) - math.pi + middle_rad
    return wrapped_rad


class Assembly:
    """One arm's leader as the rig describes it. Raw angles are the joints' servos, then the trigger's if any."""

    def __init__(self, rig: Rig, arm: str) -> None:
        config = rig.arm(arm)
        self.settings = settings = config.gello
        self.where = f"{rig.source}: arms.{arm}.gello"
        self.joint_count = count = len(config.robot.joints)
        lists = {"ids": settings.ids, "signs": settings.signs, "offsets_deg": settings.offsets_deg}
        for field, values in {**lists, "hold.rest_deg": settings.hold.rest_deg if settings.hold else None}.items():
            if values is not None and len(values) != count:
                raise InputError(f"{self.where}.{field}: has {len(values)} values; give {count}, one per joint")
        self.joint_ids = settings.ids or tuple(range(1, count + 1))
        self.ids = (*self.joint_ids, settings.gripper.id) if settings.gripper else self.joint_ids
        if len(set(self.ids)) < len(self.ids):
            raise InputError(f"{self.where}.ids: an ID appears twice, the gripper's counted; give each servo its own")
        self.signs = np.array(settings.signs or [1] * count, float)
        self.offsets_rad = np.radians(settings.offsets_deg or [0.0] * count)
        self.middle_rad = np.radians(np.mean(joint_range_deg(config), axis=0))
        found = f"the leader was calibrated for {settings.robot}" if settings.robot else "the leader has no calibration"
        self.misfit = "" if settings.robot == config.robot.name else found

    def port(self, device: str | None) -> str:
        """The given one, or else the rig's."""
        if port := device or self.settings.device:
            return port
        raise InputError(f"{self.where}.device: is not set; set it, or pass the serial port as --device")

    def joints_rad(self, raw_rad: Array) -> Array:
        """Servos forget their turn when powered off, so this takes the one nearest each joint's mid-range."""
        return wrap((raw_rad[: self.joint_count] - self.offsets_rad) * self.signs, self.middle_rad)

    def opening(self, raw_rad: Array) -> float | None:
        """From 0, closed, to 1, open. None without a trigger."""
        if (gripper := self.settings.gripper) is None:
            return None
        closed, opened = math.radians(gripper.closed_deg), math.radians(gripper.open_deg)
        angle = float(wrap(raw_rad[-1], (closed + opened) / 2))
        return min(max((angle - closed) / (opened - closed), 0.0), 1.0)

    def raw_rad(self, joints_rad: Array, opening: float) -> Array:
        """The reverse of the two above, up to whole turns."""
        raw_rad: Array = joints_rad * self.signs + self.offsets_rad
        if (gripper := self.settings.gripper) is None:
            return raw_rad
        return np.append(raw_rad, math.radians(gripper.closed_deg + opening * (gripper.open_deg - gripper.closed_deg)))


class Sample(NamedTuple):
    raw_rad: Array
    time_s: float  # `time.monotonic()` when the last servo had answered.


class Leader:
    """Samples a leader as fast as its bus allows. A failed read gives no sample, never an old one."""

    def __init__(self, assembly: Assembly, device: str | None, hold: LeaderHold | None) -> None:
        self.problem = ""  # Why the latest read failed.
        self._assembly, self._hold = assembly, hold
        self._bus = Bus(assembly.port(device), assembly.settings.baud)
        self._samples: deque[Sample] = deque(maxlen=64)
        self._goals_rad: Array | None = None
        self._count, self._first_s, self._last_s = 0, 0.0, 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="gello", daemon=True)
        self._thread.start()

    @property
    def rate_hz(self) -> float:
        """Of fresh samples, from the first to the latest; 0 until there are a few."""
        return (self._count - 1) / (self._last_s - self._first_s) if self._count > 5 else 0.0

    def take_samples(self) -> list[Sample]:
        """Those since the last call, oldest first."""
        return [self._samples.popleft() for _ in range(len(self._samples))]

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        with contextlib.closing(self._bus):
            try:
                self._bus.torque_off(self._assembly.ids)  # A run that was killed may have left it on.
                due_s = 0.0
                while not self._closing.wait(max(0.0, due_s - time.monotonic())):
                    due_s = time.monotonic() + 1 / MAX_SAMPLE_RATE_HZ
                    self._sample()
                self._bus.torque_off(self._assembly.ids)
            except PORT_ERRORS:
                # Not reopened: by now the same path may be another device.
                self.problem = "it was unplugged; plug it in and start the run again"

    def _sample(self) -> None:
        try:
            raw_rad = self._bus.read_rad(self._assembly.ids)
            time_s = time.monotonic()
            self._write_back(raw_rad)
        except ServoError as error:
            self.problem = str(error)
            return
        self._samples.append(Sample(raw_rad, time_s))
        self._first_s, self._last_s, self.problem = self._first_s or time_s, time_s, ""
        self._count += 1

    def _write_back(self, raw_rad: Array) -> None:
        assembly, hold = self._assembly, self._hold
        if hold is None:
            return
        ids, raw_rad = assembly.joint_ids, raw_rad[: assembly.joint_count]
        if self._goals_rad is None:
            self._goals_rad = self._bus.torque_on(ids, hold.current_ma)
            if hold.rest_deg:
                self._goals_rad += (np.radians(hold.rest_deg) - assembly.joints_rad(self._goals_rad)) * assembly.signs
                self._bus.write_goals(ids, self._goals_rad)
        elif not hold.rest_deg:
            slack_rad = math.radians(hold.slack_deg)
            goals_rad = np.clip(self._goals_rad, raw_rad - slack_rad, raw_rad + slack_rad)
            if not np.array_equal(goals_rad, self._goals_rad):
                self._goals_rad = goals_rad
                self._bus.write_goals(ids, goals_rad)
