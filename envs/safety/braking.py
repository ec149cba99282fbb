"""How far joints travel while they brake as hard as they may, one command per cycle."""

import numpy as np

from assets.base.schema import Array, read_only


class Braking:
    """Each cycle takes `change_rad_s` off a joint's speed. After a step at speed v, n more steps therefore cover

        dt (n v - change n (n + 1) / 2),  until n = floor(v / change).

    Arrays have one column per joint.
    """

    def __init__(self, acceleration_rad_s2: Array, dt_s: float) -> None:
        self._dt_s = dt_s
        self.change_rad_s = read_only(acceleration_rad_s2 * dt_s)
        self._change_rad = self.change_rad_s * dt_s
        self._half_per_rad_s2 = 0.5 / acceleration_rad_s2

    def cycles(self, velocity_rad_s: Array) -> Array:
        """How many steps follow before each joint is at rest."""
        cycles: Array = np.floor(np.abs(velocity_rad_s) / self.change_rad_s)
        return cycles

    def distance_rad(self, velocity_rad_s: Array, cycles: Array | None = None) -> Array:
        """Covered by the steps that follow one at this velocity: all of them, or one row for each of `cycles`."""
        steps = self.cycles(velocity_rad_s)
        if cycles is not None:
            steps = np.minimum(steps, cycles[:, None])
        mean_rad_s = velocity_rad_s - np.copysign(self.change_rad_s, velocity_rad_s) * (0.5 * steps + 0.5)
        distance_rad: Array = mean_rad_s * steps * self._dt_s
        return distance_rad

    def end_rad(self, start_rad: Array | float, velocity_rad_s: Array, cycles: Array | None = None) -> Array:
        """Where a step at this velocity and the braking after it lead. `cycles` is as in `distance_rad`."""
        return start_rad + velocity_rad_s * self._dt_s + self.distance_rad(velocity_rad_s, cycles)

    def hard_way_rad(self, velocity_rad_s: Array) -> Array:
        """Covered so far by a step at this velocity and by each that follows, one row per step."""
        return self.end_rad(0.0, velocity_rad_s, np.arange(self.cycles(velocity_rad_s).max() + 1))

    def even_cycles(self, velocity_rad_s: Array) -> float:
        """If all joints slow down in proportion, each step takes one part in this many off the velocity."""
        return float(np.abs(velocity_rad_s / self.change_rad_s).max(initial=1))

    def even_way_rad(self, velocity_rad_s: Array) -> Array:
        """As `hard_way_rad`, if all joints slow down in proportion."""
        cycles = self.even_cycles(velocity_rad_s)
        return np.outer((1 - np.arange(cycles) / cycles).cumsum(), velocity_rad_s * self._dt_s)

    def reach_rad(self, velocity_rad_s: Array) -> Array:
        """A quick bound: a step at this velocity and the braking after it go no further."""
        reach_rad: Array = velocity_rad_s * (np.abs(velocity_rad_s) * self._half_per_rad_s2 + self._dt_s)
        return reach_rad

    def slope_s(self, velocity_rad_s: Array) -> Array:
        """How much that distance grows with the velocity, smoothed over the steps."""
        slope_s: Array = np.maximum(np.abs(velocity_rad_s) / self.change_rad_s - 0.5, 0) * self._dt_s
        return slope_s

    def speed_rad_s(self, distance_rad: Array | float) -> Array:
        """The highest speed whose step, and the braking after it, fit in the distance."""
        distance = distance_rad / self._change_rad
        steps = np.floor(np.sqrt(2 * distance + 0.25) + 0.5)
        speed_rad_s: Array = self.change_rad_s * (distance / steps + 0.5 * steps - 0.5)
        return speed_rad_s
