"""The Gymnasium env: one or two arms, simulated or real, behind the joint guard."""

import math
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import gymnasium
import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.schema import Array
from assets.rig import Backend, Rig
from assets.rig_file import check_start, load_rig
from assets.servo import SERVO_PRESETS, Servo
from envs.arm_state import ArmState
from envs.plant import Pacer, Plant
from envs.safety.guard import Guard
from envs.safety.limits import JointLimiter, joint_limits, stricter
from envs.sim.world import World
from envs.tasks import make_task
from hw.arm import ArmError

FIRST_FEEDBACK_WAIT_S = 1.0


class Command(NamedTuple):
    joints_rad: Array
    gripper: float | None = None  # 0 is closed, 1 is open; None leaves it.


class Stop(NamedTuple):
    arm: str
    reason: str
    t_s: float  # Cycles since the reset, as seconds.


class ArmEnv(gymnasium.Env[Array, Array]):
    """Action and observation hold, for each arm and left first, its joints in radians and then its gripper.

    The gripper runs from 0, closed, to 1, open. After a stop, `step` sends nothing and reports `truncated`.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 90}  # noqa: RUF012

    def __init__(
        self,
        backend: Backend = "sim",
        arm: str = "right",
        rig: Rig | str | Path | None = None,
        servo: Servo | str | None = None,
        host: str | None = None,
        realtime: bool = False,
        task: str | None = None,
        render_mode: str | None = None,
    ) -> None:
        if backend not in get_args(Backend):
            raise InputError(f"backend: '{backend}' is unknown; {suggest(backend, get_args(Backend))}")
        self.rig = rig if isinstance(rig, Rig) else load_rig(rig)
        self.configs = self.rig.select(arm)
        self.hardware, self.render_mode = backend != "sim", render_mode
        self.metadata = self.metadata | {"render_fps": self.rig.rate_hz}
        self.stops: list[Stop] = []
        self.fault = ""  # The fault of an arm or its link that stopped the arms.
        self._lock = threading.RLock()
        self._cycles, self._connected, self._closed = 0, list[str](), False
        self._renderer: Any = None
        self.pacer = Pacer(self.rig.dt_s) if realtime or self.hardware else None

        self.speed_scales = {
            name: config.hardware_speed_scale if self.hardware else config.speed_scale or 1.0
            for name, config in self.configs.items()
        }
        self.limits = {name: joint_limits(config, self.speed_scales[name]) for name, config in self.configs.items()}
        self.plant: Plant
        self.world: World | None = None
        self.servos: dict[str, Servo | None]  # What a controller may assume of each arm.
        if self.hardware:
            from envs.hardware import open_plant, resolve_hosts

            if servo or task or render_mode:
                raise InputError("servo, task and render_mode are for simulation; a real arm's servo goes in the rig")
            self.servos = {name: config.servo for name, config in self.configs.items()}
            self._build_guard()
            self.plant = open_plant(backend, self.rig, resolve_hosts(self.rig, arm, host), self.stop)
        else:
            servos = {name: config.simulated_servo(servo) for name, config in self.configs.items()}
            self.servos = dict(servos)
            self._build_guard()
            self.plant = self.world = World(self.rig, servos, make_task(task, self.rig, arm) if task else None)

        low = np.concatenate([[*limits.lower_rad, 0] for limits in self.limits.values()])
        high = np.concatenate([[*limits.upper_rad, 1] for limits in self.limits.values()])
        self.action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)
        # A measured joint can lie outside its range.
        slack = np.concatenate([[math.pi] * len(config.robot.joints) + [0] for config in self.configs.values()])
        self.observation_space = gymnasium.spaces.Box(low - slack, high + slack, dtype=np.float64)

    def _build_guard(self) -> None:
        limiters = {}
        for name, config in self.configs.items():
            lead_rad = math.radians(config.limits.max_lead_deg) if self.hardware else None
            limiters[name] = JointLimiter(self.limits[name], self.rig.dt_s, lead_rad)
        # Until an arm is calibrated, the guard allows for the worst.
        servos = {name: servo or SERVO_PRESETS["slow"] for name, servo in self.servos.items()}
        self._guard = Guard(self.rig, limiters, servos)
        self.states = {name: ArmState(limiter) for name, limiter in limiters.items()}

    def _connect(self) -> None:
        try:
            own_limits = {}
            for name, arm in self.plant.arms.items():
                own_limits[name] = arm.connect()
                self._connected.append(name)
        except BaseException:
            self.close("the other arm did not connect")
            raise
        for name, limits in own_limits.items():
            if limits is not None:
                scaled = limits._replace(speed_rad_s=limits.speed_rad_s * self.speed_scales[name])
                self.limits[name] = stricter(self.limits[name], scaled)
        if any(own_limits.values()):
            self._build_guard()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """In simulation, puts the arms at rest at `options["start_rad"][arm]` or else at the rig's start pose.

        On hardware it connects the first time, and never moves an arm.
        """
        super().reset(seed=seed)
        if self._closed:
            raise ArmError("this env is closed; make a new one")
        if not self._connected:
            self._connect()
        if self.world is not None:
            self._place(self.world, (options or {}).get("start_rad", {}))
            self.fault = ""
            self.stops.clear()
            for state in self.states.values():
                state.feedback = state.earlier = None
        elif self.fault:
            raise ArmError(f"{self.fault}; check the arm, then call resume() before reset()")
        else:
            self.stop("reset", [name for name, state in self.states.items() if state.sent_rad is not None])
        self._cycles, self._reset_s = 0, self.plant.now_s()
        for state in self.states.values():
            state.stop_reason, state.sent_rad, state.clear_by_m = "", None, 0.0
        if self.hardware:
            self._await_feedback()
        self._read()
        if self.hardware and self.fault:
            raise ArmError(self.fault)
        if self.pacer:
            self.pacer.restart()
        return self._observation(), self._info()

    def _place(self, world: World, start_rad: Mapping[str, Array]) -> None:
        for name, joints_rad in start_rad.items():
            if name not in self.configs:
                raise InputError(f"start_rad: '{name}' is no driven arm; {suggest(name, self.configs)}")
            check_start(self.configs[name], tuple(np.degrees(joints_rad)), f"start_rad.{name}, in degrees")
        world.reset(start_rad, self.np_random)
        if overlap := world.overlap():
            raise InputError(
                f"{self.rig.source}: at the start, {overlap}; change start_deg or the first pose, or the rig's "
                "mounts, table or boxes"
            )

    def _await_feedback(self) -> None:
        deadline_s = time.monotonic() + FIRST_FEEDBACK_WAIT_S
        while time.monotonic() < deadline_s:
            try:
                if all(arm.read() is not None for arm in self.plant.arms.values()):
                    return
            except ArmError:
                return
            time.sleep(0.002)

    def _feedback_fault(self, name: str, state: ArmState) -> str:
        try:
            feedback = self.plant.arms[name].read()
        except ArmError as error:
            return str(error)
        now_s, timeout_s = self.plant.now_s(), self.rig.command_timeout_s
        if feedback is None:
            return "no feedback" if state.joints_rad is not None or now_s - self._reset_s > timeout_s else ""
        joints_rad = feedback.joints_rad
        if joints_rad.shape != state.limiter.position_rad.shape or not math.isfinite(sum(joints_rad.tolist())):
            return "malformed feedback"
        state.feedback_age_s = now_s - feedback.time_s
        if state.feedback_age_s > timeout_s:
            return f"stale feedback ({state.feedback_age_s:.2f} s old)"
        if state.feedback and feedback.time_s > state.feedback.time_s:
            state.earlier = state.feedback
        state.feedback = feedback
        return ""

    def _read(self) -> None:
        for name, state in self.states.items():
            state.fault = self._feedback_fault(name, state)
            if state.fault:
                self._fail(f"{name} arm: {state.fault}")
            if (joints_rad := state.joints_rad) is None:
                continue
            if state.sent_rad is None:
                state.limiter.reset(joints_rad)
            state.limiter.update_box(joints_rad)

    def _fail(self, reason: str) -> None:
        self.fault = self.fault or reason
        self.stop(reason)

    def stop(self, reason: str = "stop requested", arms: Iterable[str] | None = None) -> None:
        """Slow-stop these arms, or all. It latches: an arm gets one stop, and no command until `resume`."""
        with self._lock:
            for name in self._connected if arms is None else arms:
                if not self.states[name].stop_reason:
                    self.states[name].stop_reason = reason
                    self.plant.arms[name].slow_stop()
                    self.stops.append(Stop(name, reason, self._cycles * self.rig.dt_s))

    def resume(self, arm: str | None = None) -> None:
        """Allow commands again, from where the arm comes to rest. A fault that persists stops it again."""
        with self._lock:
            self.fault = ""
            for name in self.states if arm is None else (arm,):
                if self.states[name].stop_reason:
                    self.states[name].stop_reason, self.states[name].sent_rad = "", None
            self._read()

    def send(self, commands: Mapping[str, Command]) -> None:
        """The first half of a cycle: guard and send. An arm that is left out or stopped is sent nothing."""
        if not self._connected or self._closed:
            raise gymnasium.error.ResetNeeded("call reset() before the first step, and do not step after close()")
        # Code that paused between steps must not act on what was read before the pause.
        if self.hardware and any(self.states[name].sent_rad is None for name in commands):
            self._read()
        states = self.states
        measured_rad = {name: state.feedback.joints_rad for name, state in states.items() if state.feedback}
        targets_rad = {
            name: command.joints_rad
            for name, command in commands.items()
            if not (states[name].stop_reason or (states[name].sent_rad is None and states[name].moving))
        }
        ready = targets_rad and len(measured_rad) == len(states)
        guarded_rad = self._guard.apply(targets_rad, measured_rad) if ready else {}
        with self._lock:
            for name, state in states.items():
                state.sent_rad, state.clear_by_m = None, 0.0
                if name in guarded_rad and not state.stop_reason:
                    self._send(name, guarded_rad[name], commands[name].gripper)

    def _send(self, name: str, joints_rad: Array, gripper: float | None) -> None:
        arm = self.plant.arms[name]
        try:
            arm.send(joints_rad)
            self.states[name].sent_rad, self.states[name].clear_by_m = joints_rad, self._guard.clear_by_m
            if gripper is not None and math.isfinite(gripper):
                arm.grip(min(max(gripper, 0.0), 1.0))
        except ArmError as error:
            self._fail(f"{name} arm: send failed: {error}")

    def finish_cycle(self) -> None:
        """The second half: let the period pass, then read and check the feedback."""
        self.plant.advance()
        self._cycles += 1
        if self.pacer:
            self.pacer.wait()
        self._read()

    def advance(self, commands: Mapping[str, Command]) -> None:
        """One cycle, as `step` runs it."""
        self.send(commands)
        self.finish_cycle()

    def checked(self, action: Array, space: gymnasium.Space[Array]) -> Array:
        """A copy of the action. One of the wrong shape stops the arms."""
        values = np.array(action, float)
        if values.shape != space.shape:
            self.stop("misshapen action")
            raise InputError(f"action: has shape {values.shape}; give {space.shape}, with each arm's gripper last")
        return values

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        values, commands = self.checked(action, self.action_space), {}
        for name, config in self.configs.items():
            count = len(config.robot.joints)
            commands[name], values = Command(values[:count], float(values[count])), values[count + 1 :]
        self.advance(commands)
        return self.outcome()

    def outcome(self) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """What `step` returns."""
        success = bool(self.world and self.world.task and self.world.task.success)
        stopped = any(state.stop_reason for state in self.states.values())
        return self._observation(), float(success), success, stopped, self._info()

    def _observation(self) -> Array:
        return np.concatenate([self._with_gripper(state, state.joints_rad) for state in self.states.values()])

    @staticmethod
    def _with_gripper(state: ArmState, joints_rad: Array | None) -> Array:
        known_rad = np.full_like(state.limiter.position_rad, np.nan) if joints_rad is None else joints_rad
        return np.append(known_rad, state.gripper)

    def _info(self) -> dict[str, Any]:
        states = self.states.values()
        return {
            "command_rad": np.concatenate([state.limiter.position_rad for state in states]),
            "limiting": "; ".join(state.limiter.limiting for state in states if state.limiter.limiting),
            "stop_reason": next((state.stop_reason for state in states if state.stop_reason), ""),
        }

    def render(self) -> Any:
        """The picture of the rig's first camera."""
        if self.render_mode is None or self.world is None:
            return None
        from envs.sim.cameras import Renderer

        self._renderer = self._renderer or Renderer(self.world.model, self.rig, list(self.configs)[-1])
        return self._renderer.render(self.world.data, next(iter(self.rig.cameras)))

    def close(self, reason: str = "shutdown") -> None:
        if self._closed:
            return
        self._closed = True
        try:
            self.stop(reason)
        finally:
            self.plant.close()
            if self._renderer:
                self._renderer.close()
