import base64
import copy
import csv
import io
import itertools
import json
import re
import xml.etree.ElementTree as ET
from importlib import metadata
from pathlib import Path

import h5py
import numpy as np
import pytest
from fontTools.ttLib import TTFont
from matplotlib.text import Text
from PIL import Image

from assets.rig_file import load_rig
from experiments.ik_comparison import comparison, figures, replay, tables
from experiments.ik_comparison.analysis import analyse
from experiments.ik_comparison.command import main
from experiments.ik_comparison.trial import load_trial
from experiments.ik_comparison.wording import load_wording
from tests.episodes import POSE, fields, save
from twin.app import runner
from twin.app.options import RunOptions

FIGURES = ("figure_2_11_tracking_error", "figure_2_12_joint_constraints", "figure_2_13_summary")
FILES = {"samples.csv", "summary.json", "analysis_2.3.4.md"} | {
    f"{f}.{kind}" for f in FIGURES for kind in ("svg", "png")
}
REAL = "基于真实遥操作目标轨迹的离线运动学对比"
THREE = ["pinv", "dls", "qp"]
SVG = "{http://www.w3.org/2000/svg}"
# Too fast for the baselines' step limit.
DASH = "steps: [{move: {by_m: [0.05, 0.25, 0], seconds: 0.3}}, {hold: 0.1}]"
OWN_SOLVERS = """
from twin.plugins import Solution, SolveError, Solver

class Still(Solver):
    def solve(self, target_pose, arms):
        assert arms["right"].tcp_pose.shape == (7,) and not target_pose.flags.writeable
        return Solution(arms["right"].command_rad)

class _Gives_up_in_every_single_cycle(Solver):
    def solve(self, target_pose, arms):
        raise SolveError("no")

DLS = Still
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    episode = save(fields(45), path=folder / "take.hdf5")
    assert main([str(episode), "--out", str(folder / "out"), "--rig", "default"]) == 0
    return folder / "out"


@pytest.fixture
def summary(report):
    return json.loads((report / "summary.json").read_text("utf-8"))


@pytest.fixture
def undrawn(monkeypatch):
    """Runs the command without the slow drawing, and gives its text."""

    def run(*arguments):
        assert main([*map(str, arguments), "--out", "out"]) == 0
        return Path("out/analysis_2.3.4.md").read_text("utf-8")

    def blank(folder, *_):
        for name in FILES - {path.name for path in folder.iterdir()}:
            (folder / name).touch()

    monkeypatch.setattr(figures, "write_figures", blank)
    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_writes_nine_files_with_300_dpi_and_live_text(report):
    assert set(contents(report)) == FILES
    for number, name in enumerate(FIGURES, 11):
        with Image.open(report / f"{name}.png") as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        svg = ET.parse(report / f"{name}.svg")
        text = "".join(element.text for element in svg.iter(f"{SVG}text"))
        assert f"图 2-{number} 三种逆运动学方法" in text
        embedded = re.search("base64,([^)]+)", svg.find(f".//{SVG}style").text)[1]
        assert set(map(ord, text)) <= set(TTFont(io.BytesIO(base64.b64decode(embedded))).getBestCmap())


def test_csv_json_bar_labels_and_text_agree(report, summary):
    rows = np.genfromtxt(report / "samples.csv", delimiter=",", names=True, dtype=None)
    bars = ET.parse(report / "figure_2_13_summary.svg")
    text = (report / "analysis_2.3.4.md").read_text("utf-8")
    assert list(summary["metrics"]) == ["pinv", "dls", "qp"]
    assert [row["damping"] for row in summary["dls"]["sweep"]] == [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
    for (method, stated), title in zip(summary["metrics"].items(), ("伪逆法", "DLS 法", "优化 QP 法"), strict=True):
        own = rows[rows["method"] == method]
        assert len(own) == summary["input"]["cycles"]
        joints = np.degrees([own[f"q{joint}_rad"] for joint in range(1, 8)]).T
        cosine = np.abs(sum(own[f"target_q{axis}"] * own[f"actual_q{axis}"] for axis in "xyzw"))
        squares = sum((own[f"target_{axis}"] - own[f"actual_{axis}"]) ** 2 for axis in "xyz")
        computed = {
            "position_rmse_mm": 1000 * np.sqrt(squares.mean()),
            "orientation_rmse_deg": np.degrees(np.sqrt(np.mean((2 * np.arccos(np.minimum(cosine, 1))) ** 2))),
            "max_joint_speed_deg_s": np.abs(np.diff(joints, axis=0)).max() * 90,
            "min_joint_margin": (1 - np.abs(joints) / [178, 130, 178, 135, 178, 128, 360]).min(),
            "success_percent": 100 * own["success"].mean(),
            "mean_solve_ms": own["solve_ms"].mean(),
            "max_solve_ms": own["solve_max_ms"].max(),
        }
        for key, value in computed.items():
            assert stated[key] == pytest.approx(value, abs=1e-6)
            shown = bars.find(f".//*[@id='{method}-{key}']/{SVG}text").text
            assert shown == f"{stated[key]:.{len(shown.partition('.')[2])}f}"
            assert f"| {shown} |" in text
            assert key == "success_percent" or re.search(f"{title}[^|\n]*为[^|\n]*{shown}", text)
    used = next(row for row in summary["gain"]["sweep"] if row["gain_per_s"] == summary["parameters"]["gain_per_s"])
    assert all(used[name].items() <= summary["metrics"][name].items() for name in ("pinv", "dls"))
    for row in summary["gain"]["sweep"]:
        assert re.search(f"\\| {row['gain_per_s']:g}.*伪逆法.* {row['pinv']['position_rmse_mm']:.3f} ", text)
    assert f"μ = {summary['dls']['damping']:g}" in text


def test_two_runs_differ_only_in_timings(report, summary, cli):
    result = cli("experiments.ik_comparison", summary["input"]["path"])
    assert result.returncode == 0
    assert "100%" in result.stderr

    def untimed(folder):
        files = contents(folder)
        files["samples.csv"] = re.sub(rb"(,[^,\n]+){2}((,[^,\n]*){11}\r\n)", rb"\2", files["samples.csv"])
        for name in ("summary.json", "analysis_2.3.4.md"):
            files[name] = [line for line in files[name].decode().split("\n") if not re.search("_ms|ms\\b|git_", line)]
        return {name: content for name, content in files.items() if not name.startswith(FIGURES[2])}

    assert untimed(Path("output/ik_comparison") / Path(summary["input"]["path"]).stem) == untimed(report)


def test_the_text_says_where_the_qp_is_ahead_level_and_behind(summary):
    for name, (position, speed) in {"pinv": (1, 50), "dls": (3, 70), "qp": (2, 40)}.items():
        values = {"position_rmse_mm": position, "max_joint_speed_deg_s": speed, "orientation_rmse_deg": 1 + speed / 1e3}
        summary["metrics"][name] |= values | {"success_percent": 100, "min_joint_margin": speed / 100}
    english, chinese = (analyse(summary, load_wording(language, THREE)) for language in ("en", "zh"))
    assert "The three are level in orientation RMSE." in english and "三者在姿态 RMSE 上相当。" in chinese
    assert "优化 QP 法的位置 RMSE 高 1.000 mm。" in chinese
    assert "peak joint speed is 10.0°/s lower, and least joint margin is 0.300 smaller." in english
    assert (
        "is ahead of both baselines in peak joint speed, and is level with the better baseline in success rate and "
        "orientation RMSE, and is behind the better baseline in position RMSE and least joint margin." in english
    )


def test_the_conclusion_names_the_cost_in_time(summary):
    for name, time_ms in {"pinv": 0.3, "dls": 0.1, "qp": 0.2}.items():
        summary["metrics"][name]["mean_solve_ms"] = time_ms
    assert re.search("综上.*（0.200 ms）长于较快的基线", analyse(summary, load_wording("zh", THREE)))


@pytest.mark.parametrize(("gain", "share", "said"), [(12, 99, True), (90, 50, False)])
def test_the_text_qualifies_a_low_gain_and_an_rmse_made_of_peaks(summary, gain, share, said):
    summary["gain"]["gain_per_s"] = summary["parameters"]["gain_per_s"] = gain
    summary["events"]["qp"]["position_spread"]["worst_squared_error_percent"] = share
    for name in THREE[:2]:
        summary["events"][name]["position_spread"]["worst_squared_error_percent"] = 99
    text = analyse(summary, load_wording("zh", THREE))
    assert [part in text for part in ("候选值中的最小者", "只消除部分误差", "短时的误差峰值")] == [said] * 3


def test_the_qps_auxiliary_tasks_are_named_only_where_they_acted_and_nothing_else_explains_the_peak(summary):
    words, peak = load_wording("zh", THREE), summary["events"]["qp"]["position_peak"]
    assert "已经启用" not in analyse(summary, words)
    peak |= {"lag": None, "singular_value": 0.02}
    assert "法的可操作度任务已经启用" in analyse(summary, words)
    peak["joints_deg"][3] = 11
    assert re.search("J4 软缓冲和可操作度任务已经启用.*11.0°，而 10° 的硬下限只约束该方法", analyse(summary, words))
    peak["held"] = True
    assert "已经启用" not in analyse(summary, words)


def test_a_method_that_held_for_long_is_not_ranked_by_its_joints(undrawn):
    Path("dash.yaml").write_text(DASH)
    text = undrawn("dash.yaml", "--lang", "en", "--gain", "9", "--margin", "range")
    summary = json.loads(Path("out/summary.json").read_text("utf-8"))
    pinv, hold = summary["metrics"]["pinv"], summary["events"]["pinv"]["failures"]["first"]
    assert pinv["max_joint_speed_deg_s"] < summary["metrics"]["qp"]["max_joint_speed_deg_s"]
    assert "cannot rank the methods" in text and "joint speed" not in re.search("In sum.*", text)[0]
    assert f"The pseudo-inverse fails in {pinv['failed_cycles']} of the cycles" in text
    assert f"begins at {hold['t_s']:.2f} s" in text and "the acceleration limit had held the output back" in text
    assert all(part in text for part in ("set the gain of both baselines to K = 9 s⁻¹", "over the whole range"))
    assert summary["metrics"]["qp"]["min_joint_margin"] < 0.22
    with Path("out/samples.csv").open() as file:
        assert all(bool(row["failure_cause"]) == (row["success"] == "0") for row in csv.DictReader(file))


def test_the_prose_has_no_paths_flags_or_bullets_and_the_summary_has_the_path(report, summary):
    text = (report / "analysis_2.3.4.md").read_text("utf-8")
    assert "未注明其来源" in text and "真实遥操作" not in text
    assert not re.search(r"hdf5|--[a-z]|`|^- |[{}]", text, re.MULTILINE)
    assert Path(summary["input"]["path"]).is_file()
    assert summary["versions"]["rm75-twin"] == metadata.version("rm75-twin")


def test_a_robots_name_stays_text(summary):
    summary["input"]["robot"] = "<b>*arm*\n[x](y)"
    assert r"\<b\>\*arm\* \[x\](y)" in analyse(summary, load_wording("zh", THREE))


def test_a_joint_file_takes_the_options_that_it_needs_and_is_said_to_hold_joints(undrawn):
    rows = [load_rig().arm("right").start_rad + 0.001 * row for row in range(6)]
    np.savetxt("joints.csv", rows, delimiter=",", header="q1,q2,q3,q4,q5,q6,q7", comments="")
    assert "原始数据为关节轨迹" in undrawn("joints.csv", "--rate", "50", "--angle-unit", "rad")


def test_says_what_the_user_declared(undrawn):
    text = undrawn(save(fields(10)), "--source", "real", "--frame", "first")
    assert all(part in text for part in (REAL, "由实验者声明", "由第一帧求得"))


def test_only_a_take_that_proves_a_teleoperated_real_arm_counts_as_real(undrawn):
    Path("still.yaml").write_text("steps: [{hold: 0.6}]")
    runner.run(RunOptions(scenario="still.yaml", record=Path("takes")))
    path = "takes/episode_0.hdf5"
    assert "脚本生成" in undrawn(path)
    real = {"source": "teleoperation", "backend": "realman", "input": "xr", "emulated": False}
    for changes, expected in (
        ({"source": "scripted"}, "scripted"),
        ({"backend": "sim"}, "simulated"),
        ({"emulated": True}, "simulated"),
        ({"input": "lab:Hands"}, "unproven"),
        ({}, "real"),
    ):
        with h5py.File(path, "a") as file:
            file.attrs.update(real | changes)
        assert load_trial(path, load_rig(), "right").origin["source"] == expected
    assert REAL in undrawn(path)
    with h5py.File(path, "a") as file:
        del file.attrs["emulated"], file.attrs["input"]  # As in format 1.
    assert "真实遥操作" not in undrawn(path)


def test_a_users_solvers_are_in_every_table_and_figure(undrawn):
    Path("dash.yaml").write_text(DASH)
    Path("lab_methods.py").write_text(OWN_SOLVERS)
    added = ["lab_methods:Still", "lab_methods:_Gives_up_in_every_single_cycle", "lab_methods:DLS", "single-step"]
    text = undrawn(f"--with={added[0]}", "dash.yaml", *(f"--with={name}" for name in added))
    samples, summary = tables.read_tables(Path("out"))
    assert list(samples) == THREE + added
    assert not samples[added[0]]["max_joint_speed_deg_s"].any()
    assert summary["events"][added[1]]["failures"]["causes"] == {"no_solution": summary["input"]["cycles"]}
    assert r"| Still 法 | Gives\_up\_in\_every\_single\_cycle 法 | lab\_methods\:DLS 法 | single-step 法 |" in text
    with figures.thesis_style():
        for figure in figures.draw(samples, summary, load_wording("zh", list(samples))):
            assert {"Still 法", "lab_methods:DLS 法"} < {each.get_text() for each in figure.legends[0].texts}
            assert_legible(figure)


def test_both_languages_have_the_same_phrases_and_fields():
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(each) for key, each in value.items()}
        return list(map(outline, value)) if isinstance(value, list) else set(re.findall("{.*?}", value))

    assert outline(load_wording("zh", THREE)) == outline(load_wording("en", THREE))


def assert_legible(figure):
    figure.draw_without_rendering()
    # Matplotlib keeps labels for ticks beyond an axis, and never draws them.
    unused = [
        tick.label1
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for tick in axis.get_major_ticks()
        if not axis.get_view_interval()[0] <= tick.get_loc() <= axis.get_view_interval()[1]
    ]
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in unused]
    boxes = {text: text.get_window_extent().padded(-1) for text in texts}
    assert len(boxes) > 15
    for text, box in boxes.items():
        frame = text.axes.bbox if text.get_gid() else figure.bbox
        assert frame.contains(*box.p0) and frame.contains(*box.p1), text
    for one, other in itertools.combinations(texts, 2):
        assert not boxes[one].overlaps(boxes[other]), (one, other)


@pytest.mark.parametrize("language", ["zh", "en"])
def test_no_text_is_clipped_overlapping_or_missing(report, undrawn, language):
    Path("dash.yaml").write_text(DASH)
    assert {"zh": "四种", "en": "four"}[language] in undrawn("dash.yaml", "--with", "predictive", "--lang", language)
    samples, widest = tables.read_tables(Path("out"))
    samples["pinv"]["position_error_mm"] *= 100
    for values in widest["metrics"].values():
        values |= {"position_rmse_mm": 888.888, "success_percent": 100, "max_solve_ms": 888.88, "mean_solve_ms": 0.03}
    usual = tables.read_tables(report)
    for values in usual[1]["metrics"].values():
        values |= {"max_solve_ms": 1.5, "mean_solve_ms": 0.2}
    with figures.thesis_style():
        for columns, summary in (usual, (samples, widest)):
            for figure in figures.draw(columns, summary, load_wording(language, list(columns))):
                assert_legible(figure)


def short_replay(monkeypatch):
    whole = replay.replay
    monkeypatch.setattr(comparison, "replay", lambda *given: replay.Replay(*(column[1:] for column in whole(*given))))


def wrong_summary(monkeypatch):
    def write(folder, samples, summary, write=tables.write_tables):
        summary = copy.deepcopy(summary)
        summary["metrics"]["dls"]["min_joint_margin"] += 1e-6
        write(folder, samples, summary)

    monkeypatch.setattr(tables, "write_tables", write)


def full_disk(monkeypatch):
    monkeypatch.setattr(figures, "write_figures", lambda *_: Path("/dev/full").write_text("figure"))


@pytest.mark.parametrize(
    ("arguments", "prepare", "code", "cause"),
    [
        ([], lambda _: Path("episode_0.hdf5").unlink(), 2, "no such file"),
        ([], lambda _: Path("episode_0.hdf5").write_text("text"), 2, "not a readable HDF5 file"),
        ([], lambda _: save(fields(6) | {POSE: np.full((6, 7), np.nan)}), 2, "is NaN"),
        (["--arm", "left"], None, 2, "use --arm right"),
        (["--gain", "nan"], None, 2, "--gain"),
        (["--with", "absent:Mine"], None, 2, "--with: no module 'absent'"),
        (["--with", "pinv"], None, 2, "--with: 'pinv' is unknown"),
        ([f"--with=lab:Mine{number}" for number in range(5)], None, 2, "room for 4"),
        (["--rig", "absent.yaml"], None, 2, "no such rig"),
        ([], lambda _: Path("rig.yaml").write_text("arms: {right: absent}"), 2, "has no arm 'right'"),
        ([], lambda _: Path("rig.yaml").write_text("arms: {right: {robot: {urdf: gone.urdf}}}"), 2, "gone.urdf"),
        ([], lambda patch: patch.setattr(metadata, "version", lambda _: "0.9.5"), 2, "placo==0.13.0"),
        ([], short_replay, 2, "does not span"),
        ([], wrong_summary, 2, "disagree on dls's min_joint_margin"),
        ([], full_disk, 1, "could not be saved"),
    ],
)
def test_a_failed_run_names_its_cause_and_leaves_the_earlier_report(
    arguments, prepare, code, cause, monkeypatch, capsys
):
    out, episode = Path("out"), save(fields(6))
    out.mkdir()
    for name in FILES:
        (out / name).write_text("earlier")
    if prepare:
        prepare(monkeypatch)
    assert main([str(episode), "--out", "out", *arguments]) == code
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert contents(out) == dict.fromkeys(FILES, b"earlier")


def test_an_out_that_is_a_file_is_refused(capsys):
    Path("out").write_text("mine")
    assert main(["tomato_pick", "--out", "out"]) == 2
    assert "--out" in capsys.readouterr().err
    assert Path("out").read_text() == "mine"
