"""The input behind `twin.connect`: each arm does the moves that other threads hand in, one after another."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from assets.base.errors import RunError
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.inputs.arrival import PATIENCE_S
from twin.inputs.moves import Move

HOLD_S = 1.0  # An arm stays engaged this long after a move, so that the next follows without a stop.


@dataclass
class _Job:
    move: Move
    done: Future[None] = field(default_factory=Future)
    due_s: float | None = None  # When its turn came.
    engaged: bool = False


class Mover(Input):
    source = "scripted"

    def __init__(self, names: Iterable[str]) -> None:
        self._jobs = {name: deque[_Job]() for name in names}
        self._holds: dict[str, tuple[Request, float]] = {}  # Each with the time that it ends.
        self._lock = threading.RLock()
        self._refusal: BaseException | None = None
        self.latest: Mapping[str, ArmView] = {}

    @property
    def busy(self) -> bool:
        return any(self._jobs.values())

    def submit(self, name: str, move: Move) -> Future[None]:
        with self._lock:
            if self._refusal:
                raise self._refusal
            self._jobs[name].append(job := _Job(move))
        return job.done

    def cancel(self, error: BaseException, for_good: bool) -> None:
        """Fails every move with this error; `for_good`, also all that come later."""
        with self._lock:
            self._refusal = self._refusal or (error if for_good else None)
            for name in self._jobs:
                self._fail(name, error)

    def _fail(self, name: str, error: BaseException) -> None:
        self._holds.pop(name, None)
        while self._jobs[name]:
            self._jobs[name].popleft().done.set_exception(error)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        requests, self.latest = {}, tick.arms
        with self._lock:
            for name, arm in tick.arms.items():
                try:
                    requests[name] = self._request(name, arm, tick.t_s)
                except RunError as error:
                    self._fail(name, RunError(f"the {name} arm's move failed: {error}"))
        return requests

    def _request(self, name: str, arm: ArmView, t_s: float) -> Request:
        jobs = self._jobs[name]
        if not jobs:
            hold, until_s = self._holds.get(name, (Request(False), -math.inf))
            return hold if arm.state.output_on and t_s < until_s else Request(False)
        job = jobs[0]
        job.due_s = t_s if job.due_s is None else job.due_s
        if job.engaged and arm.stop:
            raise RunError(arm.stop.reason)
        if arm.state in (State.WAITING, State.STOPPED) or arm.coasting:
            # A move must not begin long after it was asked for.
            if t_s - job.due_s > PATIENCE_S:
                raise RunError(arm.stop.reason if arm.stop and not arm.coasting else "the arm does not come to rest")
            return Request(False)
        job.engaged, request = True, job.move.request(t_s, arm)
        if request is None:
            request = Request(True, joints_rad=arm.command_rad)
            self._holds[name] = request, t_s + HOLD_S
            jobs.popleft().done.set_result(None)
        return request
