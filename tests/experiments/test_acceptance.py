import json
from pathlib import Path

import pytest

from assets.rig_file import load_rig
from experiments.acceptance import main
from experiments.holds import bundled_holds


def test_holds_are_judged_half_a_second_after_the_target_stops():
    assert bundled_holds(load_rig(), "left")[0].checks[:2] == [90 + 44, 234 + 44]


@pytest.mark.parametrize(("length_m", "code"), [(0.16, 0), (0.17, 1)])
def test_a_wrong_tool_length_fails_it(length_m, code):
    Path("one.yaml").write_text("arms: {left: absent}")
    Path("told.yaml").write_text(f"arms: {{left: absent, right: {{tool: {{tcp: [0, 0, {length_m}, 0, 0, 0, 1]}}}}}}")
    rigs = ["--rig", "one.yaml", "--solver-rig", "told.yaml"]
    assert main([*rigs, "--holds", "1", "--judged-only", "--out", "."]) == code
    rows = json.loads(Path("acceptance.json").read_text())["results"]
    assert [row["judged"] for row in rows] == [True, True]
    assert rows[0]["worst_mm"] == pytest.approx((length_m - 0.16) * 1e3, abs=0.5)
    assert Path("acceptance.png").stat().st_size > 10_000
