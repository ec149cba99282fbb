"""One QP per cycle over a short horizon, with the joint limits and the servo's lag inside it. See `problem`."""

import math
from collections.abc import Mapping

import numpy as np

from assets.base.schema import Array
from assets.servo import SERVO_PRESETS
from envs.model.kinematics import Kinematics
from envs.model.servo_model import ServoModel
from envs.safety.causes import Limit, LimitKind
from envs.safety.limits import SIDES
from twin.control.cycle import ArmView
from twin.control.solver import Solution, Solver, SolverSetup
from twin.solvers.predictive.avoidance import Avoidance, touched
from twin.solvers.predictive.blocking import Blocking
from twin.solvers.predictive.drift import Drift
from twin.solvers.predictive.elbow import Elbow
from twin.solvers.predictive.forecast import Forecast
from twin.solvers.predictive.horizon import BLOCKS, Horizon
from twin.solvers.predictive.posture import posture_descent
from twin.solvers.predictive.problem import POSE_WEIGHTS, Problem, Rows
from twin.solvers.predictive.swing import SwingDamper, behind_springs

WEAK_M_RAD = 0.03  # Joint directions that move the TCP less than this are spare or singular.
ERROR_DAMPING = 0.006  # More damping there under a large error, where the linear model is poor.
MAX_ERROR_M = 0.2
REACH_ERROR_M = 0.005  # A smaller error is not blamed on the arm's reach.
PLAN_TRUST = 0.7  # How far along the last plan the kinematics are linearised.
POSTURE_SPEED_RAD_S = 0.5
ELBOW_NUDGE_RAD = 0.01  # It matters only when the arm is straight, where the posture's cost is level both ways.
ACTIVE_SPEED_M_S = 0.1  # Posture motion is in proportion to the target's speed, up to this.
SLOW_WORK_S = 0.07  # The interval of posture and drift updates.
NEAR_NODE = 1  # The node whose pose and error stand for the present.


