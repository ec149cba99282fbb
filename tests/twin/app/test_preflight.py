import io
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

from assets.base.errors import InputError, RunError
from assets.rig_file import load_rig
from envs.arms import Arms
from tests.hands import until
from tests.loops import make_loop
from tests.realman import FRAME, MOUNTS, rig_with
from twin.app import preflight, runner, wiring
from twin.app.options import RunOptions
from twin.control.events import Event
from twin.inputs import moves
from twin.inputs.hand.headset import HeadsetInput
from twin.inputs.policy.input import PolicyInput
from twin.inputs.scenario import ScenarioInput
from twin.scenario.loader import load_scenario

pytest_plugins = ["tests.realman"]

START_DEG = np.array(load_rig("default").arm("right").start_deg)
AWAY_DEG = START_DEG + np.array([4, 0, -2, 0, 0, 0, 0])
DESCRIBED = MOUNTS["right"] | {"workspace": {"max_m": [0.6, 0.5, 0.8]}}


@pytest.fixture
def answer(monkeypatch):
    return lambda text: monkeypatch.setattr(sys, "stdin", io.StringIO(text))


def play(emulated, **options):
    Path("hold.yaml").write_text("steps:\n- hold: 0.1")
    options = RunOptions("realman", input="scenario", scenario="hold.yaml", host=emulated.host, **options)
    return runner.run(options, rig_with())


def test_everything_missing_is_listed_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "Robotic_Arm", None)
    monkeypatch.setitem(sys.modules, "xrobotoolkit_sdk", None)
    with pytest.raises(InputError) as caught:
        runner.run(RunOptions("realman", "both", cameras=True, move_to_start=True))
    for part in ("left.host", "right.mount", ".[realman]", ".[xr]", "cam_high.device", "--move-to-start"):
        assert part in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "source", "stated", "asks"),
    [
        ("scenario", ScenarioInput, DESCRIBED, True),
        ("policy", PolicyInput, DESCRIBED, True),
        ("xr", HeadsetInput, MOUNTS["right"], True),
        ("xr", HeadsetInput, DESCRIBED, False),
    ],
)
def test_who_is_asked_to_confirm(answer, capsys, closing, name, source, stated, asks):
    arms = Arms("realman", rig=rig_with(host="localhost", **stated))
    closing.callback(arms.close)
    answer("yes\n")
    wiring._confirm(RunOptions("realman", input=name), arms, source)
    shown = capsys.readouterr().err
    assert ("Type yes" in shown) == asks
    assert all(part in shown for part in ("mount", "workspace", "45 deg/s", "no lag compensation", "a table")) == asks


def test_without_a_typed_yes_nothing_connects(emulate, answer):
    emulated = emulate()
    answer("y\n")
    with pytest.raises(InputError, match="not confirmed"):
        play(emulated)
    assert not emulated.log


def test_a_motion_that_begins_away_from_its_start_joints_is_refused(emulate):
    Path("far.csv").write_text("t,x,y,z,qx,qy,qz,qw\n0,0.3,0.2,0.5,0,1,0,0\n1,0.3,0.2,0.5,0,1,0,0\n")
    Path("far.yaml").write_text(f"motion: far.csv\nstart_deg: {START_DEG.tolist()}")
    emulated = emulate()
    with pytest.raises(InputError, match="the first pose is"):
        runner.run(
            RunOptions("realman", input="scenario", scenario="far.yaml", host=emulated.host, yes=True), rig_with()
        )
    assert not emulated.names(FRAME)


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("move_to_start", "words"), [(False, r"starts 4\.0 degrees.*--move-to-start"), (True, "not confirmed")]
)
def test_an_arm_away_from_the_start_is_not_moved_unasked(emulate, answer, move_to_start, words):
    emulated = emulate(start_deg=tuple(AWAY_DEG))
    answer("yes\n")
    with pytest.raises(InputError, match=words):
        play(emulated, move_to_start=move_to_start)
    assert not emulated.names(FRAME)


@pytest.mark.realtime
def test_move_to_start_shows_the_changes_and_moves_at_10_deg_s(emulate, answer, capsys):
    emulated = emulate(start_deg=tuple(AWAY_DEG))
    answer("yes\nyes\n")
    assert play(emulated, move_to_start=True).exit_code == 0
    assert "107.4 ->   103.4  (-4.0)" in capsys.readouterr().err
    assert np.abs(np.diff(emulated.frames_deg()[:-10], axis=0)).max() * 90 == pytest.approx(10, abs=0.1)
    assert emulated.joints_deg == pytest.approx(START_DEG, abs=0.2)
    emulated.assert_stopped_once()


def approach(arms, goal_deg, events):
    now_rad = {"right": arms.states["right"].joints_rad}
    list(
        make_loop(arms, events=events).run(preflight.Approach({"right": np.radians(goal_deg)}, now_rad, arms.rig.dt_s))
    )


@pytest.mark.realtime
def test_move_to_start_can_be_stopped(emulate, open_env):
    emulated, events = emulate(), SimpleQueue()
    env, _ = open_env(emulated)
    threading.Thread(target=lambda: until(lambda: emulated.names(FRAME)) and events.put(Event.STOP)).start()
    with pytest.raises(RunError, match="stop requested"):
        approach(env.arms, START_DEG + 30, events)
    emulated.assert_stopped_once()


@pytest.mark.realtime
def test_move_to_start_goes_through_the_guard(emulate, open_env, monkeypatch):
    monkeypatch.setattr(moves, "PATIENCE_S", 0.7)
    height_m = load_scenario("demo", rig_with(), "right").motion.poses[0, 2]
    shelf = {"name": "shelf", "pose": [0.4, -0.35, height_m - 0.09, 0, 0, 0, 1], "size_m": [0.4, 0.6, 0.1]}
    env, _ = open_env(emulate(), load_rig("default", {"command_timeout_s": 2, "collisions": {"boxes": [shelf]}}))
    with pytest.raises(RunError, match=r"short.*collision.*shelf"):
        approach(env.arms, START_DEG + np.array([0, 0, 0, 30, 0, 0, 0]), SimpleQueue())
