import numpy as np
import pytest

from twin.control.cycle import Request, State
from twin.control.supervisor import Supervisor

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
    ("stale input", Request(True, pose=POSE, age_s=np.nan)),
    ("bad quaternion", Request(True, pose=POSE * [1, 1, 1, 1, 1, 1, np.nan])),
    ("no target", Request(True, pose=POSE[:6])),
    ("bad joint target", Request(True, joints_rad=np.zeros(6))),
]


def after(*requests):
    supervisor = Supervisor(7, 0.12)
    for request in requests:
        supervisor.update(request, True, "")
    return supervisor


def test_output_is_off_until_feedback_and_an_engage():
    supervisor = after()
    supervisor.update(HELD, False, "")
    assert (supervisor.state, supervisor.output_on) == (State.WAITING, False)
    assert after(LET_GO).state is State.READY
    assert after(HELD, HELD).output_on
    assert after(Request(True, joints_rad=np.zeros(7), age_s=0.12)).output_on


@pytest.mark.parametrize("before", [[], [HELD]])
@pytest.mark.parametrize(("reason", "bad"), [*UNTRUSTED.items(), *MORE])
def test_an_untrusted_input_stops_and_only_a_fresh_engage_resumes(reason, bad, before):
    supervisor = after(*before, bad, HELD, HELD)
    assert (supervisor.state, supervisor.stop_reason) == (State.STOPPED, reason)
    supervisor = after(*before, bad, LET_GO, HELD)
    assert (supervisor.state, supervisor.stop_reason) == (State.ACTIVE, "")


def test_letting_go_stops():
    supervisor = after(HELD, LET_GO)
    assert (supervisor.state, supervisor.stop_reason) == (State.STOPPED, "grip released")


def test_a_lost_input_is_named_and_does_not_count_as_letting_go():
    lost = Request(False, fault="unplugged")
    assert after(HELD, lost).stop_reason == "unplugged"
    assert after(HELD, lost, lost, HELD).state is State.STOPPED
    assert after(lost).state is State.READY


@pytest.mark.parametrize("before", [[], [LET_GO], [HELD]])
def test_a_halt_stops_and_lasts_as_long_as_its_cause(before):
    supervisor = after(*before)
    for request in (HELD, LET_GO):
        supervisor.update(request, True, "stale feedback")
        assert (supervisor.state, supervisor.stop_reason) == (State.STOPPED, "stale feedback")


def test_a_failed_solve_holds_with_output_on():
    supervisor = after(HELD)
    supervisor.solved(False)
    supervisor.update(HELD, True, "")
    assert (supervisor.state, supervisor.output_on) == (State.HOLDING, True)
    supervisor.solved(True)
    assert supervisor.state is State.ACTIVE
