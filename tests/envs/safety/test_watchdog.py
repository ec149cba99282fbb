from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from envs.safety.watchdog import Watchdog


@pytest.fixture
def rig():
    """Two arms under a watchdog with a timeout of 2 s, on a clock that the test sets."""
    rig = SimpleNamespace(now_s=0, stops=[], arms=[Mock(sent_s=None), Mock(sent_s=None)])
    rig.watchdog = Watchdog(rig.arms, 2, rig.stops.append, lambda: rig.now_s)
    return rig


def cycle(rig, end_s, *sent_s):
    for arm, each in zip(rig.arms, sent_s, strict=False):
        arm.sent_s = each
    rig.now_s = end_s
    rig.watchdog.cycle_ended()


def stopped_by(rig, now_s):
    rig.now_s = now_s
    rig.watchdog.check()
    return bool(rig.stops)


@pytest.mark.parametrize("sent_s", [(1, None), (None, 1), (1, 1)])
def test_a_pause_longer_than_the_timeout_after_a_commanded_cycle_stops(rig, sent_s):
    cycle(rig, 2, *sent_s)
    assert not stopped_by(rig, 4)
    assert stopped_by(rig, 4.01)
    assert rig.stops == ["missed steps: no command for 2 s"]


def test_a_cycle_that_hangs_after_its_commands_is_timed_from_the_last_of_them(rig):
    cycle(rig, 1)
    rig.arms[0].sent_s, rig.arms[1].sent_s = 10, 11
    assert not stopped_by(rig, 13)
    assert stopped_by(rig, 13.01)


def test_a_pause_is_no_fault_before_the_first_command_or_after_an_idle_cycle(rig):
    assert not stopped_by(rig, 100)
    cycle(rig, 102, 101, 101)
    cycle(rig, 103)
    assert not stopped_by(rig, 200)


def test_every_check_watches_every_arm_brake(rig):
    assert not stopped_by(rig, 1)
    cycle(rig, 2, 1)
    assert stopped_by(rig, 9)
    assert [arm.watch_braking.call_count for arm in rig.arms] == [2, 2]
