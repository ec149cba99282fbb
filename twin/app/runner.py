"""Wires a run together from its options, and makes sure that it ends with the arms stopped."""

import contextlib
import gc
import importlib
import logging
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assets.base.errors import InputError, RunError, refuse
from assets.rig import Rig
from assets.rig_file import load_rig
from envs.env import ArmEnv
from twin.app.needs import unmet
from twin.app.options import RunOptions
from twin.app.session import Session
from twin.app.status import Status, logging_aside
from twin.app.summary import Summary, Tally
from twin.app.trace import Trace
from twin.control.core import Core
from twin.control.cycle import Event, Input, Observer, State
from twin.control.loop import STOP_REQUESTED, cycles
from twin.control.supervisor import RELEASED
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import Scenario, load_scenario
from twin.shell.promptness import shorten_time_slice
from twin.shell.terminal import Signals, key_reader
from twin.solvers import make_solver

INPUT_MODULES = {
    **{name: f"twin.inputs.{name}" for name in ("keyboard", "gizmo", "picker")},
    **{name: f"twin.inputs.hand.{name}" for name in ("xr", "webxr")},
    **{name: f"twin.inputs.{name}.input" for name in ("gello", "policy")},
}

_log = logging.getLogger("twin")


def _complete(options: RunOptions, rig: Rig) -> RunOptions:
    """Fills in what the options imply, and refuses those that contradict each other."""
    simulated = options.backend == "sim"
    if options.input is None:
        if options.policy:
            options = replace(options, input="policy")
        elif options.scenario is not None:
            options = replace(options, input="scenario" if simulated else None)
        else:
            options = replace(options, input=("gizmo" if options.view else "scenario") if simulated else "xr")
    for wrong, message in (
        (options.input is None, "--scenario: would move a real arm by itself; add --input scenario"),
        (options.scenario is not None and options.input != "scenario", "--scenario: needs --input scenario"),
        (options.policy and options.input != "policy", "--policy: needs --input policy"),
        (simulated and options.host, "--host: is for a real arm; add --backend realman or franky"),
        (not simulated and options.input in ("gizmo", "picker"), f"--input {options.input}: needs --backend sim"),
        (options.duration is not None and not 0 < options.duration < math.inf, "--duration: give seconds above 0"),
        (options.seed < 0, "--seed: give a number from 0 up"),
    ):
        if wrong:
            raise InputError(message)
    has_cameras = bool(rig.policy.image_keys) or any(camera.enabled for camera in rig.cameras.values())
    return replace(
        options,
        view=options.view or options.input == "gizmo",
        cameras=options.cameras or (options.input == "policy" and has_cameras),
        task=options.task or ("tomato" if options.input == "picker" else None),
    )


def _load_scenarios(options: RunOptions, rig: Rig) -> dict[str, Scenario]:
    arms = rig.select(options.arm) if options.input == "scenario" else {}
    found = {arm: load_scenario(options.scenario or rig.demo, rig, arm, options.frame) for arm in arms}
    read = [Path(rig.source), *(path for each in found.values() for path in (each.path, each.motion_path) if path)]
    if options.trace and options.trace.resolve() in map(Path.resolve, read):
        raise InputError(f"{options.trace}: --trace: would overwrite a file of this run; choose another")
    return found


