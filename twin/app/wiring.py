"""From a run's options to its arms, input, solvers and observers."""

import contextlib
import math
import sys
import threading
import webbrowser
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from assets.base.errors import InputError
from assets.base.user_code import build, name_of
from assets.rig import Rig
from envs.arms import Arms
from envs.sim.photographer import Photographer
from envs.sim.world import ArmFault
from envs.tasks.table import TaskChoice
from twin.app import preflight
from twin.app.desk import Desk
from twin.app.options import RunOptions
from twin.app.replay import load_for_replay, reset_simulation
from twin.app.session import Session
from twin.app.status import Status
from twin.app.trace import Trace
from twin.cameras.cameras import Cameras, open_cameras
from twin.control.cycle import Input, Observer
from twin.control.events import Event, no_keys
from twin.control.loop import Loop
from twin.inputs.scenario import ScenarioInput
from twin.inputs.setup import InputSetup
from twin.inputs.staging import StagedScenario
from twin.inputs.table import INPUTS, InputChoice
from twin.scenario.loader import Scenario
from twin.solvers.table import SolverChoice, make_solvers
from twin.view.messages import Gizmos, Page
from twin.view.observer import View

if TYPE_CHECKING:
    from twin.record.recorder import Recorder

_CANNOT_TAKE_OVER = ("scenario", "picker", "gello", "gizmo", "remote")  # They have no grip to let go of.


@dataclass(frozen=True)
class OwnParts:
    """A Python caller's objects, which take the place of the options of the same names."""

    input: InputChoice | None = None
    solver: SolverChoice | None = None
    task: TaskChoice | None = None


class Wired(NamedTuple):
    loop: Loop
    approach: Input | None  # The move to the start, which comes first.
    source: Input
    observers: list[Observer]  # Of the source's cycles alone.
    recorder: "Recorder | None" = None
    view: View | None = None
    cameras: Cameras | None = None


def _in_lockstep(options: RunOptions, rig: Rig) -> bool:
    return options.backend == "sim" and options.input == "policy" and rig.policy.delay_s is not None


def complete(options: RunOptions, rig: Rig, own: OwnParts) -> RunOptions:
    """Fills in what the options imply, and refuses those that contradict each other."""
    options = replace(
        options,
        input=name_of(own.input) if own.input else options.input,
        solver=name_of(own.solver or options.solver or rig.solver),
        view=options.view or options.open_view,
    )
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
        (options.replay and options.input != "scenario", "--replay: needs a --scenario"),
        (options.preview and options.input != "scenario", "--preview: needs a --scenario"),
        (
            options.policy and options.input in _CANNOT_TAKE_OVER,
            "--policy: needs --input policy, xr, webxr or keyboard",
        ),
        (
            options.api is not None and options.input in ("webxr", "remote"),
            f"--api: --input {options.input} serves the API itself; give its address with --device",
        ),
        (simulated and options.host, "--host: is for a real arm; add --backend realman or franky"),
        (not simulated and options.input in ("gizmo", "picker"), f"--input {options.input}: needs --backend sim"),
        (options.duration is not None and not 0 < options.duration < math.inf, "--duration: give seconds above 0"),
        (options.seed < 0, "--seed: give a number from 0 up"),
    ):
        if wrong:
            raise InputError(message)
    has_cameras = bool(rig.policy.image_keys) or any(camera.enabled for camera in rig.cameras.values())
    needs_stream = options.record or options.view or not _in_lockstep(options, rig)
    return replace(
        options,
        view=options.view or options.input == "gizmo",
        cameras=options.cameras or bool(options.policy and has_cameras and needs_stream),
        task=options.task or ("tomato" if options.input == "picker" else None),
    )


def load_scenarios(options: RunOptions, rig: Rig) -> dict[str, Scenario]:
    arms = rig.select(options.arm) if options.input == "scenario" else {}
    found = {arm: load_for_replay(options, rig, arm) for arm in arms}
    if not found:
        options.refuse_unused(f"--input {options.input}")
    for scenario in found.values():
        if idle := sorted(scenario.addressed - set(arms)):
            raise InputError(
                f"{scenario.path}: steps: some are for the {idle[0]} arm, which is not driven; add --arm both"
            )
    read = [Path(rig.source), *(path for each in found.values() for path in (each.path, each.motion_path) if path)]
    if options.trace and options.trace.resolve() in map(Path.resolve, read):
        raise InputError(f"{options.trace}: --trace: would overwrite a file of this run; choose another")
    return found


def open_arms(options: RunOptions, rig: Rig, own: OwnParts) -> Arms:
    ends_by_itself = options.input in ("scenario", "picker") or (options.duration and _in_lockstep(options, rig))
    wall_clock = options.realtime or options.view or options.api is not None or not ends_by_itself
    return Arms(options.backend, options.arm, rig, options.servo, options.host, wall_clock, own.task)


def _player(scenarios: Mapping[str, Scenario], arms: Arms, preview: bool) -> ScenarioInput:
    first, world = next(iter(scenarios.values())), arms.world
    if not first.cues:
        return ScenarioInput(scenarios, preview)
    if world is None:
        raise InputError(f"{first.path}: steps: faults are staged in simulation only; use --backend sim")

    def strike(fault: ArmFault | None) -> None:
        """The first arm, so that with two the other shows that it stops as well."""
        next(iter(world.arms.values())).fault = fault

    return StagedScenario(scenarios, arms.rig.dt_s, strike, preview)


def _confirm(options: RunOptions, arms: Arms, source: Input) -> None:
    """Asks unless a person drives the arm in a place that they described themselves."""
    if options.policy or not (source.operated and preflight.is_described(arms)):
        scenario = options.scenario or arms.rig.demo
        subjects = {"scenario": f"The scenario {scenario}", "policy": f"The policy at {options.policy}"}
        subject = subjects.get("policy" if options.policy else str(options.input), f"The {options.input} input")
        preflight.confirm_motion(subject, arms, options.yes)


