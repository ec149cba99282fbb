"""Tells the stops that spoil a take from those that are part of the work, such as letting go."""

from envs.safety.causes import Stop, StopKind
from twin.control.cycle import Cycle
from twin.control.events import Event
from twin.episodes.format import EndReason

# These harm a take only if they cut a motion short. An engage that was refused is just a longer pause.
_WHILE_DRIVEN = (StopKind.BAD_INPUT, StopKind.MISSED_STEPS)


class TroubleWatch:
    """It must see every cycle. A stop counts once, in its first cycle, however long it holds the arm."""

    def __init__(self) -> None:
        self._stops: dict[str, Stop | None] = {}
        self._driven: dict[str, bool] = {}

    def found_in(self, cycle: Cycle) -> EndReason | None:
        found = EndReason.STOP_KEY if Event.STOP in cycle.events else None
        for name, arm in cycle.arms.items():
            kind = arm.stop.kind if arm.stop and arm.stop is not self._stops.get(name) else None
            if kind is StopKind.FAULT or (kind in _WHILE_DRIVEN and self._driven.get(name)):
                found = EndReason.FAULT
            self._stops[name], self._driven[name] = arm.stop, arm.state.output_on
        return found
