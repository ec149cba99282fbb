"""From a leader's samples to one arm's joint requests: wait, approach on an S-curve, then follow."""

import logging
import math

import numpy as np

from assets.base.schema import Array
from assets.rig import Rig
from hw.arm import JointLimits
from hw.gello import Assembly, Sample, wrap
from twin.control.cycle import ArmView, Request, State, Tick
from twin.inputs.approach import MAX_AHEAD_RAD, SCurve

log = logging.getLogger("twin")

# A step past this speed plus this margin is a leader that was dropped, or a servo that slipped or misreads.
JUMP_SPEED_RAD_S, JUMP_MARGIN_RAD = 8.0, 0.3
# The arm must stay this close for this long: a leader that only swings past it has not been caught.
CAUGHT_UP_RAD, CAUGHT_UP_S = 0.01, 0.15


class Tracker:
    """The leader's smoothed joint angles. The turn is resolved once; from then on only increments count."""

    def __init__(self, assembly: Assembly, sample: Sample, limits: JointLimits) -> None:
        self._assembly, self._limits, self.sample = assembly, limits, sample
        # Kept unclipped, so that a leader pushed past a limit is in step again when it comes back.
        self._unclipped_rad = assembly.joints_rad(sample.raw_rad)
        self.joints_rad: Array = np.clip(self._unclipped_rad, limits.lower_rad, limits.upper_rad)
        self._before_rad, self._before_s = self.joints_rad, -math.inf

    def update(self, sample: Sample) -> str | None:
        """Takes the next sample, or says why it cannot be trusted."""
        assembly, settings = self._assembly, self._assembly.settings
        step_rad = wrap(sample.raw_rad - self.sample.raw_rad)[: assembly.joint_count] * assembly.signs
        joint = int(np.abs(step_rad).argmax())
        if abs(step_rad[joint]) > JUMP_MARGIN_RAD + JUMP_SPEED_RAD_S * (sample.time_s - self.sample.time_s):
            return f"servo {assembly.ids[joint]} jumped by {math.degrees(abs(step_rad[joint])):.0f} degrees"
        self._before_rad, self._before_s = self.joints_rad, self.sample.time_s
        self.sample, self._unclipped_rad = sample, self._unclipped_rad + step_rad
        change_rad = np.clip(self._unclipped_rad, self._limits.lower_rad, self._limits.upper_rad) - self.joints_rad
        self.joints_rad = self.joints_rad + settings.smoothing * change_rad * (abs(change_rad) > settings.deadband_rad)
        return None

    def joints_at(self, now_s: float) -> Array:
        """Ramps to the latest sample over one sample period. As steps, a slow bus would make the follower buzz."""
        share = (now_s - self.sample.time_s) / (self.sample.time_s - self._before_s)
        return self._before_rad + min(max(share, 0.0), 1.0) * (self.joints_rad - self._before_rad)


class Follower:
    """An approach needs Enter, unless it begins within `unasked_s` of the run's start and before any stop."""

    def __init__(self, rig: Rig, arm: str, assembly: Assembly, unasked_s: float) -> None:
        self._rig, self._arm, self._assembly, self._unasked_s = rig, arm, assembly, unasked_s
        self._asked = self._engaged = False
        self._tracker: Tracker | None = None
        self._approach: SCurve | None = None
        self._close_for_s = 0.0

    @property
    def following(self) -> bool:
        return self._engaged and self._approach is None

    def request(self, tick: Tick, samples: list[Sample], problem: str) -> Request:
        arm, now_s = tick.arms[self._arm], tick.now_s
        limits = arm.window.limits
        fault = self._track(samples, limits, problem, now_s)
        if self._engaged and (fault or arm.state is State.STOPPED):
            self._engaged = False
            return Request(engaged=False, fault=fault and f"GELLO: {fault}")
        tracker = self._tracker
        if fault or tracker is None or arm.joints_rad is None or arm.state is State.STOPPED:
            self._asked = False
            return Request(engaged=False)
        if not self._engaged:
            # Enter counts only once the operator has been told how far the arm will go.
            unasked = tick.t_s < self._unasked_s and not arm.stop
            if not (self._asked and (unasked or "\n" in tick.keys)):
                self._ask(tracker.joints_rad - arm.command_rad, unasked)
                return Request(engaged=False)
            self._asked, self._engaged = False, True
            self._begin_approach(arm)
        age_s = max(0.0, now_s - tracker.sample.time_s)
        leader_rad = tracker.joints_at(now_s)
        if self._approach is None:
            opening = self._assembly.opening(tracker.sample.raw_rad)
            return Request(True, age_s, joints_rad=leader_rad, gripper=opening)
        if np.abs(self._approach.position - arm.command_rad).max() > MAX_AHEAD_RAD:
            self._begin_approach(arm)
        joints_rad = self._approach.step(leader_rad)
        close = np.abs(leader_rad - joints_rad).max() < CAUGHT_UP_RAD
        self._close_for_s = self._close_for_s + self._rig.dt_s if close else 0.0
        if self._close_for_s > CAUGHT_UP_S:
            self._approach = None
        return Request(True, age_s, joints_rad=joints_rad)

    def _begin_approach(self, arm: ArmView) -> None:
        scale, limits = self._assembly.settings.approach_scale, arm.window.limits
        speeds, accelerations = scale * limits.speed_rad_s, scale * limits.acceleration_rad_s2
        self._approach, self._close_for_s = SCurve(arm.command_rad, speeds, accelerations, self._rig.dt_s), 0.0

    def _track(self, samples: list[Sample], limits: JointLimits, problem: str, now_s: float) -> str | None:
        """Gives the reason if the leader was lost. The next sample then resolves the turn again."""
        fault, timeout_s = None, self._rig.command_timeout_s
        for sample in samples:
            if self._tracker is None:
                self._tracker = Tracker(self._assembly, sample, limits)
            elif sample.time_s - self._tracker.sample.time_s > timeout_s:
                self._tracker, fault = None, f"no sample for {timeout_s:g} s"
            elif jump := self._tracker.update(sample):
                self._tracker, fault = None, jump
        if self._tracker and now_s - self._tracker.sample.time_s > timeout_s:
            self._tracker, fault = None, problem or f"no sample for {timeout_s:g} s"
        return fault

    def _ask(self, gap_rad: Array, unasked: bool) -> None:
        if self._asked:
            return
        self._asked = True
        gaps = " ".join(f"{round(gap):+d}" for gap in np.degrees(gap_rad))
        action = "Approaching" if unasked else "Hold it still and press Enter to approach"
        log.info("%s: the leader is [%s] degrees from the arm. %s; X stops.", self._arm, gaps, action)
