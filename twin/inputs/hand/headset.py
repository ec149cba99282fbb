"""The input of a headset: its two controllers drive the arms of their side, and their buttons mark takes."""

import logging
from collections.abc import Iterator, Mapping
from queue import SimpleQueue

from assets.rig import ArmConfig
from hw.xr import Lost, Reader, Sample
from twin.control.cycle import Input, Request, Tick
from twin.control.events import Event
from twin.inputs.hand.buttons import Buttons
from twin.inputs.hand.clutch import Clutch
from twin.inputs.hand.tracking import MAX_JITTER_S, DeviceClock, JumpDetector, valid_pose
from twin.inputs.setup import InputSetup

# A head moves smoothly, so it shows a recentring that is too small to show in a hand.
HEAD_JUMP_M, HEAD_JUMP_DEG = 0.02, 6.0

log = logging.getLogger("twin")


class Hands:
    """A headset's packets in, each cycle's requests out. It does no I/O and reads no clock."""

    def __init__(
        self, arms: Mapping[str, ArmConfig], timeout_s: float, events: SimpleQueue[Event], repeats_are_stale: bool
    ) -> None:
        self._events, self._timeout_s = events, timeout_s
        self._clutches = {name: Clutch(arm, timeout_s, repeats_are_stale) for name, arm in arms.items()}
        self._clock = DeviceClock()
        self._cycles = DeviceClock()
        self._head = JumpDetector(HEAD_JUMP_M, HEAD_JUMP_DEG)
        self.buttons = Buttons(timeout_s, repeats_are_stale)

    def take(self, packet: Sample | Lost, now_s: float) -> None:
        if isinstance(packet, Lost):
            self._lose(packet.reason)
            self._clock = DeviceClock()
            self.buttons.lose()
            return
        time_s = self._clock.local(packet.device_s, packet.arrived_s)
        if now_s - time_s > self._timeout_s:
            return  # A backlog: what the hand did then must not happen now.
        head = valid_pose(packet.head) if packet.head else None
        if head is not None and self._head.jumped(time_s, head):
            self._lose("the headset was recentred")
        for name, clutch in self._clutches.items():
            clutch.add(time_s, packet.hands.get(name))
        for event in self.buttons.add(time_s, packet.hands):
            self._events.put(event)

    @property
    def must_release(self) -> bool:
        return any(clutch.must_release for clutch in self._clutches.values())

    def forget_grippers(self) -> None:
        for clutch in self._clutches.values():
            clutch.assume_opening(1.0)

    def assume_opening(self, arm: str, opening: float) -> None:
        self._clutches[arm].assume_opening(opening)

    def requests(self, tick: Tick) -> dict[str, Request]:
        # The solver takes its targets as evenly spaced, so a cycle that wakes late must not read further ahead.
        due_s = max(self._cycles.local(tick.t_s, tick.now_s), tick.now_s - MAX_JITTER_S)
        return {name: clutch.request(tick.now_s, tick.arms[name], due_s) for name, clutch in self._clutches.items()}

    def _lose(self, reason: str) -> None:
        for clutch in self._clutches.values():
            clutch.lose(reason)


class HeadsetInput(Input):
    source = "teleoperation"
    operated = True
    take_button = "A or X"

    def __init__(self, setup: InputSetup, reader: Reader, repeats_are_stale: bool = False) -> None:
        self.reader = reader
        self._hands = Hands(setup.arms, setup.rig.command_timeout_s, setup.events, repeats_are_stale)
        self._heard = False

    def _packets(self, tick: Tick) -> Iterator[Sample | Lost]:
        return self.reader.packets(tick.now_s)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        for packet in self._packets(tick):
            self._hands.take(packet, tick.now_s)
            if isinstance(packet, Sample) and not self._heard:
                self._heard = True
                log.info("Receiving hand poses. Press and hold the grip to move.")
        self.home_held = self._hands.buttons.home_held(tick.now_s)
        requests = self._hands.requests(tick)
        self.must_let_go = self._hands.must_release
        return requests

    def gripper_was_set(self, arm: str, opening: float) -> None:
        self._hands.assume_opening(arm, opening)

    def how_to_engage(self) -> str:
        if not self._heard:
            return "connect the headset"
        return "release the grip, then press it" if self._hands.must_release else "press and hold the grip"

    def scene_was_reset(self) -> None:
        self._hands.forget_grippers()

    def close(self) -> None:
        self.reader.close()
