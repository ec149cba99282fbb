"""The paragraphs that say when and why the methods failed or peaked, from the summary's `events`.

Methods of which the same would be said share a sentence.
"""

import math
from collections.abc import Iterator

from experiments.ik_comparison.events import Facts
from experiments.ik_comparison.methods import BASELINES
from experiments.ik_comparison.metrics import label
from experiments.ik_comparison.tables import Summary
from experiments.ik_comparison.wording import Wording, listed, named, paragraph, respectively

_NEAR_LIMIT_DEG = 5.0


def _each(summary: Summary, names: list[str], event: str, form: str, words: Wording) -> str:
    return respectively([form.format_map(summary["events"][name][event]) for name in names], words)


def _hold(hold: Facts, opening: str, words: Wording) -> str:
    phrases, lag = words["holds"], hold["lag"]
    cause, span = (
        phrases["causes"][hold["cause"]].format_map(hold),
        phrases["to_the_end" if hold["to_the_end"] else "ends"],
    )
    sentences = [phrases[opening].format(t_s=hold["t_s"], span=span.format_map(hold), cause=cause)]
    if lag:
        limits = words["limits"][lag["cause"]]
        limits = limits if lag["cause_cycles"] == lag["cycles"] else phrases["mostly"].format(limits)
        sentences.append(phrases["lag"].format(**lag, limits=limits))
    if hold["near_singularity"]:
        sentences.append(phrases["singular"].format_map(hold))
    return paragraph(sentences, words)


def _account(name: str, facts: Facts, words: Wording) -> str:
    phrases, first, longest, several = words["holds"], facts["first"], facts["longest"], facts["holds"] > 1
    kinds = {phrases["kinds"][cause]: count for cause, count in facts["causes"].items()}
    counts = listed((phrases["count"].format(count, kind=kind) for kind, count in kinds.items()), words)
    why = phrases["mixed"].format(counts) if len(kinds) > 1 else phrases["one_kind"].format(*kinds)
    sentences = [
        phrases["total"].format(name=words["names"][name], cycles=sum(kinds.values()), why=why),
        phrases["several"].format_map(facts) * several,
        _hold(first, "only" if not several else "first_and_longest" if first == longest else "first", words),
        _hold(longest, "longest", words) * (first != longest),
        phrases["share"].format_map(facts),
    ]
    return paragraph(sentences, words)


def _pattern(facts: Facts) -> tuple[object, ...]:
    """All that an account says, except for its numbers."""
    holds = [
        (
            hold["cause"],
            hold["joint"],
            hold["to_the_end"],
            hold["near_singularity"],
            hold["lag"] and hold["lag"]["cause"],
        )
        for hold in (facts["first"], facts["longest"])
    ]
    return tuple(facts["causes"]), facts["holds"] > 1, *holds


def _accounts(summary: Summary, words: Wording) -> list[str]:
    """One paragraph for each way of failing."""
    accounts: dict[tuple[object, ...], str] = {}
    for name, events in summary["events"].items():
        if not (facts := events["failures"]):
            continue
        if (pattern := _pattern(facts)) in accounts:
            fields = {"name": words["names"][name], "cycles": sum(facts["causes"].values())}
            alike = words["holds"]["alike"].format(**fields, **facts)
            accounts[pattern] = paragraph([accounts[pattern], alike], words)
        else:
            accounts[pattern] = _account(name, facts, words)
    return list(accounts.values())


def failures(summary: Summary, words: Wording) -> str:
    metrics, phrases = summary["metrics"], words["holds"]
    if not any(values["failed_cycles"] for values in metrics.values()):
        return ""
    rates = listed((label(values, "success_percent") + "%" for values in metrics.values()), words)
    opening = [phrases["rates"].format(names=named(metrics, words), rates=rates)]
    facts = [events["failures"] for name, events in summary["events"].items() if name in BASELINES]
    if any(each and {"step_limit", "joint_limit"} & each["causes"].keys() for each in facts):
        opening.append(phrases["protocol"])
    return "\n\n".join([paragraph(opening, words), *_accounts(summary, words)])


def _situation(peak: Facts, words: Wording) -> str:
    phrases, lag = words["peaks"], peak["lag"]
    if peak["held"] or not lag:
        return str(phrases["held" if peak["held"] else "solved"])
    return str(phrases["catching_up" if lag["after_hold"] else "limited"].format(words["limits"][lag["cause"]]))


