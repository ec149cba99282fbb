from pathlib import Path

import numpy as np
import pytest

from assets.rig_file import load_rig
from experiments.ik_comparison import methods
from experiments.ik_comparison.causes import Limited, diagnose
from experiments.ik_comparison.events import find_events
from experiments.ik_comparison.metrics import measure
from experiments.ik_comparison.replay import replay
from experiments.ik_comparison.trial import load_trial

FAR = "{move: {by_m: [0.2, 0, 0], seconds: 1.5}}"
FOLDED = "{move: {by_m: [-0.14, 0, -0.15], seconds: 2.5}}"
DASH = "{move: {by_m: [0, 0.1, 0], seconds: 0.1}}"


def run(trial, name):
    method = methods.qp(trial) if name == "qp" else methods.baseline(trial, 45, {"pinv": None, "dls": 0.3}[name])
    result = replay(trial, method)
    return measure(trial, result, "half-range") | diagnose(trial, result, method.bounds_rad)


def scripted(step):
    Path("case.yaml").write_text(f"steps: [{step}, {{hold: 0.1}}]")
    return load_trial("case.yaml", load_rig("default"), "right")


@pytest.mark.parametrize(
    ("step", "name", "cause", "joints", "singular"),
    [
        (FAR, "qp", "stopped_at_elbow_floor", [4], True),
        (FAR, "dls", "not_converged", [0], False),
        (FOLDED, "pinv", "joint_limit", [4], False),
        (FOLDED, "qp", "stopped_at_joint_limit", [4], False),
        (DASH, "pinv", "step_limit", range(1, 8), False),
    ],
)
def test_each_failure_has_its_cause(step, name, cause, joints, singular):
    samples = run(scripted(step), name)
    hold = find_events(samples)["failures"]["first"]
    assert (hold["cause"], hold["near_singularity"]) == (cause, singular)
    assert hold["joint"] in joints
    assert hold["t_s"] == samples["t_s"][samples["success"].argmin()]
    assert np.array_equal(samples["failure_cause"] == 0, samples["success"])
    assert np.array_equal(samples["limiter_cause"] > 0, samples["limited"])


def test_the_qp_brakes_for_its_floor():
    samples = run(scripted(FAR), "qp")
    assert np.degrees(samples["q4_rad"].min()) >= 10
    assert set(samples["limiter_joint"][samples["limiter_cause"] == Limited.ELBOW_FLOOR]) == {4}


def test_an_extreme_that_lasts_is_dated_by_its_start():
    samples = run(scripted("{hold: 0.1}"), "pinv")
    for key in ("min_joint_margin", "margin_deg", "singular_value"):
        samples[key][2:] -= 0.02
        samples[key][7] -= 1e-9
    events = find_events(samples)
    assert events["least_margin"]["t_s"] == events["least_singular_value"]["t_s"] == samples["t_s"][2]


def test_the_hard_scenario_is_reachable_and_passes_near_a_limit_and_a_singularity():
    trial = load_trial("near_limits", load_rig("default"), "right")
    events = find_events(run(trial, "qp"))
    assert trial.origin["made_hard"] and not events["failures"]
    assert events["least_margin"]["room_deg"] < 3
    assert events["least_singular_value"]["value"] < 0.025
