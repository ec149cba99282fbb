"""The controllers' buttons and sticks. Each counts only after it was seen released."""

import math
from collections.abc import Mapping

from hw.xr import Controller
from twin.control.events import Event

PUSHED, CENTRED = 0.8, 0.3  # Of a stick's travel.


class Buttons:
    def __init__(self, timeout_s: float, repeats_are_stale: bool) -> None:
        self._timeout_s, self._repeats_are_stale = timeout_s, repeats_are_stale
        self.lose()

    def lose(self) -> None:
        self._released: set[tuple[str, Event]] = set()
        self._hands: Mapping[str, Controller] = {}
        self._homing_s: dict[str, float] = {}  # For each stick that is held down, when it last showed life.

    def add(self, time_s: float, hands: Mapping[str, Controller]) -> set[Event]:
        """The presses that begin with this sample."""
        hands = {side: hand for side, hand in hands.items() if any(hand.pose)}
        pressed, released = set(), set()
        for side, hand in hands.items():
            # A stick that is pressed down also tilts, which is no mark.
            centred = abs(hand.stick) < CENTRED
            for event, down, up in (
                (Event.TOGGLE_TAKE, hand.primary, not hand.primary),
                (Event.DISCARD_TAKE, hand.secondary, not hand.secondary),
                (Event.MARK_GOOD, hand.stick > PUSHED or hand.stick_pressed, centred),
                (Event.MARK_FAILED, hand.stick < -PUSHED or hand.stick_pressed, centred),
                (Event.HOME, hand.stick_pressed, not hand.stick_pressed),
            ):
                was_released = (side, event) in self._released
                if down and was_released:
                    pressed.add((side, event))
                elif not down and (up or was_released):
                    released.add((side, event))
        self._homing_s = {
            side: time_s if self._is_live(side, hand) else self._homing_s.get(side, -math.inf)
            for side, hand in hands.items()
            if (side, Event.HOME) in pressed or (hand.stick_pressed and self._is_held(side, time_s))
        }
        self._released, self._hands = released, hands
        on_buttons = (Event.TOGGLE_TAKE, Event.DISCARD_TAKE)
        return {event for side, event in pressed if event in on_buttons or not hands[side].stick_pressed}

    def _is_live(self, side: str, hand: Controller) -> bool:
        return not (self._repeats_are_stale and side in self._hands and hand.pose == self._hands[side].pose)

    def _is_held(self, side: str, now_s: float) -> bool:
        return now_s - self._homing_s.get(side, -math.inf) <= self._timeout_s

    def home_held(self, now_s: float) -> bool:
        """A stick that went silent must be released and pressed again."""
        self._homing_s = {side: time_s for side, time_s in self._homing_s.items() if self._is_held(side, now_s)}
        return bool(self._homing_s)
