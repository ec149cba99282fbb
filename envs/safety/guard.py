"""The joint guard: every command passes the joint limits, and leaves room to brake before any collision."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from assets.servo import Servo
from envs.safety.clearance import Clearance
from envs.safety.collisions import CollisionModel
from envs.safety.lagging import LaggingPath
from envs.safety.limits import JointLimiter

# No part moves further than this between two checked poses, so none goes unseen through a 1 cm margin.
CHECK_SPACING_M = 0.02
FINE_SPACING_M = 0.004  # Inside a margin, where what goes unseen would add up from cycle to cycle.
HARMLESS_LAG_S = 0.02  # Cuts a corner by under 2 mm.
MAX_BRAKING_S = 5.0
NEAR_M = 0.03  # From this far beyond a margin, a solver should steer.
_GRID = np.linspace(0, 1, 17)


class Guard:
    """A command goes out only if the arms could brake after it without a collision; otherwise they brake now.

    Braking now is safe because the last cycle checked it. It checks the commands' own path while braking, the path of
    the modelled servo behind them, and the straight one from the measured joints, which a much slower servo would take.
    """

    def __init__(self, rig: Rig, limiters: Mapping[str, JointLimiter], servos: Mapping[str, Servo]) -> None:
        self.limiters, self._dt_s = limiters, rig.dt_s
        self._measured_rad: Mapping[str, Array] = {}
        self._model = None
        if rig.collisions.enabled:
            self._model, self._clearance = CollisionModel(rig, list(limiters)), Clearance(rig, list(limiters))
        self.clear_by_m = 0.0  # The last commands and the braking after them stay this far beyond the margins.
        self._acceleration_rad_s2 = np.concatenate([each.limits.acceleration_rad_s2 for each in limiters.values()])
        self._half_per_rad_s2 = 0.5 / self._acceleration_rad_s2
        speeds_rad_s = np.concatenate([each.limits.speed_rad_s for each in limiters.values()])
        cycles = math.ceil(min((speeds_rad_s / self._acceleration_rad_s2).max(), MAX_BRAKING_S) / rig.dt_s) + 1
        self._braking_s = np.arange(1, cycles + 1)[:, None] * rig.dt_s
        lag_s = max(max(servo.lag_s) for servo in servos.values())
        until_s = cycles * rig.dt_s + max(max(servo.delay_s) for servo in servos.values()) + 4 * lag_s
        self._lagging = {
            name: LaggingPath(servo, limiters[name], rig.dt_s, cycles, until_s)
            for name, servo in servos.items()
            if lag_s > HARMLESS_LAG_S
        }
        self._ages = range(1, max((path.pending for path in self._lagging.values()), default=0))

    def apply(self, targets_rad: Mapping[str, Array], measured_rad: Mapping[str, Array]) -> dict[str, Array]:
        """The commands for the arms that have a target. Each limiter's `limiting` says what changed its target."""
        velocities = {name: self.limiters[name].velocity_for(target) for name, target in targets_rad.items()}
        if model := self._model:
            # An arm that was just stopped is still moving.
            coasting = {name: self._coasting(name, measured_rad[name]) for name in self.limiters.keys() - velocities}
            start_rad, now_rad, self._measured_rad = self._sent_rad(model, 0), model.stack(measured_rad), measured_rad
            corners_rad = self._corners(model, velocities | coasting, start_rad, now_rad)
            self.clear_by_m = self._clearance.at_least_m(corners_rad, NEAR_M)
            if not self.clear_by_m > 0:
                velocities = self._avoid(model, velocities, coasting, start_rad, now_rad)
        return {name: self.limiters[name].commit(velocities[name]) for name in targets_rad}

    def _sent_rad(self, model: CollisionModel, age: int) -> Array:
        return model.stack({name: limiter.sent_rad(age) for name, limiter in self.limiters.items()})

    def _coasting(self, name: str, measured_rad: Array) -> Array:
        velocity_rad_s = (measured_rad - self._measured_rad.get(name, measured_rad)) / self._dt_s
        # After a pause the last measurement is old, and the difference is no speed.
        plausible: Array = velocity_rad_s * (np.abs(velocity_rad_s) < 2 * self.limiters[name].limits.speed_rad_s)
        return plausible

    def _avoid(
        self,
        model: CollisionModel,
        wanted: dict[str, Array],
        coasting: dict[str, Array],
        start_rad: Array,
        measured_rad: Array,
    ) -> dict[str, Array]:
        path_rad = self._path(model, wanted | coasting, start_rad, measured_rad, CHECK_SPACING_M)
        if all(map(model.is_clear, path_rad)):  # shortcut
            return wanted
        # An arm that is already inside a margin may do whatever makes that no worse.
        allowed_m = -np.minimum(model.spare_m(start_rad), model.spare_m(measured_rad))
        spacing_m = FINE_SPACING_M if allowed_m.any() else CHECK_SPACING_M
        chosen = coasting | {name: self.limiters[name].braking_velocity() for name in wanted}
        for name, velocity in wanted.items():
            for share in (1.0, 0.5):
                trial = chosen | {name: chosen[name] + share * (velocity - chosen[name])}
                obstacle = model.first_obstacle(self._path(model, trial, start_rad, measured_rad, spacing_m), allowed_m)
                if not obstacle:
                    chosen = trial
                    break
                self.limiters[name].limiting = f"collision: {obstacle}"
        return chosen

    def _corners(
        self, model: CollisionModel, velocities: Mapping[str, Array], start_rad: Array, measured_rad: Array
    ) -> Array:
        """Rows between which each joint stays on the whole of `_path`."""
        velocity_rad_s = model.stack(velocities)
        past_end_rad = start_rad + velocity_rad_s * (np.abs(velocity_rad_s) * self._half_per_rad_s2 + self._dt_s)
        return np.array([start_rad, measured_rad, past_end_rad, *[self._sent_rad(model, age) for age in self._ages]])

    def _path(
        self,
        model: CollisionModel,
        velocities: Mapping[str, Array],
        start_rad: Array,
        measured_rad: Array,
        spacing_m: float,
    ) -> Iterator[Array]:
        """Poses along a step at these velocities and the braking after it, the far end first."""
        velocity_rad_s = model.stack(velocities)
        half_braking = np.copysign(self._acceleration_rad_s2, velocity_rad_s) / 2
        # A step and the braking steps after it cover the same ground as smooth braking over this time.
        stop_s = np.abs(velocity_rad_s) / self._acceleration_rad_s2
        stop_s += np.minimum(stop_s, self._dt_s / 2)
        travel_rad = half_braking * stop_s * stop_s
        end_rad = start_rad + travel_rad
        yield end_rad
        yield start_rad + velocity_rad_s * self._dt_s
        gap_rad = end_rad - measured_rad
        travel_m, gap_m = (np.abs((travel_rad, gap_rad)) @ model.lever_m).tolist()
        if travel_m > spacing_m:
            # Times before the end of braking, chosen so that the poses are evenly spaced.
            longest_s = stop_s.max()
            left_rad = half_braking * np.maximum(stop_s - longest_s * (1 - _GRID[:, None]), 0) ** 2
            marks_m = np.arange(spacing_m, travel_m, spacing_m)
            shares = np.interp(marks_m, np.abs(left_rad) @ model.lever_m, _GRID)
            yield from end_rad - half_braking * np.maximum(stop_s - longest_s * (1 - shares[:, None]), 0) ** 2
        yield from _chord(end_rad, gap_rad, gap_m)
        if self._lagging:
            braking_rad = end_rad - half_braking * np.maximum(stop_s - self._braking_s, 0) ** 2
            ways_rad = [
                path.joints_rad(measured_rad[model.slices[name]], braking_rad[:, model.slices[name]])
                for name, path in self._lagging.items()
            ]
            yield from _along(np.hstack(ways_rad), model.lever_m)
        if len(model.slices) > 1:  # shortcut
            # Either arm may be stopped anywhere on its way while the other goes on to its end.
            for joints in model.slices.values():
                own_rad = np.zeros_like(gap_rad)
                own_rad[joints] = gap_rad[joints]
                yield from _chord(end_rad, own_rad, np.abs(own_rad) @ model.lever_m)


def _chord(end_rad: Array, gap_rad: Array, gap_m: float) -> Iterator[Array]:
    """Poses on the straight way back from the end, short of both ends."""
    count = math.ceil(gap_m / CHECK_SPACING_M)
    return (end_rad - gap_rad * (step / count) for step in range(1, count))


def _along(corners_rad: Array, lever_m: Array) -> Array:
    """Evenly spaced poses on the lines between these."""
    steps_rad = np.diff(corners_rad, axis=0)
    lengths_m = np.append(0, (np.abs(steps_rad) @ lever_m).cumsum())
    places = np.interp(np.arange(CHECK_SPACING_M, lengths_m[-1], CHECK_SPACING_M), lengths_m, np.arange(len(lengths_m)))
    before = places.astype(int).clip(max=len(steps_rad) - 1)
    poses_rad: Array = corners_rad[before] + (places - before)[:, None] * steps_rad[before]
    return poses_rad
