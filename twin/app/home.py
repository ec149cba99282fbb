"""All of `twin.home`."""

import contextlib

from assets.base.errors import RunError
from envs.arms import Arms
from twin.app import preflight
from twin.app.runner import take_over
from twin.control.events import Event
from twin.control.loop import STOP_REQUESTED, Loop
from twin.inputs.homing import Homing
from twin.inputs.moves import joint_speed_deg_s
from twin.inputs.route import Routes
from twin.shell.cli import confirm
from twin.shell.terminal import Signals
from twin.solvers.table import make_solvers


def go_home(arms: Arms, yes: bool) -> bool:
    """Whether anything had to move. Closes the arms."""
    with Signals() as signals, contextlib.ExitStack() as closing, contextlib.closing(arms):
        arms.reset()
        loop, routes = Loop(arms, make_solvers(arms, None)), Routes(arms.rig, list(arms.configs))
        homing = Homing(arms.rig, routes, loop.views(), joint_speed_deg_s(arms.hardware))
        if not homing.paths_m:
            return False
        assumed = preflight.assumptions(arms.rig, arms.hosts)
        confirm("\n".join([assumed, *homing.describe(), "X, Esc or Ctrl-C ends the move."]), yes)
        take_over(loop, closing)
        signals.defer()
        for cycle in loop.run(homing):
            if signals.received or Event.STOP in cycle.events:
                raise RunError(signals.received or STOP_REQUESTED)
            if fault := arms.latch.fault:
                raise RunError(fault.reason)
    return True
