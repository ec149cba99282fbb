"""The side panel of the view: buttons, state, the error plot, latencies and the run's messages."""

import html
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
import viser
from viser import uplot

from assets.base.poses import Gap
from assets.base.schema import Array
from twin.control.briefing import Briefing, Line, Topic
from twin.control.cycle import ArmCycle, Cycle, State
from twin.control.events import Event
from twin.view.controls import Controls
from twin.view.images import Images
from twin.view.messages import Keys, Setup
from twin.view.scene import ARM_RGB

WINDOW_S = 10.0
MESSAGES_SHOWN = 3
STATE_COLORS = {State.ACTIVE: "#51cf66", State.HOLDING: "#fcc419", State.STOPPED: "#ff6b6b"}
_ALARM = "color: #ff6b6b; font-weight: 700"
LINE_STYLES = {
    Topic.RECORDING: _ALARM,
    Topic.PROBLEM: _ALARM,
    Topic.FAILED: _ALARM,
    Topic.ENDED: "font-weight: 700",
    Topic.SUCCESS: "color: #51cf66; font-weight: 700",
    Topic.NOTICE: "color: #fcc419",
    Topic.ADVICE: "color: #74c0fc",
}
PLOT_FLOORS = {"mm": 5.0, "deg": 1.0}  # An axis never spans less, so that numerical noise looks like none.
# Each is the worse of the driven arms.
STAGES: dict[str, Callable[[Cycle], float]] = {
    "Input age": lambda cycle: max(arm.input_age_s for arm in cycle.arms.values()),
    "Feedback age": lambda cycle: max(arm.feedback_age_s for arm in cycle.arms.values()),
    "Solve": lambda cycle: max(arm.solve_s for arm in cycle.arms.values()),
    "Cycle start to sent": lambda cycle: cycle.sent_after_s,
}


def text_block(lines: Iterable[str]) -> str:
    body = "".join(f"<div>{line}</div>" for line in lines)
    return f'<div style="padding: 0.2em 0.9em 0.6em; font-size: 0.82em; overflow-wrap: anywhere">{body}</div>'


def _row(label: str, *cells: str) -> str:
    right = "".join(f'<span style="width: 5em; white-space: nowrap; text-align: right">{cell}</span>' for cell in cells)
    return f'<span style="display: flex"><span style="flex: 1">{label}</span>{right}</span>'


def _status(name: str, arm: ArmCycle) -> str:
    note = f"({arm.stop})" if arm.stop else arm.limiting and f"limit: {arm.limiting}"
    return (
        f'<b style="color: rgb{ARM_RGB[name]}">{name}</b> '
        f'<b style="color: {STATE_COLORS.get(arm.state, "inherit")}">{arm.state}</b> {html.escape(note)}'
    )


def _line(line: Line) -> str:
    style = f"font-size: 1.15em; padding: 0.1em 0; {LINE_STYLES.get(line.topic, '')}"
    return f'<div style="{style}">{html.escape(line.text)}</div>'


def _scales(peaks: Iterable[float]) -> dict[str, uplot.Scale]:
    """Each doubles from its floor until its peak fits."""
    tops = {
        unit: floor * 2 ** math.ceil(math.log2(max(peak / floor, 1)))
        for (unit, floor), peak in zip(PLOT_FLOORS.items(), peaks, strict=True)
    }
    # Left to find its own range of times, a plot that is opened before the first cycle stays empty.
    times = uplot.Scale(time=False, auto=False, range=(-WINDOW_S, 0), min=-WINDOW_S, max=0)
    return {"x": times, **{unit: uplot.Scale(range=(0, top)) for unit, top in tops.items()}}


