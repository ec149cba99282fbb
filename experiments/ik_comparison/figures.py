"""Figures 2-11, 2-12 and 2-13. Line style, marker and hatch tell the methods apart without colour."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pylopdf_fonts_zh_cn import serif_path

from experiments.ik_comparison.methods import COMPARED
from experiments.ik_comparison.metrics import TIMINGS, Metrics, Samples, failure_spans, label
from experiments.ik_comparison.tables import FIGURES, Summary
from experiments.ik_comparison.trial import RATE_HZ, SPEED_DEG_S
from experiments.ik_comparison.wording import Wording

DPI = 300
WIDTH_IN = 6.3  # The text width of an A4 page.
FONT = "Noto Serif SC"
_MARKERS_PER_LINE = 10
_TICK_LENGTH = 9
_LOG_ABOVE = 20  # One method's peak error this many times another's would flatten that one's curve.
_PANELS = (
    ("position_rmse_mm",),
    ("orientation_rmse_deg",),
    ("max_joint_speed_deg_s",),
    ("min_joint_margin",),
    TIMINGS,
    ("success_percent",),
)


class Style(NamedTuple):
    color: str
    line: Any
    marker: str
    hatch: str


# From the Okabe-Ito palette, in the order of the methods.
STYLES = (
    Style("#E69F00", (0, (5, 2)), "o", "////"),
    Style("#009E73", (0, (5, 1.5, 1, 1.5)), "s", "\\\\\\\\"),
    Style("#004C80", "-", "^", ""),
    Style("#CC79A7", (0, (1, 1)), "D", "...."),
    Style("#56B4E9", (0, (8, 2)), "v", "----"),
    Style("#D55E00", (0, (3, 1, 1, 1, 1, 1)), "P", "xxxx"),
    Style("#777777", (0, (2, 2)), "X", "||||"),
)


@contextmanager
def thesis_style() -> Iterator[None]:
    """Ignores the user's matplotlibrc. A glyph that the font lacks is an error, never an empty box."""
    font_manager.fontManager.addfont(serif_path())
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("error", message="Glyph")
        mpl.rcdefaults()
        mpl.rc(
            "font",
            family="serif",
            serif=[FONT, "Noto Serif CJK SC", "Source Han Serif SC", "SimSun", "Songti SC"],
            size=9,
        )
        mpl.rc("svg", fonttype="none", hashsalt="ik")
        mpl.rc("xtick", direction="in", labelsize=8)
        mpl.rc("ytick", direction="in", labelsize=8)
        mpl.rc("xtick.major", pad=5)
        mpl.rc("axes", linewidth=0.7, axisbelow=True)
        mpl.rc("grid", color="0.88", linewidth=0.5)
        mpl.rc("legend", frameon=False, fontsize=8.5, columnspacing=1.2, handletextpad=0.5)
        mpl.rc("hatch", linewidth=0.5)
        yield


