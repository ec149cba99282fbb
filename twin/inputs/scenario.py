"""Plays scenarios, one row per cycle, and then waits for the tools to arrive."""

import math
from collections.abc import Mapping
from functools import partial

from assets.base.errors import RunError
from twin.control.cycle import Input, Request, State, Tick
from twin.inputs.arrival import PATIENCE_S, Progress, in_tolerances, within_tolerance
from twin.scenario.loader import Scenario


class ScenarioInput(Input):
    """It ends in the cycle after a stop. A tool that does not get to the last target is a `RunError`."""

    def __init__(self, scenarios: Mapping[str, Scenario], preview: bool = False) -> None:
        self._preview = preview
        self._motions = {name: scenario.motion for name, scenario in scenarios.items()}
        self.source = "scripted" if next(iter(self._motions.values())).source == "scripted" else "replay"
        self.cycles = max(len(motion.poses) for motion in self._motions.values())
        self._progress = {name: Progress() for name in scenarios}
        self._stopped = False

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self._stopped or self.is_over(tick):
            return None
        self._stopped = any(arm.state is State.STOPPED for arm in tick.arms.values())
        return self.requests(tick.index)

    def requests(self, index: int) -> dict[str, Request]:
        requests = {}
        for name, motion in self._motions.items():
            row = min(index, len(motion.poses) - 1)
            opening = math.nan if motion.gripper is None else float(motion.gripper[row])
            requests[name] = Request(
                engaged=True,
                pose=motion.poses[row],
                joints_rad=None if motion.joints_rad is None else motion.joints_rad[row],
                gripper=None if math.isnan(opening) else opening,
                # Joints are always played ahead: they say where the arm was, and a lagging arm must be there on time.
                ahead=partial(motion.ahead, row) if self._preview or motion.joints_rad is not None else None,
            )
        return requests

    def is_over(self, tick: Tick) -> bool:
        if tick.index < self.cycles:
            return False
        stalled, shortfalls = [], []
        for name, arm in tick.arms.items():
            if arm.state.output_on and arm.error and not within_tolerance(arm.error):
                progress = self._progress[name]
                stalled.append(progress.idle_s(tick.t_s, in_tolerances(arm.error), arm) > PATIENCE_S)
                shortfalls.append(f"the {name} arm ended {arm.error} from the last target ({progress.cause})")
        if stalled and all(stalled):
            raise RunError(", and ".join(shortfalls))
        return not stalled
