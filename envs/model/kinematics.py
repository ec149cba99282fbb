"""Forward kinematics of an arm with its tool, in the arm's base frame."""

import numpy as np

from assets.base.libraries import pin
from assets.base.poses import difference, plain_difference
from assets.base.schema import Array
from assets.rig import ArmConfig


class Kinematics:
    """Not thread-safe: every call works in the same buffers."""

    def __init__(self, arm: ArmConfig) -> None:
        self.model = pin.buildModelFromXML(arm.robot.chain.bare_xml)
        flange = self.model.frames[self.model.getFrameId(arm.robot.chain.flange, pin.BODY)]
        placement = flange.placement * pin.XYZQUATToSE3(np.array(arm.tool.tcp))
        self.tcp_frame = self.model.addFrame(pin.Frame("twin_tcp", flange.parentJoint, placement, pin.OP_FRAME))
        self._data = self.model.createData()
        self._tcp = self._data.oMf[self.tcp_frame]

    def tcp_pose(self, joints_rad: Array) -> Array:
        pin.framesForwardKinematics(self.model, self._data, joints_rad)
        pose: Array = pin.SE3ToXYZQUAT(self._tcp)
        return pose

    def jacobian(self, joints_rad: Array) -> Array:
        """6 x N: the TCP's linear, then angular velocity, along the base's axes."""
        jacobian: Array = pin.computeFrameJacobian(
            self.model, self._data, joints_rad, self.tcp_frame, pin.LOCAL_WORLD_ALIGNED
        )
        return jacobian

    def linearise(self, joints_rad: Array, target_pose: Array) -> tuple[Array, Array]:
        """For each row of joints, the Jacobian and the `difference` from the TCP to the target."""
        jacobians, errors, target = [], list[float](), target_pose.tolist()
        for row in range(len(joints_rad)):
            jacobians.append(self.jacobian(joints_rad[row]))
            errors += plain_difference(pin.SE3ToXYZQUAT(self._tcp).tolist(), target)
        return np.array(jacobians), np.array(errors).reshape(-1, 6)

    def joint_frames(self, joints_rad: Array) -> list[Array]:
        """The 4 x 4 frames of the base and of each joint's link."""
        pin.forwardKinematics(self.model, self._data, joints_rad)
        return [frame.homogeneous for frame in self._data.oMi]

    def levers_m(self) -> Array:
        """How far from each joint's axis the TCP can be, in any pose."""
        zero_rad = np.zeros(self.model.nq)
        points_m = [*(frame[:3, 3] for frame in self.joint_frames(zero_rad)[1:]), self.tcp_pose(zero_rad)[:3]]
        levers_m: Array = np.linalg.norm(np.diff(points_m, axis=0), axis=1)[::-1].cumsum()[::-1]
        return levers_m

    def inverse(self, pose: Array, seed_rad: Array, lower_rad: Array, upper_rad: Array) -> Array | None:
        """Joints near `seed_rad` that reach `pose`, or None. For choosing poses, not for control."""
        joints_rad = seed_rad
        for _ in range(100):
            error = difference(self.tcp_pose(joints_rad), pose)
            size = float(error @ error)
            if size < 1e-18:
                return joints_rad
            jacobian = self.jacobian(joints_rad)
            step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + (0.05 * size + 1e-8) * np.eye(6), error)
            joints_rad = np.clip(joints_rad + step, lower_rad, upper_rad)
        return None
