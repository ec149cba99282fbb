"""`--input gello`: each driven arm follows a leader arm, joint for joint."""

import contextlib
import logging
import math
from collections.abc import Mapping

from hw.address import per_arm
from hw.gello import Assembly, Leader
from twin.control.cycle import Input, Request, State, Tick
from twin.inputs.gello.follow import Follower
from twin.inputs.setup import InputSetup

log = logging.getLogger("twin")

# A leader that is switched on later must not set a real arm off.
YES_LASTS_S = 3.0


class GelloInput(Input):
    source = "teleoperation"
    operated = True
    uses_enter = True

    def __init__(self, setup: InputSetup) -> None:
        unasked_s = YES_LASTS_S * setup.yes if setup.hardware else math.inf
        self._leaders: dict[str, Leader] = {}
        self._followers: dict[str, Follower] = {}
        self._told: dict[str, str] = {}
        with contextlib.ExitStack() as stack:
            for name, device in per_arm("--device", setup.device, setup.arms).items():
                assembly = Assembly(setup.rig, name)
                if assembly.misfit and assembly.settings.robot:
                    log.warning(
                        "%s.robot: %s, so the simulated arm will not mirror it", assembly.where, assembly.misfit
                    )
                self._leaders[name] = Leader(assembly, device, assembly.settings.hold)
                stack.callback(self._leaders[name].close)
                self._followers[name] = Follower(setup.rig, name, assembly, unasked_s)
            self._stack = stack.pop_all()

    def how_to_engage(self) -> str:
        return "hold the leader still near the arm's pose, and press Enter"

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        requests = {}
        for name, leader in self._leaders.items():
            arm, follower = tick.arms[name], self._followers[name]
            requests[name] = follower.request(tick, leader.take_samples(), leader.problem)
            if follower.following:
                if leader.rate_hz and self._is_news(name, "following"):
                    log.info("%s: following the leader, at %.0f fresh samples a second", name, leader.rate_hz)
            elif arm.state is not State.ACTIVE and self._is_news(name, leader.problem) and leader.problem:
                log.warning("%s: waiting for the leader: %s", name, leader.problem)
        return requests

    def _is_news(self, name: str, status: str) -> bool:
        before, self._told[name] = self._told.get(name), status
        return before != status

    def close(self) -> None:
        self._stack.close()
        for name, leader in self._leaders.items():
            log.info("%s: the leader gave %.0f fresh samples a second", name, leader.rate_hz)
