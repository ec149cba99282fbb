"""The QP of one cycle.

The unknowns are the joint accelerations a[b] of a few blocks b of cycles, and one slack s. Each is stored times the
block's weight w[b], and the stacked result is the `plan`. `Horizon` gives the joints q[k] at a few nodes k and the
commanded velocities v[b] at the blocks' ends, both linear in the plan. With the kinematics linearised at the joints
q0[k] that a guess at the plan leads to, it solves

    minimise   sum_k  u[k]² |W (J[k] (q[k] - q0[k]) - e[k])|²      tracking
             + sum_b  w[b]² |D (v[b] - v_posture)|²                damping
             + sum_b  w[b]² |effort a[b]|²                         effort
             + (SLACK_WEIGHT s)²                                   slack

    such that  v[0] is inside the guard's window for this cycle    rates
               v[b] is under the caps, and |a[b]| under the limit
               C plan + c + SLACK_UNIT_MM s >= 0                   clearance

J[k] is the TCP's Jacobian, and e[k] the shift and turn from the TCP at q0[k] to the target expected then. W counts a
radian as `METRES_PER_RADIAN`, so every term is in square metres. u[k] is the node's weight. D, in metres per rad/s, is
larger along directions that barely move the TCP. `Avoidance` gives C and c.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import placo

from assets.base.poses import METRES_PER_RADIAN
from assets.base.schema import Array
from twin.control.solver import SolveError
from twin.solvers.predictive.horizon import BLOCKS, NODES, Horizon

# The QP solver's tolerance grows with the spread of the weights, so the slack gets a usual weight and a small unit.
SLACK_WEIGHT, SLACK_UNIT_MM = 0.01, 0.002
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
        self._horizon, self._dt_s, size = horizon, dt_s, BLOCKS * joint_count
        self._pose_weights = horizon.node_weights[:, None] * POSE_WEIGHTS  # node x axis
        self._error_by_plan = self._pose_weights[:, :, None, None] * horizon.joints_by_plan[:, None]
        self._speed_by_plan = horizon.block_weights[:, None] * horizon.velocity_by_plan

        self.placo = placo.Problem()
        self.placo.use_sparsity = self.placo.rewrite_equalities = False
        self.placo.regularization = horizon.tuning.effort**2  # The effort term: the plan's plain length.
        self._unknowns = self.placo.add_variable(size + 1)
        self._tracking = self._cost(np.zeros((6 * NODES, size)))
        self._damping = self._cost(np.zeros((size, size)))
        self._cost(SLACK_WEIGHT * np.eye(size + 1)[-1:])
        self._rates = self._bound(self._rate_matrix(joint_count))
        self._nothing_near = Rows(np.zeros((1, size)), np.ones(1))
        self._clearance, self._was_near = self._bound(np.zeros((1, size + 1))), True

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

    def _rate_matrix(self, joint_count: int) -> Array:
        """The next acceleration, the velocities at the ends of the later blocks, and those blocks' accelerations."""
        first, *later = self._horizon.velocity_by_plan
        accelerations = np.diag(1 / self._horizon.block_weights)[1:]
        matrix = np.kron([first / self._dt_s, *later, *accelerations], np.eye(joint_count))
        return np.vstack([matrix, -matrix])

    def set_tracking(self, jacobians: Array, errors: Array, guess: Array) -> Rows:
        """Returns the weighted errors of a plan, six for each node."""
        matrix = (self._error_by_plan * jacobians[:, :, None]).reshape(6 * NODES, -1)
        rows = Rows(matrix, -(errors * self._pose_weights).ravel() - matrix @ guess.ravel())
        self._tracking.A, self._tracking.b = rows
        return rows

    def set_damping(self, damping: Array) -> None:
        """D, which changes slowly."""
        self._damping.A = np.kron(self._speed_by_plan, damping)
        self._damping_by_block = np.kron(self._horizon.block_weights[:, None], damping)

    def set_damped_velocity(self, velocity_rad_s: Array) -> None:
        """The last commanded velocity less the posture's."""
        self._damping.b = self._damping_by_block @ velocity_rad_s

    def set_rates(self, outward_rad_s: Array, box_rad_s: Array, cap_rad_s: Array, acceleration_rad_s2: Array) -> None:
        """The first three have a row for each side, as in `Window`."""
        inward_rad_s = _FEASIBLE_RAD_S - outward_rad_s
        bounds = np.empty((2, 2 * BLOCKS - 1, len(acceleration_rad_s2)))
        bounds[:, 0] = (box_rad_s + inward_rad_s) / self._dt_s
        bounds[:, 1:BLOCKS] = (np.maximum(cap_rad_s, box_rad_s) + inward_rad_s)[:, None]
        bounds[:, BLOCKS:] = acceleration_rad_s2
        self._rates.b = bounds.ravel()

    def set_clearance(self, near: Rows | None) -> None:
        if near or self._was_near:
            matrix, offsets_mm = near or self._nothing_near
            self._clearance.A = np.column_stack([matrix, np.full(len(offsets_mm), SLACK_UNIT_MM)])
            self._clearance.b, self._was_near = offsets_mm, near is not None

    def solve(self) -> Array:
        """The plan, one row per block."""
        try:
            self.placo.solve()
        except RuntimeError as error:
            raise SolveError(str(error)) from error
        plan: Array = np.array(self._unknowns.value[:-1])
        if not math.isfinite(sum(plan.tolist())):
            raise SolveError("the QP gave no finite plan")
        return plan.reshape(BLOCKS, -1)
