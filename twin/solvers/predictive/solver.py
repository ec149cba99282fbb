"""One QP per cycle over a short horizon, with the joint limits and the servo's lag inside it. See `problem`."""

import math
from collections.abc import Mapping

import numpy as np

from assets.base.poses import plain_difference
from assets.base.schema import Array
from assets.servo import SERVO_PRESETS
from envs.model.kinematics import Kinematics
from envs.model.servo_model import ServoModel
from envs.safety.causes import Limit, LimitKind
from envs.safety.limits import Window
from twin.control.cycle import Ahead, ArmView
from twin.control.solver import Solution, Solver, SolverSetup
from twin.solvers.predictive import avoidance, pace
from twin.solvers.predictive.avoidance import NO_PRESSURE
from twin.solvers.predictive.blocking import Blocking
from twin.solvers.predictive.caution import Caution
from twin.solvers.predictive.drift import Drift
from twin.solvers.predictive.forecast import Forecast
from twin.solvers.predictive.horizon import KNOTS, Horizon, Prediction
from twin.solvers.predictive.posture import Posture
from twin.solvers.predictive.problem import POSE_WEIGHTS, Problem
from twin.solvers.predictive.relief import Relief
from twin.solvers.predictive.swing import SwingDamper
from twin.solvers.predictive.tuning import tuning_for

WEAK_M_RAD = 0.03  # Joint directions that move the TCP less than this are spare or singular.
ERROR_DAMPING = 0.006  # More damping there under a large error, where the linear model is poor.
MAX_ERROR_M = 0.2
REACH_ERROR_M = 0.005  # A smaller error is not blamed on the arm's reach.
PLAN_TRUST = 0.7  # How far along the last plan the kinematics are linearised.
GUESS_GAIN = 0.3  # Per cycle. A guess that followed each plan at once could flip between two.
PRESSURE_RISE, PRESSURE_FALL = 0.3, 0.03  # Per cycle, of how firmly a hard limit holds the plan.
HELD_M = 0.02  # A plan under pressure that leaves this much error counts as held back.
PRESSED_DAMPING = 0.15  # And more again while a hard limit holds the plan.
POSTURE_SPEED_RAD_S = 0.5
ACTIVE_SPEED_M_S = 0.1  # Posture motion is in proportion to the speed of target or tool, up to this.
SLOW_WORK_S = 0.07  # The interval at which weights, posture and drift are updated.
QUICK_M_S = 0.2
PEAK_KEPT = 0.9  # Of the target's recent speed, in each such interval.
MAX_JERK_SCALE = 10.0  # Stiffer plans can miss the quick turn of a joint near a singularity.
NEAR_NODE = 0  # The node whose pose and error stand for the present.


