"""One Placo QP per cycle over a short horizon, with the joint limits and the servo's lag inside it."""

from collections.abc import Mapping, Sequence

import numpy as np
import placo

from assets.poses import difference
from assets.rig import Rig
from assets.schema import Array
from assets.servo import SERVO_PRESETS, Servo
from envs.env import ArmState
from envs.kinematics import Kinematics
from envs.servo_model import ServoModel
from twin.solvers import Solver

BLOCKS = (1, 2, 5, 16)


class PredictiveSolver(Solver):
    from_measured = False

    def __init__(self, rig: Rig, arm: str, driven: Sequence[str], servo: Servo | None) -> None:
        self._arm, self._dt_s = arm, rig.dt_s
        self._kinematics = Kinematics(rig.arm(arm))
        servo = servo or SERVO_PRESETS["ideal"]
        self._servo = ServoModel(servo, rig.dt_s, rig.arm(arm).start_rad)
        mean = Servo(delay_s=(max(servo.delay_s),), lag_s=(float(np.mean(servo.lag_s)),))
        rows, blocks = len(self._servo.state), len(BLOCKS)
        basis = np.eye(rows + 1 + blocks)
        model = ServoModel(mean, rig.dt_s, basis[0])
        model.state[:] = basis[:rows]
        command, velocity, outputs, speeds = basis[1], basis[rows], [], []
        delay = rows - 3
        for block in [*np.repeat(range(blocks), BLOCKS), *[blocks - 1] * delay]:
            velocity = velocity + basis[rows + 1 + block] * rig.dt_s
            command = command + velocity * rig.dt_s
            outputs.append(model.step(command))
            speeds.append(velocity)
        weights = np.exp(-np.arange(sum(BLOCKS)) / 8)[:, None]
        response = weights * np.array(outputs[delay:])
        q, self._r = np.linalg.qr(response[:, -blocks:])
        self._free = q.T @ response[:, :-blocks]
        lead_s = np.minimum((delay + np.arange(sum(BLOCKS))) * rig.dt_s, 0.12)
        self._aim = q.T @ (weights * np.column_stack([np.ones_like(lead_s), lead_s]))
        self._speeds = np.array(speeds)[np.cumsum(BLOCKS) - 1]
        count = len(rig.arm(arm).robot.joints)
        self._problem = placo.Problem()
        self._problem.use_sparsity = False
        self._variable = self._problem.add_variable(count * blocks)
        self._damping = np.kron(self._speeds[:, -blocks:], np.eye(count)) * 3e-3
        self._weights = np.array([1, 1, 1, 0.3, 0.3, 0.3])

    def reset(self, joints_rad: Array) -> None:
        self._servo.reset(joints_rad)
        self._last_pose = self._kinematics.tcp_pose(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        limiter = arms[self._arm].limiter
        joints_rad = self._servo.step(limiter.position_rad)
        twist = difference(self._last_pose, target_pose) / self._dt_s
        self._last_pose = target_pose
        error = difference(self._kinematics.tcp_pose(joints_rad), target_pose)
        jacobian = self._weights[:, None] * self._kinematics.jacobian(joints_rad)
        state = np.vstack([self._servo.state - joints_rad, limiter.velocity_rad_s])
        residual = self._free @ state @ jacobian.T - self._aim @ (np.array([error, twist]) * self._weights)
        cost = placo.Expression()
        cost.A = np.vstack([np.kron(self._r, jacobian), self._damping])
        cost.b = np.concatenate([residual.ravel(), np.tile(limiter.velocity_rad_s, len(BLOCKS)) * 3e-3])
        cost.A, cost.b = cost.A * 1e3, cost.b * 1e3
        high = np.tile(limiter.limits.acceleration_rad_s2, len(BLOCKS))
        low, count = -high, len(joints_rad)
        high[:count] = (limiter.high_rad_s - limiter.velocity_rad_s) / self._dt_s + 1e-9
        low[:count] = (limiter.low_rad_s - limiter.velocity_rad_s) / self._dt_s - 1e-9
        self._problem.clear_constraints()
        self._problem.add_constraint(cost == 0.0).configure("soft", 1.0)
        self._problem.add_constraint(self._variable.expr() <= high)
        self._problem.add_constraint(self._variable.expr() >= low)
        self._problem.solve()
        velocity_rad_s = limiter.velocity_rad_s + self._variable.value[:count] * self._dt_s
        return limiter.position_rad + np.clip(velocity_rad_s, limiter.low_rad_s, limiter.high_rad_s) * self._dt_s
