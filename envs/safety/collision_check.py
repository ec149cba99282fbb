"""Whether the arms could brake without a collision after their next command."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from assets.servo import Servo
from envs.safety.braking import Braking
from envs.safety.causes import Limit, LimitKind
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


class CollisionCheck:
    """It checks the commands' own path while braking, the path of the modelled servo behind them, and the straight one
    from the measured joints, which a much slower servo would take. `begin` starts each cycle.
    """

    def __init__(self, rig: Rig, limiters: Mapping[str, JointLimiter], servos: Mapping[str, Servo]) -> None:
        self._limiters, self._dt_s = limiters, rig.dt_s
        self._model, self._clearance = CollisionModel(rig, list(limiters)), Clearance(rig, list(limiters))
        self._last_measured_rad: Mapping[str, Array] = {}
        acceleration_rad_s2 = np.concatenate([each.limits.acceleration_rad_s2 for each in limiters.values()])
        speeds_rad_s = np.concatenate([each.limits.speed_rad_s for each in limiters.values()])
        self._braking = Braking(acceleration_rad_s2, rig.dt_s)
        cycles = math.ceil(min((speeds_rad_s / acceleration_rad_s2).max(), MAX_BRAKING_S) / rig.dt_s) + 1
        self._cycles = np.arange(cycles, dtype=float)
        lag_s = max(max(servo.lag_s) for servo in servos.values())
        until_s = cycles * rig.dt_s + max(max(servo.delay_s) for servo in servos.values()) + 4 * lag_s
        self._lagging = {
            name: LaggingPath(servo, limiters[name], rig.dt_s, cycles, until_s)
            for name, servo in servos.items()
            if lag_s > HARMLESS_LAG_S  # shortcut
        }
        self._ages = range(1, max((path.pending for path in self._lagging.values()), default=0))

    def begin(self, velocities: Mapping[str, Array], measured_rad: Mapping[str, Array]) -> float:
        """A distance beyond the margins that all paths keep with these next velocities; zero or less if unsure."""
        # An arm that was just stopped is still moving.
        self._coasting = {name: self._speed(name, measured_rad[name]) for name in self._limiters.keys() - velocities}
        self._start_rad, self._measured_rad = self._sent_rad(0), self._model.stack(measured_rad)
        self._last_measured_rad = measured_rad
        self._depths_m: Array | None = None  # Of each pair inside its margin. Few cycles need them.
        end_rad = self._start_rad + self._braking.reach_rad(self._model.stack({**velocities, **self._coasting}))
        # On all paths, each joint stays between these.
        corners_rad = np.array([self._start_rad, self._measured_rad, end_rad, *map(self._sent_rad, self._ages)])
        return self._clearance.at_least_m(corners_rad, NEAR_M)

    def is_clear(self, velocities: Mapping[str, Array]) -> bool:
        return all(map(self._model.is_clear, self._path(velocities, CHECK_SPACING_M)))

    def obstacle(self, velocities: Mapping[str, Array]) -> Limit | None:
        """An arm that is already inside a margin may do whatever makes that no worse."""
        model = self._model
        if self._depths_m is None:  # shortcut
            self._depths_m = -np.minimum(model.spare_m(self._start_rad), model.spare_m(self._measured_rad))
        path_rad = self._path(velocities, FINE_SPACING_M if self._depths_m.any() else CHECK_SPACING_M)
        pair = model.first_obstacle(path_rad, self._depths_m)
        return Limit(LimitKind.COLLISION, pair) if pair else None

    def _sent_rad(self, age: int) -> Array:
        return self._model.stack({name: limiter.sent_rad(age) for name, limiter in self._limiters.items()})

    def _speed(self, name: str, measured_rad: Array) -> Array:
        velocity_rad_s = (measured_rad - self._last_measured_rad.get(name, measured_rad)) / self._dt_s
        # After a pause the last measurement is old, and the difference is no speed.
        plausible: Array = velocity_rad_s * (np.abs(velocity_rad_s) < 2 * self._limiters[name].limits.speed_rad_s)
        return plausible

    def _path(self, velocities: Mapping[str, Array], spacing_m: float) -> Iterator[Array]:
        """Poses along a step at these velocities and the braking after it, the far end first."""
        model, velocity_rad_s = self._model, self._model.stack({**velocities, **self._coasting})
        end_rad = self._braking.end_rad(self._start_rad, velocity_rad_s)
        yield end_rad
        braking_rad = self._braking.end_rad(self._start_rad, velocity_rad_s, self._cycles)
        yield braking_rad[0]
        yield from _along(np.vstack([self._start_rad, braking_rad]), model.lever_m, spacing_m)
        gap_rad = end_rad - self._measured_rad
        yield from _chord(end_rad, gap_rad, model.lever_m)
        if self._lagging:
            ways_rad = [
                path.joints_rad(self._measured_rad[model.slices[name]], braking_rad[:, model.slices[name]])
                for name, path in self._lagging.items()
            ]
            yield from _along(np.hstack(ways_rad), model.lever_m, CHECK_SPACING_M)
        if len(model.slices) > 1:  # shortcut
            # Either arm may be stopped anywhere on its way while the other goes on to its end.
            for joints in model.slices.values():
                own_rad = np.zeros_like(gap_rad)
                own_rad[joints] = gap_rad[joints]
                yield from _chord(end_rad, own_rad, model.lever_m)


def _chord(end_rad: Array, gap_rad: Array, lever_m: Array) -> Array:
    """Poses on the straight way back from the end, short of both ends."""
    count = math.ceil(np.abs(gap_rad) @ lever_m / CHECK_SPACING_M)
    poses_rad: Array = end_rad - gap_rad * (np.arange(1, count) / count)[:, None]
    return poses_rad


def _along(corners_rad: Array, lever_m: Array, spacing_m: float) -> Array:
    """Evenly spaced poses on the lines between these."""
    steps_rad = np.diff(corners_rad, axis=0)
    lengths_m = np.append(0, (np.abs(steps_rad) @ lever_m).cumsum())
    places = np.interp(np.arange(spacing_m, lengths_m[-1], spacing_m), lengths_m, np.arange(len(lengths_m)))
    before = places.astype(int).clip(max=len(steps_rad) - 1)
    poses_rad: Array = corners_rad[before] + (places - before)[:, None] * steps_rad[before]
    return poses_rad
