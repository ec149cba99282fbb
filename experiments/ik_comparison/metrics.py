"""The per-cycle columns of a replay, and their summary."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assets.base.poses import pose_error
from assets.base.schema import Array
from envs.model.kinematics import Kinematics
from experiments.ik_comparison.replay import Replay
from experiments.ik_comparison.trial import Trial
from twin.solvers.iteration import ORIENTATION_TOLERANCE_RAD, POSITION_TOLERANCE_M

Margin = Literal["half-range", "range"]
Samples = dict[str, NDArray[Any]]  # The columns of samples.csv.
Metrics = dict[str, float]


class Shown(NamedTuple):
    """How a metric appears in figure and text."""

    decimals: int
    higher_is_better: bool = False


SHOWN = {
    "position_rmse_mm": Shown(3),
    "orientation_rmse_deg": Shown(3),
    "max_joint_speed_deg_s": Shown(1),
    "min_joint_margin": Shown(3, higher_is_better=True),
    "success_percent": Shown(2, higher_is_better=True),
    "mean_solve_ms": Shown(3),
    "max_solve_ms": Shown(2),
}
TIMINGS = ("mean_solve_ms", "max_solve_ms")
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def label(metrics: Metrics, key: str) -> str:
    return f"{metrics[key]:.{SHOWN[key].decimals}f}"


def joint_margin(joints_rad: Array, lower_rad: Array, upper_rad: Array, margin: Margin) -> Array:
    """Per row, the smallest distance of any joint to its nearer limit, over half or all of that joint's range."""
    span_rad = (upper_rad - lower_rad) / (2 if margin == "half-range" else 1)
    smallest: Array = (np.minimum(joints_rad - lower_rad, upper_rad - joints_rad) / span_rad).min(axis=-1)
    return smallest


def measure(trial: Trial, replay: Replay, margin: Margin) -> Samples:
    """The solve times are left at zero."""
    kinematics, chain, joints_rad = Kinematics(trial.config), trial.config.robot.chain, replay.joints_rad
    poses = np.array([kinematics.tcp_pose(joints) for joints in joints_rad])
    distance_m, angle_rad = pose_error(poses, trial.poses)
    speeds_deg_s = np.degrees(np.diff(joints_rad, axis=0, prepend=[trial.start_rad])) * trial.rig.rate_hz
    return {
        "t_s": trial.times_s,
        **{f"target_{axis}": column for axis, column in zip(_POSE, trial.poses.T, strict=True)},
        **{f"actual_{axis}": column for axis, column in zip(_POSE, poses.T, strict=True)},
        "position_error_mm": 1000 * distance_m,
        "orientation_error_deg": np.degrees(angle_rad),
        **{f"q{joint}_rad": column for joint, column in enumerate(joints_rad.T, 1)},
        **{f"dq{joint}_deg_s": column for joint, column in enumerate(speeds_deg_s.T, 1)},
        "max_joint_speed_deg_s": np.abs(speeds_deg_s).max(axis=1),
        "min_joint_margin": joint_margin(joints_rad, chain.lower_rad, chain.upper_rad, margin),
        "solve_ms": np.zeros(len(poses)),
        "solve_max_ms": np.zeros(len(poses)),
        "success": (replay.failures == 0).astype(int),
        "limited": np.array([kind is not None for kind in replay.limits], int),
    }


def failure_spans(samples: Samples) -> NDArray[np.intp]:
    """Rows of first cycle and end of each run of failures."""
    return np.flatnonzero(np.diff(samples["success"] == 0, prepend=False, append=False)).reshape(-1, 2)


def summarise(samples: Samples) -> Metrics:
    position_mm, orientation_deg = (
        float(np.sqrt(np.mean(samples[key] ** 2))) for key in ("position_error_mm", "orientation_error_deg")
    )
    cycles, solved = len(samples["t_s"]), int(samples["success"].sum())
    tolerance_mm, tolerance_deg = 1000 * POSITION_TOLERANCE_M, float(np.degrees(ORIENTATION_TOLERANCE_RAD))
    close = (samples["position_error_mm"] <= tolerance_mm) & (samples["orientation_error_deg"] <= tolerance_deg)
    return {
        "position_rmse_m": position_mm / 1000,
        "position_rmse_mm": position_mm,
        "orientation_rmse_rad": float(np.radians(orientation_deg)),
        "orientation_rmse_deg": orientation_deg,
        "normalised_error": position_mm / tolerance_mm + orientation_deg / tolerance_deg,
        "within_tolerance_percent": 100 * float(close.mean()),
        "max_position_error_mm": float(samples["position_error_mm"].max()),
        "max_position_error_at_s": float(samples["t_s"][samples["position_error_mm"].argmax()]),
        "max_joint_speed_deg_s": float(samples["max_joint_speed_deg_s"].max()),
        "min_joint_margin": float(samples["min_joint_margin"].min()),
        "limited_cycles": int(samples["limited"].sum()),
        "cycles": cycles,
        "successful_cycles": solved,
        "success_percent": 100 * solved / cycles,
        "failed_cycles": cycles - solved,
        "longest_failure_cycles": int(np.diff(failure_spans(samples)).max(initial=0)),
        "mean_solve_ms": float(samples["solve_ms"].mean()),
        "max_solve_ms": float(samples["solve_max_ms"].max()),
    }
