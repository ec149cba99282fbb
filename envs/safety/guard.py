"""The guard: every limit that the user is shown, on every command, whatever made it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from assets.servo import Servo
from envs.safety.causes import Limit, by_kind
from envs.safety.collision_check import CollisionCheck
from envs.safety.limits import JointLimiter
from envs.safety.workspace import WorkspaceCheck


class Guarded(NamedTuple):
    joints_rad: Array
    limits: tuple[Limit, ...]  # All that changed the target.
    clear_by_m: float  # If the arms braked now, they would stay at least this far beyond the collision margins,
    inside_by_m: float  # and this arm's TCP at least this far inside its workspace.


class Guard:
    """A command goes out only if the arm could brake after it, inside its workspace and without a collision.

    Otherwise the arm brakes now, which is safe because the last cycle checked it.
    """

    def __init__(
        self,
        rig: Rig,
        limiters: Mapping[str, JointLimiter],
        servos: Mapping[str, Servo],
        speed_scales: Mapping[str, float],
    ) -> None:
        self._limiters = limiters
        self._workspaces = {name: WorkspaceCheck(rig.arm(name), speed_scales[name], rig.dt_s) for name in limiters}
        self._collisions = CollisionCheck(rig, limiters, servos) if rig.collisions.enabled else None

    def apply(self, targets_rad: Mapping[str, Array], measured_rad: Mapping[str, Array]) -> dict[str, Guarded]:
        """The commands for the arms that have a target."""
        velocities, limits = {}, {}
        for name, target_rad in targets_rad.items():
            limiter, workspace = self._limiters[name], self._workspaces[name]
            workspace.begin(limiter.window)
            target_rad, faces = workspace.pulled_in(target_rad)
            velocities[name], speeds = workspace.slowed(limiter.velocity_for(target_rad))
            limits[name] = faces + speeds + limiter.binding

        # Most cycles are far from everything, which cheap bounds prove.
        obstacles_m = self._collisions.begin(velocities, measured_rad) if self._collisions else math.inf
        faces_m = {name: self._workspaces[name].clear_by_m(velocity) for name, velocity in velocities.items()}
        if not self._is_safe(velocities, obstacles_m, faces_m):
            velocities = self._held_back(velocities, limits)
        return {
            name: Guarded(self._limiters[name].commit(velocity), by_kind(limits[name]), obstacles_m, faces_m[name])
            for name, velocity in velocities.items()
        }

    def _is_safe(self, velocities: Mapping[str, Array], obstacles_m: float, faces_m: Mapping[str, float]) -> bool:
        for name, velocity in velocities.items():
            if faces_m[name] <= 0 and self._workspaces[name].breach(velocity):  # shortcut
                return False
        return obstacles_m > 0 or self._collisions is None or self._collisions.is_clear(velocities)  # shortcut

    def _held_back(self, wanted: Mapping[str, Array], limits: Mapping[str, list[Limit]]) -> dict[str, Array]:
        """From all arms braking, each in turn gets the velocity that it wants, or half the change, if that is safe."""
        chosen = {name: self._limiters[name].window.braking_velocity() for name in wanted}
        for name, velocity in wanted.items():
            if self._workspaces[name].must_brake_evenly():
                trial = chosen | {name: self._limiters[name].window.even_braking_velocity()}
                if not self._obstacle(trial):
                    chosen = trial
            # With no share it still brakes, but if it can, in a way that keeps the TCP's speed limits.
            for share in (1.0, 0.5, 0.0):
                slowed, _ = self._workspaces[name].slowed(chosen[name] + share * (velocity - chosen[name]))
                if np.array_equal(slowed, chosen[name]) and not share:  # shortcut
                    break  # It brakes this way whatever a check would find.
                trial = chosen | {name: slowed}
                breach, obstacle = self._workspaces[name].breach(trial[name]), self._obstacle(trial)
                if not (breach or obstacle):
                    chosen = trial
                    break
                limits[name].extend(filter(None, (breach, obstacle)))
        return chosen

    def _obstacle(self, velocities: Mapping[str, Array]) -> Limit | None:
        return self._collisions.obstacle(velocities) if self._collisions else None
