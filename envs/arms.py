"""One or two arms, simulated or real, behind the guard and the stop latch. Every command to an arm passes here."""

import math
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.schema import Array
from assets.rig import Backend, Rig
from assets.rig_file import check_start, load_rig
from assets.servo import WORST_SERVO, Servo
from envs.arm_state import ArmState
from envs.hardware import HardwarePlant, open_plant, resolve_hosts
from envs.model.joint_limits import joint_limits, stricter
from envs.model.servo_model import behind_springs
from envs.plant import Pacer, Plant
from envs.safety.causes import Stop, StopKind
from envs.safety.guard import Guard, Guarded
from envs.safety.limits import JointLimiter
from envs.safety.stop_latch import StopLatch
from envs.sim.world import World
from envs.tasks.table import TaskChoice, make_task
from hw.arm import ArmError, SilenceError


class Command(NamedTuple):
    joints_rad: Array
    gripper: float | None = None  # 0 is closed, 1 is open; None leaves it.


class Arms:
    """After `reset`, a cycle is `send` and then `finish_cycle`. Making it connects nothing."""

    def __init__(
        self,
        backend: Backend = "sim",
        arm: str = "right",
        rig: Rig | str | Path | None = None,
        servo: Servo | str | None = None,
        host: str | None = None,
        realtime: bool = False,
        task: TaskChoice | None = None,
    ) -> None:
        if backend not in get_args(Backend):
            raise InputError(f"backend: '{backend}' is unknown; {suggest(backend, get_args(Backend))}")
        self.rig = rig if isinstance(rig, Rig) else load_rig(rig)
        self.configs, self.backend, self.hardware = self.rig.select(arm), backend, backend != "sim"
        self.hosts = resolve_hosts(self.rig, arm, host) if self.hardware else {}
        self.clock = time.monotonic
        self.pacer = Pacer(self.rig.dt_s) if realtime or self.hardware else None
        self.latch = StopLatch(lambda name: self.plant.arms[name].slow_stop())
        self._cycles, self._connected, self.closed = 0, list[str](), False

        self.speed_scales = {
            name: config.hardware_speed_scale if self.hardware else config.speed_scale or 1.0
            for name, config in self.configs.items()
        }
        self.limits = {name: joint_limits(config, self.speed_scales[name]) for name, config in self.configs.items()}
        self.states: dict[str, ArmState] = {}
        self.plant: Plant
        self.world: World | None = None
        self.servos: Mapping[str, Servo | None]  # What a controller may assume of each arm.
        if self.hardware:
            if servo or task:
                raise InputError("servo and task are for simulation; a real arm's calibration goes in the rig")
            self.servos = {name: config.servo for name, config in self.configs.items()}
            self._build_guard()
            self.plant = open_plant(backend, self.rig, self.hosts, self.stop)
        else:
            if host:
                raise InputError("host: is for a real arm; add the backend realman or franky")
            self.servos = servos = {name: config.simulated_servo(servo) for name, config in self.configs.items()}
            self.plant = self.world = World(self.rig, servos, make_task(task, self.rig, arm) if task else None)
            if self.world.task:
                self.rig = self.rig.with_boxes(self.world.task.obstacles)
            self._build_guard()

    def _build_guard(self) -> None:
        limiters = {}
        for name, config in self.configs.items():
            limiters[name] = JointLimiter(self.limits[name], self.rig.dt_s, math.radians(config.limits.max_lead_deg))
        # Until an arm is calibrated, the guard allows for the worst.
        servos = {name: servo or WORST_SERVO for name, servo in self.servos.items()}
        self._guard = Guard(self.rig, limiters, servos, self.speed_scales)
        for name, limiter in limiters.items():
            self.states.setdefault(name, ArmState(limiter)).limiter = limiter

    def trailing(self, name: str) -> Servo | None:
        """How this arm's joints trail their commands, if that is known: its servo, and any springs behind that."""
        servo, springs = self.servos[name], None if self.hardware else self.configs[name].robot.impedance
        return behind_springs(servo, springs) if servo and springs else servo

    @property
    def ready(self) -> bool:
        """Whether cycles may run."""
        return bool(self._connected) and not self.closed

    def _connect(self) -> None:
        try:
            for name in self.plant.arms:
                self._connect_arm(name)
                self._connected.append(name)
        except BaseException:
            self.close("the other arm did not connect")
            raise
        if self.hardware:
            self._build_guard()

    def _connect_arm(self, name: str) -> None:
        if (own := self.plant.arms[name].connect()) is not None:
            scaled = own._replace(speed_rad_s=own.speed_rad_s * self.speed_scales[name])
            self.limits[name] = stricter(self.limits[name], scaled)

    @property
    def trouble(self) -> str:
        """What keeps the arms from being driven now: a fault that stands, or one that no reconnect has checked."""
        return ". ".join(text for state in self.states.values() if (text := state.unchecked or state.fault))

    @property
    def unchecked(self) -> str:
        """The part of `trouble` that only `reconnect` ends."""
        return ". ".join(state.unchecked for state in self.states.values() if state.unchecked)

    @property
    def ignored_stop(self) -> str:
        """The alarm of a real arm that was seen to ignore a slow stop."""
        return self.plant.ignored_stop if isinstance(self.plant, HardwarePlant) else ""

    def reconnect(self) -> None:
        """For a person who has seen `trouble`: clears the errors that it names, and connects anew with every check.

        It waits, and moves nothing. The arms stay stopped. After an `ArmError`, `trouble` has the new cause.
        """
        self.stop(StopKind.REQUESTED, "reconnecting")
        self.plant.close()
        if alarm := self.ignored_stop:
            raise ArmError(alarm)
        plant = self.plant = open_plant(self.backend, self.rig, self.hosts, self.stop)
        try:
            for name, state in self.states.items():
                if state.unchecked:
                    plant.clear_errors(name, state.unchecked)
                self._connect_arm(name)
                state.unchecked = ""
            self._adopt(plant.as_found(self.rig))
        except ArmError as error:
            state.unchecked = str(error)
            plant.close()
            raise
        self._build_guard()
        plant.await_feedback()
        with self.latch.lock:
            for name in self.states:
                self.latch.release(name)
            self.stop(StopKind.RELEASED, "reconnected")
        if self.pacer:
            self.pacer.restart()
        self._read()
        self._refuse_fault()

    def reset_scene(self, rng: np.random.Generator) -> None:
        """In simulation, puts the arms at their start poses and places the task anew. Stops stay as they are."""
        assert self.world
        self._place(self.world, {}, rng)
        self._read()

    def reset(self, start_rad: Mapping[str, Array] | None = None, rng: np.random.Generator | None = None) -> None:
        """Clears every stop except a fault of an arm or its link, which it raises.

        A simulated arm is put at rest at `start_rad`, or else at its start pose. A real arm is connected the first
        time, and is never moved. `rig` then has the controllers' flanges, and each parked arm where it stands.
        """
        if self.closed:
            raise ArmError("this env is closed; make a new one")
        self._refuse_fault("; check the arm, then call resume() before reset()")
        if not self._connected:
            self._connect()
        if isinstance(self.plant, HardwarePlant):
            self.stop(StopKind.REQUESTED, "reset", [name for name, state in self.states.items() if state.sent])
            self._adopt(self.plant.as_found(self.rig))
            self.plant.await_feedback()
        elif self.world:
            self._place(self.world, start_rad or {}, rng)
            self.latch.history.clear()
        self._cycles, self._reset_s = 0, self.plant.now_s()
        self.resume()
        if self.hardware:
            self._refuse_fault()
        if self.pacer:
            self.pacer.restart()

    def _adopt(self, rig: Rig) -> None:
        if rig is not self.rig:
            self.rig = rig
            self.configs.update({name: rig.arm(name) for name in self.configs})
            self._build_guard()

    def _refuse_fault(self, remedy: str = "") -> None:
        if fault := self.latch.fault:
            raise ArmError(fault.reason + remedy)

    def _place(self, world: World, start_rad: Mapping[str, Array], rng: np.random.Generator | None) -> None:
        for name, joints_rad in start_rad.items():
            if name not in self.configs:
                raise InputError(f"start_rad: '{name}' is no driven arm; {suggest(name, self.configs)}")
            check_start(self.configs[name], tuple(np.degrees(joints_rad)), f"start_rad.{name}, in degrees")
        world.reset(start_rad, rng)
        self.states = {name: ArmState(state.limiter) for name, state in self.states.items()}
        if overlap := world.overlap():
            raise InputError(
                f"{self.rig.source}: at the start, {overlap}; change start_deg or the first pose, or the rig's "
                "mounts, table or boxes"
            )

    def stop(self, kind: StopKind, detail: str, arms: Iterable[str] | None = None, faulty_arm: str = "") -> None:
        """Slow-stop these arms, or all. From any thread."""
        for name in self._connected:
            if arms is None or name in arms:
                self.latch.trip(Stop(kind, name, detail, self._cycles * self.rig.dt_s, faulty_arm))

    def resume(self, arms: Iterable[str] | None = None) -> None:
        """Allow commands again, from where each arm comes to rest. A fault that persists stops them again."""
        with self.latch.lock:
            for name in self.states if arms is None else arms:
                if self.latch.holding(name):
                    self.latch.release(name)
                    self.states[name].sent = None
            self._read()

    def _read(self) -> None:
        timeout_s = self.rig.command_timeout_s
        for name, state in self.states.items():
            try:
                feedback, now_s = self.plant.arms[name].read(), self.plant.now_s()
                if feedback is not None:
                    state.accept(feedback, now_s, timeout_s)
                elif state.feedback or now_s - self._reset_s > timeout_s:
                    raise SilenceError("no feedback")
                state.fault = ""
            except ArmError as error:
                state.fault = f"{name} arm: {error}"
                if not isinstance(error, SilenceError):
                    state.unchecked = state.fault
                self.stop(StopKind.FAULT, str(error), faulty_arm=name)
            if state.feedback:
                if not state.sent:
                    state.limiter.reset(state.feedback.joints_rad)
                state.limiter.update_window(state.feedback.joints_rad)

    def send(self, commands: Mapping[str, Command]) -> dict[str, Guarded]:
        """Guards and sends, and returns what went out. An arm that is left out or stopped is sent nothing."""
        states, latch = self.states, self.latch
        # Code that paused between cycles must not act on what was read before the pause.
        if self.hardware and not all(states[name].sent for name in commands):
            self._read()
        measured_rad = {name: state.feedback.joints_rad for name, state in states.items() if state.feedback}
        targets_rad = {
            name: command.joints_rad
            for name, command in commands.items()
            if not (latch.holding(name) or states[name].coasting)
        }
        guarded = (
            self._guard.apply(targets_rad, measured_rad) if targets_rad and len(measured_rad) == len(states) else {}
        )
        with latch.lock:
            for name, state in states.items():
                state.sent = None
                if name in guarded and not latch.holding(name):
                    self._send(name, guarded[name], commands[name].gripper)
        return {name: state.sent for name, state in states.items() if state.sent}

    def _send(self, name: str, guarded: Guarded, gripper: float | None) -> None:
        arm = self.plant.arms[name]
        try:
            arm.send(guarded.joints_rad)
            self.states[name].sent = guarded
            if gripper is not None and math.isfinite(gripper):
                arm.grip(min(max(gripper, 0.0), 1.0))
        except ArmError as error:
            self.states[name].unchecked = f"{name} arm: send failed: {error}"
            self.stop(StopKind.FAULT, f"send failed: {error}", faulty_arm=name)

    def finish_cycle(self) -> None:
        """Lets the period pass, then reads and checks the feedback."""
        self.plant.advance()
        self._cycles += 1
        if self.pacer:
            self.pacer.wait()
        self._read()

    def close(self, reason: str = "shutdown") -> None:
        if self.closed:
            return
        self.closed = True
        try:
            self.stop(StopKind.ENDED, reason)
        finally:
            self.plant.close()