class PredictiveSolver(Solver):
    max_steps = 1

    def __init__(self, setup: SolverSetup) -> None:
        config, dt_s = setup.config, setup.rig.dt_s
        self._arm, self._dt_s, self._kinematics = setup.arm, dt_s, Kinematics(config)
        servo = setup.servo or SERVO_PRESETS["ideal"]
        servo = behind_springs(servo, setup.springs) if setup.springs else servo
        self._damper = SwingDamper(self._kinematics, setup.springs, dt_s) if setup.springs else None
        self._servo = ServoModel(servo, dt_s, config.start_rad)
        self._horizon = Horizon(servo, dt_s, len(config.robot.joints))
        self._forecast = Forecast(self._horizon.node_s, self._horizon.tuning, dt_s)
        self._avoidance = Avoidance(setup, self._horizon, self._kinematics)
        self._elbow = None if config.robot.elbow is None else Elbow(config, config.robot.elbow, dt_s)
        self._problem = Problem(self._horizon, len(config.robot.joints), dt_s)
        self._slow_cycles = math.ceil(SLOW_WORK_S / dt_s)

    def reset(self, joints_rad: Array) -> None:
        self._plan: Array = np.zeros((BLOCKS, len(joints_rad)))
        self._guess: Array = self._plan
        self._tracking: Rows | None = None
        self._cycle, self._obstructed = 0, False
        self._blocking, self._drift = Blocking(SLOW_WORK_S), Drift(joints_rad)
        self._servo.reset(joints_rad)
        self._forecast.reset(self._kinematics.tcp_pose(joints_rad))
        if self._damper:
            self._damper.reset()
        if self._elbow:
            self._elbow.reset(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        arm, problem, damper = arms[self._arm], self._problem, self._damper
        window = self._elbow.narrowed(arm.window) if self._elbow else arm.window

        # The plan is of the commands without the damper's offset.
        command_rad, velocity_rad_s = window.position_rad, window.velocity_rad_s
        if damper:
            command_rad, velocity_rad_s = command_rad - damper.offset_rad, velocity_rad_s - damper.offset_rad_s
        modelled_rad = self._servo.step(command_rad)
        nodes_rad = self._horizon.joints_rad(self._servo.state, velocity_rad_s, self._guess) + self._drift.offset_rad
        jacobians, errors = self._kinematics.linearise(nodes_rad, target_pose)
        error_m = math.hypot(*(errors[NEAR_NODE] * POSE_WEIGHTS).tolist())
        if error_m > MAX_ERROR_M:
            errors -= errors[NEAR_NODE] * (1 - MAX_ERROR_M / error_m)
        errors += self._forecast.update(target_pose)
        activity = min(self._forecast.speed_m_s / ACTIVE_SPEED_M_S, 1.0)
        if self._cycle % self._slow_cycles == 0:
            self._update_slowly(arm, nodes_rad[NEAR_NODE], jacobians[NEAR_NODE], min(error_m, MAX_ERROR_M))
        self._cycle += 1

        # The plan gets the acceleration that the damper leaves.
        from_rad_s = window.velocity_rad_s
        if damper:
            from_rad_s = from_rad_s + damper.step(modelled_rad, arm.measured_rad, error_m, window.limits)
        near = self._avoidance.near(arms)
        clearance = self._avoidance.rows(near, window, activity) if near else None
        self._tracking = problem.set_tracking(jacobians, errors, self._guess)
        problem.set_damped_velocity(window.velocity_rad_s - activity * self._posture_rad_s)
        problem.set_rates(SIDES * from_rad_s, window.box_rad_s, window.cap_rad_s, window.limits.acceleration_rad_s2)
        problem.set_clearance(clearance)
        self._plan = problem.solve()

        # A blocked plan keeps changing its mind about how to get round, and is no guide.
        self._guess = self._plan * (0.0 if self._blocking.blocked else PLAN_TRUST)
        wanted_rad_s = from_rad_s + self._plan[0] * self._horizon.velocity_by_plan.item(0, 0)
        limits = arm.window.bound_by(wanted_rad_s)
        if clearance:
            obstructed, touching = touched(near, clearance, self._plan)
            self._obstructed, limits = self._obstructed or obstructed, limits + touching
        stretched = self._elbow is not None and self._elbow.is_held(window)
        if error_m > REACH_ERROR_M and (stretched or (self._blocking.blocked and not limits)):
            limits.append(Limit(LimitKind.REACH))
        return Solution(window.position_rad + window.clip(wanted_rad_s) * self._dt_s, tuple(limits))

    def _update_slowly(self, arm: ArmView, joints_rad: Array, jacobian: Array, error_m: float) -> None:
        """What depends on the pose alone changes little from one cycle to the next."""
        tuning, weighted, identity = self._horizon.tuning, jacobian * POSE_WEIGHTS[:, None], np.eye(len(joints_rad))
        # A soft projector onto the spare direction, and onto any that a singularity is taking away.
        spare = WEAK_M_RAD**2 * np.linalg.inv(weighted.T @ weighted + WEAK_M_RAD**2 * identity)
        everywhere = tuning.damping + self._blocking.damping(
            error_m, self._residual_m(error_m), self._forecast.speed_m_s
        )
        weakly = tuning.weak_damping + ERROR_DAMPING * math.sqrt(error_m)
        self._problem.set_damping(weakly * spare + everywhere * identity)

        ahead_rad = (joints_rad + arm.command_rad) / 2
        if self._elbow:
            ahead_rad[self._elbow.joint] += ELBOW_NUDGE_RAD * self._elbow.side
        posture_rad_s = tuning.posture_gain * spare @ posture_descent(self._kinematics, ahead_rad, arm.window.limits)
        self._posture_rad_s = posture_rad_s / max(1.0, np.abs(posture_rad_s).max() / POSTURE_SPEED_RAD_S)
        self._drift.update(arm.measured_rad, arm.command_rad)

    def _residual_m(self, error_m: float) -> float:
        """The error that the last plan left at its end."""
        obstructed, self._obstructed = self._obstructed, False
        # The far end of a plan can curve through an obstacle whose rows are linear, and so hide the residual.
        if obstructed:
            return error_m
        if self._tracking is None:
            return 0.0
        return float(np.linalg.norm(self._tracking.at(self._plan)[-6:]) / self._horizon.node_weights[-1])
