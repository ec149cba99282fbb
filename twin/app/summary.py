"""The figures of a run, gathered in constant memory."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from assets.base.poses import Gap
from assets.base.schema import Array
from envs.arms import Arms
from envs.safety.causes import Limit, Stop
from twin.control.cycle import ArmCycle, Cycle, Observer, State

_BATCH_CYCLES = 90
_TIME_BINS_S = np.geomspace(1e-6, 10, 1621)  # 1% wide.


@dataclass
class ArmSummary:
    """Errors are between each cycle's target, before any limit, and the measured TCP at the end of that cycle."""

    position_rmse_mm: float
    position_max_mm: float
    position_final_mm: float
    orientation_rmse_deg: float
    orientation_max_deg: float
    orientation_final_deg: float
    peak_speed_share: float  # Of the limit, over all joints' commands.
    peak_acceleration_share: float
    commands: int
    failed_solves: int
    limited_cycles: dict[str, int]
    solve_median_ms: float
    solve_p99_ms: float
    solve_max_ms: float


@dataclass
class Summary:
    exit_code: int
    ended_by: str
    backend: str
    input: str
    solver: str
    rig: str
    cycles: int
    duration_s: float
    wall_s: float
    late_cycles: int  # On the wall clock those that began late; flat out, those whose work took over a period.
    arms: dict[str, ArmSummary]
    stops: list[Stop] = field(default_factory=list)
    success: bool | None = None  # Of the task, if there is one.

    def as_dict(self) -> dict[str, Any]:
        stops = [{"arm": stop.arm, "kind": stop.kind, "reason": stop.reason, "t_s": stop.t_s} for stop in self.stops]
        return asdict(self) | {"stops": stops}

    def as_text(self) -> str:
        lines = [
            f"{self.backend}, {self.input}, {self.solver}: {self.duration_s:.1f} s in {self.wall_s:.1f} s, "
            f"{self.late_cycles} of {self.cycles} cycles late. Ended by: {self.ended_by}."
        ]
        for name, arm in self.arms.items():
            if not arm.commands:
                lines.append(f"{name} arm: never engaged")
                continue
            limited = ", ".join(f"{cause} ({count})" for cause, count in list(arm.limited_cycles.items())[:3])
            lines += [
                f"{name} arm",
                f"  error    {arm.position_rmse_mm:.2f} mm / {arm.orientation_rmse_deg:.2f} deg RMS, "
                f"{arm.position_max_mm:.2f} mm / {arm.orientation_max_deg:.2f} deg worst, "
                f"{arm.position_final_mm:.2f} mm / {arm.orientation_final_deg:.2f} deg at the end",
                f"  limits   {arm.peak_speed_share:.0%} of joint speed, {arm.peak_acceleration_share:.0%} of "
                f"acceleration; cycles held back: {limited or 'none'}",
                f"  solve    {arm.solve_median_ms:.2f} ms median, {arm.solve_p99_ms:.2f} ms p99, "
                f"{arm.failed_solves} failed",
            ]
        reasons = Counter(f"{stop.arm}: {stop}" for stop in self.stops)
        lines.append("slow stops: " + (", ".join(f"{why} ({count})" for why, count in reasons.items()) or "none"))
        if self.success is not None:
            lines.append(f"task: {'succeeded' if self.success else 'failed'}")
        return "\n".join(lines)


