"""Plays scenarios, one row per cycle, and stages their faults."""

import math
import signal
from collections.abc import Mapping
from typing import cast, get_args

import numpy as np

from assets.base.errors import InputError
from assets.base.schema import Array
from envs.arm_state import ArmState
from envs.env import ArmEnv
from envs.sim.world import ArmFault
from twin.control.cycle import Input, Request, State, Tick
from twin.scenario.loader import Scenario
from twin.solvers import SolveError, Solver


class _FailingSolver(Solver):
    """Fails while a scenario says so."""

    def __init__(self, solver: Solver) -> None:
        self._solver, self.failing = solver, False
        self.max_steps, self.from_measured = solver.max_steps, solver.from_measured

    def reset(self, joints_rad: Array) -> None:
        self._solver.reset(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        joints_rad = self._solver.solve(target_pose, arms)
        self.limiting = self._solver.limiting
        if self.failing:
            raise SolveError("staged by the scenario")
        return joints_rad


class ScenarioInput(Input):
    def __init__(self, scenarios: Mapping[str, Scenario], env: ArmEnv) -> None:
        self._scenarios, self._env = scenarios, env
        first = next(iter(scenarios.values()))
        if first.cues and env.hardware:
            raise InputError(f"{first.path}: steps: faults are staged in simulation only; use --backend sim")
        self.source = "scripted" if first.motion.source == "scripted" else "replay"
        self.cycles = max(len(scenario.motion.poses) for scenario in scenarios.values())
        self._cues, self._solvers = first.cues, list[_FailingSolver]()
        self._stage_arm_faults(0)

    def staged(self, solver: Solver) -> Solver:
        """The solver to run this scenario with."""
        if not any(cue.kind == "solver_failure" for cue in self._cues):
            return solver
        self._solvers.append(_FailingSolver(solver))
        return self._solvers[-1]

    def _active(self, index: int) -> dict[str, int]:
        return {cue.kind: cue.first for cue in self._cues if cue.first <= index <= cue.last}

    def _stage_arm_faults(self, index: int) -> None:
        """They strike the first arm, so that with two the other shows that it stops as well."""
        if self._cues and self._env.world is not None:
            fault = next((kind for kind in self._active(index) if kind in get_args(ArmFault)), None)
            next(iter(self._env.world.arms.values())).fault = cast("ArmFault | None", fault)

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        requests = {}
        for name, scenario in self._scenarios.items():
            motion = scenario.motion
            row = min(tick.index, len(motion.poses) - 1)
            opening = math.nan if motion.gripper is None else float(motion.gripper[row])
            requests[name] = Request(True, pose=motion.poses[row], gripper=None if math.isnan(opening) else opening)
        if self._cues:
            self._stage(tick, requests)
        # With staged faults it plays on, so that the trace shows what follows the stop.
        stopped = not self._cues and any(arm.state is State.STOPPED for arm in tick.arms.values())
        self.finished = stopped or tick.index + 1 >= self.cycles
        return requests

    def _stage(self, tick: Tick, requests: Mapping[str, Request]) -> None:
        active = self._active(tick.index)
        self._stage_arm_faults(tick.index + 1)
        for solver in self._solvers:
            solver.failing = "solver_failure" in active
        if "exception" in active:
            raise RuntimeError("staged by the scenario")
        for kind, number in (("interrupt", signal.SIGINT), ("terminate", signal.SIGTERM)):
            if kind in active:
                signal.raise_signal(number)
        for name, request in requests.items():
            request.engaged = not active.keys() & {"grip_release", "engage"}
            if "stale_input" in active:
                request.pose = self._scenarios[name].motion.poses[max(active["stale_input"] - 1, 0)]
                request.age_s = (tick.index - active["stale_input"] + 1) * self._env.rig.dt_s
            if "bad_quaternion" in active and request.pose is not None:
                request.pose = np.append(request.pose[:3], np.zeros(4))
