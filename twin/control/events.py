"""What an operator can ask for, and the keys that ask for it."""

from enum import StrEnum

from twin.shell.terminal import KEY_SEQUENCE

READING_S = 0.5  # Enter counts only this long after its question.


class Event(StrEnum):
    """By key, controller button or the view."""

    STOP = "stop"
    TOGGLE_TAKE = "toggle_take"
    START_TAKE = "start_take"  # These two are for programs: sent twice, they do no harm.
    END_TAKE = "end_take"
    DISCARD_TAKE = "discard_take"
    MARK_GOOD = "mark_good"  # Both mark the running take, or else the last one.
    MARK_FAILED = "mark_failed"
    HOME = "home"  # Shows the move to the start pose, and asks.
    HAND_OVER = "hand_over"  # To the policy.
    CONFIRM = "confirm"  # Yes to that question, or to a reconnect.


_KEY_EVENTS = {
    "x": Event.STOP,
    "\x1b": Event.STOP,
    " ": Event.TOGGLE_TAKE,
    "d": Event.DISCARD_TAKE,
    "1": Event.MARK_GOOD,
    "2": Event.MARK_FAILED,
    "p": Event.HAND_OVER,
    "0": Event.HOME,
    "\n": Event.CONFIRM,
}


def no_keys() -> str:
    return ""


def key_events(keys: str) -> list[Event]:
    return [_KEY_EVENTS[key] for key in KEY_SEQUENCE.sub("", keys).lower() if key in _KEY_EVENTS] if keys else []
