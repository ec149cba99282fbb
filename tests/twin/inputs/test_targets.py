"""Absolute targets through the real loop and arms, on simulated time."""

import numpy as np
import pytest

from envs.arms import Arms
from hw.remote import Command, Order, Target, Targets
from hw.xr import Lost
from tests.loops import make_loop
from twin.control.cycle import State
from twin.inputs.remote.input import TargetInput
from twin.inputs.setup import InputSetup

FAR_RAD = np.radians([30, 0, 0, -10, 0, 0, 20])


class Sender:
    """Sends `target` 30 times a second. The arms are simulated, but the input may be told that they are real."""

    def __init__(self, real=True, arm="right"):
        self.arms = arms = Arms(arm=arm)
        arms.reset()
        self.config, self.target, self.packets, self.keys = arms.configs["right"], None, [], []
        self.source = TargetInput(InputSetup(arms.rig, arms.configs, real), self._packets)
        self._cycles = make_loop(arms, read_keys=lambda: self.keys.pop() if self.keys else "").run(self.source)
        self.run(0.1)

    def _packets(self, tick):
        packets, self.packets = self.packets, []
        packets = [Order(tick.now_s, each) if isinstance(each, Command) else each for each in packets]
        target = self.target(tick.t_s) if callable(self.target) else self.target
        return [Targets(tick.now_s, {"right": target})] * (bool(target) and tick.index % 3 == 0) + packets

    def joints(self, away_rad=0.0, **more):
        return Target(joints=dict(zip(self.config.robot.joints, self.config.start_rad + away_rad, strict=True)), **more)

    def run(self, seconds, *packets):
        """The commands that were sent."""
        self.packets += packets
        cycles = [next(self._cycles).arms["right"] for _ in range(round(90 * seconds))]
        self.arm = cycles[-1]
        return np.array([each.command_rad for each in cycles if each.command_rad is not None])

    def engaged(self):
        self.target = self.joints()
        assert len(self.run(1, Command.ENGAGE))
        return self


def test_a_real_arm_waits_for_an_engage_that_is_not_old():
    sender = Sender()
    sender.run(1, Command.ENGAGE)
    sender.target = sender.joints(0.03, gripper=0.0)
    assert not len(sender.run(1))
    assert sender.source.how_to_engage() == "send engage, or press Enter"
    assert sender.run(2, Command.ENGAGE)[-1] == pytest.approx(sender.config.start_rad + 0.03, abs=1e-4)
    assert sender.arm.gripper < 0.05


@pytest.mark.parametrize("confirmation", ["approach", "enter"])
def test_a_distant_first_target_is_refused_until_confirmed_and_then_approached_slowly(confirmation):
    sender = Sender()
    sender.target, sender.keys = sender.joints(FAR_RAD, gripper=0.0), ["\n"] * 9
    assert not len(sender.run(1, Command.ENGAGE))
    assert "30 degrees at joint_1" in sender.source.how_to_engage()
    sender.keys = ["\n"] * (confirmation == "enter")
    first = sender.run(0.5, *[Command.APPROACH] * (confirmation == "approach"))
    assert sender.arm.gripper_command is None
    commands = np.vstack([first, sender.run(3)])
    assert (np.abs(np.diff(commands, axis=0)) * 90 <= 0.21 * sender.arms.limits["right"].speed_rad_s).all()
    assert commands[-1] == pytest.approx(sender.config.start_rad + FAR_RAD, abs=1e-4)


def test_enter_does_not_confirm_a_target_that_has_just_moved_far_away():
    sender = Sender()
    sender.target = sender.joints()
    sender.run(1)
    sender.target = sender.joints(FAR_RAD)
    sender.run(0.1)
    sender.keys = ["\n"]
    assert not len(sender.run(1))


def test_a_distant_pose_is_approached_slowly_in_simulation_without_being_asked():
    sender = Sender(real=False)
    goal = sender.arm.tcp_pose + np.array([0, 0.15, 0.1, 0, 0, 0, 0])
    sender.target, poses = Target(pose=goal), []
    for _ in range(40):
        sender.run(0.1)
        poses.append(sender.arm.tcp_pose)
    assert np.abs(np.diff(poses, axis=0))[:, :3].max() / 0.1 < 0.25 * sender.config.workspace.speed_m_s
    assert poses[-1][:3] == pytest.approx(goal[:3], abs=0.001)


def test_a_moving_target_is_caught_and_followed_without_buzzing():
    sender = Sender(real=False)
    sender.target = lambda t_s: sender.joints(FAR_RAD / 2 * (1 + np.sin(1.5 * t_s)))
    sender.run(4)
    assert sender.source.following
    accelerations = np.abs(np.diff(sender.run(3), 2, axis=0)) * 90**2
    assert (accelerations.mean(axis=0) < 0.2 * sender.arms.limits["right"].acceleration_rad_s2).all()


MISHAPS = {
    "stop requested": lambda sender: sender.keys.append("x"),
    "no target for": lambda sender: setattr(sender, "target", None),
    "closed": lambda sender: sender.packets.append(Lost("closed")),
    "released": lambda sender: sender.packets.append(Command.RELEASE),
    "jumped by 60 degrees at joint_1": lambda sender: setattr(sender, "target", sender.joints(2 * FAR_RAD)),
    "send radians": lambda sender: setattr(sender, "target", sender.joints(30)),
    "has no joint_2": lambda sender: setattr(sender, "target", Target(joints={"joint_1": 0.0})),
    "between joints and poses": lambda sender: setattr(sender, "target", Target(pose=sender.arm.tcp_pose)),
}


@pytest.mark.parametrize("reason", MISHAPS)
def test_after_every_stop_a_real_arm_needs_a_new_engage(reason):
    sender = Sender().engaged()
    MISHAPS[reason](sender)
    sender.run(0.5)
    assert reason in sender.arm.stop_reason
    sender.target = sender.joints()
    assert not len(sender.run(1))
    assert len(sender.run(0.3, Command.ENGAGE))


def test_an_engage_that_comes_with_the_stop_does_not_undo_it():
    sender = Sender().engaged()
    sender.keys = ["x"]
    sender.run(1 / 90, Command.ENGAGE)
    assert not len(sender.run(1))


def test_an_engage_that_is_repeated_does_not_undo_a_stop_until_a_release():
    sender = Sender().engaged()
    sender.keys = ["x"]
    sender.run(0.1)
    assert not any(len(sender.run(1, Command.ENGAGE)) for _ in range(4))
    assert sender.source.how_to_engage() == "send release, then engage again"
    sender.run(0.1, Command.RELEASE)
    assert len(sender.run(0.1, Command.ENGAGE))


def test_a_command_that_waited_in_a_queue_starts_nothing():
    sender = Sender()
    sender.target = sender.joints(FAR_RAD)
    sender.run(1)
    assert not len(sender.run(1, Order(0.2, Command.APPROACH)))


@pytest.mark.parametrize(
    ("reason", "goes_on"), [("no target for", True), ("stop requested", False), ("released", False)]
)
def test_a_simulated_arm_goes_on_by_itself_unless_somebody_stopped_it(reason, goes_on):
    sender = Sender(real=False).engaged()
    MISHAPS[reason](sender)
    sender.run(0.5)
    sender.target = sender.joints()
    sender.run(0.5)
    assert (sender.arm.state is State.ACTIVE) == goes_on


def test_an_arm_without_targets_is_left_alone():
    sender = Sender(arm="both").engaged()
    assert sender.arms.states["left"].sent is None
    assert sender.source.following
