"""Episodes as other software might write them."""

import functools
import tempfile
from pathlib import Path

import h5py

from experiments.bench_report import write_minimal_episode

POSE, QPOS, TIME = "debug/tcp/final_target_pose", "observations/qpos", "debug/timestamps/control_monotonic_ns"
ACTIVE, VALID, SENT = (f"debug/control/{flag}" for flag in ("teleop_active", "action_valid", "command_sent"))


@functools.cache
def _fields():
    with tempfile.TemporaryDirectory() as folder:
        write_minimal_episode(Path(folder, "episode.hdf5"))
        with h5py.File(Path(folder, "episode.hdf5")) as file:
            return {name: file[name][()] for name in (POSE, QPOS, TIME, ACTIVE, VALID, SENT)}


def fields(samples=None):
    """484 samples of the tomato scenario, of which the first is not valid."""
    return {name: values[:samples].copy() for name, values in _fields().items()}


def save(datasets, attributes=None, path=Path("episode_0.hdf5")):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs.update({"robot": "right_rm75"} if attributes is None else attributes)
    return path
