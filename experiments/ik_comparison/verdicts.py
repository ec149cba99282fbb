"""The paragraphs that compare the methods. Close values are called level, never ranked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from experiments.ik_comparison.events import WORST_PERCENT
from experiments.ik_comparison.methods import BASELINES, COMPARED
from experiments.ik_comparison.metrics import SHOWN, Metrics, label
from experiments.ik_comparison.tables import Summary
from experiments.ik_comparison.wording import Wording, listed, named, paragraph, respectively

Standing = Literal["ahead", "level", "behind"]
LEVEL_PERCENT = 10  # Of the larger value. Success rates are level only if they are equal.
STALLED_BELOW_PERCENT = 90  # Of success. Such a method did not follow the trajectory.
_CONCENTRATED_PERCENT = 90  # Of the squared error, in the worst cycles.
_ERRORS = ("position_rmse_mm", "orientation_rmse_deg")
_JOINTS = ("max_joint_speed_deg_s", "min_joint_margin")


def _shown(metrics: dict[str, Metrics], key: str, names: Iterable[str]) -> list[float]:
    """As printed, so that a reader can check each verdict."""
    return [float(label(metrics[name], key)) for name in names]


def _are_level(key: str, values: Sequence[float]) -> bool:
    share = 0 if key == "success_percent" else LEVEL_PERCENT / 100
    return max(values) - min(values) <= share * max(map(abs, values))


def _best(metrics: dict[str, Metrics], key: str, names: Iterable[str]) -> float:
    return (max if SHOWN[key].higher_is_better else min)(_shown(metrics, key, names))


def standing(metrics: dict[str, Metrics], key: str, name: str = "qp", rivals: Sequence[str] = BASELINES) -> Standing:
    """Against the best of the rivals."""
    own, best = _best(metrics, key, [name]), _best(metrics, key, rivals)
    if _are_level(key, (own, best)):
        return "level"
    return "ahead" if (own > best) == SHOWN[key].higher_is_better else "behind"


def _quantities(keys: Iterable[str], words: Wording) -> str:
    return listed((words["metrics"][key][0] for key in keys), words)


def _values(metrics: dict[str, Metrics], keys: Sequence[str], words: Wording) -> dict[str, str]:
    """For each key, the values of the three methods with their unit."""
    return {
        key: respectively([label(metrics[name], key) + words["metrics"][key][1] for name in COMPARED], words)
        for key in keys
    }


def _verdicts(metrics: dict[str, Metrics], keys: Sequence[str], words: Wording) -> str:
    phrases, all_level = words["verdicts"], [key for key in keys if _are_level(key, _shown(metrics, key, COMPARED))]
    clauses = []
    for key in (key for key in keys if key not in all_level):
        quantity, unit = words["metrics"][key]
        gap = label({key: abs(_best(metrics, key, ["qp"]) - _best(metrics, key, BASELINES))}, key) + unit
        phrase = phrases["higher_is_better" if SHOWN[key].higher_is_better else "lower_is_better"]
        clauses.append(phrase[standing(metrics, key)].format(quantity=quantity, gap=gap))
    return paragraph(
        [
            phrases["all_level"].format(_quantities(all_level, words)) if all_level else "",
            phrases["qp"].format(words["clauses"].join(clauses)) if clauses else "",
        ],
        words,
    )


def _stalled(metrics: dict[str, Metrics], names: Iterable[str]) -> list[str]:
    return [name for name in names if metrics[name]["success_percent"] < STALLED_BELOW_PERCENT]


def _inside_tolerance(metrics: dict[str, Metrics]) -> bool:
    return all(metrics[name]["within_tolerance_percent"] == 100 for name in COMPARED)


def _typical_errors(summary: Summary, words: Wording) -> Iterator[str]:
    """An RMSE hides whether the error is a few peaks or a steady residual."""
    phrases, spreads = words["accuracy"], [summary["events"][name]["position_spread"] for name in COMPARED]
    yield phrases["medians"].format(respectively([f"{each['median_mm']:.3f} mm" for each in spreads], words))
    if all(each["worst_squared_error_percent"] > _CONCENTRATED_PERCENT for each in spreads):
        yield phrases["concentrated"].format(worst_percent=WORST_PERCENT, share_percent=_CONCENTRATED_PERCENT)
    if summary["parameters"]["gain_per_s"] < summary["parameters"]["rate_hz"]:
        yield phrases["partial_steps"]


def accuracy(summary: Summary, words: Wording) -> str:
    metrics, phrases = summary["metrics"], words["accuracy"]
    sentences = [phrases["values"].format_map(_values(metrics, _ERRORS, words)), _verdicts(metrics, _ERRORS, words)]
    if not any(values["failed_cycles"] for values in metrics.values()):
        sentences.insert(0, phrases["solved"].format(count=words["count"], cycles=summary["input"]["cycles"]))
    sentences.extend(_typical_errors(summary, words))
    if _inside_tolerance(metrics):
        sentences.append(phrases["inside_tolerance"])
    followed = [name for name in COMPARED if name not in _stalled(metrics, COMPARED)]
    if late := [name for name in followed if metrics[name]["within_tolerance_percent"] < STALLED_BELOW_PERCENT]:
        shares = respectively([f"{metrics[name]['within_tolerance_percent']:.2f}%" for name in late], words)
        counts = respectively([str(metrics[name]["limited_cycles"]) for name in late], words)
        sentences.append(phrases["late"].format(names=named(late, words), shares=shares, counts=counts))
    return paragraph(sentences, words)


def joint_motion(summary: Summary, words: Wording) -> str:
    metrics, phrases = summary["metrics"], words["joint_motion"]
    stalled = _stalled(metrics, COMPARED)
    verdict = phrases["stalled"].format(named(stalled, words)) if stalled else _verdicts(metrics, _JOINTS, words)
    return paragraph([phrases["values"].format_map(_values(metrics, _JOINTS, words)), verdict], words)


def cost(summary: Summary, words: Wording) -> str:
    metrics, phrases, period_ms = summary["metrics"], words["cost"], 1000 / summary["parameters"]["rate_hz"]
    late = [name for name, values in metrics.items() if values["max_solve_ms"] > period_ms]
    sentences = [
        phrases["values"].format_map(_values(metrics, ("mean_solve_ms", "max_solve_ms"), words)),
        _verdicts(metrics, ["mean_solve_ms"], words),
        phrases["stalled"] if _stalled(metrics, COMPARED) else "",
        phrases["late"].format(period_ms, names=named(late, words)) if late else phrases["in_time"].format(period_ms),
        phrases["machine"],
    ]
    return paragraph(sentences, words)


def _tally(metrics: dict[str, Metrics], keys: Sequence[str], name: str, words: Wording) -> str:
    rivals, phrases = (BASELINES, words["tally"]["qp"]) if name == "qp" else (COMPARED, words["tally"]["added"])
    if not _stalled(metrics, [name, *rivals]):
        keys = [*keys, *_JOINTS]
    groups = {each: [key for key in keys if standing(metrics, key, name, rivals) == each] for each in phrases}
    return str(
        words["clauses"].join(phrases[each].format(_quantities(its, words)) for each, its in groups.items() if its)
    )


def _added(metrics: dict[str, Metrics], words: Wording) -> Iterator[str]:
    names = [name for name in metrics if name not in COMPARED]
    if names:
        yield words["added"]["terms"].format(named(names, words))
    for name in names:
        values = {key: label(metrics[name], key) for key in SHOWN}
        tally = _tally(metrics, _ERRORS, name, words)
        yield words["added"]["values"].format(name=words["names"][name], tally=tally, **values)


def added(summary: Summary, words: Wording) -> str:
    return paragraph(_added(summary["metrics"], words), words)


def conclusion(summary: Summary, words: Wording) -> str:
    metrics, phrases = summary["metrics"], words["conclusion"]
    terms = phrases["given_gain" if summary["gain"]["given"] else "chosen_gain"]
    sentences = [
        phrases["tally"].format(terms=terms, tally=_tally(metrics, ["success_percent", *_ERRORS], "qp", words))
    ]
    if _inside_tolerance(metrics) and any(standing(metrics, key) != "level" for key in _ERRORS):
        sentences.append(phrases["inside_tolerance"])
    if stalled := _stalled(metrics, COMPARED):
        sentences.append(phrases["stalled"].format(named(stalled, words)))
    else:
        own = label(metrics["qp"], "mean_solve_ms")
        sentences.append(phrases["time"][standing(metrics, "mean_solve_ms")].format(own=own))
    return paragraph([*sentences, phrases["scope"], phrases["made_hard"] * summary["input"]["made_hard"]], words)
