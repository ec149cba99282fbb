"""The one control loop. A run, a move to the start, a calibration, `TcpControl` and a user's script all pass here."""

import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from queue import SimpleQueue
from types import MappingProxyType

from assets.base.errors import InputError, RunError
from assets.base.schema import read_only
from envs.arms import Arms, Command
from envs.safety.causes import Stop, StopKind
from twin.control.controller import ArmController
from twin.control.cycle import ArmCycle, ArmView, Cycle, Input, Observer, Request, TaskView, Tick
from twin.control.events import Event, key_events, no_keys
from twin.control.solver import Solver
from twin.control.supervisor import Supervisor

STOP_REQUESTED = "stop requested by the operator"
_NOT_ENGAGED = Request(engaged=False)
_log = logging.getLogger("twin")


class Loop:
    """Any thread may put into `events`. `observers` see every cycle, whichever input drives it."""

    def __init__(
        self,
        arms: Arms,
        solvers: Mapping[str, Solver],
        events: SimpleQueue[Event] | None = None,
        observers: Sequence[Observer] = (),
        read_keys: Callable[[], str] = no_keys,
    ) -> None:
        self.arms, self.read_keys, self._observers = arms, read_keys, observers
        self.events = SimpleQueue[Event]() if events is None else events
        self._supervisors = {
            name: Supervisor(name, arms.rig.command_timeout_s, arms.latch, partial(arms.stop, arms=[name]))
            for name in arms.configs
        }
        self.use(solvers)
        self._told: dict[str, Stop | None] = {}

    def use(self, solvers: Mapping[str, Solver]) -> None:
        """Only while no arm is engaged."""
        self._controllers = {name: ArmController(name, self.arms, solvers[name]) for name in self.arms.configs}

    def run(self, source: Input, observers: Sequence[Observer] = ()) -> Iterator[Cycle]:
        """Cycles until the input ends. These `observers` see its cycles alone."""
        for index in itertools.count():
            cycle = self.step(source, index, observers)
            if cycle is None:
                return
            yield cycle

    def step(self, source: Input, index: int, observers: Sequence[Observer] = ()) -> Cycle | None:
        """One cycle, or None if the input has ended. An error in anyone's code stops the arms before it passes on."""
        try:
            return self._cycle(source, index, observers)
        except BaseException as error:
            self.arms.stop(StopKind.ENDED, why(error))
            raise

    def _cycle(self, source: Input, index: int, observers: Sequence[Observer]) -> Cycle | None:
        arms = self.arms

        # Read.
        t_s, started_s = index / arms.rig.rate_hz, arms.clock()
        tick = Tick(index, t_s, started_s if arms.pacer else t_s, self.views(), self.read_keys(), self._task())
        requests = source.poll(tick)
        events = key_events(tick.keys) + [self.events.get() for _ in range(self.events.qsize())]
        if requests is None:
            for event in events:  # They are for the input that follows, a stop above all.
                self.events.put(event)
            return None
        if not isinstance(requests, Mapping) or not requests.keys() <= tick.arms.keys():
            raise TypeError(
                f"{type(source).__name__}.poll must return a Request for each of {list(tick.arms)} that it drives, "
                f"by name, not {requests!r:.200}"
            )
        if Event.STOP in events:
            arms.stop(StopKind.REQUESTED, STOP_REQUESTED)

        # Decide.
        cycles, commands = {}, {}
        for name, view in tick.arms.items():
            request = requests.get(name, _NOT_ENGAGED)
            cycle = cycles[name] = ArmCycle(view.state, view.joints_rad, view.gripper, view.tcp_pose, error=view.error)
            cycle.healthy = view.healthy
            cycle.input_age_s, cycle.feedback_age_s = request.age_s, arms.states[name].feedback_age_s
            if self._supervisors[name].admit(request, view) and not arms.latch.holding(name):
                commands[name] = Command(self._controllers[name].follow(request, tick, cycle), request.gripper)

        # Guard and send.
        arms.send(commands)
        for name, cycle in cycles.items():
            self._controllers[name].conclude(cycle, arms.states[name])
            self._tell(name, cycle.stop)

        # Observe, while the period passes.
        whole = Cycle(
            index=index,
            t_s=t_s,
            now_s=tick.now_s,
            arms=cycles,
            events=tuple(events),
            sent_after_s=arms.clock() - started_s,
            world_qpos=arms.world.data.qpos.copy() if arms.world else None,
            late_cycles=arms.pacer.late_cycles if arms.pacer else 0,
        )
        for observer in (*self._observers, *observers):
            observer.observe(whole)
        arms.finish_cycle()
        return whole

    def views(self) -> Mapping[str, ArmView]:
        states = self.arms.states
        has_feedback = all(state.feedback for state in states.values())
        return MappingProxyType(
            {name: each.view(states[name], has_feedback) for name, each in self._controllers.items()}
        )

    def _task(self) -> TaskView | None:
        world = self.arms.world
        if world is None or world.task is None:
            return None
        poses = {name: read_only(world.body_pose(name)) for name in world.task.bodies}
        return TaskView(bool(world.task.success), MappingProxyType(poses))

    def _tell(self, name: str, stop: Stop | None) -> None:
        if stop and stop is not self._told.get(name) and stop.kind not in (StopKind.RELEASED, StopKind.ENDED):
            _log.warning("Stopped the %s arm: %s", name, stop)
        self._told[name] = stop


def why(error: BaseException) -> str:
    """Our own errors are sentences. Any other needs its type to be understood."""
    return str(error) if isinstance(error, RunError | InputError) else repr(error)
