"""What is left of a motion after a headset has sampled it, a network has carried it, and the input has filtered it."""

from collections import deque
from dataclasses import replace
from queue import SimpleQueue

import numpy as np

from assets.base.poses import displace
from assets.rig import Rig
from assets.settings.hand import HandSettings
from envs.model.joint_limits import joint_limits
from envs.safety.limits import JointLimiter
from hw.xr import Controller, Sample
from twin.control.cycle import ArmView, State, Tick
from twin.inputs.hand.headset import Hands
from twin.scenario.loader import Scenario

HEADSET_HZ = 72.0
NOISE_M, NOISE_RAD = 0.0002, 0.0007
TRANSIT_S, MEAN_JITTER_S = 0.002, 0.004  # Each packet's delay is the first, plus an exponential one with this mean.
MEAN_WAKE_S = 0.0003  # How late a cycle starts.
WAITING_S = 1.0  # The hand rests before the motion, and grips half-way through that.


def _packets(scenario: Scenario, arm: str, rng: np.random.Generator) -> deque[Sample]:
    poses, waiting = scenario.motion.resampled(HEADSET_HZ).poses, round(WAITING_S * HEADSET_HZ)
    packets, arrived_s = deque[Sample](), -np.inf
    for index in range(-waiting, len(poses)):
        pose = displace(poses[max(index, 0)], rng.normal(size=6) * np.repeat([NOISE_M, NOISE_RAD], 3))
        taken_s = index / HEADSET_HZ
        arrived_s = max(arrived_s, taken_s + TRANSIT_S + rng.exponential(MEAN_JITTER_S))  # They stay in order.
        hand = Controller(tuple(pose), grip=float(index > -waiting / 2), trigger=0, primary=False, secondary=False)
        packets.append(Sample(arrived_s, taken_s, {arm: hand}))
    return packets


def through_headset(scenario: Scenario, rig: Rig, arm: str, seed: int) -> Scenario:
    """The scenario with the targets that the WebXR input would give for it."""
    rng, poses = np.random.default_rng(seed), scenario.motion.poses
    # With these settings, the hand's frame is the arm's base frame.
    hand = HandSettings(axes=("right", "up", "back"))
    config = rig.arm(arm).model_copy(update={"hand": hand, "mount": (0, 0, 0, 0, 0, 0, 1)})
    hands = Hands({arm: config}, rig.command_timeout_s, SimpleQueue(), repeats_are_stale=False)
    limiter = JointLimiter(joint_limits(config), rig.dt_s)
    limiter.reset(scenario.start_rad)
    views = {arm: ArmView(State.ACTIVE, limiter.window, scenario.start_rad, tcp_pose=poses[0])}
    packets, targets = _packets(scenario, arm, rng), [poses[0]]
    for index in range(-round(WAITING_S * rig.rate_hz), len(poses)):
        t_s = index * rig.dt_s
        now_s = t_s + rng.exponential(MEAN_WAKE_S)
        while packets and packets[0].arrived_s <= now_s:
            hands.take(packets.popleft(), now_s)
        pose = hands.requests(Tick(index, t_s, now_s, views))[arm].pose
        targets.append(targets[-1] if pose is None else pose)
    return replace(scenario, motion=replace(scenario.motion, poses=np.array(targets[-len(poses) :])))