class _ArmTally:
    def __init__(self, arms: Arms, name: str) -> None:
        self._arms, self._name = arms, name
        self._errors: list[Gap] = []
        self._velocities_rad_s: list[Array] = []
        self._solves_s: list[float] = []
        self._squares, self._worst, self._final, self._peaks = np.zeros((4, 2))
        self._samples = self._commands = self._failed = 0
        self._limited = Counter[Limit]()
        self._solve_counts, self._solve_max_s = np.zeros(len(_TIME_BINS_S) + 1, int), 0.0
        self._rest_rad_s = np.zeros_like(arms.limits[name].speed_rad_s)
        self._moving = False

    def add_error(self, error: Gap | None) -> None:
        if error:
            self._errors.append(error)

    def add(self, cycle: ArmCycle) -> None:
        if cycle.command_rad is None:
            # A gap in the commands is no deceleration.
            self._velocities_rad_s.append(self._rest_rad_s * math.nan)
            self._moving = False
            return
        if not self._moving:
            self._velocities_rad_s.append(self._rest_rad_s)
        self._moving = True
        self._commands += 1
        self._failed += cycle.state is State.HOLDING
        self._velocities_rad_s.append(self._arms.states[self._name].limiter.velocity_rad_s)
        self._solves_s.append(cycle.solve_s)
        for limit in cycle.limits:
            self._limited[limit] += 1

    def fold(self) -> None:
        if self._errors:
            errors = np.array(self._errors).T
            self._squares += (errors**2).sum(axis=1)
            self._worst, self._final = np.maximum(self._worst, errors.max(axis=1)), errors[:, -1]
            self._samples += len(self._errors)
        if len(self._velocities_rad_s) > 1:
            limits, velocities = self._arms.limits[self._name], np.array(self._velocities_rad_s)
            changes = np.diff(velocities, axis=0) * self._arms.rig.rate_hz
            shares = (velocities / limits.speed_rad_s, changes / limits.acceleration_rad_s2)
            self._peaks = np.maximum(self._peaks, [np.nan_to_num(np.abs(share)).max() for share in shares])
        np.add.at(self._solve_counts, np.searchsorted(_TIME_BINS_S, self._solves_s), 1)
        self._solve_max_s = max([self._solve_max_s, *self._solves_s])
        self._errors, self._solves_s, self._velocities_rad_s = [], [], self._velocities_rad_s[-1:]

    def summary(self) -> ArmSummary:
        self.fold()
        rms = np.sqrt(self._squares / max(self._samples, 1))
        errors = np.array([rms, self._worst, self._final]).T * [[1e3], [180 / math.pi]]
        bins = np.searchsorted(self._solve_counts.cumsum(), np.array([0.5, 0.99]) * self._commands)
        median_s, p99_s = np.minimum(_TIME_BINS_S.take(bins, mode="clip"), self._solve_max_s).tolist()
        (rmse_mm, max_mm, final_mm), (rmse_deg, max_deg, final_deg) = errors.tolist()
        return ArmSummary(
            position_rmse_mm=rmse_mm,
            position_max_mm=max_mm,
            position_final_mm=final_mm,
            orientation_rmse_deg=rmse_deg,
            orientation_max_deg=max_deg,
            orientation_final_deg=final_deg,
            peak_speed_share=self._peaks.item(0),
            peak_acceleration_share=self._peaks.item(1),
            commands=self._commands,
            failed_solves=self._failed,
            limited_cycles={str(limit): count for limit, count in self._limited.most_common()},
            solve_median_ms=median_s * 1e3,
            solve_p99_ms=p99_s * 1e3,
            solve_max_ms=self._solve_max_s * 1e3,
        )


class Tally(Observer):
    def __init__(self, arms: Arms) -> None:
        self._arms = arms
        self.arms = {name: _ArmTally(arms, name) for name in arms.configs}
        self.cycles = self.late_cycles = 0

    def observe(self, cycle: Cycle) -> None:
        self.cycles += 1
        overran = cycle.sent_after_s > self._arms.rig.dt_s
        self.late_cycles = cycle.late_cycles if self._arms.pacer else self.late_cycles + overran
        for name, arm in cycle.arms.items():
            # The first cycle's error is of what went before, such as the move to the start.
            self.arms[name].add_error(arm.error if cycle.index else None)
            self.arms[name].add(arm)
            if self.cycles % _BATCH_CYCLES == 0:
                self.arms[name].fold()
