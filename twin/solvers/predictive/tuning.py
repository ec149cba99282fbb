"""The settings of the plan that depend on the servo. docs/control.md says how they were fitted."""

from typing import NamedTuple

import numpy as np

from assets.servo import Servo


class Tuning(NamedTuple):
    second_knot_s: float  # The first knot is the cycle that is sent.
    last_knot_s: float
    first_node_s: float  # Nodes are counted from the end of the servo's delay.
    last_node_s: float
    discount_s: float  # The time over which an error's weight falls by e.
    jerk: float  # Weight of a change of joint acceleration from one cycle to the next at 90 Hz, m per rad/s².
    jerk_discount_s: float
    calm_speed_m_s: float  # Above this target speed, the weight of jerk grows,
    calm_power: float  # with this power of the speed.
    damping: float  # Weight of joint speed, m per rad/s.
    weak_damping: float  # More of it, along directions that barely move the TCP.
    posture_1_s: float  # How fast the spare joint returns while the target moves.
    # The rest is for the forecast.
    smoothing_s: float = 0.03
    persistence_s: float = 0.0  # How long the target is expected to keep its velocity.
    trend_share: float = 0.0  # How much of its acceleration it is expected to keep.
    lead_m: float = 0.0  # How far past the latest target the forecast may reach.
    lead_growth: float = 0.0  # The power of speed by which that grows above the usual speed.


# By the servo's delay plus lag, in seconds. A servo that lags needs a longer, calmer plan.
_FORECASTING = {
    0.042: Tuning(
        second_knot_s=0.088,
        last_knot_s=0.41,
        first_node_s=0.06,
        last_node_s=0.72,
        discount_s=3.4,
        jerk=0.00033,
        jerk_discount_s=0.33,
        calm_speed_m_s=0.1,
        calm_power=2.0,
        damping=0.0016,
        weak_damping=0.004,
        posture_1_s=2.9,
        smoothing_s=0.022,
        persistence_s=0.3,
        trend_share=2.1,
        lead_m=0.015,
        lead_growth=3.4,
    ),
    0.165: Tuning(
        second_knot_s=0.21,
        last_knot_s=0.53,
        first_node_s=0.15,
        last_node_s=0.56,
        discount_s=3.4,
        jerk=0.0012,
        jerk_discount_s=0.29,
        calm_speed_m_s=0.16,
        calm_power=1.0,
        damping=0.00076,
        weak_damping=0.0013,
        posture_1_s=2.9,
        smoothing_s=0.014,
        persistence_s=0.2,
        trend_share=1.2,
        lead_m=0.02,
        lead_growth=1.9,
    ),
    0.53: Tuning(
        second_knot_s=0.13,
        last_knot_s=0.87,
        first_node_s=0.12,
        last_node_s=0.86,
        discount_s=3.4,
        jerk=0.002,
        jerk_discount_s=0.27,
        calm_speed_m_s=0.56,
        calm_power=1.0,
        damping=0.007,
        weak_damping=0.0077,
        posture_1_s=2.2,
        smoothing_s=0.017,
        persistence_s=0.19,
        trend_share=0.98,
        lead_m=0.021,
        lead_growth=1.5,
    ),
}
_PREVIEWING = {
    0.042: Tuning(
        second_knot_s=0.056,
        last_knot_s=0.31,
        first_node_s=0.051,
        last_node_s=0.42,
        discount_s=3.4,
        jerk=0.00049,
        jerk_discount_s=0.32,
        calm_speed_m_s=0.13,
        calm_power=1.0,
        damping=0.00053,
        weak_damping=0.0013,
        posture_1_s=2.9,
    ),
    0.53: Tuning(
        second_knot_s=0.09,
        last_knot_s=0.56,
        first_node_s=0.18,
        last_node_s=0.77,
        discount_s=3.4,
        jerk=0.00056,
        jerk_discount_s=0.28,
        calm_speed_m_s=0.12,
        calm_power=1.0,
        damping=0.00046,
        weak_damping=0.00088,
        posture_1_s=1.5,
    ),
}


# Joint springs lag by their damping, with little delay. A quick plan can cancel such a lag.
_ON_SPRINGS = _FORECASTING[0.042]._replace(
    second_knot_s=0.06, last_knot_s=0.38, first_node_s=0.035, last_node_s=0.62, jerk=0.00027, lead_growth=1.8
)
LITTLE_DELAY_S = 0.06


def tuning_for(servo: Servo, previewing: bool, on_springs: bool) -> Tuning:
    """Interpolated on log scales, by the servo's delay plus lag."""
    if on_springs and not previewing and max(servo.delay_s) < LITTLE_DELAY_S:
        return _ON_SPRINGS
    table = _PREVIEWING if previewing else _FORECASTING
    trail_s = max(float(np.mean(servo.delay_s) + np.mean(servo.lag_s)), min(table))
    logs = np.log(np.maximum(list(table.values()), 1e-12))
    return Tuning(*(float(np.exp(np.interp(np.log(trail_s), np.log(list(table)), column))) for column in logs.T))
