"""How the joints will move over the next moments, as a linear function of a few planned accelerations."""

from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo
from envs.model.servo_model import ServoModel
from twin.solvers.predictive.tuning import Tuning

KNOTS, NODES = 4, 4
TUNED_RATE_HZ = 90.0
# The guard counts a command as further ahead while it is fast, and while it is faster than the joint.
LEAD_PER_SPEED_S, LEAD_PER_SPEED_GAP_S = 0.036, 0.08


class Prediction(NamedTuple):
    """What a plan leads to. Each has one column per joint."""

    joints_rad: Array  # At the nodes.
    velocities_rad_s: Array  # Commanded, at the checks.
    leads_rad: Array  # From joint to command, at the checks.


def _spread(first: float, last: float, count: int, start: int) -> Array:
    """Whole numbers of cycles, evenly spaced on a log scale and all different."""
    cycles: Array = np.maximum(np.round(np.geomspace(first, last, count)), np.arange(start, start + count))
    return cycles


class Horizon:
    """A plan holds the accelerations at a few knots, and they change linearly in between.

    The TCP's error is weighed at a few nodes, and limits are checked at more moments. The state is the servo model's
    rows and then the commanded velocity. Arrays named `by_plan` have the axes moment x knot x joint.
    """

    def __init__(self, servo: Servo, tuning: Tuning, dt_s: float, joint_count: int) -> None:
        self.tuning = tuning
        knots = np.array([1, *_spread(tuning.second_knot_s / dt_s, tuning.last_knot_s / dt_s, KNOTS - 1, 2)], int)
        nodes = _spread(tuning.first_node_s / dt_s, tuning.last_node_s / dt_s, NODES, 1).astype(int)
        # Between the knots too, or the plan would dip through where nothing looks.
        checks = np.unique([*knots, *np.sqrt(knots[1:] * knots[:-1]).round().astype(int)])
        # No command changes anything before the delay is over.
        delay = round(min(servo.delay_s) / dt_s - 0.01)
        joints, commands, velocities = _responses(servo, dt_s, joint_count, knots, max(delay + nodes[-1], knots[-1]))
        speed_gaps = velocities[1:] - np.diff(joints, axis=0) / dt_s
        leads = commands[1:] - joints[1:] + LEAD_PER_SPEED_S * velocities[1:] + LEAD_PER_SPEED_GAP_S * speed_gaps

        self.node_s: Array = (delay + nodes - 1) * dt_s  # From the latest target to each node's.
        self.check_s: Array = checks * dt_s
        self.joints_by_plan: Array = joints[delay + nodes, -KNOTS:]
        self.commands_by_plan: Array = commands[checks, -KNOTS:]
        self.velocities_by_plan: Array = velocities[checks, -KNOTS:]
        self.leads_by_plan: Array = leads[checks - 1, -KNOTS:]
        self._outputs = np.concatenate([joints[delay + nodes], velocities[checks], leads[checks - 1]]).mT.copy()

        # Each weight stands for all cycles near its moment, in cycles of the rate that the tuning is for.
        cycle = dt_s * TUNED_RATE_HZ
        node_spans = cycle * np.diff([0, *(nodes[1:] + nodes[:-1]) / 2, nodes[-1]])
        knot_spans = cycle * np.diff(knots, prepend=0)
        self.node_weights: Array = np.sqrt(node_spans * np.exp(-nodes * dt_s / tuning.discount_s))
        # The weighted velocities of all cycles, folded into one row per knot with the same sum of squares.
        weights = np.sqrt(cycle * np.exp(-np.arange(1, knots[-1] + 1) * dt_s / tuning.discount_s))
        folding, self.speeds_by_plan = np.linalg.qr(weights[:, None] * velocities[1 : knots[-1] + 1, -KNOTS:, 0])
        self.speeds_by_velocity: Array = weights @ folding
        self.jerk_weights: Array = tuning.jerk * np.sqrt(
            np.exp(-(knots - 1) * dt_s / tuning.jerk_discount_s) / knot_spans
        )

    def predict(self, servo_state: Array, velocity_rad_s: Array, plan: Array) -> Prediction:
        values = np.vecdot(self._outputs, np.concatenate((servo_state, velocity_rad_s[None], plan)).T)
        leads_from = NODES + len(self.check_s)
        return Prediction(values[:NODES], values[NODES:leads_from], values[leads_from:])


def _responses(servo: Servo, dt_s: float, joint_count: int, knots: Array, cycles: int) -> Array:
    """Joints, commands and their velocities, for one unit of each state row and each knot: cycle x unit x joint."""
    rows = len(ServoModel(servo, dt_s, np.zeros(joint_count)).state)
    units = np.eye(rows + 1 + KNOTS).repeat(joint_count, axis=1)
    per_column = {key: tuple(np.resize(values, units.shape[1])) for key, values in servo}
    model = ServoModel(Servo.model_construct(None, **per_column), dt_s, units[0])
    model.state[:] = units[:rows]
    shares = np.column_stack([np.interp(np.arange(1, cycles + 1), knots, knot) for knot in np.eye(KNOTS)])
    velocities = units[rows] + dt_s * np.vstack([0 * units[0], shares @ units[-KNOTS:]]).cumsum(axis=0)
    commands = units[1] + dt_s * (velocities.cumsum(axis=0) - velocities[0])
    joints = np.array([units[0], *map(model.step, commands[1:])])
    return np.array([joints, commands, velocities]).reshape(3, cycles + 1, -1, joint_count)
