"""A policy and an operator's input together. The policy drives only from a hand-over until a grip or any stop."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import Enum, auto
from types import MappingProxyType

from assets.base.schema import read_only
from envs.model.kinematics import Kinematics
from twin.control.cycle import Input, Request, State, Tick, with_arms_stopped
from twin.episodes.format import SHARED
from twin.inputs.policy.input import PolicyInput
from twin.inputs.setup import InputSetup


class _Turn(Enum):
    OPERATOR = auto()
    ASKED = auto()  # For one cycle, in which the operator's input is made to let go.
    WAITING = auto()  # For the arms to rest, and for the operator's next press to count.
    POLICY = auto()


class Takeover(Input):
    source = SHARED
    operated = True

    def __init__(self, operator: Input, policy: PolicyInput, setup: InputSetup, say: Callable[[str], None]) -> None:
        self._operator, self._policy, self._say, self._turn = operator, policy, say, _Turn.OPERATOR
        self._kinematics = {name: Kinematics(config) for name, config in setup.arms.items()}
        self.take_button, self.uses_enter = operator.take_button, operator.uses_enter

    def hand_over(self) -> None:
        if self._turn is _Turn.OPERATOR:
            self._turn = _Turn.ASKED
            self._say("Handed over to the policy")

    def take_back(self) -> None:
        self._turn = _Turn.OPERATOR

    def advice(self) -> str:
        if self._turn is _Turn.OPERATOR:
            return f"To move, {self._operator.how_to_engage()}. P, or a press of the stick in a take, starts the policy"
        if self._turn is not _Turn.POLICY:
            return "Let go. The policy starts once the arms are at rest"
        return f"The policy drives. To take over, {self._operator.how_to_engage()}"

    def _as_if_braked(self, tick: Tick) -> Tick:
        """A grip then holds the tool where it can stop, and does not pull it back to where it was."""
        arms = {
            name: arm._replace(tcp_pose=read_only(self._kinematics[name].tcp_pose(arm.window.resting_rad())))
            for name, arm in tick.arms.items()
            if arm.state.output_on
        }
        return replace(tick, arms=MappingProxyType({**tick.arms, **arms}))

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        turn = self._turn
        seen = (
            with_arms_stopped(tick)
            if turn is _Turn.ASKED
            else self._as_if_braked(tick)
            if turn is _Turn.POLICY
            else tick
        )
        requests = self._operator.poll(seen)
        self.home_held = self._operator.home_held
        if requests is None or turn is _Turn.OPERATOR:
            return requests
        if turn is _Turn.ASKED:
            self._turn = _Turn.WAITING
            return {}
        if any(request.engaged for request in requests.values()):
            self._end("You have taken over")
            return requests
        if turn is _Turn.WAITING:
            resting = all(arm.state is State.READY and not arm.coasting for arm in tick.arms.values())
            if resting and not self._operator.must_let_go:
                self._policy.restart()
                self._turn = _Turn.POLICY
            return {}
        stopped = any(arm.state is State.STOPPED for arm in tick.arms.values())
        # An input that has lost its hand while the grip is held could not take over either.
        if stopped or self._operator.must_let_go or (requests := self._policy.poll(tick)) is None:
            self._end("The policy has stopped")
            return {}
        for name, request in requests.items():
            if request.gripper is not None:
                self._operator.gripper_was_set(name, request.gripper)
        return requests

    def _end(self, why: str) -> None:
        self.take_back()
        self._say(why)

    def scene_was_reset(self) -> None:
        self.take_back()
        self._operator.scene_was_reset()
