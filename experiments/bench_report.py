"""Times the whole IK report on a 16 s episode, on a longer one, and on one that is full of images."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from assets.base.errors import check_range
from assets.rig_file import load_rig
from experiments.ik_comparison import methods
from experiments.ik_comparison.replay import replay
from experiments.ik_comparison.trial import RATE_HZ, load_trial
from experiments.measuring import report, timed
from twin.shell.cli import command

SAMPLES = 484
BUDGET_S = 30.0
TIME_NOISE, MEMORY_NOISE = 1.25, 1.05
_IMAGE = (480, 640, 3)
_LAG_CYCLES = 6


@dataclass(frozen=True)
class BenchOptions:
    """Time the IK report through its command. Exits with 1 on a miss."""

    scale: int = 10
    """How many times as long the long episode is."""
    image_gb: float = 2.0
    """The size of the images, which are written to the temporary folder."""


def write_minimal_episode(path: Path, samples: int = SAMPLES) -> None:
    """The tomato scenario, repeated as needed, as other software might save it: float32, on a jittery clock."""
    trial = load_trial("tomato_pick", load_rig("default"), "right")
    joints_rad = replay(trial, methods.qp(trial)).joints_rad
    cycles = 3 * np.arange(samples) % len(trial.poses)
    times_s = 3 * np.arange(samples) / RATE_HZ + np.random.default_rng(0).uniform(0, 0.002, samples)
    with h5py.File(path, "w") as file:
        file.attrs["robot"] = "right_rm75"
        lagging_rad = joints_rad[np.maximum(cycles - _LAG_CYCLES, 0)]
        file["observations/qpos"] = np.column_stack([lagging_rad, np.ones(samples)]).astype(np.float32)
        file["debug/tcp/final_target_pose"] = trial.poses[cycles].astype(np.float32)
        file["debug/timestamps/control_monotonic_ns"] = (times_s * 1e9).astype(np.int64) + 10**15
        for flag in ("teleop_active", "action_valid", "command_sent"):
            file[f"debug/control/{flag}"] = (np.arange(samples) > 0).astype(np.uint8)


def _add_images(path: Path, gigabytes: float) -> None:
    image = np.random.default_rng(0).integers(0, 256, _IMAGE, np.uint8)
    with h5py.File(path, "a") as file:
        for camera in range(int(np.ceil(gigabytes * 1e9 / (SAMPLES * image.size)))):
            images = file.create_dataset(f"observations/images/{camera}", (SAMPLES, *_IMAGE), "u1", chunks=(1, *_IMAGE))
            for frame in range(SAMPLES):
                images[frame] = image


def _report(path: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    seconds, megabytes, _ = timed("experiments.ik_comparison", path, "--rig", "default", "--out", path.with_suffix(""))
    print(
        f"{path.stem:7}{path.stat().st_size / 1e6:8.1f} MB file{seconds:8.1f} s{megabytes:6.0f} MB of memory",
        flush=True,
    )
    return seconds, megabytes


def run(options: BenchOptions) -> int:
    check_range("--scale", options.scale, 2, 100)
    check_range("--image-gb", options.image_gb, 0.1, 100)
    with tempfile.TemporaryDirectory() as folder:
        plain, long, images = (Path(folder, f"{name}.hdf5") for name in ("plain", "long", "images"))
        write_minimal_episode(plain)
        write_minimal_episode(long, options.scale * SAMPLES)
        write_minimal_episode(images)
        _add_images(images, options.image_gb)
        (plain_s, plain_mb), (images_s, images_mb), (long_s, _) = map(_report, (plain, images, long))
    checks = {
        f"16 s in under {BUDGET_S:g} s": plain_s < BUDGET_S,
        f"{options.scale} times as long costs at most {options.scale} times that": long_s <= options.scale * plain_s,
        "images add no time": images_s <= TIME_NOISE * plain_s,
        "images add no memory": images_mb <= MEMORY_NOISE * plain_mb,
    }
    met = [report(passed, check) for check, passed in checks.items()]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(command(BenchOptions, run, "python -m experiments.bench_report"))
