"""What keeps an arm from moving, in words. The values come from queries or from the UDP push."""

from collections.abc import Iterable

from hw.real_arm import Finding
from hw.realman.protocol import joint_error_words, system_error_words

_CLEAR = "remove the cause, then clear the error"
_GUIDED = Finding("fail", "the arm is being guided by hand", "let go of it, and end drag teaching")
# The statuses in which an arm is not ours to drive. "slow_stop" is none: every release of the grip sends one.
STATUS_FAULTS = {
    # Both causes, always: the status can outlast the connection, and the run, that sent a hard stop.
    "stop": Finding(
        "fail",
        "the arm is in its emergency stop, from a stop button or from a hard stop such as ours at an alarm",
        "check the arm, and release the button. If none is pressed, jog the arm once on the teach pendant",
    ),
    "pause": Finding(
        "fail", "the arm is paused", "end the paused motion on the teach pendant; continuing it moves the arm"
    ),
    "current_drag": _GUIDED,
    "sensor_drag": _GUIDED,
    "tech_demonstration": Finding("fail", "the arm is in teach mode", "stop jogging it on the teach pendant"),
}


def system_errors(codes: Iterable[int]) -> Finding | None:
    words = [system_error_words(code) for code in codes if code]
    return Finding("fail", f"controller error: {', '.join(words)}", _CLEAR) if words else None


def joint_errors(flags: Iterable[int]) -> Finding | None:
    words = [f"joint {joint} error: {joint_error_words(flag)}" for joint, flag in enumerate(flags, 1) if flag]
    return Finding("fail", ", ".join(words), _CLEAR) if words else None


def disabled_joints(enabled: Iterable[int]) -> Finding | None:
    words = [f"joint {joint} is disabled" for joint, on in enumerate(enabled, 1) if not on]
    return Finding("fail", ", ".join(words), "enable it on the teach pendant") if words else None
