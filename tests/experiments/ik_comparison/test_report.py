import base64
import copy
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
from experiments.ik_comparison import figures, replay, tables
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
SVG = "{http://www.w3.org/2000/svg}"
# Too fast for the baselines' step limit.
DASH = "steps: [{move: {by_m: [0.05, 0.25, 0], seconds: 0.3}}, {hold: 0.1}]"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    episode = save(fields(45), path=folder / "`a` <b>*c*.hdf5")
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
            assert re.search(f"{title}[^（]*（(并列，)?{shown}", text)
    assert f"RMSE 为 {summary['baselines_at_full_step']['pinv']['position_rmse_mm']:.3f} mm" in text
    assert f"μ = {summary['dls']['damping']:g}" in text


def test_two_runs_differ_only_in_timings(report, summary, cli):
    result = cli("experiments.ik_comparison", summary["input"]["path"])
    assert result.returncode == 0
    assert "100%" in result.stderr

    def untimed(folder):
        files = contents(folder)
        files["samples.csv"] = re.sub(rb"(,[^,]+){2}(,\d,\d\r\n)", rb"\2", files["samples.csv"])
        for name in ("summary.json", "analysis_2.3.4.md"):
            files[name] = [line for line in files[name].decode().split("\n") if not re.search("_ms|ms\\b|git_", line)]
        return {name: content for name, content in files.items() if not name.startswith(FIGURES[2])}

    assert untimed(Path("output/ik_comparison") / Path(summary["input"]["path"]).stem) == untimed(report)


def test_the_text_says_where_the_qp_wins_ties_and_loses(summary):
    for name, (position, speed) in {"pinv": (1, 50), "dls": (3, 70), "qp": (2, 40)}.items():
        values = {"position_rmse_mm": position, "max_joint_speed_deg_s": speed, "orientation_rmse_deg": 1 + speed / 1e6}
        summary["metrics"][name] |= values | {"success_percent": 100, "min_joint_margin": speed / 100}
    english, chinese = (analyse(summary, load_wording(language, 3)) for language in ("en", "zh"))
    assert "Optimised QP (2.000 mm), then DLS (3.000 mm). Optimised QP loses to Pseudo-inverse." in english
    assert "(tied, 1.000°). Optimised QP ties with Pseudo-inverse and DLS." in english
    assert (
        "Optimised QP beats both baselines in peak joint speed; ties with the better baseline in orientation RMSE, "
        "success rate; loses to the better baseline in position RMSE, least joint margin." in english
    )
    assert "优化 QP 法不及 DLS 法、伪逆法。" in chinese


def test_a_baseline_that_wins_a_metric_is_said_to(undrawn):
    Path("dash.yaml").write_text(DASH)
    text = undrawn("dash.yaml", "--lang", "en", "--gain", "9", "--margin", "range")
    metrics = json.loads(Path("out/summary.json").read_text("utf-8"))["metrics"]
    assert metrics["pinv"]["max_joint_speed_deg_s"] < metrics["qp"]["max_joint_speed_deg_s"]
    assert re.search("By peak joint speed.*Optimised QP loses to.*Pseudo-inverse", text)
    assert f"Pseudo-inverse failed and held in {metrics['pinv']['failed_cycles']} cycles" in text
    assert all(part in text for part in ("K = 9 s⁻¹", "over the whole range", "scripted target trajectory"))
    assert metrics["qp"]["min_joint_margin"] < 0.22


def test_an_unknown_source_is_called_unknown_and_a_path_stays_text(report):
    text = (report / "analysis_2.3.4.md").read_text("utf-8")
    assert "来源未知" in text and "真实遥操作" not in text
    assert "`a` <b>*c*.hdf5 ``" in text


def test_says_what_the_user_declared(undrawn):
    text = undrawn(save(fields(10)), "--source", "real", "--frame", "first")
    assert all(part in text for part in (REAL, "由使用者通过 `--source real` 声明", "由第一帧求得"))


def test_only_a_take_of_a_teleoperated_real_arm_counts_as_real(undrawn):
    Path("still.yaml").write_text("steps: [{hold: 0.6}]")
    runner.run(RunOptions(scenario="still.yaml", record=Path("takes")))
    path = "takes/episode_0.hdf5"
    assert "脚本生成" in undrawn(path)
    for source, backend, expected in (
        ("scripted", "realman", "scripted"),
        ("teleoperation", "sim", "simulated"),
        ("teleoperation", "realman", "real"),
    ):
        with h5py.File(path, "a") as file:
            file.attrs.update(source=source, backend=backend)
        assert load_trial(path, load_rig(), "right").origin["source"] == expected
    assert REAL in undrawn(path)


def test_both_languages_have_the_same_phrases_and_fields():
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(each) for key, each in value.items()}
        return list(map(outline, value)) if isinstance(value, list) else set(re.findall("{.*?}", value))

    assert outline(load_wording("zh", 3)) == outline(load_wording("en", 3))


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
            for figure in figures.draw(columns, summary, load_wording(language, len(columns))):
                assert_legible(figure)


def short_replay(monkeypatch):
    whole = replay.replay
    monkeypatch.setattr(replay, "replay", lambda *given: replay.Replay(*(column[1:] for column in whole(*given))))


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
        (["--rig", "absent.yaml"], None, 2, "no such rig"),
        ([], lambda _: Path("rig.yaml").write_text("arms: {right: absent}"), 2, "has no arm 'right'"),
        ([], lambda _: Path("rig.yaml").write_text("arms: {right: {robot: {urdf: gone.urdf}}}"), 2, "gone.urdf"),
        ([], lambda patch: patch.setattr(metadata, "version", lambda _: "0.9.5"), 2, "placo==0.9.4"),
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
