"""Plays a scenario with the faults that its steps stage."""

import signal
from collections.abc import Callable, Mapping
from typing import cast, get_args

import numpy as np

from assets.base.schema import Array
from envs.sim.world import ArmFault
from twin.control.cycle import Ahead, ArmView, Request, Tick
from twin.control.solver import Solution, SolveError, Solver
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario


class _FailingSolver(Solver):
    def __init__(self, solver: Solver, failing: Callable[[], bool]) -> None:
        self._solver, self._failing = solver, failing
        self.max_steps, self.from_measured = solver.max_steps, solver.from_measured

    def reset(self, joints_rad: Array) -> None:
        self._solver.reset(joints_rad)

    def bounds_rad(self, joints_rad: Array) -> Array | None:
        return self._solver.bounds_rad(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        return self._spoilt(self._solver.solve(target_pose, arms))

    def solve_ahead(self, target_pose: Array, ahead: Ahead, arms: Mapping[str, ArmView]) -> Solution:
        return self._spoilt(self._solver.solve_ahead(target_pose, ahead, arms))

    def _spoilt(self, solution: Solution) -> Solution:
        if self._failing():
            raise SolveError("staged by the scenario")
        return solution


class StagedScenario(ScenarioInput):
    """It plays on after a stop, so that the trace shows what follows. `strike` sets a simulated arm's fault."""

    def __init__(
        self, scenarios: Mapping[str, Scenario], dt_s: float, strike: Callable[[ArmFault | None], None], preview: bool
    ) -> None:
        super().__init__(scenarios, preview)
        self._cues, self._dt_s, self._strike = next(iter(scenarios.values())).cues, dt_s, strike
        self._index = 0
        self._stage_arm_fault(0)

    def staged(self, solver: Solver) -> Solver:
        """The solver to run this scenario with."""
        return _FailingSolver(solver, lambda: "solver_failure" in self._active(self._index))

    def _active(self, index: int) -> dict[str, int]:
        return {cue.kind: cue.first for cue in self._cues if cue.first <= index <= cue.last}

    def _stage_arm_fault(self, index: int) -> None:
        fault = next((kind for kind in self._active(index) if kind in get_args(ArmFault)), None)
        self._strike(cast("ArmFault | None", fault))

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self.is_over(tick):
            return None
        self._index, requests, active = tick.index, self.requests(tick.index), self._active(tick.index)
        self._stage_arm_fault(tick.index + 1)
        if "exception" in active:
            raise RuntimeError("staged by the scenario")
        for kind, number in (("interrupt", signal.SIGINT), ("terminate", signal.SIGTERM)):
            if kind in active:
                signal.raise_signal(number)
        for name, request in requests.items():
            request.engaged = not active.keys() & {"grip_release", "engage"}
            if "stale_input" in active:
                request.pose = self.requests(max(active["stale_input"] - 1, 0))[name].pose
                request.ahead = None
                request.age_s = (tick.index - active["stale_input"] + 1) * self._dt_s
            if "bad_quaternion" in active and request.pose is not None:
                request.pose = np.append(request.pose[:3], np.zeros(4))
        return requests
