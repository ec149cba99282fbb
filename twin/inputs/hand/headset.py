"""The input of a headset: its two controllers drive the arms of their side, and their buttons mark takes."""

import logging
from collections.abc import Mapping
from queue import SimpleQueue

from assets.rig import ArmConfig
from hw.xr import Lost, Reader, Sample
from twin.control.cycle import Input, Request, Tick
from twin.control.events import Event
from twin.inputs.hand.clutch import Clutch
from twin.inputs.hand.tracking import DeviceClock, JumpDetector, valid_pose
from twin.inputs.setup import InputSetup

# A head moves smoothly, so it shows a recentring that is too small to show in a hand.
HEAD_JUMP_M, HEAD_JUMP_DEG = 0.02, 6.0
RESTART_AFTER_S = 1.0

log = logging.getLogger("twin")


class Hands:
    """A headset's packets in, each cycle's requests out. It does no I/O and reads no clock."""

    def __init__(
        self, arms: Mapping[str, ArmConfig], timeout_s: float, events: SimpleQueue[Event], repeats_are_stale: bool
    ) -> None:
        self._events, self._timeout_s = events, timeout_s
        self._clutches = {name: Clutch(arm, timeout_s, repeats_are_stale) for name, arm in arms.items()}
        self._clock = DeviceClock()
        self._head = JumpDetector(HEAD_JUMP_M, HEAD_JUMP_DEG)
        self._up: set[tuple[str, Event]] = set()  # The buttons that the last sample showed released.

    def take(self, packet: Sample | Lost, now_s: float) -> None:
        if isinstance(packet, Lost):
            self._lose(packet.reason)
            self._clock, self._up = DeviceClock(), set()
            return
        time_s = self._clock.local(packet.device_s, packet.arrived_s)
        if now_s - time_s > self._timeout_s:
            return  # A backlog: what the hand did then must not happen now.
        head = valid_pose(packet.head) if packet.head else None
        if head is not None and self._head.jumped(time_s, head):
            self._lose("the headset was recentred")
        for name, clutch in self._clutches.items():
            clutch.add(time_s, packet.hands.get(name))
        buttons = {
            (side, event): down
            for side, hand in packet.hands.items()
            for event, down in ((Event.TOGGLE_TAKE, hand.primary), (Event.DISCARD_TAKE, hand.secondary))
            if any(hand.pose)
        }
        for event in {event for side, event in self._up if buttons.get((side, event))}:
            self._events.put(event)
        self._up = {button for button, down in buttons.items() if not down}

    def requests(self, tick: Tick) -> dict[str, Request]:
        return {name: clutch.request(tick.now_s, tick.arms[name]) for name, clutch in self._clutches.items()}

    def _lose(self, reason: str) -> None:
        for clutch in self._clutches.values():
            clutch.lose(reason)


class HeadsetInput(Input):
    source = "teleoperation"
    operated = True

    def __init__(self, setup: InputSetup, reader: Reader, repeats_are_stale: bool = False) -> None:
        self.reader = reader
        self._hands = Hands(setup.arms, setup.rig.command_timeout_s, setup.events, repeats_are_stale)
        self._heard = False

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        for packet in self.reader.link.receive():
            self._hands.take(packet, tick.now_s)
            if not self._heard:
                self._heard = True
                log.info("Receiving hand poses. Press and hold the grip to move.")
        if (code := self.reader.process.poll()) is not None:
            self._hands.take(Lost("the headset's reader crashed"), tick.now_s)
            if tick.now_s - self.reader.started_s > RESTART_AFTER_S:
                log.warning("The headset's reader crashed (exit code %d); starting it again", code)
                self.reader.restart()
        return self._hands.requests(tick)

    def close(self) -> None:
        self.reader.close()
