"""One arm's part of a cycle: from its input's request to a joint target for the guard."""

import logging
import math
from collections.abc import Mapping

import numpy as np

from assets.base.poses import gap, normalised
from assets.base.schema import Array, read_only
from envs.arm_state import ArmState
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from envs.safety.causes import Limit, LimitKind, by_kind
from envs.safety.guard import Guarded
from twin.control.cycle import Ahead, ArmCycle, ArmView, Request, State, Tick
from twin.control.joint_preview import JointPreview
from twin.control.servo_watch import ServoWatch
from twin.control.solver import Solution, SolveError, Solver
from twin.control.step_check import StepCheck
from twin.control.tcp_limits import TcpLimiter

LOG_INTERVAL_S = 2.0
_SOLVER_FAILED = Limit(LimitKind.SOLVER_FAILED)
_log = logging.getLogger("twin")


class ArmController:
    """Each cycle calls `view`, then `follow` if the supervisor admits the request, then `conclude`."""

    def __init__(self, name: str, arms: Arms, solver: Solver) -> None:
        config, rig, speed_scale = arms.configs[name], arms.rig, arms.speed_scales[name]
        self._name, self._solver, self._latch, self._clock = name, solver, arms.latch, arms.clock
        servo = arms.trailing(name)
        self._dt_s, self._servo = rig.dt_s, servo if servo and any((*servo.delay_s, *servo.lag_s)) else None
        self._watch = ServoWatch(name, self._servo, rig.dt_s, config.start_rad) if self._servo else None
        self._previews: dict[float, JointPreview] = {}  # The one in use, by its scale of the servo.
        self._kinematics = Kinematics(config)
        self._tcp_limiter = TcpLimiter(config.workspace, rig.dt_s, speed_scale)
        self._checked = StepCheck(config, solver.max_steps * rig.dt_s, slack_rad=1e-6)
        self._last: ArmCycle | None = None
        self._following_poses = False
        self._bounds_rad: Array | None = None
        self._tcp_limits: dict[Limit, float] = {}
        self._failed_solves, self._next_log_s = 0, -math.inf

    def _state(self, arm: ArmState, has_feedback: bool, limits: tuple[Limit, ...]) -> State:
        if self._latch.holding(self._name):
            return State.STOPPED if self._latch.unacknowledged(self._name) else State.READY
        if arm.sent:
            return State.HOLDING if _SOLVER_FAILED in limits else State.ACTIVE
        return State.READY if has_feedback else State.WAITING

    def view(self, arm: ArmState, has_feedback: bool) -> ArmView:
        joints_rad, last = arm.joints_rad, self._last
        tcp_pose = None if joints_rad is None else read_only(self._kinematics.tcp_pose(joints_rad))
        goal_pose, limits = (last.goal_pose, last.limits) if last else (None, ())
        return ArmView(
            state=self._state(arm, has_feedback, limits),
            window=arm.limiter.window,
            joints_rad=joints_rad,
            gripper=arm.gripper,
            tcp_pose=tcp_pose,
            error=None if goal_pose is None or tcp_pose is None else gap(goal_pose, tcp_pose),
            limits=limits,
            stop=self._latch.holding(self._name),
            coasting=arm.coasting,
            healthy=arm.healthy,
            clear_by_m=arm.sent.clear_by_m if arm.sent else 0.0,
            inside_by_m=arm.sent.inside_by_m if arm.sent else 0.0,
            servo_scale=self._watch.scale if self._watch else 1.0,
        )

    def follow(self, request: Request, tick: Tick, cycle: ArmCycle) -> Array:
        """The joint target. `cycle` is told how it came about."""
        view, cycle.gripper_command = tick.arms[self._name], request.gripper
        cycle.by_joints, cycle.by_policy = request.joints_rad is not None, request.by_policy
        if self._watch and view.state.output_on:
            self._watch.add(view.command_rad, view.measured_rad)
        elif self._watch:
            self._watch.reset(view.command_rad)
        if request.joints_rad is not None:
            self._following_poses, self._tcp_limits = False, {}
            joints_rad = np.array(request.joints_rad, float)
            cycle.goal_pose = cycle.target_pose = self._kinematics.tcp_pose(joints_rad)
            cycle.raw_target_rad = self._compensated(joints_rad, request.ahead, view)
            return cycle.raw_target_rad

        self._previews = {}
        if not (view.state.output_on and self._following_poses):
            self._following_poses, self._last_good_rad = True, view.command_rad
            self._tcp_limiter.reset(self._kinematics.tcp_pose(view.command_rad))
            self._solver.reset(view.command_rad)
            self._bounds_rad = self._solver.bounds_rad(view.command_rad)
        cycle.goal_pose = normalised(np.asarray(request.pose).tolist())
        cycle.target_pose, self._tcp_limits = self._tcp_limiter.step(cycle.goal_pose)
        started_s = self._clock()
        cycle.raw_target_rad, cycle.limits = self._solve(
            tick.t_s, read_only(cycle.target_pose), request.ahead, tick.arms
        )
        cycle.solve_s = self._clock() - started_s
        return cycle.raw_target_rad

    def _compensated(self, joints_rad: Array, ahead: Ahead | None, view: ArmView) -> Array:
        """A joint target whose future is known gets lag compensation."""
        if not (ahead and self._servo):
            self._previews = {}
            return joints_rad
        scale = view.servo_scale
        if not (view.state.output_on and scale in self._previews):
            self._previews = {scale: JointPreview(self._servo.scaled(scale), self._dt_s, joints_rad)}
        return self._previews[scale].command_rad(joints_rad, ahead)

    def _solve(self, t_s: float, target_pose: Array, ahead: Ahead | None, arms: Mapping[str, ArmView]) -> Solution:
        solver, view = self._solver, arms[self._name]
        try:
            if ahead:
                solution = solver.solve_ahead(
                    target_pose, lambda times_s: self._tcp_limiter.confined(ahead(times_s)), arms
                )
            else:
                solution = solver.solve(target_pose, arms)
            if not isinstance(solution, Solution) or np.shape(solution.joints_rad) != view.command_rad.shape:
                raise TypeError(
                    f"{type(solver).__name__}.solve must return a Solution of {len(view.command_rad)} joints, "
                    f"not {solution!r:.200}"
                )
            origin_rad = view.measured_rad if solver.from_measured else view.command_rad
            self._last_good_rad = self._checked(origin_rad, np.array(solution.joints_rad, float))
        except SolveError as error:
            self._failed_solves += 1
            if t_s >= self._next_log_s:
                self._next_log_s = t_s + LOG_INTERVAL_S
                _log.warning(
                    "%s arm: holding; the solve failed (%d so far): %s", self._name, self._failed_solves, error
                )
            return Solution(self._last_good_rad, (_SOLVER_FAILED,))
        return Solution(self._last_good_rad, solution.limits)

    def conclude(self, cycle: ArmCycle, arm: ArmState) -> None:
        """Completes `cycle` with what the guard and the latch made of it."""
        arm.limiter.narrow(self._bounds_rad if arm.sent and self._following_poses else None)
        if arm.sent:
            cycle.command_rad, cycle.limits = arm.sent.joints_rad, self._largest_first(cycle, arm.sent)
        cycle.state = self._state(arm, cycle.state is not State.WAITING, cycle.limits)
        cycle.stop, self._last = self._latch.holding(self._name), cycle

    def _largest_first(self, cycle: ArmCycle, sent: Guarded) -> tuple[Limit, ...]:
        """A TCP limit is as large as its change to the goal. The others share what is left, from target to tool."""
        limits = by_kind((*cycle.limits, *sent.limits))
        if not self._tcp_limits or cycle.target_pose is None or cycle.tcp_pose is None:
            return limits
        sizes_m = dict.fromkeys(limits, gap(cycle.target_pose, cycle.tcp_pose).size_m)
        for limit, size_m in self._tcp_limits.items():
            sizes_m[limit] = max(size_m, sizes_m.get(limit, 0.0))
        return tuple(sorted(sizes_m, key=lambda limit: -sizes_m[limit]))
