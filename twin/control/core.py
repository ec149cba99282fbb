"""Joins the arms' controllers to an env: requests in, guarded commands and slow stops out."""

import logging
import time
from collections.abc import Mapping

from envs.env import ArmEnv, Command
from twin.control.controller import ArmController
from twin.control.cycle import ArmCycle, ArmView, Request, State
from twin.control.supervisor import RELEASED
from twin.solvers import Solver, make_solver

_log = logging.getLogger("twin")


class Core:
    """A cycle is `views`, then `act`, then the env's `finish_cycle`."""

    def __init__(self, env: ArmEnv, solver: str | Mapping[str, Solver] = "predictive") -> None:
        self.env = env
        solvers = (
            solver if isinstance(solver, Mapping) else {name: make_solver(solver, env, name) for name in env.configs}
        )
        self.arms = {
            name: ArmController(name, env.rig, solvers[name], env.speed_scales[name], time.perf_counter)
            for name in env.configs
        }
        self._limiting = dict.fromkeys(self.arms, "")

    def views(self) -> dict[str, ArmView]:
        return {name: arm.view(self.env.states[name], self._limiting[name]) for name, arm in self.arms.items()}

    def act(
        self, t_s: float, views: Mapping[str, ArmView], requests: Mapping[str, Request], halt: str = ""
    ) -> dict[str, ArmCycle]:
        env, states = self.env, self.env.states
        # A fault of one arm stops both.
        halt = halt or next((f"{name} arm: {state.fault}" for name, state in states.items() if state.fault), "")
        cycles, commands = {}, {}
        for name, arm in self.arms.items():
            before, was_on = arm.supervisor.state, arm.supervisor.output_on
            cycle = cycles[name] = arm.step(t_s, requests[name], views[name], states, halt)
            if cycle.raw_target_rad is not None:
                commands[name] = Command(cycle.raw_target_rad, cycle.gripper_command)
                if not was_on:
                    env.resume(name)
            elif cycle.state is State.STOPPED and before is not State.STOPPED:
                env.stop(cycle.stop_reason, [name])
                if cycle.stop_reason != RELEASED:
                    _log.warning("Stopped the %s arm: %s", name, cycle.stop_reason.removeprefix(f"{name} arm: "))
        env.send(commands)
        for name, cycle in cycles.items():
            cycle.command_rad = states[name].sent_rad
            if cycle.command_rad is not None:
                guard = states[name].limiter.limiting
                cycle.limiting = guard if guard.startswith("collision") else cycle.limiting or guard
            self._limiting[name] = cycle.limiting
        return cycles
