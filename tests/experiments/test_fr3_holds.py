"""The first of the FR3's acceptance holds. In one of them the guard brakes a quick move."""

from itertools import islice

import numpy as np

from assets.rig_file import load_rig
from envs.arms import Arms
from experiments.holds import random_holds, within_tolerance
from experiments.replay import replay
from twin.solvers.table import make_solvers


def test_an_arm_on_springs_arrives_after_the_guard_has_braked_it():
    rig = load_rig("fr3")
    arms = Arms(arm="right", rig=rig, servo="fast")
    solver, holds = make_solvers(arms)["right"], islice(random_holds(rig, "right", 200), 12)
    errors = np.vstack([replay(arms, solver, hold.scenario).errors()[hold.checks] for hold in holds])
    assert within_tolerance(errors).all()
