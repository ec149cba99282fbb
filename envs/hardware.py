"""The plant of physical arms, whatever their make: their addresses, their drivers, and the watchdog over them."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np

from assets.base.errors import InputError, refuse
from assets.rig import Backend, Rig
from envs.safety.causes import StopKind
from envs.safety.watchdog import Watchdog
from envs.safety.watched_arm import WatchedArm
from hw.address import per_arm, split_host
from hw.arm import ArmError
from hw.franky.arm import FrankyArm
from hw.real_arm import RealArm
from hw.realman.arm import RealmanArm

# Each imports its vendor's library only when it connects.
DRIVERS: dict[str, Callable[[Rig, str, str], RealArm]] = {"realman": RealmanArm, "franky": FrankyArm}
FIRST_FEEDBACK_WAIT_S = 1.0
WATCH_PERIOD_S = 0.01
BRAKING_WAIT_S = 3.0

log = logging.getLogger("twin")


def backend_of(rig: Rig, name: str) -> Backend:
    """The driver that suits this arm's robot."""
    return "franky" if rig.arm(name).robot.name == "fr3" else "realman"


def resolve_hosts(rig: Rig, arm_choice: str, host: str | None) -> dict[str, str]:
    """The address of each chosen arm, from `host` or else the rig. There is no default: a missing one is empty."""
    given = per_arm("--host", host, rig.select(arm_choice))
    return {name: address or rig.arm(name).host or "" for name, address in given.items()}


def missing(backend: str, rig: Rig, hosts: Mapping[str, str]) -> list[str]:
    """Everything that keeps these arms from being driven and shows without connecting, each with its remedy."""
    problems = []
    for name, host in hosts.items():
        where = f"{rig.source}: arms.{name}"
        if not host:
            problems.append(f"{where}.host: the arm has no address; pass --host, or state it in the rig")
        else:
            try:
                split_host(host)
            except InputError as error:
                problems.append(f"{name} arm: {error}")
        if len(hosts) > 1 and not rig.stated(f"arms.{name}.mount"):
            problems.append(f"{where}.mount: two arms avoid each other only with your own mounts; state it in the rig")
        problems += DRIVERS[backend](rig, name, host).missing()
    if len(set(hosts.values())) < len(hosts) and all(hosts.values()):
        problems.append("--host: both arms have the same address; give each its own")
    return list(dict.fromkeys(problems))


def parked_arms(rig: Rig, driven: Collection[str]) -> list[str]:
    """Where the guard takes each arm that is not driven to be, in words."""
    return [
        f"The {name} arm is not driven. Its joints are read from {config.host} at the start; do not move it after that."
        if config.host
        else f"The {name} arm is not driven and has no host, so it is ASSUMED to stand at {list(config.start_deg)} "
        f"degrees. Park it there, give it a host in the rig, or write '{name}: absent'."
        for name, config in rig.arms.items()
        if name not in driven
    ]


def open_plant(
    backend: str, rig: Rig, hosts: Mapping[str, str], stop: Callable[[StopKind, str], None]
) -> "HardwarePlant":
    """The arms are not connected yet. `stop` is the latched slow stop of all of them."""
    parked: dict[str, str] = {
        name: config.host for name, config in rig.arms.items() if config.host and name not in hosts
    }
    problems = missing(backend, rig, hosts)
    for name, host in parked.items():
        if host in hosts.values():
            problems.append(f"--host: {host} is the {name} arm in {rig.source}; check --arm, or correct the rig")
    refuse(problems)
    for name in hosts:
        if not rig.stated(f"arms.{name}.mount"):
            log.warning("%s arm: the rig states no mount, so the guard assumes the bundled one and its table", name)
    return HardwarePlant(
        driven=[DRIVERS[backend](rig, name, host) for name, host in hosts.items()],
        parked=[DRIVERS[backend_of(rig, name)](rig, name, host) for name, host in parked.items()],
        timeout_s=rig.command_timeout_s,
        stop=stop,
    )


def _reads_well(driver: RealArm) -> bool:
    try:
        return driver.read() is not None
    except ArmError:
        return False


class HardwarePlant:
    """It runs the watchdog in a thread. `parked` arms are only read."""

    def __init__(
        self, driven: list[RealArm], parked: list[RealArm], timeout_s: float, stop: Callable[[StopKind, str], None]
    ) -> None:
        self.arms = {driver.name: WatchedArm(driver, time.monotonic) for driver in driven}
        self._parked, self._stop = parked, stop
        self._told_parked = False
        self._watchdog = Watchdog(self.arms.values(), timeout_s, partial(stop, StopKind.MISSED_STEPS), time.monotonic)
        self._halt = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._thread.start()
        atexit.register(self._exit)

    def as_found(self, rig: Rig) -> Rig:
        """The rig with each parked arm's start pose where that arm is now, and each controller's own flange."""
        for driver in self._parked:
            try:
                joints_rad = driver.inspect().joints_rad
            except ArmError as error:
                raise ArmError(
                    f"{driver.name} arm: it is not driven, but the guard must know where it stands: {error}. "
                    f"Or take arms.{driver.name}.host out of the rig, and park it at its start pose"
                ) from error
            rig = rig.with_arm(driver.name, start_deg=tuple(np.degrees(joints_rad).tolist()))
        for driver in (*self._parked, *(arm.driver for arm in self.arms.values())):
            if (variant := driver.robot.variant) != rig.arm(driver.name).robot.variant:
                log.warning("%s arm: using the flange of variant %s, as its controller says", driver.name, variant)
                rig = rig.with_arm(driver.name, robot=driver.robot)
        if not self._told_parked:
            self._told_parked = True
            for line in parked_arms(rig, self.arms):
                log.warning("%s", line)
        return rig

    @property
    def ignored_stop(self) -> str:
        return next((f"{name} arm: {arm.alarm}" for name, arm in self.arms.items() if arm.ignored_stop), "")

    def clear_errors(self, name: str, shown: str) -> None:
        try:
            self.arms[name].driver.clear_errors(shown)
        except ArmError as error:
            raise ArmError(f"{name} arm: {error}") from error

    def await_feedback(self) -> None:
        """Building a model can hold up the drivers' threads for longer than the timeout. This lets them catch up.

        Whatever is still wrong then is for the next read to find.
        """
        deadline_s = time.monotonic() + FIRST_FEEDBACK_WAIT_S
        while time.monotonic() < deadline_s and not all(_reads_well(arm.driver) for arm in self.arms.values()):
            time.sleep(0.002)

    def now_s(self) -> float:
        return time.monotonic()

    def advance(self) -> None:
        self._watchdog.cycle_ended()

    def _watch(self) -> None:
        while not self._halt.wait(WATCH_PERIOD_S):
            self._watchdog.check()

    def _exit(self) -> None:
        """For a program that ends without closing its env."""
        self._stop(StopKind.ENDED, "the program ended")
        self.close()

    def close(self) -> None:
        """Sees the arms come to rest first. Raises `ArmError` if one ignores that last slow stop."""
        if self._halt.is_set():
            return
        atexit.unregister(self._exit)
        deadline_s = time.monotonic() + BRAKING_WAIT_S
        try:
            while any(arm.braking for arm in self.arms.values()) and time.monotonic() < deadline_s:
                time.sleep(WATCH_PERIOD_S)
        finally:
            self._halt.set()
            self._thread.join()
            for arm in self.arms.values():
                arm.close()
        for name, arm in self.arms.items():
            if arm.alarm and not arm.alarm_read:
                raise ArmError(f"{name} arm: {arm.alarm}")
