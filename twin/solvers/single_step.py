"""One Placo solve per cycle, from the measured joints."""

from collections.abc import Mapping

from assets.base.schema import Array
from twin.control.cycle import ArmView
from twin.control.solver import Solution, Solver, SolverSetup
from twin.solvers.placo_model import PlacoModel

MANIPULABILITY_WEIGHT = 5e-2


class SingleStepSolver(Solver):
    max_steps, from_measured = 1, True

    def __init__(self, setup: SolverSetup) -> None:
        self._arm = setup.arm
        self.model = PlacoModel(setup.config, setup.rig.dt_s)
        task = self.model.solver.add_manipulability_task(self.model.flange, "both", 1.0)
        task.configure("manipulability", "soft", MANIPULABILITY_WEIGHT)

    def solve(self, target_pose: Array, arms: Mapping[str, ArmView]) -> Solution:
        self.model.set_joints(arms[self._arm].measured_rad)
        self.model.set_target(target_pose)
        return Solution(self.model.solve())
