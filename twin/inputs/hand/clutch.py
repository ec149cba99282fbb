"""One hand and one arm: hold the grip, and the tool moves as the hand does from then on."""

import math

import numpy as np

from assets.base.poses import difference, displace, to_matrix
from assets.base.schema import Array
from assets.rig import ArmConfig
from hw.xr import Controller
from twin.control.cycle import ArmView, Request, State
from twin.inputs.hand.filter import HandFilter
from twin.inputs.hand.tracking import JumpDetector, valid_pose

PRESS, RELEASE = 0.5, 0.4  # Apart, so that a half-held grip does not chatter.
TRIGGER_SLACK = 0.05


class Clutch:
    """Takes samples and gives requests. It reads no clock."""

    def __init__(self, arm: ArmConfig, timeout_s: float, repeats_are_stale: bool = False) -> None:
        self._settings, self._timeout_s, self._repeats_are_stale = arm.hand, timeout_s, repeats_are_stale
        to_base = to_matrix(arm.mount)[:3, :3].T @ arm.hand.tracking_to_world
        self._hand_to_tool = np.kron(np.diag((arm.hand.scale, arm.hand.turn_scale)), to_base)
        self._jumps = JumpDetector(arm.hand.jump_m, arm.hand.jump_deg)
        self._filter: HandFilter | None = None
        self._hand: Controller | None = None
        self._fresh_s = -math.inf
        self._armed = False  # The grip was seen released since the start or the last fault.
        self._gripping = False
        self._latch: tuple[Array, Array] | None = None  # The hand's pose and the tool's.
        self._turn_rad: Array = np.zeros(3)  # Of the hand, since the latch.
        self._ending: Request | None = None
        self._opening = 1.0  # As last asked for.
        self._trigger_live = False

    def add(self, time_s: float, hand: Controller | None) -> None:
        pose = valid_pose(hand.pose) if hand else None
        if hand is None or pose is None or not (0 <= hand.grip <= 1 and 0 <= hand.trigger <= 1):
            self.lose("the controller is not tracked, or its data is invalid")
            return
        held = hand.grip > (RELEASE if self._gripping else PRESS)
        if self._jumps.jumped(time_s, pose):
            self.lose("the controller's tracking jumped")
        self._check_age(time_s)
        frozen = self._repeats_are_stale and self._gripping and held and self._hand and hand.pose == self._hand.pose
        self._hand, self._fresh_s = hand, self._fresh_s if frozen else time_s
        self._filter = self._filter or HandFilter(self._settings, time_s, pose)
        self._filter.add(time_s, pose)
        if not held:
            self._end(None)
            self._armed = True
        self._gripping = held and self._armed

    @property
    def must_release(self) -> bool:
        """The grip is held, but does not count."""
        return self._hand is not None and self._hand.grip > RELEASE and not self._armed

    def assume_opening(self, opening: float) -> None:
        """As if it had been the last one asked for."""
        self._opening = opening

    def lose(self, reason: str) -> None:
        """Disengage until the grip has been released and pressed again."""
        self._end(reason)
        self._armed = self._gripping = False
        self._filter = None

    def request(self, now_s: float, arm: ArmView, due_s: float | None = None) -> Request:
        """`due_s` is when the cycle should have begun, if that differs."""
        self._check_age(now_s)
        if self._gripping and arm.state in (State.WAITING, State.STOPPED):
            # A grip that the arm could not obey must not take effect later.
            self._latch, self._armed, self._gripping = None, False, False
        if self._ending:
            ending, self._ending = self._ending, None
            return ending
        if not (self._gripping and self._hand and self._filter) or arm.tcp_pose is None:
            return Request(engaged=False)
        if self._latch is None:
            self._latch, self._trigger_live = (self._filter.settle(), arm.tcp_pose), False
            self._turn_rad = np.zeros(3)
        hand_start, tool_start = self._latch
        step = difference(hand_start, self._filter.at(now_s if due_s is None else due_s))
        # Past half a turn the shortest rotation changes sides, which a scaled turn would show as a jump.
        if math.dist(step[3:], self._turn_rad) > math.pi and (angle_rad := math.hypot(*step[3:])):
            step[3:] *= 1 - math.tau / angle_rad
        self._turn_rad = step[3:]
        pose = displace(tool_start, self._hand_to_tool @ step)
        return Request(True, max(0.0, now_s - self._fresh_s), pose, gripper=self._gripper(self._hand.trigger, arm))

    def _gripper(self, trigger: float, arm: ArmView) -> float | None:
        # Until the trigger has caught up with the jaws it is ignored, or gripping again would drop what they hold.
        self._trigger_live |= 1 - trigger <= min(self._opening, arm.gripper) + TRIGGER_SLACK
        if not self._trigger_live:
            return None
        self._opening = 1 - trigger
        return self._opening

    def _check_age(self, now_s: float) -> None:
        if now_s - self._fresh_s > self._timeout_s:
            self.lose(f"stale input: no new hand pose for {self._timeout_s:g} s")

    def _end(self, fault: str | None) -> None:
        # Kept for the next cycle, which must see it even if the grip is held again by then.
        if self._latch:
            self._latch, self._ending = None, Request(engaged=False, fault=fault)
