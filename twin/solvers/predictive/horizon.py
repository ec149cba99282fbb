"""How the joints will move over the next moments, as a linear function of a few planned accelerations."""

from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.servo import Servo
from envs.model.servo_model import ServoModel

BLOCKS, NODES = 4, 5


class Tuning(NamedTuple):
    length_s: float
    first_block_s: float  # After the block of one cycle that is sent.
    first_node_s: float
    discount_s: float  # The time over which an error's weight falls by e.
    effort: float  # Weight of joint acceleration, m per rad/s².
    damping: float  # Weight of joint speed, m per rad/s.
    weak_damping: float  # The same, along directions that barely move the TCP.
    posture_gain: float  # rad²/s
    persistence_s: float  # How long the target is expected to keep its velocity.
    lead_m: float  # How far past the latest target the forecast may reach.
    lead_growth: float  # The power of speed by which that grows above the usual speed.


# A servo that lags needs a longer, calmer plan. Between and beyond these two the settings are interpolated.
_PROMPT = Tuning(
    length_s=0.55,
    first_block_s=0.044,
    first_node_s=0.011,
    discount_s=0.8,
    effort=1e-5,
    damping=1e-3,
    weak_damping=0.003,
    posture_gain=2.3,
    persistence_s=0.13,
    lead_m=0.0105,
    lead_growth=2.5,
)
_SLUGGISH = Tuning(
    length_s=1.33,
    first_block_s=0.07,
    first_node_s=0.05,
    discount_s=1.45,
    effort=6e-5,
    damping=5e-3,
    weak_damping=0.008,
    posture_gain=0.85,
    persistence_s=0.25,
    lead_m=0.014,
    lead_growth=0.5,
)
_PROMPT_S, _SLUGGISH_S = 0.05, 0.53


def tuning_for(servo: Servo) -> Tuning:
    trail_s = float(np.mean(servo.delay_s) + np.mean(servo.lag_s))
    share = np.log(np.clip(trail_s, _PROMPT_S, 2 * _SLUGGISH_S) / _PROMPT_S) / np.log(_SLUGGISH_S / _PROMPT_S)
    return Tuning(*(np.array(_PROMPT) ** (1 - share) * np.array(_SLUGGISH) ** share).tolist())


def _spread(first: float, last: float, count: int, start: int) -> Array:
    """Whole numbers of cycles, evenly spaced on a log scale and all different."""
    cycles: Array = np.maximum(np.round(np.geomspace(first, last, count)), np.arange(start, start + count))
    return cycles


class Horizon:
    """Accelerations are held over blocks of growing length, and the TCP error is weighed at a few nodes.

    The state is the servo model's rows and then the commanded velocity, one column per joint. A plan holds each
    block's acceleration times its weight, so that its effort is its plain length, which a QP gets for nothing.
    """

    def __init__(self, servo: Servo, dt_s: float, joint_count: int) -> None:
        self.tuning = tuning = tuning_for(servo)
        length = tuning.length_s / dt_s
        ends = np.array([1, *_spread(tuning.first_block_s / dt_s, length, BLOCKS - 1, 2)], int)
        nodes = _spread(tuning.first_node_s / dt_s, length, NODES, 1).astype(int)
        # No command changes anything before the delay is over.
        delay = round(min(servo.delay_s) / dt_s - 0.01)

        self.block_weights: Array = np.sqrt(np.diff(ends, prepend=0) * np.exp(-ends * dt_s / tuning.discount_s))

        # Run the servo model on one unit input per column: each state row, then each block's acceleration.
        rows = len(ServoModel(servo, dt_s, np.zeros(joint_count)).state)
        units = np.eye(rows + 1 + BLOCKS).repeat(joint_count, axis=1)
        per_column = {key: tuple(np.resize(values, units.shape[1])) for key, values in servo}
        model = ServoModel(Servo(**per_column), dt_s, units[0])
        model.state[:] = units[:rows]
        command, velocity, history = units[1], units[rows], []
        for cycle in range(1, delay + ends[-1] + 1):
            block = min(int(ends.searchsorted(cycle)), BLOCKS - 1)
            velocity = velocity + units[rows + 1 + block] / self.block_weights[block] * dt_s
            command = command + velocity * dt_s
            history.append((model.step(command), command, velocity))
        joints, commands, velocities = np.array(history).swapaxes(0, 1).reshape(3, len(history), -1, joint_count)

        self.node_s: Array = (delay + nodes - 1) * dt_s  # From the latest target to each node's.
        self._joints_by_unit = joints[delay + nodes - 1].mT.copy()  # node x joint x unit input
        self.joints_by_plan: Array = joints[delay + nodes - 1, -BLOCKS:]  # node x block x joint
        self.velocity_by_plan: Array = velocities[ends - 1, -BLOCKS:, 0]  # block end x block
        # Obstacles are checked at the nodes and between them, or the plan would dip through where nothing looks.
        checks = np.unique([1, *nodes, *np.sqrt(nodes[1:] * nodes[:-1]).round().astype(int)])
        self.check_s: Array = checks * dt_s
        self.checked_commands: Array = commands[checks - 1, -BLOCKS:, :1]  # By plan: check x block x 1
        self.checked_velocities: Array = velocities[checks - 1, -BLOCKS:, :1]
        spans = np.diff([0, *(nodes[1:] + nodes[:-1]) / 2, nodes[-1]])
        self.node_weights: Array = np.sqrt(spans * np.exp(-nodes * dt_s / tuning.discount_s))

    def joints_rad(self, servo_state: Array, velocity_rad_s: Array, plan: Array) -> Array:
        """At each node."""
        joints_rad: Array = np.vecdot(self._joints_by_unit, np.concatenate([servo_state, [velocity_rad_s], plan]).T)
        return joints_rad