class Panel:
    def __init__(self, gui: viser.GuiApi, setup: Setup, send: Callable[[Event | Keys], None]) -> None:
        self._setup, self._briefing = setup, Briefing()
        count = round(WINDOW_S * setup.rig.rate_hz)
        self._cycles: deque[Cycle] = deque(maxlen=count)
        self._times_s: Array = np.linspace(-WINDOW_S, 0, count, dtype=np.float64)
        self._errors = deque([[0.0, 0.0] * len(setup.servos)] * count, count)  # Millimetres and degrees, per arm.
        self._messages: deque[str] = deque(maxlen=MESSAGES_SHOWN)
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, control_width="large")
        gui.main_panel.dock_right()
        gui.set_panel_label(f"{setup.page.input} → {setup.backend}")
        # The buttons come first, so that text of changing height never moves them from under the cursor.
        self._gui, self._buttons = gui, Controls(gui, setup.page, send)
        self.controls = gui.add_folder(None)
        self._told = gui.add_html("")
        self._status = gui.add_html("")
        self._images = Images(gui, setup.rings)
        self._log = gui.add_html("")
        series = [
            uplot.Series(label=f"{name} {unit}", scale=unit, stroke=f"rgb{ARM_RGB[name]}", width=1.5, dash=dash)
            for name in setup.servos
            for unit, dash in (("mm", ()), ("deg", (3.0, 3.0)))
        ]
        with gui.add_folder("Error, target to TCP: mm solid, degrees dashed"):
            self._plot = gui.add_uplot(
                (self._times_s, *np.transpose(self._errors)),
                (uplot.Series(label="s"), *series),
                scales=_scales((0, 0)),
                axes=(uplot.Axis(size=30), uplot.Axis(scale="mm", size=40), uplot.Axis(scale="deg", side=1, size=40)),
                legend=uplot.Legend(show=False),
                height=170,
                padding=(10, 0, 0, 0),
            )
            self._error = gui.add_html("")
        with gui.add_folder("Latency"):
            self._latency = gui.add_html("")

    def add_cycle(self, cycle: Cycle) -> None:
        errors = [arm.error or Gap(0.0, 0.0) for arm in cycle.arms.values()]
        self._errors.append([value for it in errors for value in (1000 * it.distance_m, math.degrees(it.angle_rad))])
        self._cycles.append(cycle)

    def add_message(self, text: str) -> None:
        self._messages.append(html.escape(text).replace("\n", "<br>"))
        self._log.content = text_block(self._messages)

    def add_toggle(self, label: str, toggle: Callable[[], None]) -> None:
        """A button, since the page's keys do not work while a checkbox has the focus."""
        self._gui.add_button(label, color="gray").on_click(lambda _: toggle())

    def brief(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._buttons.show(briefing)
        self._tell()

    def _tell(self, silent_s: float = 0.0) -> None:
        briefing = self._briefing
        move = (
            f'<span style="white-space: pre-wrap; font-family: monospace">{html.escape(row)}</span>'
            for row in briefing.move
        )
        told, status = [*map(_line, briefing.lines), *move], ["Waiting for the first cycle"]
        if briefing.ended:
            status = ["No arm is driven. The picture is the last one of the run."]
        elif silent_s and self._cycles:
            stale = Line(Topic.PROBLEM, f"Nothing heard from the run for {silent_s:.0f} s. The picture is that old")
            told, status = (
                [_line(it) for it in (stale, *briefing.lines) if it.topic in (Topic.PROBLEM, Topic.ADVICE)],
                [],
            )
        elif self._cycles:
            status = list(itertools.starmap(_status, self._cycles[-1].arms.items()))
        self._told.content, self._status.content = text_block(told), text_block(status)

    def refresh(self, silent_s: float = 0.0) -> None:
        self._images.refresh()
        self._tell(silent_s)
        if not self._cycles:
            return
        latest = self._cycles[-1]
        self._plot.scales = _scales(np.reshape(self._errors, (-1, 2)).max(axis=0))
        self._plot.data = (self._times_s, *np.transpose(self._errors))
        self._error.content = text_block(
            _row(name, "no target") if arm.target_pose is None else _row(name, f"{mm:.1f} mm", f"{deg:.2f}°")
            for (name, arm), (mm, deg) in zip(latest.arms.items(), np.reshape(self._errors[-1], (-1, 2)), strict=True)
        )
        rows = [_row("<b>ms</b>", "<b>median</b>", "<b>p99</b>")]
        for stage, seconds in STAGES.items():
            quantiles_s = np.percentile([seconds(cycle) for cycle in self._cycles], [50, 99])
            rows.append(_row(stage, *(f"{1000 * value:.2f}" for value in quantiles_s)))
        for name, servo in self._setup.servos.items():
            trail = f"{1000 * (max(servo.delay_s) + max(servo.lag_s)):.0f}" if servo else "unknown"
            rows.append(_row(f"Servo model, {name}", trail, ""))
        rows.append(f"Late cycles: {latest.late_cycles} of {latest.index + 1}")
        self._latency.content = text_block(rows)
