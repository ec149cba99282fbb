"""What `hw.arm.Arm` promises, asked of every arm: simulated ones, and real drivers against their emulators."""

import time

import numpy as np
import pytest

from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS
from envs.hardware import DRIVERS
from envs.model.joint_limits import joint_limits, stricter
from envs.safety.limits import JointLimiter
from envs.sim.world import World
from hw.arm import ArmError

PATIENCE_S = 30
STEP_RAD = np.radians([1.5, -2, 2.5, -3, 3.5, -4, 4.5])  # Each joint its own, so that a mix-up shows.
TOLERANCE_RAD = np.radians(1.0)  # Friction holds a soft wrist this far short.
FAR_RAD = np.radians([40, 0, 0, 0, 0, 0, 0])


class Bench:
    def __init__(self, rig):
        self.config, self.dt_s = rig.arm("right"), rig.dt_s

    def connect(self):
        limits = joint_limits(self.config, 0.08)
        self.own_limits = self.arm.connect()
        self.limiter = JointLimiter(stricter(limits, self.own_limits or limits), self.dt_s)
        self.until(self.arm.read)
        self.start_rad = self.joints_rad
        self.limiter.reset(self.start_rad)

    @property
    def joints_rad(self):
        return self.arm.read().joints_rad

    def until(self, condition, target_rad=None, opening=None):
        for _ in range(round(PATIENCE_S / self.dt_s)):
            if condition():
                return
            if target_rad is not None:
                self.arm.send(self.limiter.step(target_rad))
            if opening is not None:
                self.arm.grip(opening)
            self.cycle()
        pytest.fail("timed out")

    def wait(self, seconds):
        for _ in range(round(seconds / self.dt_s)):
            self.cycle()

    def reach(self, target_rad):
        self.until(lambda: np.abs(self.joints_rad - target_rad).max() < TOLERANCE_RAD, target_rad)

    def get_going(self):
        self.until(
            lambda: self.joints_rad[0] > self.start_rad[0] + np.radians(3),
            self.start_rad + FAR_RAD[: len(self.start_rad)],
        )

    def comes_to_rest(self):
        def still():
            before_rad = self.joints_rad
            self.wait(0.2)
            return np.abs(self.joints_rad - before_rad).max() < 2e-4

        self.until(still)
        return self.joints_rad


class Simulated(Bench):
    def __init__(self, rig, servo):
        super().__init__(rig)
        world = World(rig, {"right": SERVO_PRESETS[servo]})
        self.arm, self.cycle, self.now_s = world.arms["right"], world.advance, world.now_s

    def cut_link(self):
        self.arm.fault = "stale_feedback"


class Real(Bench):
    now_s = staticmethod(time.monotonic)

    def __init__(self, backend, rig, server, host):
        super().__init__(rig)
        self.arm, self._server = DRIVERS[backend](rig, "right", host), server

    def cycle(self):
        time.sleep(self.dt_s)

    def cut_link(self):
        self._server.kill()
        self._server.wait()


SIMULATED = {"mujoco-rm75": ("default", "fast"), "mujoco-rm65": ("rm65", "fast"), "mujoco-fr3": ("fr3", "ideal")}
REAL = {
    "realman": ("realman", "default", {"tool": {"gripper": {"driver": "realman"}}}),
    "realman-rm65": ("realman", "rm65", {"tool": {"gripper": {"driver": "realman"}}}),
    "franky-position": ("franky", "fr3", {}),
    "franky-impedance": ("franky", "fr3", {"franky": {"motion": "impedance"}}),
}


@pytest.fixture(params=[*SIMULATED, *(pytest.param(name, marks=pytest.mark.realtime) for name in REAL)])
def bench(request, serve):
    if request.param in SIMULATED:
        name, servo = SIMULATED[request.param]
        made = Simulated(load_rig(name), servo)
    else:
        backend, name, right = REAL[request.param]
        made = Real(
            backend, load_rig(name, {"command_timeout_s": 2, "arms": {"right": right}}), *serve(backend, "--rig", name)
        )
    yield made
    made.arm.close()


def test_it_stays_still_until_commanded_then_follows_each_joint_and_the_gripper(bench):
    bench.connect()
    first = bench.arm.read()
    bench.wait(0.2)
    bench.until(lambda: bench.arm.read().time_s > first.time_s)
    later = bench.arm.read()
    assert later.time_s <= bench.now_s()
    np.testing.assert_allclose(later.joints_rad, bench.config.start_rad, atol=2e-3)
    assert later.gripper == pytest.approx(1, abs=0.02)
    if limits := bench.own_limits:
        assert ((limits.lower_rad < later.joints_rad) & (later.joints_rad < limits.upper_rad)).all()
        assert np.min(limits[2:]) > 0

    goal_rad = bench.start_rad + STEP_RAD[: len(bench.start_rad)]
    bench.until(lambda: bench.arm.read().gripper < 0.05, goal_rad, opening=0.0)
    bench.until(lambda: bench.arm.read().gripper > 0.95, goal_rad, opening=1.0)
    bench.reach(goal_rad)
    np.testing.assert_allclose(bench.comes_to_rest(), goal_rad, atol=TOLERANCE_RAD)
    assert np.abs(later.joints_rad - bench.start_rad).max() < 2e-3, "a measurement changed after it was read"


def test_a_slow_stop_brakes_and_keeps_the_grasp_and_a_send_moves_it_again(bench):
    bench.connect()
    bench.until(lambda: bench.arm.read().gripper < 0.05, bench.start_rad, opening=0.0)
    bench.get_going()
    bench.arm.slow_stop()
    rest_rad = bench.comes_to_rest()
    assert rest_rad[0] < bench.limiter.position_rad[0] + np.radians(2)
    assert bench.arm.read().gripper < 0.05

    bench.limiter.reset(rest_rad)
    bench.reach(bench.start_rad)
    bench.arm.slow_stop()
    bench.arm.slow_stop()
    bench.arm.close()
    bench.arm.close()
    bench.arm.slow_stop()


def test_a_lost_link_gives_no_fresh_feedback_and_stopping_still_works(bench):
    bench.connect()
    bench.get_going()
    bench.cut_link()
    bench.wait(0.2)
    cut_s = bench.now_s()
    bench.wait(0.2)
    try:
        assert bench.arm.read().time_s < cut_s
    except ArmError as error:
        assert str(error)
    bench.arm.slow_stop()
