import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets.base.poses import displace, pose_error
from assets.rig import Workspace
from envs.arms import Arms
from envs.safety.causes import StopKind
from tests.loops import make_loop
from twin.control.cycle import Input, Request, State
from twin.control.events import Event
from twin.control.solver import Solution, SolveError, Solver
from twin.control.tcp_limits import TcpLimiter
from twin.solvers.table import make_solver
from twin.tcp_env import TcpControl


class Scripted(Solver):
    """Gives whatever `result` makes of the measured joints."""

    calls, max_steps, from_measured = 0, 1, True

    def result(self, joints):
        return joints + 0.001

    def solve(self, target_pose, arms):
        self.calls += 1
        return Solution(self.result(arms["right"].measured_rad))


class Reaching(Input):
    def poll(self, tick):
        return {"right": Request(True, pose=np.array([0.3, 0, 0.3, 0, 1, 0, 0]))}


def spin(loop, cycles):
    return [loop.step(Reaching(), index).arms["right"] for index in range(cycles)]


def test_nothing_is_solved_or_sent_before_the_first_feedback():
    arms, solver = Arms(), Scripted()
    arms.world.arms["right"].fault = "missing_feedback"
    arms.reset()
    loop = make_loop(arms, solver)
    assert [(cycle.state, cycle.command_rad) for cycle in spin(loop, 5)] == [(State.WAITING, None)] * 5
    assert solver.calls == 0
    arms.world.arms["right"].fault = None
    assert spin(loop, 2)[-1].command_rad == pytest.approx(arms.configs["right"].start_rad, abs=0.001)


def explode(joints):
    raise SolveError("QP failed")


@pytest.mark.parametrize("result", [explode, lambda q: q * np.nan, lambda q: q + 0.04, lambda q: q - 0.04])
def test_a_failed_or_invalid_solve_holds_and_recovers_with_few_log_lines(result, caplog):
    arms, solver = Arms(), Scripted()
    arms.reset()
    loop = make_loop(arms, solver)
    good = spin(loop, 5)[-1].raw_target_rad
    solver.result = result
    held = spin(loop, 200)
    assert all(cycle.state is State.HOLDING and (cycle.raw_target_rad == good).all() for cycle in held)
    assert held[-1].command_rad == pytest.approx(good)
    assert len(caplog.records) == 2
    del solver.result
    assert spin(loop, 1)[0].state is State.ACTIVE
    assert not arms.latch.history


@pytest.mark.parametrize(
    ("result", "error"), [(lambda q: q[99], IndexError), (lambda q: q[:6], TypeError), (lambda q: None, TypeError)]
)
def test_a_mistake_in_a_solver_stops_the_arm_once_and_passes_on(result, error):
    arms, solver = Arms(), Scripted()
    arms.reset()
    loop = make_loop(arms, solver)
    spin(loop, 5)
    solver.result = result
    with pytest.raises(error):
        spin(loop, 1)
    assert [stop.kind for stop in arms.latch.history] == [StopKind.ENDED]
    del solver.result
    assert all(cycle.command_rad is None for cycle in spin(loop, 5))
    assert arms.world.arms["right"].slow_stops == 1


def test_a_solve_past_a_position_limit_is_invalid():
    arms, solver = Arms(), Scripted()
    arms.reset({"right": np.radians([177.99, 20, 0, 80, 0, 60, 0])})
    assert spin(make_loop(arms, solver), 1)[0].state is State.HOLDING


@pytest.mark.parametrize("method", ["predictive", "single-step"])
def test_one_placo_solve_per_cycle(method):
    class Counting:
        calls = 0

        def __init__(self, inner):
            self.inner = inner

        def solve(self, *args):
            self.calls += 1
            return self.inner.solve(*args)

    arms = Arms()
    arms.reset()
    solver = make_solver(method, arms, "right")
    owner, key = (solver._plans[1.0, False][1], "placo") if method == "predictive" else (solver.solver.model, "solver")
    setattr(owner, key, counter := Counting(getattr(owner, key)))
    spin(make_loop(arms, solver), 20)
    assert counter.calls == 20


POSITIONS = st.tuples(*[st.floats(-2, 2)] * 3)


@given(st.lists(st.tuples(POSITIONS, POSITIONS), min_size=1, max_size=4))
def test_targets_stay_in_the_workspace_and_under_the_speed_limits(goals):
    space, pose = Workspace(), np.array([0.3, 0, 0.3, 0, 0, 0, 1])
    limiter = TcpLimiter(space, 1 / 90)
    limiter.reset(pose)
    path = [pose]
    for position, turn in goals:
        goal = displace(np.array([*position, 0, 0, 0, 1]), np.array([0, 0, 0, *turn]))
        path += [limiter.step(goal)[0] for _ in range(80)]
    path = np.array(path)
    shifts_m, turns_rad = pose_error(path[1:], path[:-1])
    assert ((path[:, :3] >= space.min_m) & (path[:, :3] <= space.max_m)).all()
    assert np.hypot(path[:, 0], path[:, 1]).min() > 0.12 - 1e-9
    assert shifts_m.max() * 90 < 1 + 1e-9
    assert turns_rad.max() * 90 < np.pi + 1e-9
    assert pose_error(path[-1], goal)[1] < 0.4


def test_a_target_slides_round_the_base_and_one_that_starts_outside_is_not_pulled_in():
    limiter = TcpLimiter(Workspace(), 1 / 90)
    limiter.reset(np.array([0.3, 0.02, 0.3, 0, 0, 0, 1]))
    goal = np.array([-0.25, 0.02, 0.3, 0, 0, 0, 1])
    assert [limiter.step(goal)[0] for _ in range(200)][-1] == pytest.approx(goal)
    limiter.reset(outside := np.array([0.01, 0, 1.2, 0, 0, 0, 1]))
    assert (limiter.step(outside)[0] == outside).all()


def test_the_tcp_wrapper_reaches_a_pose_and_a_bad_one_truncates():
    env = TcpControl(gymnasium.make("envs:RM75-v0", arm="both"))
    _, info = env.reset()
    goals = info["tcp_pose"] + [0.03, 0, 0.04, 0, 0, 0, 0]
    action = np.column_stack([goals * [1, 1, 1, 2, 2, 2, 2], [0, 0]]).ravel()
    observation, _, _, truncated, info = [env.step(action) for _ in range(120)][-1]
    assert np.max(pose_error(info["tcp_pose"], goals)) < 1e-3
    assert (observation[[7, 15]] < 0.05).all()
    assert not truncated
    assert env.step(np.zeros(16))[3]
    assert env.step(action)[4]["stop_reason"] == "bad quaternion"
    env.unwrapped.resume()
    assert [env.step(action) for _ in range(3)][-1][3] is False
    assert env.unwrapped.arms.states["left"].sent is not None
    env.reset()
    assert not env.step(action)[3]


def test_a_stop_in_the_cycle_in_which_an_input_ends_reaches_the_next_input():
    class Over(Input):
        def poll(self, tick):
            return None

    arms = Arms()
    arms.reset()
    loop = make_loop(arms, Scripted())
    spin(loop, 3)
    loop.events.put(Event.STOP)
    assert loop.step(Over(), 0) is None
    assert spin(loop, 1)[0].state is State.STOPPED
