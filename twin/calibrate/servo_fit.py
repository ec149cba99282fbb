"""Fits a delay and a first-order lag to each joint's commands and measurements, and draws the result."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import least_squares
from scipy.signal import lfilter

from assets.base.schema import Array
from assets.servo import MAX_SERVO_TIME_S

GRID_S = 0.002
NOISE_DEG = 0.05  # Larger misses, as a late cycle leaves them, count less than their square.
MIN_TRAVEL_DEG = 1.0
# A fit's error, against how far the joint moved and how far it trailed its command.
MAX_SHARE_OF_TRAVEL, MAX_SHARE_OF_TRAILING = 0.05, 0.35
HARMLESS_DEG = 0.2
WINDOW_S = 60.0
WARM_UP_S = 5.0


class Recording(NamedTuple):
    """Each command is held until the next."""

    command_s: Array
    commands_rad: Array
    measured_s: Array
    measured_rad: Array


class JointFit(NamedTuple):
    delay_s: float
    lag_s: float
    error_deg: float  # RMS.
    trusted: bool
    times_s: Array
    curves_deg: tuple[Array, Array, Array]  # Commanded, measured and fitted.


def _busiest_start_s(times_s: Array, commands_rad: Array) -> float:
    """Of the window in which this joint moves most. More of a long trace would only take longer."""
    path_rad = np.cumsum(np.abs(np.diff(commands_rad, prepend=commands_rad[0])))
    ends = np.minimum(np.searchsorted(times_s, times_s + WINDOW_S), len(times_s) - 1)
    return float(times_s[(path_rad[ends] - path_rad).argmax()])


def fit_joint(recording: Recording, joint: int) -> JointFit | None:
    """None if the joint was hardly asked to move."""
    command_s, commands_rad = recording.command_s, recording.commands_rad[:, joint]
    start_s = _busiest_start_s(command_s, commands_rad)
    chosen = (recording.measured_s >= start_s) & (recording.measured_s <= min(start_s + WINDOW_S, command_s[-1]))
    times_s, measured_rad = recording.measured_s[chosen], recording.measured_rad[chosen, joint]
    asked_rad = np.interp(times_s, command_s, commands_rad)
    if len(times_s) < 20 or np.degrees(np.ptp(asked_rad)) < MIN_TRAVEL_DEG:
        return None
    grid_s = np.arange(max(start_s - WARM_UP_S, command_s[0]), times_s[-1] + GRID_S, GRID_S)
    # The mean of the held commands over each step of the grid, from their integral.
    integral = np.concatenate([[0], np.cumsum(commands_rad[:-1] * np.diff(command_s))])
    grid_s = grid_s[grid_s <= command_s[-1]]
    held_rad = np.diff(np.interp(grid_s, command_s, integral)) / GRID_S

    def response_rad(times: Array) -> Array:
        delay_s, lag_s = times
        keep = np.exp(-GRID_S / max(lag_s, 1e-6))
        lagged_rad = lfilter([1 - keep], [1, -keep], held_rad - held_rad[0]) + held_rad[0]
        return np.array(np.interp(times_s - delay_s, grid_s[1:], lagged_rad))

    def misses_deg(times: Array) -> Array:
        misses: Array = np.degrees(response_rad(times) - measured_rad)
        return misses - float(misses.mean())  # A steady offset is no lag.

    def refined(lag_s: float) -> Any:
        guesses = np.array([(delay_s, lag_s) for delay_s in (0.01, 0.05, 0.1, 0.2, 0.4)])
        guess = min(guesses, key=lambda each: np.abs(misses_deg(each)).mean())
        bounds = 0, MAX_SERVO_TIME_S
        return least_squares(misses_deg, guess, bounds=bounds, loss="soft_l1", x_scale=0.01, f_scale=NOISE_DEG)

    # Delay and lag can stand in for each other, so one start alone may end at a pure delay.
    best = min(map(refined, (0.02, 0.1, 0.4)), key=lambda result: result.cost).x
    error_deg = float(misses_deg(best).std())
    travel_deg, trailing_deg = np.degrees([np.ptp(measured_rad), np.std(asked_rad - measured_rad)])
    trusted = error_deg < min(MAX_SHARE_OF_TRAVEL * travel_deg, max(MAX_SHARE_OF_TRAILING * trailing_deg, HARMLESS_DEG))
    curves_deg = np.degrees(asked_rad), np.degrees(measured_rad), np.degrees(response_rad(best))
    return JointFit(float(best[0]), float(best[1]), error_deg, trusted, times_s - command_s[0], curves_deg)


def plot_fits(fits: dict[int, JointFit], path: Path) -> None:
    figure = Figure(figsize=(9, 0.8 + 1.5 * len(fits)), layout="constrained")
    for axes, (joint, fit) in zip(figure.subplots(len(fits), squeeze=False)[:, 0], fits.items(), strict=True):
        asked_deg, measured_deg, fitted_deg = fit.curves_deg
        axes.plot(fit.times_s, asked_deg, color="0.6", linewidth=1, label="command")
        axes.plot(fit.times_s, measured_deg, ".", color="tab:blue", markersize=3, label="measured")
        axes.plot(fit.times_s, fitted_deg, color="tab:orange", linewidth=1, label="fit")
        times = f"delay {1000 * fit.delay_s:.0f} ms, lag {1000 * fit.lag_s:.0f} ms"
        axes.set_title(f"Joint {joint + 1}: {times}, error {fit.error_deg:.3f}° RMS", loc="left", fontsize=10)
        axes.set_ylabel("degrees")
    axes.set_xlabel("seconds")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.savefig(path, dpi=100)
