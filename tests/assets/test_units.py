import math
from pathlib import Path

import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from twin.scenario.loader import load_scenario


def right(**fields):
    return {"arms": {"right": fields}}


def offsets(*values):
    return right(gello={"offsets_deg": [*values, *[0] * (7 - len(values))]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (right(workspace={"max_m": [850, 700, 1100]}), "workspace.max_m: has 1100; write metres"),
        (right(workspace={"speed_m_s": 250}), "speed_m_s: has 250"),
        (right(tool={"center_of_mass_m": [0, 0, 60]}), "center_of_mass_m"),
        (right(start_deg=[0, 0.44, 0, 1.4, 0, 1.31, 0]), "start_deg: looks like radians"),
        ({"collisions": {"table_height_m": -750}}, "table_height_m"),
        ({"collisions": {"boxes": [{"pose": [1, 0, 0, 0, 0, 0, 1], "size_m": [200, 1, 1]}]}}, "boxes.0.size_m"),
        *(
            (offsets(*values), "looks like radians")
            for values in ([0.785], [7.85, 3.14], [-8 * math.pi], [12.4, 1.7], [41 * math.pi / 2, math.pi], [3, 6])
        ),
    ],
)
def test_a_rigs_value_in_another_unit_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        load_rig("default", fields)


@pytest.mark.parametrize("values", [[0], [90, -270, 1440], [91.1], [12, -3], [178.5, 2.5]])
def test_offsets_in_degrees_pass(values):
    assert load_rig("default", offsets(*values)).arm("right").gello.offsets_deg[0] == values[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("start_deg: [0, 0.44, 0, 1.4, 0, 1.31, 0]\nsteps: [hold: 1]", "looks like radians"),
        ("steps: [move: {by_m: [5, 0, 0], seconds: 1}]", "steps.0.move.by_m: has 5; write metres"),
    ],
)
def test_a_scenarios_value_in_another_unit_is_refused(content, message):
    Path("s.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_scenario("s.yaml", load_rig("default"), "right")
