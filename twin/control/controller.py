"""The controller core. It does no I/O, reads no clock, and does not know what kind of arm it drives."""

import logging
import math
from collections.abc import Callable, Mapping

from assets.base.poses import normalised
from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from envs.arm_state import ArmState
from envs.model.kinematics import Kinematics
from twin.control.cycle import ArmCycle, ArmView, Request, State
from twin.control.step_check import StepCheck
from twin.control.supervisor import Supervisor
from twin.control.tcp_limits import TcpLimiter
from twin.solvers import Solver

LOG_INTERVAL_S = 2.0
_log = logging.getLogger("twin")


class ArmController:
    """One arm's supervisor, TCP limits and solver."""

    def __init__(
        self, name: str, rig: Rig, solver: Solver, speed_scale: float = 1.0, stopwatch: Callable[[], float] = float
    ) -> None:
        config: ArmConfig = rig.arm(name)
        self.name, self.solver, self._stopwatch = name, solver, stopwatch
        self.supervisor = Supervisor(len(config.robot.joints), rig.command_timeout_s)
        self.failed_solves = 0
        self._kinematics = Kinematics(config)
        self._tcp_limiter = TcpLimiter(config.workspace, rig.dt_s, speed_scale)
        self._checked = StepCheck(config, solver.max_steps * rig.dt_s, slack_rad=1e-6)
        self._following_poses = False
        self._next_log_s = -math.inf

    def view(self, arm: ArmState, limiting: str = "") -> ArmView:
        joints_rad, supervisor = arm.joints_rad, self.supervisor
        tcp_pose = None if joints_rad is None else self._kinematics.tcp_pose(joints_rad)
        command_rad = joints_rad if arm.sent_rad is None else arm.sent_rad
        return ArmView(
            supervisor.state, joints_rad, arm.gripper, tcp_pose, command_rad, limiting, supervisor.stop_reason
        )

    def step(self, t_s: float, request: Request, view: ArmView, arms: Mapping[str, ArmState], halt: str) -> ArmCycle:
        """The cycle's `raw_target_rad` is what to send, or None."""
        supervisor, arm = self.supervisor, arms[self.name]
        was_on = supervisor.output_on
        has_feedback = was_on or all(each.joints_rad is not None for each in arms.values())
        if was_on:
            halt = halt or arm.stop_reason
        elif request.engaged and arm.moving:
            halt = halt or "engaged while the arm was still moving; let go and engage again"
        supervisor.update(request, has_feedback, halt)
        cycle = ArmCycle(supervisor.state, view.joints_rad, view.gripper, view.tcp_pose)
        cycle.stop_reason, cycle.input_age_s = supervisor.stop_reason, request.age_s
        cycle.feedback_age_s = arm.feedback_age_s
        if not supervisor.output_on:
            return cycle

        cycle.gripper_command = request.gripper
        if request.joints_rad is not None:
            self._following_poses = False
            supervisor.solved(True)
            cycle.raw_target_rad = request.joints_rad
            cycle.goal_pose = cycle.target_pose = self._kinematics.tcp_pose(request.joints_rad)
        elif request.pose is not None:
            if not (was_on and self._following_poses):
                self._start_from(arm.limiter.position_rad)
            cycle.goal_pose = normalised(request.pose.tolist())
            cycle.target_pose = self._tcp_limiter.step(cycle.goal_pose)
            started_s = self._stopwatch()
            supervisor.solved(self._solve(t_s, cycle.target_pose, arms))
            cycle.solve_s = self._stopwatch() - started_s
            cycle.raw_target_rad = self._last_good_rad
            failed = supervisor.state is State.HOLDING
            cycle.limiting = "solver failed" if failed else self._tcp_limiter.limiting or self.solver.limiting
        cycle.state = supervisor.state
        return cycle

    def _start_from(self, joints_rad: Array) -> None:
        self._following_poses, self._last_good_rad = True, joints_rad
        self._tcp_limiter.reset(self._kinematics.tcp_pose(joints_rad))
        self.solver.reset(joints_rad)

    def _solve(self, t_s: float, target_pose: Array, arms: Mapping[str, ArmState]) -> bool:
        arm = arms[self.name]
        try:
            origin_rad = arm.measured_rad if self.solver.from_measured else arm.limiter.position_rad
            self._last_good_rad = self._checked(origin_rad, self.solver.solve(target_pose, arms))
        except Exception as error:  # Placo raises plain RuntimeErrors, and no failure here may end the run.
            self.failed_solves += 1
            if t_s >= self._next_log_s:
                self._next_log_s = t_s + LOG_INTERVAL_S
                _log.warning("%s arm: holding; the solve failed (%d so far): %s", self.name, self.failed_solves, error)
            return False
        return True
