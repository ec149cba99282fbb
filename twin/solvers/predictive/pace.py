"""Rows for the QP that keep the later part of the plan under the limits of speed and lead.

Without them the plan would count on motion that the guard does not allow. A limit gets rows only when it is near.
"""

import math

import numpy as np

from assets.base.schema import Array
from envs.safety.causes import Limit, LimitKind, of_joint
from envs.safety.limits import Window
from twin.control.solver import SolverSetup
from twin.solvers.predictive.horizon import Horizon, Prediction
from twin.solvers.predictive.problem import Rows

NEAR_SHARE = 0.6
# The plan keeps under these shares, so that the guard, which also sees the noise of the measured joints, need not act.
SPEED_SHARE, LEAD_SHARE = 0.98, 0.94
ROW_SCALE = 100.0  # A row counts in hundredths of its limit, which is about as fine as the obstacles' millimetres.
TOUCHING = 1e-3


class Pace:
    def __init__(self, setup: SolverSetup) -> None:
        config = setup.config
        self._lag_known = setup.servo is not None
        self._max_lead_rad = LEAD_SHARE * math.radians(config.limits.max_lead_deg)
        self._max_tcp = SPEED_SHARE * np.array(config.workspace.step_limits(setup.speed_scale, dt_s=1.0))
        self._axis_shares = np.repeat(1 / self._max_tcp, 3)[:, None]
        self._identity = np.eye(len(config.robot.joints))

    def rows(
        self, horizon: Horizon, guessed: Prediction, guess: Array, jacobian: Array, window: Window
    ) -> tuple[Rows, list[Limit]] | None:
        """None of them may be negative. Each comes with the limit that it stands for."""
        velocities_rad_s, max_rad_s = guessed.velocities_rad_s, SPEED_SHARE * window.limits.speed_rad_s
        speeds, leads = velocities_rad_s / max_rad_s, guessed.leads_rad / self._max_lead_rad
        twists = velocities_rad_s.dot((jacobian * self._axis_shares).T)
        if self._lag_known and np.abs(np.concatenate((speeds, leads, twists), axis=1)).max() < NEAR_SHARE:
            return None

        found = self._tcp_rows(horizon, twists, jacobian * self._axis_shares)
        if self._lag_known:
            found += self._joint_rows(LimitKind.JOINT_SPEED, speeds, horizon.velocities_by_plan / max_rad_s)
            found += self._joint_rows(LimitKind.JOINT_LEAD, leads, horizon.leads_by_plan / self._max_lead_rad)
        else:
            # With no model of the lead, the speed that the guard allows now is the best guess for later.
            caps_rad_s = np.maximum(window.cap_rad_s, window.box_rad_s).clip(min=1e-3)
            max_rad_s = SPEED_SHARE * np.where(velocities_rad_s > 0, caps_rad_s[1], caps_rad_s[0])
            by_plan = horizon.velocities_by_plan / max_rad_s[:, None]
            found += self._joint_rows(LimitKind.JOINT_SPEED, velocities_rad_s / max_rad_s, by_plan)
        if not found:
            return None
        shares, gradients = np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])
        gradients = gradients.reshape(len(shares), -1)
        rows = Rows(-ROW_SCALE * gradients, ROW_SCALE * (1 - shares + gradients @ guess.ravel()))
        return rows, [limit for *_, limits in found for limit in limits]

    def _joint_rows(self, kind: LimitKind, shares: Array, by_plan: Array) -> list[tuple[Array, Array, list[Limit]]]:
        """For each joint near this limit at any check: at every later check, its share and that share's gradient."""
        joints = np.flatnonzero(np.abs(shares).max(axis=0) > NEAR_SHARE)
        return [
            (
                np.abs(shares[1:, joint]),
                np.sign(shares[1:, joint])[:, None, None] * by_plan[1:] * self._identity[joint],
                [of_joint(kind, joint)] * (len(shares) - 1),
            )
            for joint in joints.tolist()
        ]

    def _tcp_rows(self, horizon: Horizon, twists: Array, jacobian: Array) -> list[tuple[Array, Array, list[Limit]]]:
        """The same for the TCP's speed and turn rate, along the way that the guess goes."""
        found = []
        for kind, axes in ((LimitKind.TCP_SPEED, slice(3)), (LimitKind.TCP_TURN_RATE, slice(3, 6))):
            shares = np.linalg.norm(twists[:, axes], axis=1)
            if shares.max() > NEAR_SHARE:
                by_velocity = twists[:, axes] @ jacobian[axes] / (shares[:, None] + 1e-12)
                found.append((shares, horizon.velocities_by_plan * by_velocity[:, None], [Limit(kind)] * len(shares)))
        return found


def touched(rows: Rows, limits: list[Limit], plan: Array) -> list[Limit]:
    """The limits that the plan lies on."""
    return [limits[row] for row in np.flatnonzero(rows.at(plan) < TOUCHING).tolist()]
