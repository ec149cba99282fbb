"""The FR3 through the same commands as the RM75: in simulation, and through franky against franky-sim."""

import contextlib
import itertools
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

from assets.base.errors import RunError
from assets.base.poses import pose_error
from assets.rig_file import load_rig
from envs.arms import Arms
from experiments.holds import bundled_holds, random_holds, within_tolerance
from experiments.replay import replay
from hw.emulators.camera import CameraServer
from hw.openpi import serving
from tests.franka import patient_rig
from tests.gello import emulated_leader
from tests.loops import make_loop
from tests.recording import CAMERAS, needs_egl
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer, State
from twin.control.events import Event
from twin.export import command as export
from twin.inputs.keyboard import KeyboardInput
from twin.inputs.table import INPUTS
from twin.scenario.loader import load_scenario
from twin.solvers.table import make_solver

START_RAD = load_rig("fr3").arm("right").start_rad
ORDER = [1, 3, 6, 7, 2, 4, 5]
DONE = "seen enough"


class Script(Observer):
    """Runs a generator that is sent each cycle, and ends the run when it does."""

    def __init__(self, steps):
        self._steps = steps
        next(steps)

    def observe(self, cycle):
        try:
            self._steps.send(cycle)
        except StopIteration:
            raise RunError(DONE) from None


def until(condition):
    while not condition((cycle := (yield)).arms["right"]):
        pass
    return cycle


@pytest.fixture(params=["sim", "franky"])
def drive(request, serve):
    """Runs the FR3 with two small cameras until the script ends."""
    with contextlib.ExitStack() as closing:
        cameras = {name: {"width": 64, "height": 48} for name in CAMERAS}
        host = serve("franky")[1] if request.param == "franky" else None
        for camera in cameras.values() if host else ():
            camera["device"] = closing.enter_context(contextlib.closing(CameraServer((48, 64, 3)))).url

        def start(steps, policy_settings=None, **options):
            rig = patient_rig({"gello": {"robot": "fr3"}}, cameras=cameras, policy=policy_settings or {})
            options = RunOptions(request.param, host=host, cameras=True, duration=40, yes=True, **options)
            assert run(options, rig, [Script(steps)]).ended_by == DONE

        yield start


def test_the_demo_runs_with_no_other_argument(cli):
    done = cli("twin.run", "--rig", "fr3", "--json", "--trace", "trace.csv")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["ended_by"] == "the end of the scenario"
    trace = np.genfromtxt("trace.csv", delimiter=",", names=True)
    assert np.ptp(trace["y"]) > 0.3
    assert np.ptp(trace["q1"]) > 0.3


def test_the_holds_pass():
    arms = Arms(rig="fr3")
    solver = make_solver("predictive", arms, "right")
    for hold in [*bundled_holds(arms.rig, "right"), *random_holds(arms.rig, "right", 5)]:
        assert within_tolerance(replay(arms, solver, hold.scenario).errors()[hold.checks]).all(), hold.scenario.path


@pytest.mark.parametrize(
    ("by_m", "servo"),
    [([0.2, 0.3, 0], "ideal"), ([0.3, 0, 0], "ideal"), ([0.3, 0, 0], "fast"), ([0.6, 0.3, 0.3], "ideal")],
    ids=["in reach", "far", "far and delayed", "out of reach"],
)
def test_a_jump_that_takes_all_the_acceleration_leaves_no_swing(by_m, servo):
    Path("jump.yaml").write_text(f"steps: [{{move: {{by_m: {by_m}, seconds: 0.05}}}}, {{hold: 4}}]")
    arms = Arms(rig="fr3", servo=servo)
    played = replay(arms, make_solver("predictive", arms, "right"), load_scenario("jump.yaml", arms.rig, "right"))
    assert np.ptp(played.tcp_poses[-70:, :3], axis=0).max() < 0.005


