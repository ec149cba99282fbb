import numpy as np
import pytest

from assets.rig_file import load_rig
from envs.model.joint_limits import joint_limits
from envs.safety.causes import Stop, StopKind
from envs.safety.limits import JointLimiter
from envs.safety.stop_latch import StopLatch
from twin.control.cycle import ArmView, Request, State
from twin.control.supervisor import Supervisor

WINDOW = JointLimiter(joint_limits(load_rig("default").arm("right")), 1 / 90).window
POSE = np.array([0.3, 0, 0.3, 0, 0, 0, 1])
HELD, LET_GO = Request(True, pose=POSE), Request(False)
UNTRUSTED = {
    "unplugged": Request(True, pose=POSE, fault="unplugged"),
    "stale input": Request(True, pose=POSE, age_s=0.121),
    "bad quaternion": Request(True, pose=POSE * [1, 1, 1, 1, 1, 1, 0.9]),
    "bad target position": Request(True, pose=POSE * [np.inf, 1, 1, 1, 1, 1, 1]),
    "no target": Request(True),
    "bad joint target": Request(True, joints_rad=np.full(7, np.nan)),
}
MORE = [
    ("joint target not in radians", Request(True, joints_rad=np.array([0, 0, 0, -13.0, 0, 0, 0]))),
    ("target position not in metres", Request(True, pose=POSE * [1e3, 1e3, 1e3, 1, 1, 1, 1])),
    ("stale input", Request(True, pose=POSE, age_s=np.nan)),
    ("bad quaternion", Request(True, pose=POSE * [1, 1, 1, 1, 1, 1, np.nan])),
    ("no target", Request(True, pose=POSE[:6])),
    ("bad joint target", Request(True, joints_rad=np.zeros(6))),
]


class Supervised:
    """A supervisor and its latch, with the state that the loop would derive from them."""

    def __init__(self, *requests):
        self.latch, self.admitted = StopLatch(lambda _: None), False
        self.supervisor = Supervisor("right", 0.12, self.latch, self.trip)
        for request in requests:
            self.step(request)

    def trip(self, kind, detail):
        self.latch.trip(Stop(kind, "right", detail))

    @property
    def state(self):
        if self.latch.unacknowledged("right"):
            return State.STOPPED
        return State.ACTIVE if self.admitted else State.READY

    @property
    def stop(self):
        stop = self.latch.holding("right")
        return stop and (stop.kind, stop.detail)

    def step(self, request, state=None, **view):
        self.admitted = self.supervisor.admit(request, ArmView(state or self.state, WINDOW, np.zeros(7), **view))
        return self.admitted


def test_output_is_off_until_feedback_and_an_engage():
    arm = Supervised()
    assert not arm.step(HELD, State.WAITING)
    assert not arm.step(LET_GO)
    assert arm.stop is None
    assert arm.step(HELD)
    assert arm.step(HELD)
    assert Supervised().step(Request(True, joints_rad=np.zeros(7), age_s=0.12))


@pytest.mark.parametrize("before", [[], [HELD]])
@pytest.mark.parametrize(("reason", "bad"), [*UNTRUSTED.items(), *MORE])
def test_an_untrusted_input_stops_and_only_a_fresh_engage_resumes(reason, bad, before):
    arm = Supervised(*before)
    assert not any(arm.step(request) for request in (bad, HELD, HELD))
    assert (arm.state, arm.stop) == (State.STOPPED, (StopKind.BAD_INPUT, reason))
    arm = Supervised(*before, bad, LET_GO, HELD)
    assert (arm.state, arm.stop) == (State.ACTIVE, None)


def test_letting_go_stops():
    arm = Supervised(HELD)
    assert not arm.step(LET_GO)
    assert (arm.state, arm.stop) == (State.STOPPED, (StopKind.RELEASED, "grip released"))


def test_a_lost_input_is_named_and_does_not_count_as_letting_go():
    lost = Request(False, fault="unplugged")
    assert Supervised(HELD, lost).stop == (StopKind.BAD_INPUT, "unplugged")
    assert Supervised(HELD, lost, lost, HELD).state is State.STOPPED
    assert Supervised(lost).stop is None


@pytest.mark.parametrize("before", [[], [LET_GO], [HELD]])
def test_a_fault_lasts_as_long_as_its_cause(before):
    arm = Supervised(*before)
    arm.trip(StopKind.FAULT, "stale feedback")
    for request in (HELD, LET_GO, HELD):
        assert not arm.step(request, healthy=False)
        assert (arm.state, arm.stop) == (State.STOPPED, (StopKind.FAULT, "stale feedback"))
    assert [arm.step(request) for request in (HELD, LET_GO, HELD)] == [False, False, True]


def test_a_failed_solve_holds_with_output_on():
    arm = Supervised(HELD)
    assert arm.step(HELD, State.HOLDING)
    assert arm.stop is None
    assert not arm.step(LET_GO, State.HOLDING)
    assert arm.state is State.STOPPED


def test_a_stop_that_comes_after_the_arm_was_seen_ready_wins_over_the_engage():
    arm = Supervised(HELD, LET_GO, LET_GO)
    arm.trip(StopKind.REQUESTED, "key")
    assert not arm.step(HELD, State.READY)
    assert arm.stop == (StopKind.REQUESTED, "key")


def test_an_arm_that_still_moves_needs_another_engage():
    arm = Supervised(HELD, LET_GO, LET_GO)
    assert not arm.step(HELD, coasting=True)
    assert "still moving" in arm.stop[1]
    assert [arm.step(request) for request in (HELD, LET_GO, HELD)] == [False, False, True]
