import json
from pathlib import Path

import pytest

from experiments.benchmark.command import main


def test_every_method_runs_side_by_side():
    for peer in ("mink", "pink", "Robotic_Arm"):
        pytest.importorskip(peer)
    Path("motions").mkdir()
    Path("motions/a.yaml").write_text("steps: [move: {by_m: [0.05, 0.05, 0], turn_deg: [0, 0, 15], seconds: 2.4}]")
    assert main(["--motions", "motions", "--conditions", "triple", "--out", ".", "--jobs", "1"]) == 0
    report = json.loads(Path("benchmark.json").read_text())
    errors_mm = {score["method"]: score["position_mm"] for score in report["scores"]}
    assert list(errors_mm) == ["predictive", "single-step", "iterative", "mink", "pink", "rm_algo_ik_remote"]
    # The libraries trail by about the servo's lag: more would mean that they are wired up unfairly.
    assert max(errors_mm[peer] for peer in ("mink", "pink", "rm_algo_ik_remote")) < 5
    assert min(report["lead"]["fast, triple speed"]) > 1.3
    assert report["lead_by_group"]["fast, triple speed"]["a"]["position"] > 1.3
    assert Path("tracking.png").exists()


def test_an_empty_folder_is_refused():
    assert main(["--motions", "."]) == 2