def test_a_key_moves_the_tool_a_centimetre():
    arms, keys = Arms(rig="fr3"), itertools.chain(["", "", "u"], itertools.repeat(""))
    arms.reset()
    loop = make_loop(arms, read_keys=keys.__next__).run(KeyboardInput(arms.configs, arms.rig.dt_s))
    first, *_, last = (cycle.arms["right"].tcp_pose for cycle in itertools.islice(loop, 90))
    np.testing.assert_allclose(last[:3] - first[:3], [0, 0, 0.01], atol=0.002)


@pytest.mark.realtime
def test_the_emulated_headset_moves_the_tool(serve):
    def follow():
        start = (yield from until(lambda arm: arm.state is State.ACTIVE)).arms["right"].tcp_pose
        end = (yield from until(lambda arm: pose_error(start, arm.tcp_pose)[0] > 0.02)).arms["right"]
        assert pose_error(start, end.target_pose)[0] > 0.015

    options = RunOptions(input="xr", device=serve("xr")[1], duration=40)
    assert run(options, patient_rig(), [Script(follow())]).ended_by == DONE


@pytest.mark.realtime
@needs_egl
def test_a_leader_drives_a_take_that_is_exported_with_four_features(drive, monkeypatch):
    goal_rad, events = START_RAD + np.radians([4, -5, 6, -7, 8, -9, 10]), []

    def operate(leader):
        yield from until(lambda arm: arm.gripper_command is not None)
        events[0].put(Event.TOGGLE_TAKE)
        for _ in range(30):
            yield
        leader.joints_rad, leader.opening = goal_rad, 0.0
        yield from until(lambda arm: np.abs(arm.joints_rad - goal_rad).max() < 0.02 and arm.gripper < 0.05)
        events[0].put(Event.TOGGLE_TAKE)
        for _ in range(3):
            assert (yield).arms["right"].state is State.ACTIVE

    open_input = INPUTS["gello"]
    monkeypatch.setitem(INPUTS, "gello", lambda setup: events.append(setup.events) or open_input(setup))
    with emulated_leader(load_rig("fr3")) as leader:
        drive(operate(leader), input="gello", device=leader.device, record=Path("takes"))

    assert export.main(["takes", "--format", "lerobot-v3", "--out", "set", "--max-late-percent", "100"]) == 0
    features = json.loads(Path("set/meta/info.json").read_text())["features"]
    for name in ("observation.state", "action"):
        assert (features[name]["dtype"], features[name]["shape"]) == ("float32", [8])
        assert features[name]["names"][:7] == [f"fr3_joint{number}" for number in range(1, 8)]
    for name in CAMERAS:
        assert features[f"observation.images.{name}"]["dtype"] == "video"
        assert list(Path(f"set/videos/observation.images.{name}").rglob("*.mp4"))
    table = pyarrow.parquet.read_table(next(Path("set/data").rglob("*.parquet")))
    states, actions = (np.array(table[name].to_pylist()) for name in ("observation.state", "action"))
    np.testing.assert_array_equal(actions[:-10, :7], states[10:, :7])
    assert actions[-1, 7] == pytest.approx(0, abs=0.001)
    np.testing.assert_allclose(states[[0, -1], :7], [START_RAD, goal_rad], atol=0.03)
    np.testing.assert_allclose(states[[0, -1], 7], [0.08, 0], atol=0.01)


@pytest.mark.realtime
@needs_egl
def test_a_reordered_policy_drives_the_right_joints_and_the_gripper(drive):
    goal_rad, theirs, states = START_RAD + np.radians([1, -2, 3, -4, 5, -6, 7]), np.subtract(ORDER, 1), []

    def infer(request):
        states.append(request["observation/state"])
        return {"actions": np.tile([*goal_rad[theirs], 0.03], (600, 1))}

    arrived = until(lambda arm: np.abs(arm.joints_rad - goal_rad).max() < 0.013 and arm.gripper < 0.05)
    with serving(infer, {}, "127.0.0.1", 0) as address:
        drive(arrived, {"joint_order": ORDER, "mode": "chase", "timeout_s": 10}, policy=address)
    np.testing.assert_allclose(states[0], [*START_RAD[theirs], 0.08], atol=2e-3)
