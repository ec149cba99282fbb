"""The MuJoCo plant, and the `Arm` of each of its driven arms."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import mujoco
import numpy as np

from assets.base.poses import compose, inverse
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from assets.servo import SERVO_PRESETS, Servo
from assets.task import Variation
from envs.model.joint_limits import joint_limits
from envs.model.servo_model import ServoModel
from envs.sim.scene import build_scene
from envs.sim.tool import JAW_SPEED_M_S
from envs.tasks.task import Task
from hw.arm import Arm, ArmError, Feedback

ArmFault = Literal["missing_feedback", "stale_feedback", "malformed_feedback", "send_failure"]
MAX_TIMESTEP_S = 0.004
STOP_MARGIN_RAD = 0.002


class SimArm(Arm):
    """Drives that chase the servo model's response to the commands, under MuJoCo's dynamics."""

    def __init__(self, model: Any, data: Any, name: str, arm: ArmConfig, servo: Servo, dt_s: float) -> None:
        self._data, self._dt_s, self._stroke_m = data, dt_s, arm.tool.stroke_m
        self.limits = joint_limits(arm)
        count, first = len(arm.robot.joints), f"{name}/{arm.robot.joints[0]}"
        self._joints_rad = data.qpos[model.joint(first).qposadr[0] :][:count]
        self._velocity_rad_s = data.qvel[model.joint(first).dofadr[0] :][:count]
        self._control = data.ctrl[model.actuator(first).id :][:count]
        self._jaws_m = data.qpos[model.joint(f"{name}/jaw_a").qposadr[0] :][:2]
        self._jaw_control_m = data.actuator(f"{name}/jaws").ctrl
        self._usual_servo = servo
        self.impedance = arm.robot.impedance
        self.fault: ArmFault | None = None  # Set it to rehearse that fault.
        self.slow_stops = 0

    def place(self, joints_rad: Array, servo_scale: float = 1.0) -> None:
        """Put the arm at rest at these joints, with the jaws open."""
        self._joints_rad[:] = self._command_rad = self._reference_rad = np.array(joints_rad, float)
        self._jaws_m[:] = self._jaw_control_m[0] = self._jaw_goal_m = self._stroke_m / 2
        self._servo = ServoModel(self._usual_servo.scaled(servo_scale), self._dt_s, joints_rad)
        self._braking_rad_s: Array | None = None
        self._filtered_rad_s = np.zeros_like(self._command_rad)
        self._feedback: Feedback | None = None

    def connect(self) -> None:
        return None

    def read(self) -> Feedback | None:
        if self.fault == "missing_feedback":
            return None
        if self.fault != "stale_feedback":
            opening = min(max(sum(self._jaws_m.tolist()) / self._stroke_m, 0.0), 1.0)
            joints_rad = self._joints_rad * (math.nan if self.fault == "malformed_feedback" else 1.0)
            self._feedback = Feedback(joints_rad, opening, self._data.time)
        return self._feedback

    def send(self, joints_rad: Array) -> None:
        if self.fault == "send_failure":
            raise ArmError("the simulated link refused the command")
        if self._braking_rad_s is not None:
            self._servo.reset(self._reference_rad)
        self._command_rad, self._braking_rad_s = joints_rad, None

    def grip(self, opening: float) -> None:
        self._jaw_goal_m = opening * self._stroke_m / 2

    def slow_stop(self) -> None:
        self.slow_stops += 1
        self._braking_rad_s = self._velocity_rad_s.copy()
        if self.impedance:  # Its spring would pull the arm on to the last command.
            self._reference_rad = self._joints_rad.copy()

    def close(self) -> None:
        pass

    def drive(self) -> None:
        """Set the controls for the coming period."""
        if self._braking_rad_s is None:
            self._reference_rad = self._servo.step(self._command_rad)
        else:
            change_rad_s = self.limits.acceleration_rad_s2 * self._dt_s
            self._braking_rad_s = self._braking_rad_s - np.clip(self._braking_rad_s, -change_rad_s, change_rad_s)
            # A controller's own stop also keeps inside the joint ranges.
            lower_rad = np.minimum(self.limits.lower_rad + STOP_MARGIN_RAD, self._reference_rad)
            upper_rad = np.maximum(self.limits.upper_rad - STOP_MARGIN_RAD, self._reference_rad)
            self._reference_rad = np.clip(self._reference_rad + self._braking_rad_s * self._dt_s, lower_rad, upper_rad)
        if self.impedance is None:
            self._control[:] = (self._reference_rad - self._joints_rad) / self._dt_s
        jaw_m, step_m = self._jaw_control_m[0], JAW_SPEED_M_S / 2 * self._dt_s
        if jaw_m != self._jaw_goal_m:
            self._jaw_control_m[0] = min(max(self._jaw_goal_m, jaw_m - step_m), jaw_m + step_m)

    def apply_impedance(self) -> None:
        """One tick of the torque law. MuJoCo adds the gravity torque and applies the limits."""
        if law := self.impedance:
            self._filtered_rad_s += law.velocity_filter * (self._velocity_rad_s - self._filtered_rad_s)
            spring_nm = (self._reference_rad - self._joints_rad) * law.stiffness_nm_rad
            self._control[:] = spring_nm - self._filtered_rad_s * law.damping_nms_rad


class World:
    """The whole rig in MuJoCo. `servos` names the driven arms; any other holds its start pose."""

    def __init__(
        self, rig: Rig, servos: Mapping[str, Servo], task: Task | None = None, rate_hz: float | None = None
    ) -> None:
        self._rig, self.task, self.vary = rig, task, task.vary if task else Variation()
        dt_s = 1 / (rate_hz or rig.rate_hz)
        spec = build_scene(rig, task)
        laws = [arm.robot.impedance for arm in rig.arms.values() if arm.robot.impedance]
        self._torque_controlled = bool(laws)
        timestep_s = min([MAX_TIMESTEP_S, spec.option.timestep if task else 1, *(1 / law.rate_hz for law in laws)])
        self._substeps = math.ceil(dt_s / timestep_s - 0.2)
        spec.option.timestep = dt_s / self._substeps
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self._all_arms: dict[str, SimArm] = {
            name: SimArm(self.model, self.data, name, arm, servos.get(name, SERVO_PRESETS["ideal"]), dt_s)
            for name, arm in rig.arms.items()
        }
        self.arms = {name: self._all_arms[name] for name in servos}
        self.reset({})

    def reset(self, start_rad: Mapping[str, Array], rng: np.random.Generator | None = None) -> None:
        """Arms that `start_rad` leaves out go to the rig's start pose; a driven one only near it, if that is varied."""
        mujoco.mj_resetData(self.model, self.data)
        rng = rng or np.random.default_rng(0)
        (varying,) = rng.spawn(1)  # So that a seed places the objects alike, whatever else is varied.
        self.look_seed = int(varying.integers(2**32))
        for name, arm in self._all_arms.items():
            usual_rad, limits = self._rig.arm(name).start_rad, arm.limits
            shift_rad = (
                math.radians(self.vary.joints_deg) * varying.uniform(-1, 1, len(usual_rad)) * (name in self.arms)
            )
            varied_rad = np.clip(usual_rad + shift_rad, limits.lower_rad, limits.upper_rad)
            servo_scale = varying.uniform(min(self.vary.servo_scale), max(self.vary.servo_scale))
            arm.place(start_rad.get(name, varied_rad if shift_rad.any() else usual_rad), servo_scale)
        if self.task is not None:
            self.task.success = False
            self.task.reset(self.model, self.data, rng)
        mujoco.mj_forward(self.model, self.data)

    def place_objects(self, qpos: Array) -> None:
        """Puts all but the arms where `qpos`, a state of this same scene, has them."""
        arms = tuple(f"{name}/" for name in self._all_arms)
        ends = [*self.model.jnt_qposadr[1:], self.model.nq]
        for joint, (start, end) in enumerate(zip(self.model.jnt_qposadr, ends, strict=True)):
            if not self.model.joint(joint).name.startswith(arms):
                self.data.qpos[start:end] = qpos[start:end]
        mujoco.mj_forward(self.model, self.data)
        if self.task is not None:  # So that a stem which is stretched this far breaks before it pulls.
            self.task.step(self.model, self.data)

    def overlap(self) -> str:
        """Two parts, one of them an arm's, that lie inside each other; physics would fling them apart."""
        arms = tuple(f"{name}/" for name in self._all_arms)
        for contact in self.data.contact:
            geoms = [self.model.geom(index) for index in contact.geom]
            names = [self.model.body(geom.bodyid[0]).name if geom.bodyid[0] else geom.name for geom in geoms]
            if contact.dist < -0.001 and any(name.startswith(arms) for name in names):
                return f"{names[1]} is inside {names[0]}"
        return ""

    def now_s(self) -> float:
        time_s: float = self.data.time
        return time_s

    def advance(self) -> None:
        for arm in self._all_arms.values():
            arm.drive()
        if self._torque_controlled:
            for _ in range(self._substeps):
                for arm in self._all_arms.values():
                    arm.apply_impedance()
                mujoco.mj_step(self.model, self.data)
        else:
            mujoco.mj_step(self.model, self.data, self._substeps)
        if self.task is not None:
            self.task.step(self.model, self.data)

    def tcp_pose(self, name: str) -> Array:
        """Where MuJoCo has this arm's TCP, in the arm's base frame."""
        mujoco.mj_kinematics(self.model, self.data)
        return compose(inverse(self._rig.arm(name).mount), self.body_pose(f"{name}/tool"))

    def body_pose(self, name: str) -> Array:
        """In the world frame."""
        body = self.data.body(name)
        qw, *vector = body.xquat.tolist()
        return np.array([*body.xpos.tolist(), *vector, qw])

    def close(self) -> None:
        pass
