"""The Franka Hand. It cannot stream widths, so it either grasps or opens."""

import threading
from typing import Any

from assets.rig import ArmConfig
from hw.franky.link import CLOSE_WAIT_S, Link

POLL_S = 0.02
# Apart, so that a trigger held near the middle does not make the hand chatter.
GRASP_BELOW, OPEN_FROM = 0.5, 0.55
SAME_OPENING = 0.05


class HandLink(Link):
    what = "hand"

    def __init__(self, config: ArmConfig, host: str) -> None:
        super().__init__(config, host)
        self.opening = 1.0
        self.wanted: float | None = None
        self._grasping: bool | None = None  # Unknown until the first stroke.

    def _connect(self) -> Any:
        hand = self.franky.Gripper(self.host)
        state = hand.state
        self.max_width_m: float = state.max_width
        self._measure(state)
        return hand

    def _measure(self, state: Any) -> None:
        self.opening = min(max(state.width / self.config.tool.stroke_m, 0.0), 1.0)

    def _next_stroke(self) -> bool | None:
        """True to grasp, False to open."""
        wanted = self.wanted
        if wanted is None or GRASP_BELOW <= wanted < OPEN_FROM:
            return None
        # Asking for the opening that it was found with must not drop what it holds.
        if self._grasping is None and abs(wanted - self.opening) < SAME_OPENING:
            return None
        grasp = wanted < GRASP_BELOW
        return None if grasp == self._grasping else grasp

    def _stroke(self, hand: Any, grasp: bool) -> None:
        tool, speed_m_s = self.config.tool, self.config.franky.hand_speed_m_s
        try:
            if grasp:  # An object of any width counts as grasped.
                hand.grasp(0.0, speed_m_s, tool.grip_force_n, epsilon_outer=tool.stroke_m)
            else:
                hand.move(min(tool.stroke_m, self.max_width_m), speed_m_s)
        except Exception as error:
            self.fail(error)

    def _serve(self, device: Any) -> None:
        # Not franky's futures: dropping one that is pending would block every Python thread.
        stroke: threading.Thread | None = None
        while not self.wake.wait(POLL_S):
            self._measure(device.state)
            if not (self.fault or (stroke and stroke.is_alive())) and (grasp := self._next_stroke()) is not None:
                self._grasping = grasp
                stroke = threading.Thread(target=self._stroke, args=(device, grasp), name="franka stroke", daemon=True)
                stroke.start()
        if stroke:
            stroke.join(CLOSE_WAIT_S)