def _figure(title: str, height_in: float) -> Figure:
    figure = Figure(figsize=(WIDTH_IN, height_in), dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    figure.supxlabel(title, fontsize=10.5)
    return figure


def _time_series(
    title: str, keys: tuple[str, str], samples: dict[str, Samples], words: Wording
) -> tuple[Figure, list[Axes]]:
    figure = _figure(title, 5.2)
    panels = list(figure.subplots(2, sharex=True))
    for axes, key, letter in zip(panels, keys, "ab", strict=True):
        for index, (name, columns) in enumerate(samples.items()):
            style, every = STYLES[index], max(len(columns[key]) // _MARKERS_PER_LINE, 1)
            # Staggered markers stay visible where curves coincide.
            marks = {"marker": style.marker, "markevery": (every * (index + 1) // (len(samples) + 1), every)}
            line = {"color": style.color, "linestyle": style.line, "linewidth": 1, "label": words["methods"][name]}
            axes.plot(columns["t_s"], columns[key], **line, **marks, markersize=4, markerfacecolor="white")
        caption, quantity = words["series"][key]
        axes.set(ylabel=quantity, xmargin=0)
        axes.set_xlabel(f"({letter}) {caption}" if letter == "a" else f"{words['time']}\n({letter}) {caption}")
        axes.xaxis.label.set_linespacing(1.5)
        axes.grid()
    figure.align_ylabels()
    return figure, panels


def _legend(figure: Figure, handles: list[Any]) -> None:
    widest = max(len(handle.get_label().encode()) for handle in handles)
    columns = 1 if widest > 45 else 2 if widest > 22 else len(handles) if len(handles) <= 4 else 3
    figure.legend(handles=handles, loc="outside upper center", ncols=columns, handlelength=2.8)


def _mark_failures(axes: Axes, failed: dict[Style, Samples]) -> None:
    """One strip per method above the frame, where it hides no curve."""
    for row, (style, columns) in enumerate(failed.items()):
        height = 1.035 + 0.045 * (len(failed) - 1 - row)
        outside: dict[str, Any] = {"color": style.color, "clip_on": False}
        spans_s = np.minimum(failure_spans(columns) / RATE_HZ, columns["t_s"][-1])
        bars = [(start_s, end_s - start_s) for start_s, end_s in spans_s]
        axes.broken_barh(bars, (height - 0.01, 0.02), transform=axes.get_xaxis_transform(), linewidth=0.6, **outside)
        key = Line2D([1.015], [height], marker=style.marker, markersize=4, markerfacecolor="white", **outside)
        key.set_transform(axes.transAxes)
        axes.add_artist(key)


def tracking_error(samples: dict[str, Samples], words: Wording) -> Figure:
    keys = ("position_error_mm", "orientation_error_deg")
    figure, panels = _time_series(words["titles"][0], keys, samples, words)
    handles: list[Any] = list(panels[0].lines)
    failed = {style: each for style, each in zip(STYLES, samples.values(), strict=False) if not each["success"].all()}
    for axes, key, linear_below in zip(panels, keys, (1.0, 0.1), strict=True):
        peaks = [columns[key].max() for columns in samples.values()]
        top = 1.08 * max(*peaks, linear_below / 10)
        bottom = -0.03 * top  # A curve at zero stays clear of the frame.
        if max(peaks) > _LOG_ABOVE * max(min(peaks), linear_below):
            axes.set_yscale("symlog", linthresh=linear_below, linscale=0.5)
            axes.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
            axes.set_ylabel(f"{axes.get_ylabel()}\n{words['log_axis'].format(linear_below)}")
            bottom, top = -0.15 * linear_below, 1.4 * top
        axes.set_ylim(bottom, top)
        _mark_failures(axes, failed)
    _legend(figure, handles + [Line2D([], [], color="0.4", linewidth=3, label=words["held"])] * bool(failed))
    return figure


def joint_constraints(samples: dict[str, Samples], words: Wording) -> Figure:
    keys = ("max_joint_speed_deg_s", "min_joint_margin")
    figure, (speed, margin) = _time_series(words["titles"][1], keys, samples, words)
    speed.axhline(SPEED_DEG_S, color="black", linestyle="--", linewidth=0.8, label=words["limit"].format(SPEED_DEG_S))
    speed.set(ylim=(-0.03 * SPEED_DEG_S, 1.1 * SPEED_DEG_S), yticks=np.linspace(0, SPEED_DEG_S, 7))
    margins = np.array([columns[keys[1]] for columns in samples.values()])
    margin.set_ylim(min(margins.min() - 0.01, 0), 1.1 * max(margins.max(), 0.05))
    _legend(figure, list(speed.lines))
    return figure


def _bar_style(index: int) -> dict[str, Any]:
    return {"facecolor": STYLES[index].color, "hatch": STYLES[index].hatch, "edgecolor": "black", "linewidth": 0.6}


def _name_bars(axes: Axes, ticks: list[str]) -> None:
    """The legend has the whole names."""
    crowded = len(ticks) > 4 or max(len(tick.encode()) for tick in ticks) > 6
    short = [tick if len(tick) <= _TICK_LENGTH else f"{tick[: _TICK_LENGTH - 1]}…" for tick in ticks]
    axes.set_xticks(range(len(ticks)), short, fontsize=8 if len(ticks) < 4 else 7, rotation=90 * crowded)


def _headroom(count: int) -> float:
    """Over four bars, the values above them stand upright."""
    return 1.16 if count <= 4 else 1.45


def _bars(axes: Axes, keys: tuple[str, ...], metrics: dict[str, Metrics], words: Wording) -> None:
    """One bar per method; with two keys, one group of such bars per key."""
    count, grouped = len(metrics), len(keys) > 1
    for group, key in enumerate(keys):
        for index, (name, values) in enumerate(metrics.items()):
            x = group * (count + 0.6) + index
            axes.bar(x, values[key], 0.85 if grouped else 0.62, **_bar_style(index))
            text: dict[str, Any] = {
                "fontsize": 7.5 if count < 4 else 6.5 if count < 6 or not grouped else 5,
                "rotation": 90 * (grouped or count > 4),
                "gid": f"{name}-{key}",
            }
            top = (x, max(values[key], 0))
            # An added method need not converge, so its success means less.
            shown = label(values, key) + "*" * (key == "success_percent" and name not in COMPARED)
            axes.annotate(shown, top, (0, 2), textcoords="offset points", ha="center", va="bottom", **text)
    heights = [values[key] for key in keys for values in metrics.values()]
    if grouped:
        axes.set_xticks([(count - 1) / 2 + group * (count + 0.6) for group in range(2)], words["timings"])
        # The worst solve takes many times the mean one.
        axes.set(yscale="log", ylim=(min(heights) / 3, max(heights) * (3 * max(heights) / min(heights)) ** 0.45))
        axes.yaxis.set(major_formatter=ticker.FormatStrFormatter("%g"), minor_formatter=ticker.NullFormatter())
    else:
        _name_bars(axes, [words["ticks"][name] for name in metrics])
        axes.set_ylim(min(1.2 * min(heights), 0), _headroom(count) * max(*heights, 0.01))
    axes.tick_params(axis="x", length=0)
    axes.tick_params(axis="y", which="both", direction="out")
    axes.grid(axis="y")


def overview(metrics: dict[str, Metrics], words: Wording) -> Figure:
    figure = _figure(words["titles"][2], 4.7 + 0.35 * (len(metrics) - len(COMPARED)))
    for axes, keys, letter in zip(figure.subplots(2, 3).flat, _PANELS, "abcdef", strict=True):
        _bars(axes, keys, metrics, words)
        caption, unit = words["panels"][keys[0]]
        axes.set(xlabel=f"({letter}) {caption}", ylabel=unit)
    figure.axes[-1].set(ylim=(0, 100 * _headroom(len(metrics))), yticks=range(0, 101, 25))
    figure.align_labels()
    _legend(figure, [Patch(label=words["methods"][name], **_bar_style(index)) for index, name in enumerate(metrics)])
    return figure


def draw(samples: dict[str, Samples], summary: Summary, words: Wording) -> list[Figure]:
    return [tracking_error(samples, words), joint_constraints(samples, words), overview(summary["metrics"], words)]


def _font_face(text: str) -> str:
    """The glyphs of `text` as an embedded font, so that an SVG with live text reads right where the font is absent."""
    options = subset.Options(layout_features=[], hinting=False)
    font, cutter, woff = subset.load_font(serif_path(), options), subset.Subsetter(options), io.BytesIO()
    cutter.populate(text=text)
    cutter.subset(font)
    font.flavor = "woff"
    font.save(woff)
    data = base64.b64encode(woff.getvalue()).decode()
    return f"@font-face{{font-family:'{FONT}';src:local('{FONT}'),url(data:font/woff;base64,{data})}}"


def write_figures(folder: Path, samples: dict[str, Samples], summary: Summary, words: Wording) -> None:
    drawings = {}
    with thesis_style():
        for name, figure in zip(FIGURES, draw(samples, summary, words), strict=True):
            figure.savefig(folder / f"{name}.png", dpi=DPI, pil_kwargs={"compress_level": 3})
            figure.set_layout_engine("none")  # The SVG keeps the layout of the PNG.
            drawings[name] = io.StringIO()
            figure.savefig(drawings[name], format="svg", metadata={"Date": None})
    face = _font_face("0123456789" + "".join(drawing.getvalue() for drawing in drawings.values()))
    for name, drawing in drawings.items():
        (folder / f"{name}.svg").write_text(drawing.getvalue().replace("</style>", f"{face}</style>", 1), "utf-8")
