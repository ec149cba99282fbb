"""Checks the whole way to the start pose before an arm sets off, against what the guard knows."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from assets.rig import Rig
from envs.model.kinematics import Kinematics
from envs.safety import workspace
from envs.safety.causes import Limit, LimitKind
from envs.safety.collisions import CollisionModel
from twin.control.cycle import ArmView, Request
from twin.inputs.moves import JointMove, Move

SPACING_M = 0.008  # No part moves further between two checked poses.
NOISE_M = 1e-5
AT_HOME_DEG = 0.2


class Blocked(RunError):
    def __init__(self, arm: str, limit: Limit) -> None:
        super().__init__(f"the {arm} arm's way to its start pose is blocked ({limit}); move it clear of that first")


class Routes:
    """An arm goes home along a straight line in joint space, while the other stands."""

    def __init__(self, rig: Rig, driven: Sequence[str]) -> None:
        self._rig = rig
        self._kinematics = {name: Kinematics(rig.arm(name)) for name in driven}
        self._collisions = CollisionModel(rig, driven) if rig.collisions.enabled else None

    def check(self, name: str, joints_rad: Mapping[str, Array]) -> Array:
        """The TCP's positions on the way, or `Blocked`. As for the guard, what is too near may only get further off."""
        config, kinematics, model = self._rig.arm(name), self._kinematics[name], self._collisions
        lever_m = model.lever_m[model.slices[name]] if model else kinematics.levers_m()
        length_m = np.abs(config.start_rad - joints_rad[name]) @ lever_m
        path_rad = np.linspace(joints_rad[name], config.start_rad, math.ceil(length_m / SPACING_M) + 2)
        poses = [kinematics.tcp_pose(row).tolist() for row in path_rad]
        spare_m = np.array([workspace.room_m(config.workspace, pose) for pose in poses])
        limits = list(workspace.FACES)
        if model:
            clear_m = [model.spare_m(model.stack({**joints_rad, name: row})) for row in path_rad]
            spare_m = np.hstack([spare_m, clear_m])
            limits += [Limit(LimitKind.COLLISION, label) for label in model.labels]
        allowed_m = np.maximum.accumulate(spare_m.clip(max=0))
        if len(breaches := np.argwhere(spare_m < allowed_m - NOISE_M)):
            raise Blocked(name, limits[breaches[0, 1]])
        return np.array(poses)[:, :3]

    def plan(self, joints_rad: Mapping[str, Array]) -> dict[str, Array]:
        """`check` for each arm that is not at its start pose, in an order in which they can go."""
        starts_rad = {name: self._rig.arm(name).start_rad for name in joints_rad}
        away = [
            name for name, now in joints_rad.items() if np.degrees(np.abs(now - starts_rad[name]).max()) > AT_HOME_DEG
        ]
        refusals = []
        for order in itertools.permutations(away):
            paths_m, places_rad = {}, dict(joints_rad)
            try:
                for name in order:
                    paths_m[name] = self.check(name, places_rad)
                    places_rad[name] = starts_rad[name]
            except Blocked as refusal:
                refusals.append(refusal)
            else:
                return paths_m
        raise refusals[0]


class HomeMove(Move):
    """Checks the way when its turn comes, with the arms where `views` has them then."""

    def __init__(self, name: str, move: JointMove, routes: Routes, views: Callable[[], Mapping[str, ArmView]]) -> None:
        self._name, self._move, self._routes, self._views = name, move, routes, views
        self._checked = False

    def request(self, t_s: float, arm: ArmView) -> Request | None:
        if not self._checked:
            self._routes.check(self._name, {name: view.measured_rad for name, view in self._views().items()})
            self._checked = True
        return self._move.request(t_s, arm)