def wire(
    options: RunOptions,
    own: OwnParts,
    arms: Arms,
    scenarios: Mapping[str, Scenario],
    desk: Desk,
    closing: contextlib.ExitStack,
    lasting: contextlib.ExitStack,
) -> Wired:
    """Everything that can be refused is opened before a real arm is connected. `lasting` closes after `closing`."""

    def opened[Closable: Observer | Input](part: Closable, stack: contextlib.ExitStack = closing) -> Closable:
        stack.callback(part.close)
        return part

    rig, events = arms.rig, SimpleQueue[Event]()
    solvers = make_solvers(arms, own.solver or options.solver)
    player = _player(scenarios, arms, options.preview) if scenarios else None
    if not arms.hardware:
        reset_simulation(arms, scenarios, options.seed, own.task)

    cameras = opened(open_cameras(arms), lasting) if options.cameras else None
    rings = cameras.rings if cameras else {}
    operated = options.input not in ("scenario", "policy", "picker")  # Of a user's input, it is not known yet.
    shared = operated and bool(options.policy)
    page = Page(str(options.input), options.view_port, bool(options.record), options.input == "gizmo", operated, shared)
    view = opened(View(arms, page, events, desk.board, rings), lasting) if options.view else None
    if view and options.open_view:
        # In a thread, because some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[view.url], daemon=True).start()
    task = arms.world.task if arms.world else None
    prompt = options.prompt or (task.prompt if task else "")
    setup = InputSetup(
        rig=rig,
        arms=MappingProxyType(arms.configs),
        hardware=arms.hardware,
        device=options.device,
        policy=options.policy,
        prompt=prompt,
        yes=options.yes,
        events=events,
        rings=rings,
        gizmos=view.gizmos if view else Gizmos(),
        board=desk.board,
        seed=options.seed,
    )
    if task:
        setup = replace(setup, script=task.script)
    if arms.world and _in_lockstep(options, rig):
        photographer = Photographer(arms.world, rig, list(arms.configs)[-1])
        closing.callback(photographer.close)
        setup = replace(setup, snapshot=photographer.pictures)
    source: Input = opened(player or build("--input", own.input or options.input, INPUTS, Input, setup))
    takeover = None
    if shared:
        from twin.inputs.policy.input import open_policy
        from twin.inputs.policy.takeover import Takeover

        if not source.operated:
            raise InputError("--policy: only an input that a person drives can take over from it")
        source = takeover = Takeover(source, opened(open_policy(setup)), setup, desk.say)
    observers: list[Observer] = [cameras] if cameras else []
    api = None
    if options.api is not None:
        from twin.inputs.remote.api import ApiObserver

        api = opened(ApiObserver(setup, options.api))
    closing.callback(desk.conclude)  # After the recorder has closed, and while the input can still show it.
    recorder = None
    if options.record:
        from twin.record.recorder import open_recorder  # HDF5 takes a tenth of a second to load.

        names = str(options.input), name_of(own.task) if task else None
        recorder = opened(open_recorder(options.record, arms, rings, source, prompt, *names, options.seed))
    desk.recorder, desk.take_button = recorder, source.take_button
    if arms.pacer or source.operated:
        observers.append(desk)
    elif recorder:
        observers.append(recorder)
    if options.trace:
        observers.append(opened(Trace(options.trace, max(len(each.robot.joints) for each in arms.configs.values()))))
    if cameras:
        cameras.await_frames()

    if arms.hardware:
        preflight.check_first_poses(rig, scenarios)
        _confirm(options, arms, source)
        arms.reset()
    if arms.rig is not rig:  # An arm has another flange, or one that is not driven was found somewhere else.
        solvers = make_solvers(arms, own.solver or options.solver)
        if recorder:
            recorder.rig_was_found(arms.rig)
        if scenarios:
            scenarios = load_scenarios(options, arms.rig)
            preflight.check_first_poses(arms.rig, scenarios)
            source = _player(scenarios, arms, options.preview)
    if isinstance(player, StagedScenario):
        solvers = {name: player.staged(solver) for name, solver in solvers.items()}
    approach = None
    if arms.hardware and scenarios:
        approach = preflight.ask_for_approach(arms, scenarios, options.move_to_start, options.yes)
    status = opened(Status(desk.board)) if sys.stderr.isatty() else None
    loop = Loop(
        arms, solvers, events, [each for each in (view, status, api) if each], view.read_keys if view else no_keys
    )
    if source.operated:
        source = desk.session = Session(
            source,
            arms,
            options.seed,
            desk.say,
            on_reconnect=lambda: loop.use(make_solvers(arms, own.solver or options.solver)),
            on_reset=recorder.scene_was_reset if recorder else lambda seed: None,
            takeover=takeover,
        )
    return Wired(loop, approach, source, observers, recorder, view, cameras)


def wire_replay(
    options: RunOptions, own: OwnParts, arms: Arms, scenarios: Mapping[str, Scenario], first: Wired, desk: Desk
) -> Wired:
    """A simulated scenario once more, for the view of its first run. Nothing is recorded or traced."""
    assert first.view
    reset_simulation(arms, scenarios, options.seed, own.task)
    player, solvers = _player(scenarios, arms, options.preview), make_solvers(arms, own.solver or options.solver)
    if isinstance(player, StagedScenario):
        solvers = {name: player.staged(solver) for name, solver in solvers.items()}
    loop = Loop(arms, solvers, first.view.events, [first.view], first.view.read_keys)
    return Wired(loop, None, player, [each for each in (first.cameras, desk) if each])
