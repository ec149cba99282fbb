"""`--input policy` on the wall clock. Chunks and timeouts are long wherever a test is not about them."""

import itertools
import threading
import time

import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from hw.openpi import PolicyError, serving
from tests.recording import SMALL, needs_egl
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer

pytestmark = [pytest.mark.realtime, needs_egl]
START = np.append(load_rig("default").arm("right").start_rad, 0.08)
ORDER = [1, 3, 6, 7, 2, 4, 5]


class Log(Observer):
    """Ends the run as soon as `until` holds for a cycle of the right arm."""

    def __init__(self, until):
        self.cycles, self._until = [], until

    def observe(self, cycle):
        self.cycles.append(cycle.arms["right"])
        if self._until(self.cycles[-1]):
            raise PolicyError("seen enough")

    @property
    def commands_rad(self):
        return np.array([cycle.command_rad for cycle in self.cycles if cycle.command_rad is not None])


def follow(infer, until=lambda cycle: False, metadata=None, duration=30, arm="right", **settings):
    rig, log = load_rig("default", SMALL | {"policy": {"timeout_s": 10, "delay_s": None} | settings}), Log(until)
    with serving(infer, metadata or {}, "127.0.0.1", 0) as address:
        return run(RunOptions(policy=address, duration=duration, arm=arm, prompt="pick it"), rig, [log]), log


def turning(request, rows=600):
    actions = np.tile(request["observation/state"], (rows, 1))
    actions[:, -2] += 0.2 * (np.arange(rows) + 10) / 30
    return {"actions": actions}


def assert_one_stop(summary, log, cause):
    assert summary.exit_code == 1
    assert cause in summary.ended_by
    assert [stop.reason for stop in summary.stops] == [summary.ended_by]
    assert log.cycles[-1].command_rad is None


@pytest.mark.parametrize("mode", ["aligned", "chase"])
def test_field_report_19_a_reordered_policy_drives_the_right_joint_and_the_gripper(mode):
    requests, theirs = [], START[[*np.subtract(ORDER, 1), 7]]

    def infer(request):
        requests.append(request)
        return {"actions": np.tile(theirs + np.array([0, 0, 0.05, 0, 0, 0, 0, -0.05]), (600, 1))}

    def arrived(cycle):
        return cycle.joints_rad[5] > START[5] + 0.045 and cycle.gripper < 0.7

    summary, log = follow(infer, arrived, joint_order=ORDER, mode=mode)
    assert summary.ended_by == "seen enough"
    np.testing.assert_allclose(log.cycles[-1].joints_rad - START[:7], [0, 0, 0, 0, 0, 0.05, 0], atol=0.006)
    assert [key for key, _ in itertools.groupby(cycle.gripper_command for cycle in log.cycles)] == [None, 0]
    np.testing.assert_allclose(requests[0]["observation/state"], theirs, atol=1e-4)
    assert requests[0]["prompt"] == "pick it"
    assert requests[0]["observation/image"].shape == requests[0]["observation/wrist_image"].shape == (48, 64, 3)
    assert requests[0]["observation/image"].std() > 10


def test_field_report_20_the_arm_moves_on_while_the_server_thinks():
    numbers, thinking, done, waited = itertools.count(), threading.Event(), threading.Event(), []

    def infer(request):
        if next(numbers):
            thinking.set()
            done.wait()
        return turning(request)

    def moved_meanwhile(cycle):
        if thinking.is_set():
            waited.append(cycle.command_rad[6])
        return len(waited) == 45

    summary, _ = follow(infer, moved_meanwhile)
    done.set()
    assert summary.ended_by == "seen enough"
    assert waited[-1] - waited[0] > 0.04


def test_field_report_21_a_chunk_that_runs_out_stops_the_arm_once():
    def infer(request):
        time.sleep(0.8)
        return turning(request, rows=20)

    summary, log = follow(infer)
    assert_one_stop(summary, log, "expired")


def test_a_chunk_that_is_over_before_it_comes_moves_nothing():
    summary, log = follow(lambda request: turning(request, rows=1), look_ahead_frames=0)
    assert_one_stop(summary, log, "had expired")
    assert not len(log.commands_rad)


def _raise(error):
    raise error


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (lambda: {"actions": np.zeros((50, 7))}, "misshapen"),
        (lambda: {"actions": np.full((50, 8), np.nan)}, "not finite"),
        (lambda: _raise(PolicyError("out of memory")), "out of memory"),
        (lambda: _raise(OSError("crashed")), "server was lost"),
    ],
)
def test_a_bad_reply_or_a_lost_server_gives_one_slow_stop(second, cause):
    numbers = itertools.count()
    summary, log = follow(lambda request: second() if next(numbers) else turning(request))
    assert_one_stop(summary, log, cause)
    assert len(log.commands_rad)


def test_a_slow_first_reply_is_only_a_warm_up_and_the_next_is_late():
    numbers, asked_again = itertools.count(), threading.Event()

    def infer(request):
        if next(numbers):
            asked_again.set()
        time.sleep(5 if asked_again.is_set() else 0.4)
        return turning(request)

    summary, log = follow(infer, timeout_s=0.2, image_keys={})
    assert_one_stop(summary, log, "late")
    assert asked_again.wait(10)
    assert not len(log.commands_rad)


def test_a_run_that_ends_before_any_reply_has_failed():
    summary, _ = follow(lambda request: time.sleep(5) or {}, duration=0.4, timeout_s=0.1, image_keys={})
    assert (summary.exit_code, "before the first" in summary.ended_by) == (1, True)


def test_actions_pass_the_guard_on_both_arms():
    def infer(request):
        actions = np.tile(request["observation/state"], (600, 1))
        actions[:, [6, 14]] = 6
        return {"actions": actions}

    summary, _ = follow(infer, lambda cycle: "lead" in cycle.limiting, arm="both", catch_up_deg_s=9000)
    assert summary.ended_by == "seen enough"
    for arm in summary.arms.values():
        assert 0.4 < arm.peak_speed_share <= 1
        assert arm.peak_acceleration_share <= 1


def test_a_policy_that_answers_in_degrees_moves_nothing():
    summary, log = follow(lambda request: {"actions": np.tile([*np.degrees(START[:7]), 0.08], (600, 1))})
    assert_one_stop(summary, log, "not degrees")
    assert not len(log.commands_rad)


def test_a_server_that_names_another_joint_order_is_refused():
    with pytest.raises(InputError, match=r"policy\.joint_order.*'joint_1', 'joint_3'"):
        follow(turning, metadata={"joint_names": [f"joint_{number}" for number in ORDER]})


def test_an_unknown_camera_is_refused():
    with pytest.raises(InputError, match="did you mean 'cam_high'"):
        follow(turning, image_keys={"cam_hi": "image"})


def test_a_policy_of_the_state_alone_needs_no_camera():
    off = {name: {"enabled": False} for name in ("cam_high", "cam_wrist")}
    rig = load_rig("default", {"cameras": off, "policy": {"image_keys": {}, "timeout_s": 10}})
    requests = []

    def infer(request):
        requests.append(request)
        return {"actions": np.tile(request["observation/state"], (500, 1))}

    with serving(infer, {}, "127.0.0.1", 0) as address:
        summary = run(RunOptions(policy=address, duration=1), rig)
    assert (summary.exit_code, set(requests[0])) == (0, {"observation/state", "prompt"})
    assert summary.arms["right"].commands