class PredictiveSolver(Solver):
    max_steps = 1

    def __init__(self, setup: SolverSetup) -> None:
        self._arm, self._dt_s, self._kinematics = setup.arm, setup.rig.dt_s, Kinematics(setup.config)
        self._calibration, self._identity = setup.servo or SERVO_PRESETS["ideal"], np.eye(len(setup.config.start_deg))
        self._damper = SwingDamper(self._kinematics, setup.springs, self._dt_s) if setup.springs else None
        self._avoidance, self._pace = avoidance.Avoidance(setup, self._kinematics), pace.Pace(setup)
        self._slow_cycles = math.ceil(SLOW_WORK_S / self._dt_s)
        self._plans: dict[tuple[float, bool], tuple[Horizon, Problem]] = {}
        for previewing in (False, True):
            self._choose_plan(1.0, previewing)  # Now, so that no cycle waits for it.

    def _choose_plan(self, servo_scale: float, previewing: bool) -> None:
        self._chosen, self._cycle = (servo_scale, previewing), 0
        if self._chosen not in self._plans:
            servo = self._calibration.scaled(servo_scale)
            horizon = Horizon(servo, tuning_for(servo, previewing, bool(self._damper)), self._dt_s, len(self._identity))
            self._plans[self._chosen] = horizon, Problem(horizon, len(self._identity), self._dt_s)
        self._horizon, self._problem = self._plans[self._chosen]
        self._guess: Array = np.zeros((KNOTS, len(self._identity)))
        self._relief, self._residual_m = Relief(), 0.0

    def reset(self, joints_rad: Array) -> None:
        self._choose_plan(1.0, previewing=False)
        self._servo = ServoModel(self._calibration, self._dt_s, joints_rad)
        self._forecast = Forecast(self._kinematics.tcp_pose(joints_rad), self._dt_s)
        self._blocking, self._drift = Blocking(SLOW_WORK_S), Drift(joints_rad)
        self._caution = Caution(joints_rad, self._dt_s)
        self._posture: Posture | None = None
        self._last_rad_s: Array | None = None
        self._peak_m_s, self._pressure, self._blocks = 0.0, 0.0, list[Limit]()
        self._avoidance.reset(joints_rad)
        if self._damper:
            self._damper.reset()

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        self._prepare(target_pose, arms[self._arm], previewing=False)
        return self._step(target_pose, self._forecast.ahead(self._horizon), arms)

    def solve_ahead(self, target_pose: Array, ahead: Ahead, arms: Mapping[str, ArmView]) -> Solution:
        self._prepare(target_pose, arms[self._arm], previewing=True)
        target = target_pose.tolist()
        later = np.array([plain_difference(target, pose) for pose in ahead(self._horizon.node_s).tolist()])
        return self._step(target_pose, later, arms)

    def _prepare(self, target_pose: Array, arm: ArmView, previewing: bool) -> None:
        if (arm.servo_scale, previewing) != self._chosen:
            if arm.servo_scale != self._chosen[0]:
                self._servo = self._servo.continued_as(self._calibration.scaled(arm.servo_scale), arm.measured_rad)
            self._choose_plan(arm.servo_scale, previewing)
        self._forecast.add(target_pose, self._horizon.tuning.smoothing_s)

    def _step(self, target_pose: Array, later: Array, arms: Mapping[str, ArmView]) -> Solution:
        """`later` holds the shift and turn from this target to that of each node."""
        arm, problem, damper = arms[self._arm], self._problem, self._damper
        window = arm.window

        # The plan is of the commands without the damper's offset.
        command_rad, velocity_rad_s = window.position_rad, window.velocity_rad_s
        if damper:
            command_rad, velocity_rad_s = command_rad - damper.offset_rad, velocity_rad_s - damper.offset_rad_s
        last_rad_s, self._last_rad_s = velocity_rad_s if self._last_rad_s is None else self._last_rad_s, velocity_rad_s
        modelled_rad = self._servo.step(command_rad)
        guessed = self._horizon.predict(self._servo.state, velocity_rad_s, self._guess)
        jacobians, errors = self._linearised(guessed.joints_rad + self._drift.offset_rad, target_pose, window)
        errors += later
        error_m = math.hypot(*(errors[NEAR_NODE] * POSE_WEIGHTS).tolist())
        if self._relief.given_up is not None:
            errors -= self._relief.given_up
        pull_m = error_m if self._relief.given_up is None else math.hypot(*(errors[NEAR_NODE] * POSE_WEIGHTS).tolist())
        if pull_m > MAX_ERROR_M:
            errors -= errors[NEAR_NODE] * (1 - MAX_ERROR_M / pull_m)
        if self._cycle % self._slow_cycles == 0:
            self._update_slowly(arm, guessed, jacobians[NEAR_NODE], error_m, min(pull_m, MAX_ERROR_M))
        self._cycle += 1

        # The plan gets the acceleration that the damper leaves.
        from_rad_s, activity = window.velocity_rad_s, self._activity
        if damper:
            from_rad_s = from_rad_s + damper.step(modelled_rad, arm.measured_rad, error_m, window.limits)
        near = self._avoidance.near(arms, guessed.joints_rad, self._pressure)
        clearance = self._avoidance.rows(near, self._horizon, window, activity)
        last_rad_s2 = (velocity_rad_s - last_rad_s) / self._dt_s
        held = self._pressure > PRESSURE_RISE and self._residual_m > HELD_M
        # On springs, slowing down a quick move starts a swing, and the tool would arrive late.
        would_swing = damper is not None and self._peak_m_s > QUICK_M_S and not held
        self._caution.update(window.position_rad, last_rad_s2, bool(near) and not would_swing, held)
        paced = self._pace.rows(self._horizon, guessed, self._guess, jacobians[NEAR_NODE], window)
        problem.set_tracking(jacobians, errors, self._guess)
        problem.set_jerk(last_rad_s2)
        problem.set_damping(velocity_rad_s - activity * self._posture_rad_s)
        problem.set_rates(from_rad_s, window)
        problem.set_bounds([rows for rows in (clearance, paced and paced[0]) if rows])
        plan = problem.solve()

        wanted_rad_s = from_rad_s + plan[0] * self._dt_s
        delays = window.bound_by(wanted_rad_s) + (pace.touched(*paced, plan) if paced else [])
        pressed, blocks = avoidance.touched(near, clearance, plan) if clearance else (False, [])
        if self._blocking.blocked and not blocks and (pressed or not delays):
            # An arm that has come to rest no longer presses on what holds it. With nothing near, that is its reach.
            blocks = self._blocks or [Limit(LimitKind.REACH)] * (error_m > REACH_ERROR_M and not pressed)
            pressed = True
        self._blocks = blocks if blocks or not pressed else self._blocks
        self._learn(plan, pressed)
        self._caution.asked_rad = window.position_rad + window.clip(wanted_rad_s) * self._dt_s
        return Solution(self._caution.asked_rad, (*blocks, *delays))

    def _linearised(self, nodes_rad: Array, target_pose: Array, window: Window) -> tuple[Array, Array]:
        """The Jacobians and errors of the nodes."""
        if self._pressure < NO_PRESSURE:
            return self._kinematics.linearise(nodes_rad, target_pose)
        # An obstacle's rows are straight. A plan that saw the arm's curves would find ways round that do not exist.
        back_rad = self._pressure * (window.resting_rad() + self._drift.offset_rad - nodes_rad)
        jacobians, errors = self._kinematics.linearise(nodes_rad + back_rad, target_pose)
        return jacobians, errors + np.vecdot(jacobians, back_rad[:, None])

    def _learn(self, plan: Array, pressed: bool) -> None:
        """What the next cycle takes from this one. `pressed` is whether a hard limit held the plan."""
        self._guess = self._guess + GUESS_GAIN * (PLAN_TRUST * plan - self._guess)
        self._pressure += (PRESSURE_RISE * (1 - self._pressure)) if pressed else -PRESSURE_FALL * self._pressure
        if pressed or self._cycle % self._slow_cycles == 0:
            lasting = self._relief.restored(self._problem.errors_left(plan))
            self._residual_m = math.hypot(*(lasting[-1] * POSE_WEIGHTS).tolist())
        if pressed:
            self._relief.update(lasting)
        else:
            self._relief.fade()

    def _update_slowly(self, arm: ArmView, guessed: Prediction, jacobian: Array, error_m: float, pull_m: float) -> None:
        """What depends on the pose alone changes little from one cycle to the next."""
        tuning, weighted, speed_m_s = self._horizon.tuning, jacobian * POSE_WEIGHTS[:, None], self._forecast.speed_m_s
        # A soft projector onto the spare direction, and onto any that a singularity is taking away.
        spare = WEAK_M_RAD**2 * np.linalg.inv(weighted.T @ weighted + WEAK_M_RAD**2 * self._identity)
        weakly = tuning.weak_damping + (ERROR_DAMPING + PRESSED_DAMPING * self._pressure) * math.sqrt(pull_m)
        everywhere = tuning.damping + self._blocking.damping(error_m, self._residual_m, pull_m, speed_m_s)
        everywhere += self._caution.damping
        self._peak_m_s = max(speed_m_s, PEAK_KEPT * self._peak_m_s)
        jerk_scale = min(math.hypot(1, self._peak_m_s / tuning.calm_speed_m_s) ** tuning.calm_power, MAX_JERK_SCALE)
        self._problem.set_weights(jerk_scale * self._caution.jerk_scale, weakly * spare + everywhere * self._identity)

        # A lagging arm still travels after its target has stopped.
        travel_m_s = math.hypot(*weighted.dot(arm.window.velocity_rad_s).tolist()) * (self._pressure < NO_PRESSURE)
        self._activity = min(max(speed_m_s, travel_m_s) / ACTIVE_SPEED_M_S, 1.0)
        self._posture = self._posture or Posture(self._kinematics, arm.command_rad, arm.window.limits)
        ahead_rad = (guessed.joints_rad[NEAR_NODE] + arm.command_rad) / 2
        posture_rad_s = (
            tuning.posture_1_s * spare @ self._posture.descent_rad(ahead_rad + self._avoidance.elbow_nudge_rad)
        )
        self._posture_rad_s = posture_rad_s / max(1.0, np.abs(posture_rad_s).max() / POSTURE_SPEED_RAD_S)
        self._drift.update(arm.measured_rad, arm.command_rad)
