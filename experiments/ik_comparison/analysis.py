"""analysis_2.3.4.md. Every number, comparison and conclusion in it comes from the summary."""

import math
import re
from collections.abc import Iterable, Iterator

from experiments.ik_comparison import narrative, verdicts
from experiments.ik_comparison.methods import BASELINES, COMPARED
from experiments.ik_comparison.metrics import SHOWN, Metrics, label
from experiments.ik_comparison.tables import FIGURES, Summary
from experiments.ik_comparison.tuning import rank
from experiments.ik_comparison.wording import Wording, literal, paragraph, typeset

_SWEPT = ("success_percent", "position_rmse_mm", "orientation_rmse_deg", "normalised_error", "max_joint_speed_deg_s")
_FORMATS = {"position_rmse_m": ".6f", "orientation_rmse_rad": ".6f", "normalised_error": ".4f"}


def _cell(metrics: Metrics, key: str) -> str:
    if key in SHOWN:
        return label(metrics, key)
    return format(metrics[key], _FORMATS.get(key, ".2f" if key.endswith("percent") else "d"))


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _origin(summary: Summary, words: Wording) -> Iterator[str]:
    origin = summary["input"]
    if origin["source"] == origin["source_in_file"]:
        yield words["sources"][origin["source"]]
    else:
        yield words["declared"].format(words["kinds"][origin["source_in_file"]])
    yield words["made_hard"] * origin["made_hard"]
    robot = origin["robot"].upper() if re.fullmatch(r"[a-z]+\d+", origin["robot"]) else literal(origin["robot"])
    yield words["input"].format(
        robot=robot,
        side=words["sides"][origin["arm"]],
        tcp_mm=1000 * math.hypot(*summary["parameters"]["tcp"][:3]),
        start=", ".join(f"{angle:.2f}°" for angle in origin["start_deg"]),
    )
    if origin["episode"]:
        yield words["episode"].format_map(origin["episode"])
    yield words["frames"]["joints" if origin["from_joints"] else origin["frame"]]
    yield words["faults"] * bool(origin["ignored_faults"])


def _tuning(summary: Summary, words: Wording) -> Iterator[str]:
    gain, phrases = summary["gain"], words["tuning"]
    fields = gain | {"damping": summary["dls"]["damping"]}
    yield phrases["rule"].format_map(summary["parameters"])
    yield phrases["given" if gain["given"] else "chosen"].format_map(fields)
    if gain["best_per_s"] != gain["gain_per_s"]:
        yield phrases["not_best"].format_map(fields)
    if not gain["given"] and gain["gain_per_s"] == min(row["gain_per_s"] for row in gain["sweep"]):
        yield phrases["lowest"]
    results = [row[name] for row in gain["sweep"] for name in BASELINES]
    ranges = {
        f"{end.__name__}_{key}": label(end(results, key=lambda each: each[key]), key)
        for key in _SWEPT[:2]
        for end in (min, max)
    }
    steady = ranges["min_success_percent"] == ranges["max_success_percent"]
    yield phrases["same_success" if steady else "spread"].format_map(ranges)
    # A shared gain can cost one baseline much, which the reader must know.
    shared = next(row for row in gain["sweep"] if row["gain_per_s"] == gain["gain_per_s"])
    for name in () if gain["given"] else BASELINES:
        own = min([shared, *gain["sweep"]], key=lambda row: rank([row[name]]))
        if own is not shared:
            values = {key: _cell(own[name], key) for key in _SWEPT}
            yield phrases["alone"].format(name=words["names"][name], gain_per_s=own["gain_per_s"], **values)
    yield phrases["favoured"]


def _gain_sweep(gain: Summary, words: Wording) -> str:
    rows = (
        [f"{row['gain_per_s']:g}" + words["chosen"] * (row["gain_per_s"] == gain["gain_per_s"]), words["methods"][name]]
        + [_cell(row[name], key) for key in _SWEPT]
        for row in gain["sweep"]
        for name in BASELINES
    )
    return _table([words["gain"], words["method"], *(words["columns"][key] for key in _SWEPT)], rows)


def _damping_sweep(dls: Summary, words: Wording) -> str:
    rows = (
        [f"{row['damping']:g}" + words["chosen"] * (row["damping"] == dls["damping"])]
        + [_cell(row, key) for key in _SWEPT]
        for row in dls["sweep"]
    )
    return _table([words["damping"], *(words["columns"][key] for key in _SWEPT)], rows)


def _results(metrics: dict[str, Metrics], words: Wording) -> str:
    rows = ([title, *(_cell(each, key) for each in metrics.values())] for key, title in words["rows"].items())
    titles = (words["methods" if name in (*COMPARED, "predictive") else "names"][name] for name in metrics)
    return _table([words["metric"], *titles], rows)


def analyse(summary: Summary, words: Wording) -> str:
    metrics, parameters = summary["metrics"], summary["parameters"]
    text = words["document"].format(
        **parameters,
        count=words["count"],
        titles=words["titles"],
        figures=FIGURES,
        origin=paragraph(_origin(summary, words), words),
        cycles=summary["input"]["cycles"],
        duration_s=summary["input"]["duration_s"],
        tuning=paragraph(_tuning(summary, words), words),
        damping=summary["dls"]["damping"],
        gain_sweep=_gain_sweep(summary["gain"], words),
        damping_sweep=_damping_sweep(summary["dls"], words),
        margin_formula=words["margins"][parameters["margin"]],
        level_percent=verdicts.LEVEL_PERCENT,
        results=_results(metrics, words),
        accuracy=verdicts.accuracy(summary, words),
        error_peaks=narrative.error_peaks(summary, words),
        held_caption=words["held_caption"] * any(each["failed_cycles"] for each in metrics.values()),
        failures=narrative.failures(summary, words),
        joint_motion=verdicts.joint_motion(summary, words),
        joint_events=narrative.joint_events(summary, words),
        cost=verdicts.cost(summary, words),
        added=verdicts.added(summary, words),
        added_caption=words["added"]["caption"] * (len(metrics) > len(COMPARED)),
        conclusion=verdicts.conclusion(summary, words),
    )
    return typeset(text)