def _subject(summary: Summary, names: list[str], words: Wording) -> str:
    return words["all"] if len(names) == len(summary["events"]) else named(names, words)


def _auxiliary_tasks(summary: Summary, peak: Facts, words: Wording) -> str:
    """Those of the QP that pulled against its pose task, at a peak that neither a hold nor the limiter explains."""
    qp, elbow, phrases = summary["parameters"]["qp"], summary["parameters"]["elbow_joint"], words["peaks"]
    if peak["held"] or peak["lag"]:
        return ""
    elbow_deg = abs(peak["joints_deg"][elbow - 1]) if elbow else math.inf
    stretched = elbow_deg < abs(qp["j4_warn_deg"])
    active = {
        "buffer": qp["j4_weight"] and stretched,
        "manipulability": qp["manipulability_weight"] and peak["singular_value"] < qp["manipulability_sigma_warn"],
    }
    tasks = [phrases["tasks"][task] for task, on in active.items() if on]
    sentences = [
        phrases["auxiliary"].format(listed(tasks, words)) if tasks else "",
        phrases["floor"].format(angle_deg=elbow_deg, floor_deg=abs(qp["j4_min_deg"])) * stretched,
    ]
    return paragraph(sentences, words)


def _error_peaks(summary: Summary, words: Wording) -> Iterator[str]:
    phrases, names, said = words["peaks"], list(summary["events"]), None
    for event, form in (("position_peak", "{value:.3f} mm"), ("orientation_peak", "{value:.3f}°")):
        values, times = (_each(summary, names, event, each, words) for each in (form, words["at"]))
        yield phrases[event].format(names=named(names, words), values=values, times=times)
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(_situation(summary["events"][name][event], words), []).append(name)
        singular = [name for name in names if summary["events"][name][event]["near_singularity"]]
        auxiliary = _auxiliary_tasks(summary, summary["events"]["qp"][event], words)
        if (groups, singular, auxiliary) == said:
            yield phrases["likewise"]
            continue
        said = groups, singular, auxiliary
        clauses = [
            phrases["clause"].format(names=_subject(summary, its, words), text=text) for text, its in groups.items()
        ]
        yield phrases["why"].format(words["semicolon"].join(clauses))
        if singular:
            yield phrases["singular"].format(_subject(summary, singular, words))
        yield auxiliary


def error_peaks(summary: Summary, words: Wording) -> str:
    return paragraph(_error_peaks(summary, words), words)


def _joint_events(summary: Summary, words: Wording) -> Iterator[str]:
    phrases, events, names = words["joints"], summary["events"], list(summary["events"])

    def where(event: str) -> dict[str, str]:
        forms = {"joints": "J{joint}", "times": words["at"]}
        return {field: _each(summary, names, event, form, words) for field, form in forms.items()}

    yield phrases["speed"].format(names=named(names, words), **where("speed_peak"))
    if late := [name for name in names if (lag := events[name]["speed_peak"]["lag"]) and lag["after_hold"]]:
        yield phrases["catching_up"].format(named(late, words))
    if singular := [name for name in names if events[name]["speed_peak"]["near_singularity"]]:
        yield phrases["fast_and_singular"].format(named(singular, words))
    room = _each(summary, names, "least_margin", "{room_deg:.2f}°", words)
    yield phrases["margin"].format(room=room, **where("least_margin"))
    tight = [name for name in names if events[name]["least_margin"]["room_deg"] < _NEAR_LIMIT_DEG]
    if tight:
        yield phrases["tight"].format(_NEAR_LIMIT_DEG, names=_subject(summary, tight, words))
    near = [
        name for name in names if events[name]["least_singular_value"]["value"] < summary["parameters"]["near_singular"]
    ]
    verdict = phrases["regular"]
    if near:
        times = _each(summary, near, "least_singular_value", words["at"], words)
        verdict = phrases["singular"].format(names=_subject(summary, near, words), times=times)
    values = _each(summary, names, "least_singular_value", "{value:.4f}", words)
    yield phrases["singular_values"].format(values=values, verdict=verdict)


def joint_events(summary: Summary, words: Wording) -> str:
    return paragraph(_joint_events(summary, words), words)
