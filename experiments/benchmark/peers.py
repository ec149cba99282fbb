"""Other IK libraries behind the `Solver` interface, and the settings that each is tuned over."""

import copy
import ctypes
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from assets.base.extras import import_extra
from assets.base.poses import compose, inverse, to_matrix
from assets.base.schema import Array
from envs.arms import Arms
from envs.model.kinematics import Kinematics
from envs.safety.collisions import CollisionModel
from envs.safety.limits import JointLimiter
from twin.control.cycle import ArmView
from twin.control.solver import Solution, Solver
from twin.solvers.table import make_solver

OURS, PREVIEWING = "predictive", "predictive, preview"
OUTSIDE = ("mink", "pink", "rm_algo_ik_remote")
QP_SOLVER = "daqp"


class _Peer(Solver):
    max_steps = 10_000


class Mink(_Peer):
    """Differential IK that integrates its own joints, so that neither limiter nor lag holds it back."""

    def __init__(self, arms: Arms, arm: str, orientation_cost: float = 0.35, collisions: bool = False) -> None:
        self._mink = mink = import_extra("mink", "peers")
        config, model = arms.configs[arm], copy.copy(CollisionModel(arms.rig, [arm]).model)
        self._dt_s, self._mount = arms.rig.dt_s, to_matrix(config.mount)
        self._configuration = mink.Configuration(model)
        self._task = mink.FrameTask(f"{arm}/tcp", "site", 1.0, orientation_cost, lm_damping=0.1)
        speeds = zip(config.robot.joints, arms.limits[arm].speed_rad_s, strict=True)
        self._limits = [
            mink.ConfigurationLimit(model),
            mink.VelocityLimit(model, {f"{arm}/{joint}": speed for joint, speed in speeds}),
        ]
        if collisions:
            model.geom_contype[:] = model.geom_conaffinity[:] = 1
            pairs = [([int(a)], [int(b)]) for a, b in zip(model.pair_geom1, model.pair_geom2, strict=True)]
            self._limits.append(mink.CollisionAvoidanceLimit(model, pairs, collision_detection_distance=0.05))

    def reset(self, joints_rad: Array) -> None:
        self._configuration.update(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        self._task.set_target(self._mink.SE3.from_matrix(self._mount @ to_matrix(target_pose)))
        velocity = self._mink.solve_ik(
            self._configuration, [self._task], self._dt_s, QP_SOLVER, damping=1e-5, limits=self._limits
        )
        self._configuration.integrate_inplace(velocity, self._dt_s)
        return Solution(np.array(self._configuration.q))


class Pink(_Peer):
    """With a gain below 1 it runs under its own acceleration limit."""

    def __init__(self, arms: Arms, arm: str, orientation_cost: float, gain: float) -> None:
        self._pink, self._pin = import_extra("pink", "peers"), import_extra("pinocchio", "peers")
        limits = import_extra("pink.limits", "peers")
        kinematics = Kinematics(arms.configs[arm])
        model, self._dt_s = kinematics.model, arms.rig.dt_s
        self._configuration = self._pink.Configuration(model, model.createData(), arms.configs[arm].start_rad)
        frame = model.frames[kinematics.tcp_frame].name
        self._task = self._pink.FrameTask(frame, 1.0, orientation_cost, lm_damping=0.1, gain=gain)
        self._acceleration = limits.AccelerationLimit(model, arms.limits[arm].acceleration_rad_s2)
        self._limits = [
            limits.ConfigurationLimit(model),
            limits.VelocityLimit(model),
            *[self._acceleration] * (gain < 1),
        ]

    def reset(self, joints_rad: Array) -> None:
        self._configuration.update(joints_rad)
        self._acceleration.set_last_integration(np.zeros_like(joints_rad), self._dt_s)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        self._task.set_target(self._pin.XYZQUATToSE3(target_pose))
        try:
            velocity = self._ik(self._limits)
        except self._pink.exceptions.NoSolutionFound:
            velocity = self._ik(self._limits[:2])  # Its limits can contradict each other; the guard then brakes.
        self._acceleration.set_last_integration(velocity, self._dt_s)
        self._configuration.integrate_inplace(velocity, self._dt_s)
        return Solution(np.array(self._configuration.q))

    @np.errstate(invalid="ignore")  # Its braking distance takes the root of a negative number just past a limit.
    def _ik(self, limits: list[Any]) -> Any:
        return self._pink.solve_ik(
            self._configuration, [self._task], self._dt_s, QP_SOLVER, damping=1e-5, limits=limits, safety_break=False
        )


class RealmanRemote(_Peer):
    """The vendor's offline `rm_algo_ik_remote`. Its model is global, so use one at a time. It opens no connection."""

    def __init__(self, arms: Arms, arm: str, orientation_weight: float) -> None:
        self._sdk = sdk = import_extra("Robotic_Arm.rm_robot_interface", "peers")
        self._algo = sdk.Algo(sdk.rm_robot_arm_model_e.RM_MODEL_RM_75_E, sdk.rm_force_type_e.RM_MODEL_RM_B_E)
        self._flange_in_tcp, self._dt_s, self._limits = (
            inverse(arms.configs[arm].tool.tcp),
            arms.rig.dt_s,
            arms.limits[arm],
        )
        self._weights = [1.0] * 3 + [orientation_weight] * 3
        self._algo.rm_algo_set_toolframe(sdk.rm_frame_t("flange", (0,) * 6, 0, 0, 0, 0))

    def reset(self, joints_rad: Array) -> None:
        self._algo.rm_algo_ik_remote_init(self._dt_s, 1)
        self._algo.rm_algo_set_error_weight(self._weights)
        self._joints_deg = np.degrees(joints_rad).tolist()

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        flange = self._sdk.rm_Mat_t(4, 4, to_matrix(compose(target_pose, self._flange_in_tcp)).tolist())
        out = (ctypes.c_float * 7)()
        if self._algo.rm_algo_ik_remote(flange, self._joints_deg, out) == 0:
            self._joints_deg = list(out)
        return Solution(np.clip(np.radians(self._joints_deg), self._limits.lower_rad, self._limits.upper_rad))


class WithoutFeedForward(_Peer):
    """Puts a plain braking limiter before the guard, whose own feeds the target's velocity forward."""

    def __init__(self, arms: Arms, arm: str, solver: Solver) -> None:
        self._solver, self._limiter = solver, JointLimiter(arms.limits[arm], arms.rig.dt_s, feed_forward=False)

    def reset(self, joints_rad: Array) -> None:
        self._solver.reset(joints_rad)
        self._limiter.reset(joints_rad)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        return Solution(self._limiter.step(self._solver.solve(target_pose, arms).joints_rad))


class Setting(NamedTuple):
    method: str
    label: str
    make: Callable[[Arms, str], Solver]
    feed_forward: bool = True

    def solver(self, arms: Arms, arm: str) -> Solver:
        solver = self.make(arms, arm)
        return solver if self.feed_forward else WithoutFeedForward(arms, arm, solver)


def settings() -> list[Setting]:
    """Ours runs on its defaults alone. Every peer gets its best of these in each condition."""
    partial = functools.partial
    limited = [
        *(Setting(name, "defaults", partial(make_solver, name)) for name in ("single-step", "iterative")),
        *(Setting("mink", f"orientation {w}", partial(Mink, orientation_cost=w)) for w in (0.1, 0.35, 1.0)),
        *(Setting("pink", f"orientation {w}", partial(Pink, orientation_cost=w, gain=1.0)) for w in (0.1, 1.0)),
        *(
            Setting("rm_algo_ik_remote", f"orientation {w}", partial(RealmanRemote, orientation_weight=w))
            for w in (0.3, 1.0)
        ),
    ]
    return [
        Setting(OURS, "defaults", partial(make_solver, OURS)),
        Setting(PREVIEWING, "defaults", partial(make_solver, OURS)),
        *(
            each._replace(label=f"{each.label}, {'with' if on else 'no'} feed-forward", feed_forward=on)
            for each, on in itertools.product(limited, (True, False))
        ),
        *(
            Setting("pink", f"own acceleration limit, gain {gain}", partial(Pink, orientation_cost=0.35, gain=gain))
            for gain in (0.1, 0.2, 0.4)
        ),
    ]
