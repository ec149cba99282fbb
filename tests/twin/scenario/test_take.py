"""A take replays whole: on one time base, by what drove it, and in its own scene."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from assets.base.errors import InputError
from envs.tasks.tomato import Tomato
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Input, Observer, Request
from twin.inputs.table import INPUTS

TAKES = Path("takes")
TAKE = "takes/episode_0.hdf5"


class Kept(Observer):
    def __init__(self):
        self.cycles = []

    def observe(self, cycle):
        self.cycles.append(cycle)

    def of(self, arm, field):
        return np.array([getattr(cycle.arms[arm], field) for cycle in self.cycles])


def play(own_task=None, **options):
    kept = Kept()
    summary = run(RunOptions(**options), observers=[kept], task=own_task)
    assert summary.exit_code == 0
    kept.success = summary.success
    return kept


@pytest.fixture
def record(monkeypatch):
    """Records an input of our own flat out, by giving it the place of the picker."""

    def start(source, **options):
        monkeypatch.setitem(INPUTS, "picker", lambda _: source)
        return play(input="picker", record=TAKES, **options)

    return start


class HoldThenCut(Input):
    """The right arm closes and moves, twice; much later the left one closes."""

    def poll(self, tick):
        if not tick.index:
            self.start = {name: arm.tcp_pose for name, arm in tick.arms.items()}
        t_s = tick.t_s
        if 0.2 < t_s < 0.6 or 1.0 < t_s < 1.2:
            return {"right": Request(True, pose=self.start["right"] + [0, 0, 0.04 * t_s, 0, 0, 0, 0], gripper=0.0)}
        if t_s > 1.5:
            return {"left": Request(True, pose=self.start["left"], gripper=0.0)} if t_s < 2 else None
        return {}


class SwingElbow(Input):
    def poll(self, tick):
        if not tick.index:
            self.start_rad = tick.arms["right"].joints_rad
        turn_rad = 0.1 * (1 - np.cos(np.pi * min(tick.t_s, 1)))
        joints_rad = self.start_rad + turn_rad * np.array([1, 0, -1, 0, 0, 0, 0])
        return {"right": Request(True, joints_rad=joints_rad)} if tick.t_s < 1.3 else None


def test_two_arms_keep_one_time_base_and_every_pause(record):
    first, again = record(HoldThenCut(), arm="both"), play(scenario=TAKE, arm="both")
    assert len(again.cycles) == len(first.cycles)
    for arm in ("left", "right"):
        np.testing.assert_allclose(again.of(arm, "gripper"), first.of(arm, "gripper"), atol=0.1)
        np.testing.assert_allclose(again.of(arm, "tcp_pose")[:, :3], first.of(arm, "tcp_pose")[:, :3], atol=0.005)
    assert again.of("left", "gripper")[130] > 0.99 and again.of("right", "gripper")[130] < 0.01


def test_an_arm_that_was_never_engaged_stands_still(record):
    record(SwingElbow(), arm="both")
    assert np.ptp(play(scenario=TAKE, arm="both").of("left", "tcp_pose"), axis=0).max() < 1e-4


@pytest.mark.parametrize("version", [1, 2])
def test_a_take_of_joints_replays_by_joints_unless_poses_are_asked_for(record, version):
    first = record(SwingElbow())
    if version == 1:
        with h5py.File(TAKE, "r+") as file:
            del file["debug/flags/by_joints"]
    by_joints, by_poses = play(scenario=TAKE), play(scenario=TAKE, replay="poses")
    assert by_joints.of("right", "by_joints").all() and not by_poses.of("right", "by_joints").any()
    end_rad = first.of("right", "joints_rad")[-1]
    np.testing.assert_allclose(by_joints.of("right", "joints_rad")[-1], end_rad, atol=0.002)
    assert np.abs(by_poses.of("right", "joints_rad")[-1] - end_rad).max() > 0.02


def test_joints_can_be_asked_of_any_take_but_not_of_steps():
    play(record=TAKES, duration=0.6)
    assert not play(scenario=TAKE).of("right", "by_joints").any()
    assert play(scenario=TAKE, replay="joints").of("right", "by_joints").all()
    with pytest.raises(InputError, match="--replay joints"):
        play(scenario="circle", replay="joints")


def test_a_pick_replays_in_its_own_scene():
    first, again = play(input="picker", seed=5, record=TAKES), play(scenario=TAKE)
    np.testing.assert_array_equal(again.cycles[0].world_qpos, first.cycles[0].world_qpos)
    assert first.success and again.success


def test_a_users_task_is_restored_only_when_it_is_named_again(caplog):
    class Mine(Tomato):
        pass

    first = play(own_task=Mine, seed=3, record=TAKES, duration=0.6)
    tomato = np.flatnonzero(first.cycles[0].world_qpos != play(task="tomato", duration=0.01).cycles[0].world_qpos)[-3:]
    with h5py.File(TAKE, "r+") as file:  # As if it had been picked before the take began.
        file["sim/qpos"][0, tomato] = [0.5, -0.1, 0.014]
    assert play(scenario=TAKE).success is None
    assert "Name it again with --task" in caplog.text
    again = play(scenario=TAKE, own_task=Mine)
    np.testing.assert_allclose(again.cycles[-1].world_qpos[tomato], [0.5, -0.1, 0.014], atol=0.002)
