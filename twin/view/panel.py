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
from twin.control.cycle import ArmCycle, Cycle, State
from twin.control.events import Event
from twin.view.messages import Setup
from twin.view.scene import ARM_RGB

WINDOW_S = 10.0
MESSAGES_SHOWN = 3
STATE_COLORS = {State.ACTIVE: "#51cf66", State.HOLDING: "#fcc419", State.STOPPED: "#ff6b6b"}
# Each is the worse of the driven arms.
STAGES: dict[str, Callable[[Cycle], float]] = {
    "Input age": lambda cycle: max(arm.input_age_s for arm in cycle.arms.values()),
    "Feedback age": lambda cycle: max(arm.feedback_age_s for arm in cycle.arms.values()),
    "Solve": lambda cycle: max(arm.solve_s for arm in cycle.arms.values()),
    "Cycle start to sent": lambda cycle: cycle.sent_after_s,
}


def _block(lines: Iterable[str]) -> str:
    body = "".join(f"<div>{line}</div>" for line in lines)
    return f'<div style="padding: 0.2em 0.9em 0.6em; font-size: 0.82em; overflow-wrap: anywhere">{body}</div>'


def _row(label: str, *cells: str) -> str:
    right = "".join(f'<span style="width: 4.5em; text-align: right">{cell}</span>' for cell in cells)
    return f'<span style="display: flex"><span style="flex: 1">{label}</span>{right}</span>'


def _status(name: str, arm: ArmCycle) -> str:
    note = f"stopped: {arm.stop}" if arm.stop else arm.limiting and f"limit: {arm.limiting}"
    return (
        f'<b style="color: rgb{ARM_RGB[name]}">{name}</b> '
        f'<b style="color: {STATE_COLORS.get(arm.state, "inherit")}">{arm.state}</b> {html.escape(note)}'
    )


def _sends(button: viser.GuiButtonHandle, event: Event, send: Callable[[Event], None]) -> None:
    @button.on_click
    async def _(_: object) -> None:  # viser keeps coroutines in the order of the clicks.
        send(event)


class Panel:
    def __init__(self, gui: viser.GuiApi, setup: Setup, send: Callable[[Event], None]) -> None:
        self._setup = setup
        count = round(WINDOW_S * setup.rig.rate_hz)
        self._cycles: deque[Cycle] = deque(maxlen=count)
        self._times_s: Array = np.linspace(-WINDOW_S, 0, count, dtype=np.float64)
        self._errors = deque([[0.0, 0.0] * len(setup.servos)] * count, count)  # Millimetres and degrees, per arm.
        self._messages: deque[str] = deque(maxlen=MESSAGES_SHOWN)
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, control_width="large")
        gui.main_panel.dock_right()
        gui.set_panel_label(f"{setup.page.input} → {setup.backend}")
        # The buttons come first, so that text of changing height never moves them from under the cursor.
        _sends(gui.add_button("Stop", color="red", icon=viser.Icon.HAND_STOP), Event.STOP, send)
        if setup.page.takes:
            _sends(gui.add_button("Start or end a take", icon=viser.Icon.PLAYER_RECORD), Event.TOGGLE_TAKE, send)
            _sends(gui.add_button("Discard the take", color="gray", icon=viser.Icon.TRASH), Event.DISCARD_TAKE, send)
        self.controls = gui.add_folder(None)
        self._status = gui.add_html(_block(["Waiting for the first cycle"]))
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
                scales={"x": uplot.Scale(time=False), **dict.fromkeys(("mm", "deg"), uplot.Scale(range=(0, None)))},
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
        self._messages.append(html.escape(text))
        self._log.content = _block(self._messages)

    def refresh(self) -> None:
        latest = self._cycles[-1]
        self._status.content = _block(itertools.starmap(_status, latest.arms.items()))
        self._plot.data = (self._times_s, *np.transpose(self._errors))
        self._error.content = _block(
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
        self._latency.content = _block(rows)
