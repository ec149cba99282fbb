"""The joint guard: every command passes the joint limits, and leaves room to brake before any collision."""

import math
from collections.abc import Mapping

import numpy as np

from assets.rig import Rig
from assets.schema import Array
from envs.collisions import CollisionModel
from envs.limits import JointLimiter

# No part moves further than this between two checked poses.
CHECK_SPACING_M = 0.02


class Guard:
    """A command goes out only if the arms could brake after it without a collision; otherwise they brake now.

    Braking now is safe because the last cycle checked it. Two paths are checked: the commands' own while braking, and
    the straight one from the measured joints to where those end. A servo of any lag moves between the two.
    """

    def __init__(self, rig: Rig, limiters: Mapping[str, JointLimiter]) -> None:
        self.limiters, self._dt_s = limiters, rig.dt_s
        self._collisions = CollisionModel(rig, list(limiters)) if rig.collisions.enabled else None
        self._acceleration_rad_s2 = np.concatenate([each.limits.acceleration_rad_s2 for each in limiters.values()])

    def apply(self, targets_rad: Mapping[str, Array], measured_rad: Mapping[str, Array]) -> dict[str, Array]:
        """The commands for the arms that have a target. Each limiter's `limiting` says what changed its target."""
        velocities = {name: self.limiters[name].velocity_for(target) for name, target in targets_rad.items()}
        if self._collisions is not None:
            velocities = self._avoid(self._collisions, velocities, self._collisions.stack(measured_rad))
        return {name: self.limiters[name].commit(velocity) for name, velocity in velocities.items()}

    def _avoid(self, model: CollisionModel, wanted: dict[str, Array], measured_rad: Array) -> dict[str, Array]:
        intrusion_m = self._intrusion_m(model, wanted, measured_rad)
        if intrusion_m is None:
            return wanted
        chosen = {name: self.limiters[name].braking_velocity() for name in wanted}
        # An arm that is already inside a margin may do whatever makes that no worse.
        unavoidable_m = self._intrusion_m(model, chosen, measured_rad)
        allowed_m = 0.0 if unavoidable_m is None else unavoidable_m
        if (intrusion_m <= allowed_m).all():
            return wanted
        for name, velocity in wanted.items():
            for share in (1.0, 0.5):
                trial = chosen | {name: chosen[name] + share * (velocity - chosen[name])}
                found_m = self._intrusion_m(model, trial, measured_rad)
                if found_m is None or (found_m <= allowed_m).all():
                    chosen = trial
                    break
                self.limiters[name].limiting = f"collision: {model.labels[int((found_m - allowed_m).argmax())]}"
        return chosen

    def _intrusion_m(self, model: CollisionModel, velocities: Mapping[str, Array], measured_rad: Array) -> Array | None:
        """Of a step at these velocities and of braking after it."""
        start_rad = model.stack({name: limiter.position_rad for name, limiter in self.limiters.items()})
        velocity_rad_s = model.stack(
            {name: velocities.get(name, each.velocity_rad_s) for name, each in self.limiters.items()}
        )
        deceleration = np.copysign(self._acceleration_rad_s2, velocity_rad_s)
        stop_s = velocity_rad_s / deceleration
        # A step and the braking steps after it cover the same ground as smooth braking from this speed.
        stop_s += np.minimum(stop_s, self._dt_s / 2)
        travel_rad = 0.5 * deceleration * stop_s * stop_s
        end_rad = start_rad + travel_rad
        path_rad = [end_rad, start_rad + velocity_rad_s * self._dt_s]
        # The arm is fastest at the start of braking, at twice its mean speed.
        count = math.ceil(2 * (np.abs(travel_rad) @ model.lever_m) / CHECK_SPACING_M)
        if count > 1:
            left_s = np.maximum(stop_s - np.arange(1, count)[:, None] * (stop_s.max() / count), 0)
            path_rad.extend(end_rad - 0.5 * deceleration * left_s * left_s)
        gap_rad = end_rad - measured_rad
        count = math.ceil((np.abs(gap_rad) @ model.lever_m) / CHECK_SPACING_M)
        path_rad.extend(measured_rad + gap_rad * (step / count) for step in range(1, count))
        return model.intrusion_m(path_rad)
