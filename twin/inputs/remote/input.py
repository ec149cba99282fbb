"""Follows the absolute targets of another program. A real arm moves only after an explicit engage."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping

from assets.base.schema import Array
from envs.safety.causes import StopKind
from hw.remote import Command, Order, Targets
from hw.xr import Lost
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.control.events import READING_S
from twin.inputs.remote.stream import NEAR_RAD, Stream, size_rad
from twin.inputs.setup import InputSetup

Packets = Callable[[Tick], Iterable[Targets | Order | Lost]]
COMMAND_LASTS_S = 0.5  # An engage may come a little before its targets. It must not set an arm off much later.
REPEAT_S = 2.0  # An engage that keeps coming at shorter intervals is like a grip that is held: it ends no stop.
SETTLED_S = 0.25

log = logging.getLogger("twin")


class TargetInput(Input):
    """With `holds`, the last target stands while its sender is connected. Otherwise targets must keep coming."""

    source = "remote"
    operated = True
    uses_enter = True

    def __init__(self, setup: InputSetup, packets: Packets, holds: bool = False) -> None:
        self._packets, self._hardware = packets, setup.hardware
        self._timeout_s = math.inf if holds else setup.rig.command_timeout_s
        self._streams = {
            name: Stream(config, setup.rig.dt_s, config.hardware_speed_scale if setup.hardware else 1.0)
            for name, config in setup.arms.items()
        }
        self._engaged: set[str] = set()
        self._command, self._command_s = Command.RELEASE, -math.inf
        self._heard_s, self._repeating = -math.inf, False  # Of engages and approaches, whether they counted or not.
        self._refusal = ""  # What is wrong with the last targets.
        self.waiting_for = ""  # Why the arms do not follow good targets, if only a person or a command can change that.
        self._question = ""
        self._asked_s = self._shown_s = math.inf
        self._asked_about = dict[str, Array]()
        self._hint = "press Enter" if holds else "send {}, or press Enter"

    @property
    def following(self) -> bool:
        """Whether each arm that has a target is on it."""
        waiting = any(stream.latest and name not in self._engaged for name, stream in self._streams.items())
        return bool(self._engaged) and not (waiting or any(self._streams[name].approaching for name in self._engaged))

    def how_to_engage(self) -> str:
        if self._repeating:
            return "send release, then engage again"
        return self._question or (f"correct the targets: {self._refusal}" if self._refusal else "send targets")

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        faults = self._receive(tick)
        for name, stream in self._streams.items():
            if stream.latest and tick.now_s - stream.arrived_s > self._timeout_s:
                stream.latest, faults[name] = None, f"no target for {self._timeout_s:g} s"
        leaving = {name for name in self._engaged if name in faults or tick.arms[name].state is State.STOPPED}
        self._engaged -= leaving
        stopped = bool(leaving) or any(arm.state is State.STOPPED for arm in tick.arms.values())
        self._repeating = (stopped or self._repeating) and tick.now_s - self._heard_s < REPEAT_S
        if self._repeating:
            self._command_s = -math.inf
        if not leaving:
            self._engage(tick)
        requests = {name: self._streams[name].request(tick.arms[name], tick.now_s) for name in self._engaged}
        return requests | {name: Request(False, fault=faults.get(name) or None) for name in leaving}

    def _receive(self, tick: Tick) -> dict[str, str]:
        """The arms that must let go, each with its fault, or with "" for a release."""
        faults: dict[str, str] = {}
        for packet in self._packets(tick):
            if isinstance(packet, Targets):
                self._refusal = ""
                for name, target in packet.arms.items():
                    if name not in self._streams:
                        self._refusal = f"the {name} arm is not driven"
                    elif problem := self._streams[name].add(target, packet.arrived_s):
                        faults[name] = problem
                        self._refusal = self._refusal if self._streams[name].latest else problem
            elif isinstance(packet, Lost):
                faults, self._command_s = dict.fromkeys(self._streams, packet.reason), -math.inf
                for stream in self._streams.values():
                    stream.latest = None
            else:
                self._command_s, self._command = packet
                self._heard_s = -math.inf if packet.command is Command.RELEASE else packet.arrived_s
                if packet.command is Command.RELEASE:
                    faults = dict.fromkeys(self._streams, "") | faults
        return faults

    def _engage(self, tick: Tick) -> None:
        waiting = {
            name: arm for name, arm in tick.arms.items() if self._streams[name].latest and name not in self._engaged
        }
        if not waiting or any(arm.state in (State.WAITING, State.STOPPED) or arm.coasting for arm in waiting.values()):
            self._forget_question()
            return
        far = {name: words for name, arm in waiting.items() if (words := self._streams[name].distance(arm))}
        command = self._command if tick.now_s - self._command_s < COMMAND_LASTS_S else None
        if (
            command is Command.APPROACH
            or (command is Command.ENGAGE and not far)
            or all(map(self._may_go_unasked, waiting.values()))
            or self._is_confirmed(tick, waiting, far)
        ):
            for name, arm in waiting.items():
                self._streams[name].begin(arm)
            self._engaged |= waiting.keys()
            self._command_s = -math.inf
            self._forget_question()

    def _forget_question(self) -> None:
        self._question, self.waiting_for, self._asked_s = "", "", math.inf

    def _may_go_unasked(self, arm: ArmView) -> bool:
        """A simulated arm does, unless somebody has stopped it."""
        unstopped = arm.stop is None or arm.stop.kind is StopKind.BAD_INPUT
        return not self._hardware and unstopped and arm.state is State.READY

    def _is_confirmed(self, tick: Tick, waiting: Mapping[str, ArmView], far: Mapping[str, str]) -> bool:
        """By Enter, for targets that are still where the operator was told."""
        ways = {name: self._streams[name].way(arm) for name, arm in waiting.items()}
        told = self._asked_about
        if self._asked_s == math.inf or any(
            name not in told or told[name].shape != way.shape or size_rad(way - told[name]) > 2 * NEAR_RAD
            for name, way in ways.items()
        ):
            distances = "; ".join(f"the {name} target is {words} away" for name, words in far.items())
            action = self._hint.format("approach" if far else "engage")
            self._question = f"{action}: {distances}, and the arm goes there slowly" if far else action
            stops = [f"the {name} arm was stopped: {arm.stop}" for name, arm in waiting.items() if arm.stop]
            self.waiting_for = "; ".join(filter(None, [*stops, distances])) or "the arms are not engaged"
            self._asked_s, self._shown_s, self._asked_about = tick.now_s, math.inf, ways
        if self._shown_s == math.inf and tick.now_s - self._asked_s >= SETTLED_S:
            self._shown_s = tick.now_s
            log.info("To move, %s. X stops", self._question)
        has_read = tick.now_s - self._shown_s >= READING_S
        if "\n" in tick.keys and not has_read:
            log.info("That Enter came too soon to be an answer. Hold the targets still, and press it again")
        return "\n" in tick.keys and has_read
