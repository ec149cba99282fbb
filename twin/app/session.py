"""A run that a person drives: their input, and between takes the way home, a new scene and recovery from faults."""

import logging
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from assets.base.errors import RunError
from envs.arms import Arms
from envs.safety.causes import StopKind
from hw.arm import ArmError
from twin.control.cycle import ArmView, Cycle, Input, Request, Tick, with_arms_stopped
from twin.control.events import READING_S, Event
from twin.inputs.homing import HomeTrip, Homing
from twin.inputs.moves import joint_speed_deg_s
from twin.inputs.route import Routes

if TYPE_CHECKING:
    from twin.inputs.policy.takeover import Takeover


log = logging.getLogger("twin")


class Session(Input):
    """Wraps the person's input. While the arms are not theirs, the input sees them stopped, and so must engage afresh.

    `say` answers a press. `on_reconnect` is called once the arms are back, and `on_reset` with each new scene's seed.
    """

    operated = True

    def __init__(
        self,
        source: Input,
        arms: Arms,
        seed: int,
        say: Callable[[str], None],
        on_reconnect: Callable[[], None],
        on_reset: Callable[[int], None],
        takeover: "Takeover | None" = None,
    ) -> None:
        self._source, self._arms, self._seed, self._takeover = source, arms, seed, takeover
        self._say, self._on_reconnect, self._on_reset = say, on_reconnect, on_reset
        self._routes = Routes(arms.rig, list(arms.configs))
        self.trip: HomeTrip | None = None
        self.scenes = 0  # Resets so far.
        self._home_held = self._resetting = self._reconnecting = self._driving = False
        self._question, self._asked_s = "", -math.inf

    @property
    def busy(self) -> str:
        """Why the arms are not the operator's now."""
        if self._arms.trouble or self._reconnecting:
            return "the arm has a fault"
        if self.trip:
            return "the arm is going home" if self.trip.confirmed else "the question about homing is open"
        return "the scene is being reset" if self._resetting else ""

    def advice(self) -> str:
        if self._reconnecting:
            return "Wait: reconnecting, and checking the arm"
        if self._arms.unchecked:
            return "Remove the cause. Then press Enter at the computer to clear it and reconnect"
        if self._arms.trouble:
            return "Wait for the arm to answer, or press Enter at the computer to reconnect"
        if self.trip and self.trip.held:
            return "Going home. Keep the stick pressed; let go to stop"
        if self.trip and self.trip.confirmed:
            return "Going home. X stops"
        if self.trip:
            return "Press Enter to go to the start pose, or X to stay" if self.trip.homing else "Checking the way home"
        if self._takeover:
            return self._takeover.advice()
        return "" if self._driving else f"To move, {self._source.how_to_engage()}"

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        busy = self.busy
        if busy and self._takeover:
            self._takeover.take_back()
        requests = self._source.poll(with_arms_stopped(tick) if busy else tick)
        if requests is None or not busy:
            return requests
        if self.trip and (homeward := self._poll_trip(self.trip, tick)) is not None:
            return homeward
        return {name: Request(engaged=False, fault=busy) for name in tick.arms}

    def _poll_trip(self, trip: HomeTrip, tick: Tick) -> Mapping[str, Request] | None:
        try:
            if self._arms.trouble:
                raise RunError("the arm has a fault")
            if trip.held and not self._source.home_held:
                raise RunError("the stick was let go")
            if (requests := trip.poll(tick)) is not None:
                return requests
            self._end_trip("At the start pose" if trip.homing and trip.homing.paths_m else "Already at the start pose")
        except RunError as error:
            self._end_trip(f"Not at the start pose: {error}")
        return None

    def _end_trip(self, outcome: str) -> None:
        self.trip = None
        self._arms.stop(StopKind.RELEASED, "homing ended")
        self._say(outcome)

    def act(self, cycle: Cycle, recording: bool) -> None:
        """Does what the cycle's presses ask for. It comes after the cycle's commands, so it may take time."""
        self._driving = any(arm.state.output_on for arm in cycle.arms.values())
        pressed, self._home_held = self._source.home_held and not self._home_held, self._source.home_held
        if self._resetting:
            self._reset_scene()
        if Event.STOP in cycle.events and self._takeover:
            self._takeover.take_back()
        if self._reconnecting:
            self._reconnecting = False
            if self._open_question() == self._question:  # Otherwise there is news that the operator has not seen.
                self._reconnect()
        elif Event.STOP in cycle.events:
            if self.trip:
                self._end_trip("Not at the start pose: you stopped the move")
        elif Event.HAND_OVER in cycle.events or (pressed and recording and self._takeover):
            self._hand_over()
        elif pressed or Event.HOME in cycle.events:
            self._go_home(pressed, recording)
        elif self._is_confirmed(cycle):
            if self.trip and not self._arms.trouble:
                self.trip.confirmed = True
            else:
                self._reconnecting = True  # In the next cycle, once the operator has been told.

    def _open_question(self) -> str:
        """What Enter would answer. The words for a silence change as it lasts, so they are left out."""
        if self._arms.trouble:
            return self._arms.unchecked or "The arm does not answer"
        asking = self.trip.homing if self.trip and not self.trip.confirmed else None
        return "\n".join(asking.describe()) if asking else ""

    def _is_confirmed(self, cycle: Cycle) -> bool:
        if (question := self._open_question()) != self._question:
            if question:
                log.warning("%s\n%s", question, self.advice())
            self._question, self._asked_s = question, cycle.now_s
        if Event.CONFIRM not in cycle.events:
            return False
        if not question:
            if self.busy or not self._source.uses_enter:
                self._say("There is nothing to confirm")
            return False
        has_read, self._asked_s = cycle.now_s - self._asked_s >= READING_S, cycle.now_s
        if not has_read:
            self._say("That Enter came too soon to be an answer. Press it again")
        return has_read

    def _hand_over(self) -> None:
        if self._takeover and not self.busy:
            self._takeover.hand_over()
        else:
            self._say(f"The policy did not start: {self.busy or 'this run has no --policy'}")

    def _go_home(self, held: bool, recording: bool) -> None:
        if recording:
            self._say("End the take before you go home")
        elif self.busy:
            self._say(f"Homing did not start: {self.busy}")
        elif held and self._driving:
            self._say("Release the grip before you go home")
        else:
            self._arms.stop(StopKind.RELEASED, "homing")
            self.trip = HomeTrip(self._plan, held)

    def _plan(self, views: Mapping[str, ArmView]) -> Homing:
        return Homing(self._arms.rig, self._routes, views, joint_speed_deg_s(self._arms.hardware))

    def next_scene(self) -> None:
        """Stops the arms now, and resets the task's scene after the next cycle, which then has no target."""
        self._arms.stop(StopKind.RELEASED, "the scene was reset")
        self._resetting = True

    def _reset_scene(self) -> None:
        self._resetting, self.scenes = False, self.scenes + 1
        self._arms.reset_scene(np.random.default_rng(self._seed + self.scenes))
        self._source.scene_was_reset()
        self._on_reset(self._seed + self.scenes)

    def _reconnect(self) -> None:
        try:
            self._arms.reconnect()
        except ArmError:  # Its cause is the next question.
            self._say("The arm is not ready yet")
        else:
            self._routes = Routes(self._arms.rig, list(self._arms.configs))
            self._on_reconnect()
            self._say("Reconnected, and every check passed")
        self._question = ""
