"""The plant of physical arms, whatever their make: their addresses, their drivers, and the watchdog over them."""

import atexit
import importlib
import logging
import threading
import time
from collections.abc import Callable, Mapping

from assets.base.errors import InputError, refuse
from assets.rig import Backend, Rig
from envs.safety.watched_arm import WatchedArm
from hw.address import per_arm, split_host
from hw.arm import ArmError
from hw.real_arm import RealArm

DRIVERS = {"realman": ("hw.realman.arm", "RealmanArm"), "franky": ("hw.franky", "FrankyArm")}
WATCH_PERIOD_S = 0.01
BRAKING_WAIT_S = 3.0

log = logging.getLogger("twin")


def backend_of(rig: Rig, name: str) -> Backend:
    """The driver that suits this arm's robot."""
    return "franky" if rig.arm(name).robot.name == "fr3" else "realman"


def make_driver(backend: str, rig: Rig, name: str, host: str) -> RealArm:
    module, driver = DRIVERS[backend]
    arm: RealArm = getattr(importlib.import_module(module), driver)(rig, name, host)
    return arm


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
        problems += make_driver(backend, rig, name, host).missing()
    if len(set(hosts.values())) < len(hosts) and all(hosts.values()):
        problems.append("--host: both arms have the same address; give each its own")
    return list(dict.fromkeys(problems))


def open_plant(backend: str, rig: Rig, hosts: Mapping[str, str], stop: Callable[[str], None]) -> "HardwarePlant":
    """The arms are not connected yet. `stop` is the env's latched slow stop of all of them."""
    refuse(missing(backend, rig, hosts))
    for name in hosts:
        if not rig.stated(f"arms.{name}.mount"):
            log.warning("%s arm: the rig states no mount, so the guard assumes the bundled one and its table", name)
    return HardwarePlant([make_driver(backend, rig, name, host) for name, host in hosts.items()], rig, stop)


class HardwarePlant:
    """Its thread acts when the code that steps the env does not: after a missed step, and after a stop."""

    def __init__(self, drivers: list[RealArm], rig: Rig, stop: Callable[[str], None]) -> None:
        self.arms = {driver.name: WatchedArm(driver) for driver in drivers}
        self._timeout_s, self._stop = rig.command_timeout_s, stop
        self._steps_s = (time.monotonic(),) * 2  # When the last two cycles ended.
        self._halt = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._watchdog.start()
        atexit.register(self._exit)

    def now_s(self) -> float:
        return time.monotonic()

    def advance(self) -> None:
        self._steps_s = self._steps_s[1], time.monotonic()

    def _watch(self) -> None:
        while not self._halt.wait(WATCH_PERIOD_S):
            # After a cycle that commanded no arm, a pause is no fault.
            before_s, last_s = self._steps_s
            sent_s = [each for arm in self.arms.values() if (each := arm.sent_s) is not None and each > before_s]
            if sent_s and time.monotonic() - max(last_s, *sent_s) > self._timeout_s:
                self._stop(f"missed steps: no command for {self._timeout_s:g} s")
            for arm in self.arms.values():
                arm.watch_braking()

    def _exit(self) -> None:
        """For a program that ends without closing its env."""
        self._stop("the program ended")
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
            self._watchdog.join()
            for arm in self.arms.values():
                arm.close()
        for name, arm in self.arms.items():
            if arm.alarm and not arm.alarm_read:
                raise ArmError(f"{name} arm: {arm.alarm}")