class _Run:
    def __init__(self, options: RunOptions, rig: Rig, scenarios: Mapping[str, Scenario]) -> None:
        self.options, self._scenarios = options, scenarios
        wall_clock = options.realtime or options.view or options.input not in ("scenario", "picker")
        self.env = ArmEnv(options.backend, options.arm, rig, options.servo, options.host, wall_clock, options.task)
        self.session = Session(options, rig, self.env.configs, self.env, self.env.pacer is not None)
        self.tally = Tally(self.env)
        self.ended_by, self.exit_code, self.wall_s = "", 0, 0.0

    def open(self, closing: contextlib.ExitStack, extra: Sequence[Observer]) -> tuple[Core, Input, list[Observer]]:
        """Everything that can be refused is opened before a real arm is connected."""
        options, session, env = self.options, self.session, self.env
        solvers = {name: make_solver(options.solver, env, name) for name in env.configs}
        start_rad = {name: scenario.start_rad for name, scenario in self._scenarios.items()}
        source: Input | None = None
        if self._scenarios:
            source = player = ScenarioInput(self._scenarios, env)
            solvers = {name: player.staged(solver) for name, solver in solvers.items()}
        if not env.hardware:
            env.reset(seed=options.seed, options={"start_rad": start_rad})

        def opened(observer: Observer) -> Observer:
            closing.callback(observer.close)
            return observer

        cameras = importlib.import_module("twin.cameras").open_cameras(session) if options.cameras else None
        if cameras:
            opened(cameras)
            session.rings = cameras.rings
        if options.view:
            session.view = opened(importlib.import_module("twin.view").open_view(session))
        source = source or importlib.import_module(INPUT_MODULES[str(options.input)]).open_input(session)
        closing.callback(source.close)
        recorder = options.record and opened(importlib.import_module("twin.record").open_recorder(session, source))
        joint_count = max(len(config.robot.joints) for config in env.configs.values())
        trace = options.trace and opened(Trace(options.trace, joint_count))
        core = Core(env, solvers)
        if cameras:
            cameras.await_frames()
        if env.hardware:
            from twin.app import preflight

            preflight.check_first_poses(session.rig, self._scenarios)
            preflight.confirm_run(session)
            env.reset()
            for name, scenario in self._scenarios.items():
                start_rad[name] = scenario.start_near(env.configs[name], env.states[name].measured_rad)
            if start_rad:
                preflight.reach_start(session, start_rad)
        status = opened(Status()) if sys.stderr.isatty() else None
        observers = (cameras, recorder, trace, session.view, self.tally, status, *extra)
        return core, source, [observer for observer in observers if observer]

    def take_over(self, closing: contextlib.ExitStack) -> Callable[[], str]:
        """On the wall clock, keeps terminal, collector and other programs from delaying a cycle. Gives the keys."""
        if not self.env.pacer:
            return str
        closing.enter_context(logging_aside())
        # A full collection of everything that was imported would take several cycles.
        gc.freeze()
        closing.callback(gc.unfreeze)
        shorten_time_slice()
        self.env.pacer.restart()
        return closing.enter_context(key_reader())

    def loop(
        self, core: Core, source: Input, observers: Sequence[Observer], read_keys: Callable[[], str], signals: Signals
    ) -> None:
        env, started_s = self.env, time.perf_counter()
        last_index = math.inf if self.options.duration is None else self.options.duration * env.rig.rate_hz - 1
        signals.defer()
        for cycle in cycles(core, source, self.session.events, read_keys):
            for observer in observers:
                observer.observe(cycle)
            self.wall_s = time.perf_counter() - started_s
            if signals.received:
                return self.end(signals.received, failed=not source.operated)
            if env.hardware and env.fault:
                return self.end(env.fault, failed=True)
            if Event.STOP in cycle.events and not source.operated:
                return self.end(STOP_REQUESTED, failed=True)
            if cycle.index >= last_index:
                source.finished = True
        for name, view in core.views().items():
            self.tally.arms[name].reached(view.tcp_pose)
        stopped = [arm.supervisor.stop_reason for arm in core.arms.values() if arm.supervisor.state is State.STOPPED]
        faults = [reason for reason in (*stopped, env.fault) if reason not in ("", RELEASED)]
        timed_out = self.tally.cycles > last_index
        if faults and not (timed_out and source.operated and not env.fault):
            return self.end(faults[0], failed=True)
        return self.end("the set duration" if timed_out else f"the end of the {self.options.input}", failed=False)

    def end(self, reason: str, failed: bool) -> None:
        """The first reason stands, unless a later one is the first failure."""
        if not self.ended_by or (failed and not self.exit_code):
            self.ended_by, self.exit_code = reason, int(failed)
        self.env.stop(reason)

    def summary(self) -> Summary:
        options, env, tally = self.options, self.env, self.tally
        task = env.world.task if env.world else None
        return Summary(
            *(self.exit_code, self.ended_by, options.backend, str(options.input), options.solver, env.rig.source),
            *(tally.cycles, tally.cycles / env.rig.rate_hz, self.wall_s, tally.late_cycles),
            arms={name: arm.summary() for name, arm in tally.arms.items()},
            stops=env.stops,
            success=None if task is None else task.success,
        )


def run(options: RunOptions, rig: Rig | None = None, observers: Sequence[Observer] = ()) -> Summary:
    """All of `twin.run`. What goes wrong before the first cycle is raised; after that it is in the summary."""
    rig = rig or load_rig(options.rig)
    options = _complete(options, rig)
    refuse(unmet(options, rig))
    if (options.backend, options.input) == ("franky", "gello"):
        rig = importlib.import_module("hw.franky").for_leader(rig)
    current = _Run(options, rig, _load_scenarios(options, rig))
    started = False
    with Signals() as signals:
        try:
            with contextlib.ExitStack() as closing:
                try:
                    parts = current.open(closing, observers)
                    started = True
                    current.loop(*parts, current.take_over(closing), signals)
                except Exception as error:
                    current.end(str(error) if isinstance(error, RunError | InputError) else repr(error), failed=True)
                    raise
                finally:
                    signals.defer()
                    current.env.close(signals.received or "shutdown")
        except Exception as error:
            if not started:
                raise
            _log.error("error: %s", error, exc_info=not isinstance(error, RunError | InputError))
            current.end(str(error), failed=True)
    return current.summary()
