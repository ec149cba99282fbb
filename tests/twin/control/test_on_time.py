"""Where the future is known, a lagging arm is at each target on time."""

from pathlib import Path

import numpy as np
import pytest

from assets.base.poses import gap
from assets.rig_file import load_rig
from assets.servo import Servo
from envs.arms import Arms
from tests.loops import make_loop
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Input, Observer
from twin.inputs.moves import ToolMove

LAG = {"delay_s": 0.135, "lag_s": 0.03}
STEADY = """
import itertools
import numpy as np

asked = itertools.count()

def infer(request):
    rows = np.tile(request["observation/state"], (60, 1))
    rows[:, 6] = np.radians(11.3) + 0.2 * (next(asked) / 5 + (np.arange(60) + FRAMES) / 30)
    return {"actions": rows}
"""


@pytest.mark.parametrize(("frames", "late_s"), [(10, 0), (0, 0.165)])
def test_a_policys_future_states_are_met_on_time_and_its_commands_are_not_led(frames, late_s):
    class Last(Observer):
        def observe(self, cycle):
            self.cycle = cycle

    Path(f"steady_{frames}.py").write_text(STEADY.replace("FRAMES", str(frames)))
    cameras = {name: {"enabled": False} for name in ("cam_high", "cam_wrist")}
    policy = {"image_keys": {}, "look_ahead_frames": frames}
    rig, last = load_rig("default", {"arms": {"right": {"servo": LAG}}, "cameras": cameras, "policy": policy}), Last()
    assert run(RunOptions(policy=f"steady_{frames}:infer", duration=5), rig, [last]).exit_code == 0
    reached_s = (last.cycle.arms["right"].joints_rad[6] - np.radians(11.3)) / 0.2
    assert last.cycle.t_s - reached_s == pytest.approx(late_s, abs=0.025)


def test_a_scripts_tool_move_is_on_time():
    arms = Arms(servo=Servo(**LAG))
    arms.reset()
    move = ToolMove(np.add(arms.world.tcp_pose("right"), [0, 0.15, 0, 0, 0, 0, 0]), 2.0, 1, 1)

    class Moving(Input):
        def poll(self, tick):
            request = move.request(tick.t_s, tick.arms["right"])
            return request and {"right": request}

    cycles = [cycle.arms["right"] for cycle in make_loop(arms).run(Moving())]
    assert max(gap(each.goal_pose, each.tcp_pose).distance_m for each in cycles) < 0.003  # The lag alone gives 23 mm.
