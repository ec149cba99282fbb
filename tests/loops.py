"""The control loop as `twin.run` wires it, for tests that bring their own arms and input."""

from twin.control.events import no_keys
from twin.control.loop import Loop
from twin.solvers.table import make_solvers


def make_loop(arms, solver=None, events=None, read_keys=no_keys):
    return Loop(arms, make_solvers(arms, solver), events, read_keys=read_keys)
