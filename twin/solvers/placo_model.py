"""The Placo robot and QP that `single-step` and `iterative` both start from."""

import numpy as np
import placo

from assets.base.poses import to_matrix
from assets.base.schema import Array
from assets.rig import ArmConfig
from twin.control.solver import SolveError

# Placo puts the seven values of a floating base before the joints.
JOINTS = slice(7, None)


class PlacoModel:
    """A soft pose task on the flange, a kinetic-energy regulariser, and the URDF's position and speed limits."""

    def __init__(self, arm: ArmConfig, dt_s: float) -> None:
        self.flange = arm.robot.chain.flange
        self.robot = placo.RobotWrapper(str(arm.robot.urdf), placo.Flags.ignore_collisions, arm.robot.chain.bare_xml)
        self.solver = placo.KinematicsSolver(self.robot)
        self.solver.dt = dt_s
        self.solver.mask_fbase(True)
        self.solver.enable_joint_limits(True)
        self.solver.enable_velocity_limits(True)
        self._task = self.solver.add_frame_task(self.flange, np.eye(4))
        self._task.configure("tool", "soft", 1.0, 1.0)
        self.solver.add_kinetic_energy_regularization_task(1e-6)
        self._flange_in_tcp = np.linalg.inv(to_matrix(arm.tool.tcp))
        self._floating_base = self.robot.state.q[: JOINTS.start].copy()

    def set_joints(self, joints_rad: Array) -> None:
        # The base too, since a failed solve can leave NaN in it.
        self.robot.state.q = np.concatenate([self._floating_base, joints_rad])
        self.robot.update_kinematics()

    def set_target(self, tcp_pose: Array) -> None:
        self._task.T_world_frame = to_matrix(tcp_pose) @ self._flange_in_tcp

    def solve(self) -> Array:
        try:
            self.solver.solve(True)
        except RuntimeError as error:
            raise SolveError(str(error)) from error
        return np.array(self.robot.state.q[JOINTS])
