from concurrent.futures import ThreadPoolExecutor

import pytest

from envs.safety.causes import Stop, StopKind
from envs.safety.stop_latch import StopLatch

KEY, MISSED = Stop(StopKind.REQUESTED, "right", "key"), Stop(StopKind.MISSED_STEPS, "right", "missed")
FAULT, LATER_FAULT = Stop(StopKind.FAULT, "right", "no feedback"), Stop(StopKind.FAULT, "right", "send failed")


def tripped(*stops):
    """A latch, and the arms that it has slow-stopped."""
    stopped = []
    latch = StopLatch(stopped.append)
    for stop in stops:
        latch.trip(stop)
    return latch, stopped


def test_it_stops_and_holds_only_the_arm_that_is_named():
    latch, stopped = tripped(KEY)
    assert (stopped, latch.history, latch.fault) == (["right"], [KEY], None)
    assert (latch.holding("right"), latch.unacknowledged("right")) == (KEY, True)
    assert (latch.holding("left"), latch.unacknowledged("left")) == (None, False)
    assert latch.engage("left")
    assert latch.holding("right") == KEY


@pytest.mark.parametrize(
    ("first", "acknowledged", "second", "stands"),
    [
        (KEY, False, MISSED, KEY),
        (KEY, True, MISSED, MISSED),
        (KEY, False, FAULT, FAULT),
        (FAULT, False, KEY, FAULT),
        (FAULT, True, KEY, FAULT),
        (FAULT, False, LATER_FAULT, FAULT),
    ],
)
def test_a_second_cause_sends_no_second_stop_and_needs_its_own_acknowledgement(first, acknowledged, second, stands):
    latch, stopped = tripped(first)
    if acknowledged:
        latch.acknowledge("right")
    latch.trip(second)
    assert not latch.engage("right")
    assert (latch.holding("right"), stopped, latch.history) == (stands, ["right"], [first])
    assert latch.fault == (FAULT if stands is FAULT else None)


def test_an_input_frees_an_arm_by_letting_go_and_then_engaging():
    latch, _ = tripped(KEY)
    assert not latch.engage("right")
    latch.acknowledge("right")
    assert (latch.holding("right"), latch.unacknowledged("right")) == (KEY, False)
    assert latch.engage("right")
    assert latch.holding("right") is None


def test_a_released_arm_is_stopped_again_whatever_was_acknowledged_before():
    latch, stopped = tripped(FAULT)
    latch.acknowledge("right")
    latch.release("right")
    assert (latch.holding("right"), latch.fault) == (None, None)
    latch.trip(KEY)
    assert (stopped, latch.history) == (["right"] * 2, [FAULT, KEY])
    assert not latch.engage("right")


def test_no_other_thread_can_send_while_the_slow_stop_goes_out():
    seen = []

    def slow_stop(arm):
        with ThreadPoolExecutor(1) as other:
            seen.append((latch.holding(arm), other.submit(latch.lock.acquire, blocking=False).result()))

    latch = StopLatch(slow_stop)
    latch.trip(KEY)
    assert seen == [(KEY, False)]
