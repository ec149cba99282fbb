"""One Placo QP per cycle over a short horizon, with the joint limits and the servo's lag inside it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import placo

from assets.base.schema import Array
from assets.rig import Rig
from assets.robot import Impedance
from assets.servo import SERVO_PRESETS, Servo
from envs.arm_state import ArmState
from envs.model.kinematics import Kinematics
from envs.model.servo_model import ServoModel
from envs.safety.limits import JointLimiter
from twin.solvers import Solver
from twin.solvers.predictive.avoidance import Avoidance
from twin.solvers.predictive.forecast import METRES_PER_RADIAN, Forecast
from twin.solvers.predictive.horizon import BLOCKS, NODES, Horizon
from twin.solvers.predictive.posture import posture_descent
from twin.solvers.predictive.swing import SwingDamper, behind_springs

ELBOW = 3
ELBOW_BEND_RAD = math.radians(4)  # It stays this far from straight, so it cannot flip. That costs 0.3 mm of reach.
WEAK_M_RAD = 0.03  # Joint directions that move the TCP less than this are spare or singular.
ERROR_DAMPING = 0.006  # More damping there under a large error, where the linear model is poor.
RESIDUAL_DAMPING = 0.4  # On every joint, per metre of error that the plan cannot remove.
BLOCKED_S = 0.1
PROGRESS_M_S = 0.0003  # A blocked arm that gains less than this on a still target is brought to rest.
MAX_ERROR_M = 0.2
PLAN_TRUST = 0.7  # How far along the last plan the kinematics are linearised.
POSTURE_SPEED_RAD_S = 0.5
ACTIVE_SPEED_M_S = 0.1  # Posture motion is in proportion to the target's speed, up to this.
SLOW_WORK_S = 0.07  # The interval of posture and drift updates.
STILL_RAD = math.radians(0.005)
DRIFT_DEADBAND_RAD, MAX_DRIFT_RAD = math.radians(0.02), math.radians(0.5)
# The QP solver's tolerance grows with the spread of the weights, so the slack gets a usual weight and a small unit.
SLACK_WEIGHT, SLACK_UNIT_MM = 0.01, 0.002
_WEIGHTS = np.array([1, 1, 1, *[METRES_PER_RADIAN] * 3])


class PredictiveSolver(Solver):
    """The unknowns are the plan's joint accelerations, block by block, and one slack for the collision rows."""

    from_measured = False

    def __init__(
        self, rig: Rig, arm: str, driven: Sequence[str], servo: Servo | None, springs: Impedance | None = None
    ) -> None:
        self._arm, self._config, self._dt_s = arm, rig.arm(arm), rig.dt_s
        self._kinematics, count = Kinematics(self._config), len(self._config.robot.joints)
        servo = servo or SERVO_PRESETS["ideal"]
        servo = behind_springs(servo, springs) if springs else servo
        self._damper = SwingDamper(self._kinematics, springs, rig.dt_s) if springs else None
        self._servo = ServoModel(servo, rig.dt_s, self._config.start_rad)
        self._horizon = horizon = Horizon(servo, rig.dt_s, count)
        self._forecast = Forecast(horizon.node_s, horizon.tuning, rig.dt_s)
        self._avoidance = Avoidance(rig, arm, driven, horizon) if rig.collisions.enabled else None
        self._slow_cycles = math.ceil(SLOW_WORK_S / rig.dt_s)

        # The servo's state, the commanded velocity, the drift, and the last plan give the joints at each node.
        rows = len(self._servo.state)
        self._state = np.zeros((rows + 2 + BLOCKS, count))
        self._servo.state, self._velocity_rad_s, self._drift_rad = self._state[:rows], *self._state[rows : rows + 2]
        self._guess, self._plan = self._state[-BLOCKS:], np.zeros((BLOCKS, count))
        by_state = (horizon.joints_by_state, np.ones((NODES, 1, count)), horizon.joints_by_plan)
        self._nodes_by_state = np.concatenate(by_state, axis=1).mT
        self._offsets_by_error = -horizon.node_weights[:, None] * _WEIGHTS
        self._error_by_plan = -self._offsets_by_error[:, :, None, None] * horizon.joints_by_plan[:, None]
        self._speed_by_plan = (horizon.block_weights[:, None] * horizon.velocity_by_plan)[:, None, :, None]
        self._identity, self._first_step_s = np.eye(count), horizon.velocity_by_plan.item(0, 0)
        self._build_problem(count)

    def _add(self, matrix: Array, soft: bool = False) -> Any:
        """`matrix x + b` near zero, or not below it. Placo's own `A` and `b` are then rewritten in place."""
        expression = placo.Expression()
        expression.A, expression.b = matrix, np.zeros(len(matrix))
        constraint = self._problem.add_constraint(expression == 0.0 if soft else expression >= 0.0)
        if soft:
            constraint.configure("soft", 1.0)
        return constraint.expression

    def _build_problem(self, count: int) -> None:
        horizon, size, errors = self._horizon, BLOCKS * count, 6 * NODES
        self._problem = problem = placo.Problem()
        problem.use_sparsity = problem.rewrite_equalities = False
        problem.regularization = horizon.tuning.effort**2
        self._variable = problem.add_variable(size + 1)
        rows = np.zeros((errors + size + 1, size + 1))
        rows[-1, -1] = SLACK_WEIGHT
        self._cost = cost = self._add(rows, soft=True)
        self._error_rows, self._speed_rows = cost.A[:errors, :size], cost.A[errors : errors + size, :size]
        self._error_offsets = cost.b[:errors].reshape(NODES, 6)
        self._speed_offsets = cost.b[errors : errors + size].reshape(BLOCKS, count)
        # The next acceleration, the velocities at the end of the later blocks, and those blocks' accelerations.
        first, *later = horizon.velocity_by_plan
        box = np.kron([first / self._dt_s, *later, *np.diag(1 / horizon.block_weights)[1:]], np.eye(count))
        self._box = self._add(np.pad(np.vstack([box, -box]), ((0, 0), (0, 1))))
        self._bounds = self._box.b.reshape(2, -1, count)  # Below and above, for each of those rows.
        self._no_rows = np.zeros((1, size + 1)), np.ones(1)
        self._clearance = self._add(self._no_rows[0])
        self._clearance.b = self._no_rows[1]
        self._was_near = False

    def reset(self, joints_rad: Array) -> None:
        self._state[:] = self._plan[:] = self._error_offsets[:] = 0
        self._error_m = self._settling = self._blocked_s = 0.0
        self._obstructed = False
        self._servo.reset(joints_rad)
        if self._damper:
            self._damper.reset()
        self._forecast.reset(self._kinematics.tcp_pose(joints_rad))
        self._cycle, self._last_rad = 0, np.array([joints_rad, joints_rad])
        straight_deg = self._config.robot.elbow_straight_deg
        self._straight_rad = math.radians(straight_deg)
        # A straight arm bends the way that its start pose does.
        bend_rad = joints_rad[ELBOW] - self._straight_rad
        self._elbow_side = math.copysign(
            1, bend_rad if abs(bend_rad) > 0.02 else self._config.start_deg[ELBOW] - straight_deg
        )

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        arm = arms[self._arm]
        limiter = arm.limiter
        # The plan is of the commands without the damper's offset.
        damper = self._damper
        modelled_rad = self._servo.step(limiter.position_rad - damper.offset_rad if damper else limiter.position_rad)
        self._velocity_rad_s[:] = limiter.velocity_rad_s - damper.offset_rad_s if damper else limiter.velocity_rad_s
        nodes_rad = np.vecdot(self._nodes_by_state, self._state.T)
        jacobians, errors = self._kinematics.linearise(nodes_rad, target_pose)
        error_m = math.hypot(*(errors[1] * _WEIGHTS).tolist())
        if error_m > MAX_ERROR_M:
            errors -= errors[1] * (1 - MAX_ERROR_M / error_m)
        errors += self._forecast.update(target_pose)
        activity = min(self._forecast.speed_m_s / ACTIVE_SPEED_M_S, 1.0)
        if self._cycle % self._slow_cycles == 0:
            self._update_slowly(arm, nodes_rad[1], jacobians[1], min(error_m, MAX_ERROR_M))
        self._cycle += 1

        rows = (self._error_by_plan * jacobians[:, :, None]).reshape(6 * NODES, -1)
        self._error_rows[:] = rows
        planned = (rows @ self._guess.ravel()).reshape(NODES, 6)
        self._error_offsets[:] = errors * self._offsets_by_error - planned
        self._speed_offsets[:] = self._weak_by_block @ (limiter.velocity_rad_s - activity * self._posture_rad_s)
        # The plan gets the acceleration that the damper leaves.
        from_rad_s, outward_rad_s = limiter.velocity_rad_s, limiter.outward_rad_s
        if damper:
            from_rad_s = from_rad_s + damper.step(modelled_rad, arm.measured_rad, error_m, limiter.limits)
            outward_rad_s = np.array([-from_rad_s, from_rad_s])
        low_rad_s, high_rad_s, elbow_held = self._set_bounds(limiter, outward_rad_s)
        near = self._avoidance.rows(arms, activity) if self._avoidance else None
        if near or self._was_near:
            matrix, offsets = (
                (np.column_stack([near[0], np.full(len(near[1]), SLACK_UNIT_MM)]), near[1]) if near else self._no_rows
            )
            self._clearance.A, self._clearance.b, self._was_near = matrix, offsets, bool(near)

        self._problem.solve()
        plan = self._variable.value[:-1]
        if not math.isfinite(sum(plan.tolist())):
            raise ArithmeticError("the QP gave no finite plan")
        self._plan = plan.reshape(BLOCKS, -1).copy()
        # A blocked plan keeps changing its mind about how to get round, and is no guide.
        self._guess[:] = self._plan * (0.0 if self._blocked_s > BLOCKED_S else PLAN_TRUST)
        wanted_rad_s = from_rad_s + self._plan[0] * self._first_step_s
        self.limiting = self._cause(limiter, wanted_rad_s, near, elbow_held and error_m > 0.005)
        command_rad: Array = (
            limiter.position_rad + np.minimum(np.maximum(wanted_rad_s, low_rad_s), high_rad_s) * self._dt_s
        )
        return command_rad

    def _update_slowly(self, arm: ArmState, joints_rad: Array, jacobian: Array, error_m: float) -> None:
        """What depends on the pose alone changes little from one cycle to the next."""
        tuning, limiter, weighted = self._horizon.tuning, arm.limiter, jacobian * _WEIGHTS[:, None]
        # A soft projector onto the spare direction, and onto any that a singularity is taking away.
        spare = WEAK_M_RAD**2 * np.linalg.inv(weighted.T @ weighted + WEAK_M_RAD**2 * self._identity)
        damping = (tuning.damping + self._blocked_damping(error_m)) * self._identity
        weak = spare * (tuning.weak_damping + ERROR_DAMPING * math.sqrt(error_m)) + damping
        self._speed_rows[:] = (self._speed_by_plan * weak[:, None]).reshape(self._speed_rows.shape)
        self._weak_by_block = self._horizon.block_weights[:, None, None] * weak
        self._bounds[:, BLOCKS:] = limiter.limits.acceleration_rad_s2
        # The elbow's nudge matters only when the arm is straight, where the cost is level both ways.
        ahead_rad = (joints_rad + limiter.position_rad) / 2
        ahead_rad[ELBOW] += 0.01 * self._elbow_side
        posture_rad_s = tuning.posture_gain * spare @ posture_descent(self._kinematics, ahead_rad, limiter.limits)
        self._posture_rad_s = posture_rad_s / max(1.0, np.abs(posture_rad_s).max() / POSTURE_SPEED_RAD_S)

        # Feedback is used only at rest, where a wrong servo model cannot turn it into an oscillation.
        now_rad = np.array([arm.measured_rad, limiter.position_rad])
        if np.abs(now_rad - self._last_rad).max() < STILL_RAD:
            missed_rad = np.clip(now_rad[0] - now_rad[1], -MAX_DRIFT_RAD, MAX_DRIFT_RAD) - self._drift_rad
            self._drift_rad += 0.1 * missed_rad * (np.abs(missed_rad) > DRIFT_DEADBAND_RAD)
        self._last_rad = now_rad

    def _blocked_damping(self, error_m: float) -> float:
        """A target that cannot be reached bends the cost in ways that the linear model misses, which would chatter."""
        left = self._error_rows[-6:] @ self._plan.ravel() + self._error_offsets[-1]
        residual_m = math.hypot(*left.tolist()) / self._horizon.node_weights[-1]
        # The far end of a plan can curve through an obstacle whose rows are linear, and so hide the residual.
        residual_m, self._obstructed = error_m if self._obstructed else residual_m, False
        self._blocked_s = self._blocked_s + SLOW_WORK_S if residual_m > 0.5 * error_m > 1e-4 else 0.0
        gained_m_s, self._error_m = abs(self._error_m - error_m) / SLOW_WORK_S, error_m
        stalled = self._forecast.speed_m_s < 0.002 and self._blocked_s > 0 and gained_m_s < PROGRESS_M_S
        self._settling = min(2 * self._settling + 0.01, 2.0) if stalled else self._settling / 4
        return float(RESIDUAL_DAMPING * residual_m * (self._blocked_s > BLOCKED_S) + self._settling)

    def _set_bounds(self, limiter: JointLimiter, outward_rad_s: Array) -> tuple[Array, Array, bool]:
        """Returns the guard's box for this cycle with the elbow's floor in it, and whether the elbow is there."""
        bounds, box_rad_s, cap_rad_s = self._bounds, limiter.box_rad_s, limiter.cap_rad_s
        room_rad = self._elbow_side * (limiter.position_rad.item(ELBOW) - self._straight_rad) - ELBOW_BEND_RAD
        if room_rad < 1:
            side, box_rad_s, cap_rad_s = int(self._elbow_side < 0), box_rad_s.copy(), cap_rad_s.copy()
            # Half the braking that the limit allows, and a gentle end, leave the other joints time to follow.
            room_rad, braking_rad_s2 = max(room_rad, 0), limiter.limits.acceleration_rad_s2.item(ELBOW)
            cap = min(math.sqrt(braking_rad_s2 * room_rad), room_rad / (4 * self._dt_s), cap_rad_s[side, ELBOW])
            cap_rad_s[side, ELBOW] = cap
            box_rad_s[side, ELBOW] = max(min(box_rad_s[side, ELBOW], cap), -box_rad_s[1 - side, ELBOW])
        inward_rad_s = 1e-10 - outward_rad_s
        bounds[:, 0] = (box_rad_s + inward_rad_s) / self._dt_s
        bounds[:, 1:BLOCKS] = (np.maximum(cap_rad_s, box_rad_s) + inward_rad_s)[:, None]
        return -box_rad_s[0], box_rad_s[1], room_rad < 0.01

    def _cause(
        self, limiter: JointLimiter, velocity_rad_s: Array, near: tuple[Array, Array] | None, stretched: bool
    ) -> str:
        if near and self._avoidance:
            spare_mm = near[0] @ self._plan.ravel() + near[1]
            self._obstructed |= spare_mm.min() < 1e-3
            spare_mm = spare_mm[: len(spare_mm) * 2 // 3]  # The far end of the plan holds nothing back yet.
            if spare_mm.min() < 1e-3:
                return self._avoidance.label(int(spare_mm.argmin()))
        if stretched:
            return "out of reach"
        return limiter.bound_by(velocity_rad_s)
