"""One arm as a script sees it."""

import math
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
from numpy.typing import ArrayLike

from assets.base.errors import InputError, RunError, check_range
from assets.base.poses import normalised
from assets.base.schema import QUATERNION_NORM_TOLERANCE, Array
from assets.rig_file import check_start
from envs.arms import Arms
from envs.safety import workspace
from twin.control.cycle import ArmView
from twin.inputs.arrival import TOLERANCE
from twin.inputs.moves import GripMove, JointMove, Move, ToolMove, joint_speed_deg_s

TOOL_SPEED_SHARE = 0.3  # Of the TCP's speed limits, that a move with no duration peaks at.


class Motion:
    """A move that has been asked for."""

    def __init__(self, future: Future[None]) -> None:
        self._future, self.seen = future, False

    @property
    def done(self) -> bool:
        return self._future.done()

    def wait(self) -> None:
        """Raises `RunError`, with the cause, if the arm did not get there."""
        self.seen = True
        self._future.result()


class ArmHandle:
    """One arm. A move waits until it is done, unless `wait=False`; then later moves of this arm queue behind it."""

    def __init__(
        self,
        name: str,
        arms: Arms,
        view: Callable[[], ArmView],
        start: Callable[[Move, bool], Motion],
        checked: Callable[[JointMove], Move],
    ) -> None:
        self.name, self._arms, self._config = name, arms, arms.configs[name]
        self._view, self._start, self._checked = view, start, checked

    @property
    def joints_rad(self) -> Array:
        return np.array(self._view().measured_rad)

    @property
    def tcp_pose(self) -> Array:
        """Measured, as `x, y, z, qx, qy, qz, qw` in the arm's base frame."""
        return np.array(self._view().tcp_pose)

    @property
    def gripper(self) -> float:
        """Measured: 0 is closed, 1 is open."""
        return self._view().gripper

    def move_to(self, pose: ArrayLike, seconds: float | None = None, *, wait: bool = True) -> Motion:
        """Moves the TCP along a straight line, to within 5 mm and 2 degrees of this pose."""
        values, space = np.array(pose, float), self._config.workspace
        unit = values.shape == (7,) and abs(np.linalg.norm(values[3:]) - 1) <= QUATERNION_NORM_TOLERANCE
        if not (unit and np.isfinite(values).all()):
            raise InputError(
                f"move_to: {values} is no pose; give x, y, z in metres and a unit quaternion qx, qy, qz, qw"
            )
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"move_to: seconds is {seconds}; give more than 0")
        rooms_m = workspace.room_m(space, values.tolist())
        if (room_m := min(rooms_m)) < -TOLERANCE.distance_m:
            face = workspace.FACES[rooms_m.index(room_m)]
            raise RunError(f"the {self.name} arm did not move: its goal is {-1000 * room_m:.0f} mm past the {face}")
        speeds = space.step_limits(TOOL_SPEED_SHARE * self._arms.speed_scales[self.name], dt_s=1.0)
        return self._start(ToolMove(normalised(values), seconds, *speeds), wait)

    def move_joints(self, joints_rad: ArrayLike, *, wait: bool = True) -> Motion:
        """Moves along a straight line in joint space: at 45 deg/s in simulation, and 10 deg/s on hardware."""
        goal_rad = np.array(joints_rad, float).ravel()
        check_start(self._config, tuple(np.degrees(goal_rad)), "move_joints takes radians; in degrees")
        return self._start(self._joint_move(goal_rad), wait)

    def _joint_move(self, goal_rad: Array) -> JointMove:
        return JointMove(goal_rad, joint_speed_deg_s(self._arms.hardware), self._arms.rig.dt_s)

    def home(self, *, wait: bool = True) -> Motion:
        """`move_joints` to the rig's start pose. If anything is in the way, it says what, and does not set off."""
        return self._start(self._checked(self._joint_move(self._config.start_rad)), wait)

    def grip(self, opening: float, *, wait: bool = True) -> Motion:
        """0 is closed, 1 is open. It is done when the jaws are there, or stand still on what they hold."""
        check_range("grip", opening, 0, 1)
        if self._arms.backend == "realman" and self._config.tool.gripper.driver == "none":
            raise RunError(f"the {self.name} arm's tool has no driver; set arms.{self.name}.tool.gripper in the rig")
        return self._start(GripMove(opening), wait)
