"""`--input keyboard`: jog the TCP and the gripper from the terminal."""

import logging
import math
import os
import re
from collections.abc import Mapping

import numpy as np

from assets.base.errors import InputError
from assets.base.poses import difference, displace, to_matrix
from assets.base.schema import Array
from assets.rig import ArmConfig
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.inputs.hand.filter import sizes
from twin.inputs.setup import InputSetup

HELP = """Hold a key to jog, along the world's axes. X or Esc stops, 0 goes home, Ctrl-C ends.
  move     I K forward, back    J L left, right    U O up, down    (or the arrows, Page Up and Page Down)
  turn     T G about y          F H about z        R Y about x
  gripper  C closes, V opens    - + slower, faster    Tab the other arm (the right comes first)"""
# For x, y, z, the turns about them, and the gripper: the key that increases it, and the one that decreases it.
_PAIRS = ("ik", "jl", "uo", "yr", "tg", "fh", "vc")
DIRECTIONS = {
    key: sign * np.eye(7)[axis] for axis, pair in enumerate(_PAIRS) for key, sign in zip(pair, (1, -1), strict=True)
}
_SEQUENCES = {"A": "i", "B": "k", "D": "j", "C": "l", "5~": "u", "6~": "o"}
_KEY = re.compile(r"\x1b[\[O]([0-?]*[@-~])|(.)")

SPEEDS = np.array([0.1] * 3 + [math.radians(30)] * 3 + [2.0])  # Per second: metres, radians, gripper strokes.
PACES = (0.1, 0.25, 0.5, 1.0, 2.0)
KEY_LASTS_S = 0.1  # A terminal reports no release; a held key repeats faster than this.
EASE_S = 0.04
IDLE_S = 0.7  # Longer than the pause before a held key repeats.
LEASH_M, LEASH_DEG = 0.02, 6.0

log = logging.getLogger("twin")


class _Jog:
    """One arm. It is engaged from a key until the keys have rested for a while."""

    def __init__(self, arm: ArmConfig, dt_s: float) -> None:
        self._world_to_base = np.kron(np.eye(2), to_matrix(arm.mount)[:3, :3].T)
        self._dt_s = dt_s
        self._pressed_s = -math.inf
        self._asked: Array = np.zeros(7)
        self._twist = np.zeros(6)
        self._pose: Array | None = None
        self._opening: float | None = None
        self.locked = False

    def press(self, now_s: float, velocity: Array) -> None:
        self._pressed_s, self._asked = now_s, velocity

    def forget_gripper(self) -> None:
        self._opening = None

    def request(self, now_s: float, arm: ArmView) -> Request:
        idle_s = now_s - self._pressed_s
        # After a stop, a key that is still held must not drive on.
        self.locked = idle_s < IDLE_S and (self.locked or arm.state in (State.WAITING, State.STOPPED))
        if idle_s >= IDLE_S or self.locked or arm.tcp_pose is None:
            self._pose, self._twist = None, np.zeros(6)
            return Request(engaged=False)
        velocity = self._asked * (idle_s < KEY_LASTS_S - self._dt_s / 2)
        self._twist += min(1.0, self._dt_s / EASE_S) * (self._world_to_base @ velocity[:6] - self._twist)
        pose = arm.tcp_pose if self._pose is None else self._pose
        moved = displace(pose, self._twist * self._dt_s)
        # A target that ran ahead of a slow or blocked arm would keep it moving after the keys stop.
        leads = zip(
            *(sizes(difference(arm.tcp_pose, each)) for each in (moved, pose)), (LEASH_M, LEASH_DEG), strict=True
        )
        self._pose = moved if all(lead <= max(before + 1e-6, leash) for lead, before, leash in leads) else pose
        if velocity[6]:
            opening = arm.gripper if self._opening is None else self._opening
            self._opening = min(max(opening + float(velocity[6]) * self._dt_s, 0.0), 1.0)
        return Request(engaged=True, pose=self._pose, gripper=self._opening)


class KeyboardInput(Input):
    source = "teleoperation"
    operated = True

    def __init__(self, arms: Mapping[str, ArmConfig], dt_s: float) -> None:
        self._jogs = {name: _Jog(arm, dt_s) for name, arm in arms.items()}
        self._order = list(arms)[::-1]  # The keys drive the first.
        self._pace = PACES.index(1.0)

    def how_to_engage(self) -> str:
        return "let go of the keys, then hold I, K, J, L, U or O"

    def scene_was_reset(self) -> None:
        for jog in self._jogs.values():
            jog.forget_gripper()

    def gripper_was_set(self, arm: str, opening: float) -> None:
        self._jogs[arm].forget_gripper()

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        for sequence, letter in _KEY.findall(tick.keys):
            key = _SEQUENCES.get(sequence, letter.lower())
            if key in DIRECTIONS:
                self._jogs[self._order[0]].press(tick.now_s, DIRECTIONS[key] * SPEEDS * PACES[self._pace])
            elif key == "\t":
                self._order.reverse()
                log.info("Keys drive the %s arm", self._order[0])
            elif key in ("-", "+", "="):
                self._pace = min(max(self._pace + (-1 if key == "-" else 1), 0), len(PACES) - 1)
                log.info("Jogging at %g m/s", SPEEDS[0] * PACES[self._pace])
        requests = {name: jog.request(tick.now_s, tick.arms[name]) for name, jog in self._jogs.items()}
        self.must_let_go = any(jog.locked for jog in self._jogs.values())
        return requests


def open_keyboard(setup: InputSetup) -> Input:
    if not os.isatty(0):
        raise InputError("--input keyboard: stdin is not a terminal; run it in one, or play a file with --scenario")
    log.info(HELP)
    return KeyboardInput(setup.arms, setup.rig.dt_s)
