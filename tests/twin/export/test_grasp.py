"""A dataset's actions, served as a policy would serve them, do what the take did."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from assets.rig_file import load_rig
from envs.tasks.tomato import Tomato
from hw.openpi import serving
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.export import command as export

ORDER = [1, 3, 6, 7, 2, 4, 5]


@pytest.mark.realtime
@pytest.mark.parametrize("width_m", [0.028, 0.06])
def test_exported_actions_repeat_the_pick_through_the_policy_client(width_m):
    class Fruit(Tomato):
        def build(self, spec):
            super().build(spec)
            spec.geom("tomato").size[0] = width_m / 2

    blind = {name: {"enabled": False} for name in ("cam_high", "cam_wrist")}
    policy = {"image_keys": {}, "rate_hz": 0.01, "timeout_s": 10, "joint_order": ORDER}  # It asks once.
    rig = load_rig("default", {"cameras": blind, "policy": policy})
    assert run(RunOptions(input="picker", record=Path("takes")), rig, task=Fruit).success
    assert export.main(["takes", "--out", "dataset", "--joint-order", *map(str, ORDER)]) == 0
    table = pq.read_table("dataset/data")
    states, actions = (np.array(table[name].to_pylist()) for name in ("observation.state", "action"))
    assert states[:, -1].min() == pytest.approx(width_m, abs=0.002)

    with serving(lambda _: {"actions": np.pad(actions, ((0, 150), (0, 0)), "edge")}, {}, "127.0.0.1", 0) as address:
        summary = run(RunOptions(policy=address, duration=10), rig, task=Fruit)
    assert (summary.exit_code, summary.success) == (0, True)
