"""One Placo solve per cycle, from the measured joints."""

from collections.abc import Mapping

from assets.base.schema import Array
from assets.rig import Rig
from envs.arm_state import ArmState
from twin.solvers import Solver
from twin.solvers.placo_model import PlacoModel


class SingleStepSolver(Solver):
    def __init__(self, rig: Rig, arm: str) -> None:
        self._arm = arm
        self.model = PlacoModel(rig.arm(arm), rig.dt_s)
        task = self.model.solver.add_manipulability_task(self.model.flange, "both", 1.0)
        task.configure("manipulability", "soft", 5e-2)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmState]) -> Array:
        self.model.set_joints(arms[self._arm].measured_rad)
        self.model.set_target(target_pose)
        return self.model.solve()
