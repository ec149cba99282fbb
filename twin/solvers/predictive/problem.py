"""The QP of one cycle.

The unknowns are the `plan`, which is the joint accelerations a[b] at a few knots b, and one slack s. `Horizon` gives
the joints q[k] at a few nodes k and the commanded velocities v[c] of all cycles c, both linear in the plan. With the
kinematics linearised at the joints q0[k] that a guess at the plan leads to, it solves

    minimise   sum_k  u[k]² |W (J[k] (q[k] - q0[k]) - e[k])|²      tracking
             + sum_b  j[b]² |a[b] - a[b-1]|²                       jerk; a[-1] is the last one sent
             + sum_c  w[c]² |D (v[c] - v_posture)|²                damping
             + sum_b  |EFFORT a[b]|²  +  (SLACK_WEIGHT s)²

    such that  the next velocity is inside the guard's window      rates
               |a[b]| is under the acceleration limit
               C plan + c + SLACK_UNIT s >= 0                      bounds

J[k] is the TCP's Jacobian, and e[k] the shift and turn from the TCP at q0[k] to the target expected then. W counts a
radian as `METRES_PER_RADIAN`, so every term is in square metres. u, j and w are the horizon's weights. D, in metres per
rad/s, is larger along directions that barely move the TCP. `avoidance` and `pace` give C and c.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import placo

from assets.base.poses import METRES_PER_RADIAN
from assets.base.schema import Array
from envs.safety.limits import SIDES, Window
from twin.control.solver import SolveError
from twin.solvers.predictive.horizon import KNOTS, NODES, Horizon

EFFORT = 1e-5  # m per rad/s².
# The QP solver's tolerance grows with the spread of the weights, so the slack gets a usual weight and a small unit.
SLACK_WEIGHT, SLACK_UNIT = 0.01, 0.002
POSE_WEIGHTS = np.array([1, 1, 1, *[METRES_PER_RADIAN] * 3])
_FEASIBLE_RAD_S = 1e-10  # Keeps a window of no width from being empty by rounding.


class Rows(NamedTuple):
    """The values `matrix @ plan + offsets`."""

    matrix: Array
    offsets: Array

    def at(self, plan: Array) -> Array:
        values: Array = self.matrix @ plan.ravel() + self.offsets
        return values


class Problem:
    """Each `set_` method writes one term of the equations above into a Placo problem, where it stays until replaced."""

    def __init__(self, horizon: Horizon, joint_count: int, dt_s: float) -> None:
        self._dt_s, size, identity = dt_s, KNOTS * joint_count, np.eye(joint_count)
        self._pose_weights = horizon.node_weights[:, None] * POSE_WEIGHTS  # node x axis
        self._error_by_plan = self._pose_weights[:, :, None, None] * horizon.joints_by_plan[:, None]
        self._speed_by_last = horizon.speeds_by_velocity[:, None, None]
        self._speed_by_plan = horizon.speeds_by_plan[:, None, :, None]
        changes = horizon.jerk_weights[:, None] * (np.eye(KNOTS) - np.eye(KNOTS, k=-1))
        self._jerk_by_plan: Array = np.asarray(np.kron(changes, identity), float)
        self._jerk_by_last = -horizon.jerk_weights[0] * np.eye(size, joint_count)

        self.placo = placo.Problem()
        self.placo.use_sparsity = self.placo.rewrite_equalities = False
        self.placo.regularization = EFFORT**2
        self._unknowns = self.placo.add_variable(size + 1)
        self._tracking = self._cost(np.zeros((6 * NODES, size)))
        self._jerk = self._cost(self._jerk_by_plan)
        self._damping = self._cost(np.zeros((size, size)))
        self._cost(SLACK_WEIGHT * np.eye(size + 1)[-1:])
        self._rates = self._bound(np.vstack([np.eye(size), -np.eye(size)]))
        self._rate_bounds = np.empty((2, KNOTS, joint_count))
        self._no_bounds = Rows(np.zeros((1, size)), np.ones(1))
        self._bounds, self._had_bounds = self._bound(np.zeros((1, size + 1))), True

    @staticmethod
    def _expression(matrix: Array) -> Any:
        expression = placo.Expression()
        expression.A, expression.b = matrix, np.zeros(len(matrix))
        return expression

    def _cost(self, matrix: Array) -> Any:
        """The square of `A x + b`. Setting the result's `A` and `b` changes the problem."""
        constraint = self.placo.add_constraint(self._expression(matrix) == 0.0)
        constraint.configure("soft", 1.0)
        return constraint.expression

    def _bound(self, matrix: Array) -> Any:
        """The same for `A x + b >= 0`."""
        return self.placo.add_constraint(self._expression(matrix) >= 0.0).expression

    def set_tracking(self, jacobians: Array, errors: Array, guess: Array) -> None:
        matrix = (self._error_by_plan * jacobians[:, :, None]).reshape(6 * NODES, -1)
        self._errors = Rows(matrix, -(errors * self._pose_weights).ravel() - matrix.dot(guess.ravel()))
        self._tracking.A, self._tracking.b = self._errors

    def errors_left(self, plan: Array) -> Array:
        """At each node, the shift and turn from the TCP to the target under this plan."""
        errors: Array = -self._errors.at(plan).reshape(NODES, 6) / self._pose_weights
        return errors

    def set_weights(self, jerk_scale: float, damping: Array) -> None:
        """Of jerk and damping, which change slowly."""
        self._jerk.A, self._scaled_jerk_by_last = jerk_scale * self._jerk_by_plan, jerk_scale * self._jerk_by_last
        self._damping.A = (self._speed_by_plan * damping[:, None]).reshape(self._jerk_by_plan.shape)
        self._damping_by_last = (self._speed_by_last * damping).reshape(self._jerk_by_last.shape)

    def set_jerk(self, last_rad_s2: Array) -> None:
        self._jerk.b = self._scaled_jerk_by_last.dot(last_rad_s2)

    def set_damping(self, velocity_rad_s: Array) -> None:
        """The last commanded velocity less the posture's."""
        self._damping.b = self._damping_by_last.dot(velocity_rad_s)

    def set_rates(self, from_rad_s: Array, window: Window) -> None:
        """`from_rad_s` is the next velocity if the plan adds nothing."""
        bounds = self._rate_bounds
        bounds[:, 0] = (window.box_rad_s - SIDES * from_rad_s + _FEASIBLE_RAD_S) / self._dt_s
        bounds[:, 1:] = window.limits.acceleration_rad_s2
        self._rates.b = bounds.ravel()

    def set_bounds(self, groups: list[Rows]) -> None:
        if groups or self._had_bounds:
            matrices, offsets = zip(*groups or [self._no_bounds], strict=True)
            matrix = np.concatenate(matrices)
            self._bounds.A = np.column_stack([matrix, np.full(len(matrix), SLACK_UNIT)])
            self._bounds.b, self._had_bounds = np.concatenate(offsets), bool(groups)

    def solve(self) -> Array:
        """The plan, one row per knot."""
        try:
            self.placo.solve()
        except RuntimeError as error:
            raise SolveError(str(error)) from error
        plan: Array = np.array(self._unknowns.value[:-1])
        if not math.isfinite(plan.dot(plan)):
            raise SolveError("the QP gave no finite plan")
        return plan.reshape(KNOTS, -1)
