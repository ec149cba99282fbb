"""When each method failed or peaked, and what held at that moment. All of it is read from its samples."""

import math
import re
from typing import Any

import numpy as np

from assets.base.schema import Array
from experiments.ik_comparison.causes import Limited
from experiments.ik_comparison.methods import Failure
from experiments.ik_comparison.metrics import Samples, failure_spans
from experiments.ik_comparison.trial import RATE_HZ

Facts = dict[str, Any]
WORST_PERCENT = 5  # Of the cycles.


def _limited_run(samples: Samples, end: int) -> range:
    """The unbroken run of cycles that the limiter changed, and that ends just before `end`."""
    return range(int(np.flatnonzero(samples["limited"][:end] == 0).max(initial=-1)) + 1, end)


def _lag(samples: Samples, end: int) -> Facts | None:
    """That run, with the limit that was at work in most of its cycles."""
    run = _limited_run(samples, end)
    if not run:
        return None
    counts = np.bincount(samples["limiter_cause"][run.start : end].astype(int))
    return {
        "cycles": len(run),
        "cause": Limited(int(counts.argmax())).name.lower(),
        "cause_cycles": int(counts.max()),
        "after_hold": bool(run.start and not samples["success"][run.start - 1]),
        "error_mm": float(samples["position_error_mm"][end - 1]),
        "error_deg": float(samples["orientation_error_deg"][end - 1]),
    }


def _moment(samples: Samples, cycle: int) -> Facts:
    return {
        "t_s": float(samples["t_s"][cycle]),
        "near_singularity": bool(samples["near_singularity"][cycle]),
        "singular_value": float(min(samples["singular_value"][cycle], samples["solution_singular_value"][cycle])),
    }


def _hold(samples: Samples, first: int, end: int) -> Facts:
    return _moment(samples, first) | {
        "cycles": end - first,
        "duration_s": (end - first) / RATE_HZ,
        "to_the_end": end == len(samples["t_s"]),
        "cause": Failure(int(samples["failure_cause"][first])).name.lower(),
        "joint": int(samples["failure_joint"][first]),
        "lag": _lag(samples, first),
    }


def _failures(samples: Samples) -> Facts | None:
    spans = failure_spans(samples).tolist()
    if not spans:
        return None
    failed, squares = samples["success"] == 0, samples["position_error_mm"] ** 2
    causes, counts = np.unique(samples["failure_cause"][failed].astype(int), return_counts=True)
    longest = max(spans, key=lambda span: span[1] - span[0])
    return {
        "holds": len(spans),
        "causes": {Failure(causes[row]).name.lower(): int(counts[row]) for row in np.argsort(-counts, kind="stable")},
        "squared_error_percent": float(100 * squares[failed].sum() / (squares.sum() or 1)),
        "first": _hold(samples, *spans[0]),
        "longest": _hold(samples, *longest),
    }


def _peak(samples: Samples, key: str) -> Facts:
    cycle = int(samples[key].argmax())
    return _moment(samples, cycle) | {
        "value": float(samples[key][cycle]),
        "held": not samples["success"][cycle],
        "lag": _lag(samples, cycle + 1),
        "joints_deg": [math.degrees(each[cycle]) for name, each in samples.items() if re.fullmatch(r"q\d+_rad", name)],
    }


def _spread(errors_mm: Array) -> Facts:
    squares = np.sort(errors_mm**2)
    worst = squares[-math.ceil(len(squares) * WORST_PERCENT / 100) :]
    return {
        "median_mm": float(np.median(errors_mm)),
        "worst_squared_error_percent": float(100 * worst.sum() / (squares.sum() or 1)),
    }


def _first_like(values: Array, cycle: int, decimals: int) -> int:
    """The first cycle that prints as this one. While an arm rests, noise decides where the exact extreme lies."""
    rounded = values.round(decimals)
    return int((rounded == rounded[cycle]).argmax())


def find_events(samples: Samples) -> Facts:
    fastest, tightest = int(samples["max_joint_speed_deg_s"].argmax()), int(samples["min_joint_margin"].argmin())
    speeds = [abs(column[fastest]) for key, column in samples.items() if key.startswith("dq")]
    nearest = int(samples["singular_value"].argmin())
    room_deg = np.where(samples["margin_joint"] == samples["margin_joint"][tightest], samples["margin_deg"], np.inf)
    return {
        "failures": _failures(samples),
        "position_spread": _spread(samples["position_error_mm"]),
        "position_peak": _peak(samples, "position_error_mm"),
        "orientation_peak": _peak(samples, "orientation_error_deg"),
        "speed_peak": _peak(samples, "max_joint_speed_deg_s") | {"joint": int(np.argmax(speeds)) + 1},
        "least_margin": {
            "t_s": float(samples["t_s"][_first_like(room_deg, tightest, 2)]),
            "joint": int(samples["margin_joint"][tightest]),
            "room_deg": float(samples["margin_deg"][tightest]),
        },
        "least_singular_value": {
            "t_s": float(samples["t_s"][_first_like(samples["singular_value"], nearest, 4)]),
            "value": float(samples["singular_value"][nearest]),
        },
    }
