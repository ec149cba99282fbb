"""analysis_2.3.4.md. Every number, ranking and conclusion in it comes from the summary."""

import re
from collections.abc import Iterable, Iterator

from experiments.ik_comparison.metrics import SHOWN, TIMINGS, Metrics, label
from experiments.ik_comparison.tables import FIGURES, Summary
from experiments.ik_comparison.wording import Wording

_BASELINES = ("pinv", "dls")
_UNTIMED = [key for key in SHOWN if key not in TIMINGS]
_EXACT_ROWS = {
    "position_rmse_m": ".6f",
    "orientation_rmse_rad": ".6f",
    "limited_cycles": "d",
    "successful_cycles": "d",
    "failed_cycles": "d",
    "longest_failure_cycles": "d",
}


def _literal(text: str) -> str:
    """A user's text as a code span, which Markdown does not interpret."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def ranking(metrics: dict[str, Metrics], key: str) -> list[list[str]]:
    """The methods from best to worst; those that tie share a list."""
    shown = {name: float(label(values, key)) for name, values in metrics.items()}
    order = sorted(set(shown.values()), reverse=SHOWN[key].higher_is_better)
    return [[name for name in metrics if shown[name] == value] for value in order]


def standing(metrics: dict[str, Metrics], key: str) -> str:
    """Whether the QP `wins`, `ties` or `loses` against the better baseline."""
    best = ranking({name: metrics[name] for name in (*_BASELINES, "qp")}, key)[0]
    return "loses" if "qp" not in best else "ties" if len(best) > 1 else "wins"


def _finding(metrics: dict[str, Metrics], key: str, words: Wording) -> str:
    def named(names: Iterable[str]) -> str:
        return str(words["and"].join(words["methods"][name] for name in names))

    quantity, unit = words["metrics"][key]
    tiers = ranking(metrics, key)
    order = words["then"].join(
        words["tied" if len(tier) > 1 else "alone"].format(names=named(tier), value=label(metrics[tier[0]], key) + unit)
        for tier in tiers
    )
    place = next(index for index, tier in enumerate(tiers) if "qp" in tier)
    outcome = standing(metrics, key)
    rivals = [name for tier in tiers[: place + (outcome == "ties")] for name in tier if name in _BASELINES]
    return str(
        words["finding"].format(
            quantity=quantity, order=order, verdict=words["verdicts"][outcome].format(named(rivals))
        )
    )


def _conclusion(metrics: dict[str, Metrics], words: Wording) -> str:
    outcomes = {key: standing(metrics, key) for key in _UNTIMED}
    parts = []
    for outcome, phrase in words["tally"].items():
        if quantities := [words["metrics"][key][0] for key in outcomes if outcomes[key] == outcome]:
            parts.append(phrase.format(words["comma"].join(quantities)))
    return str(words["conclusion"].format(words["semicolon"].join(parts)))


def _events(summary: Summary, words: Wording) -> Iterator[str]:
    """Failures, peaks, and what makes a figure misleading if read alone."""
    metrics, rate_hz, phrases = summary["metrics"], summary["parameters"]["rate_hz"], words["events"]
    for name, values in metrics.items():
        fields = values | {"name": words["methods"][name], "longest_s": values["longest_failure_cycles"] / rate_hz}
        kinds = ["failed" if values["failed_cycles"] else "solved", "peak"]
        kinds += ["stuck"] * (values["success_percent"] < 90) + ["at_limit"] * (values["min_joint_margin"] < 0.01)
        yield "- " + words["space"].join(phrases[kind].format_map(fields) for kind in kinds)


def _cost(summary: Summary, words: Wording) -> str:
    metrics, period_ms = summary["metrics"], 1000 / summary["parameters"]["rate_hz"]
    late = [words["methods"][name] for name, values in metrics.items() if values["max_solve_ms"] > period_ms]
    ratio = metrics["qp"]["mean_solve_ms"] / min(metrics[name]["mean_solve_ms"] for name in _BASELINES)
    deadline = words["late"].format(words["comma"].join(late)) if late else words["in_time"]
    return str(words["cost"].format(ratio=ratio, period_ms=period_ms, deadline=deadline))


def _full_step(summary: Summary, words: Wording) -> str:
    results = (
        words["at_full_step"].format(name=words["methods"][name], **{key: label(values, key) for key in _UNTIMED})
        for name, values in summary["baselines_at_full_step"].items()
    )
    return str(words["semicolon"].join(results))


def _origin(origin: Summary, words: Wording) -> str:
    fields = origin | {key: _literal(origin[key]) for key in ("path", "rig", "robot", "tool")}
    fields |= {"side": words["sides"][origin["arm"]], "start": ", ".join(f"{q:.2f}" for q in origin["start_deg"])}
    sentences = [words["sources"][origin["source"]]]
    if origin["source"] != origin["source_in_file"]:
        sentences.append(words["declared"].format(words["kinds"][origin["source_in_file"]]))
    sentences.append(words["input"].format_map(fields))
    if origin["episode"]:
        sentences.append(words["episode"].format_map(origin["episode"]))
    sentences.append(words["frames"][origin["frame"]])
    if origin["ignored_faults"]:
        sentences.append(words["faults"])
    return str(words["space"].join(sentences))


def _sweep(dls: Summary, words: Wording) -> str:
    keys = ("success_percent", "position_rmse_mm", "orientation_rmse_deg", "max_joint_speed_deg_s")
    rows = (
        [f"{row['damping']:g}" + words["chosen"] * (row["damping"] == dls["damping"])]
        + [label(row, key) for key in keys]
        + [f"{row['normalised_error']:.4f}"]
        for row in dls["sweep"]
    )
    return _table([words["damping"], *(words["rows"][key] for key in keys), words["normalised_error"]], rows)


def _results(metrics: dict[str, Metrics], words: Wording) -> str:
    rows = (
        [
            title,
            *(label(each, key) if key in SHOWN else format(each[key], _EXACT_ROWS[key]) for each in metrics.values()),
        ]
        for key, title in words["rows"].items()
    )
    return _table([words["metric"], *(words["methods"][name] for name in metrics)], rows)


def analyse(summary: Summary, words: Wording) -> str:
    metrics, parameters = summary["metrics"], summary["parameters"]
    text = words["document"].format(
        **parameters,
        count=words["count"],
        titles=words["titles"],
        figures=FIGURES,
        origin=_origin(summary["input"], words),
        cycles=summary["input"]["cycles"],
        duration_s=summary["input"]["duration_s"],
        gain_share=parameters["gain_per_s"] / parameters["rate_hz"],
        damping=summary["dls"]["damping"],
        sweep=_sweep(summary["dls"], words),
        margin_formula=words["margins"][parameters["margin"]],
        results=_results(metrics, words),
        findings="\n".join(_finding(metrics, key, words) for key in SHOWN),
        events="\n".join(_events(summary, words)),
        full_step=_full_step(summary, words),
        cost=_cost(summary, words),
        conclusion=_conclusion(metrics, words),
        predictive=words["predictive"] if "predictive" in metrics else "",
    )
    # Chinese typesetting wants a space before a Latin name, wherever one was filled in.
    return re.sub(r"(?<=[\u4e00-\u9fff])(?=DLS 法)", " ", text.strip()) + "\n"
