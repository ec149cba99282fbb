"""The same frames through our recorder and export, and through LeRobot's own writer."""

import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

from assets.base.errors import RunError
from assets.rig import Rig
from twin.cameras.ring import Ring
from twin.control.cycle import ArmCycle, Cycle, State
from twin.control.events import Event
from twin.episodes import format as fmt
from twin.episodes.recorded import list_episodes
from twin.export.command import export
from twin.export.options import ExportOptions
from twin.record.recorder import Recorder
from twin.record.rows import Origin, make_header


def time_ours(act: Path, scratch: Path, rig: Rig) -> float:
    """From an ACT folder's first frame to a v3.0 dataset. Unlike LeRobot's time, it includes starting processes."""
    arms, pose = rig.select("right"), np.array(rig.arm("right").mount)
    header = make_header(rig, arms, list(rig.cameras), Origin("scripted", "sim", "pick"))
    rings = {name: Ring.create(camera.shape) for name, camera in rig.cameras.items()}
    started_s, index = time.perf_counter(), 0
    recorder = Recorder(scratch / "takes", header, arms, rings, dt_s=1 / fmt.FPS, wall_clock=False, operated=True)
    for path in list_episodes(act):
        with h5py.File(path) as file:
            images = {name: file[f"observations/images/{name}"] for name in rings}
            for row, state in enumerate(file[fmt.QPOS][:]):
                index += 1
                for name, ring in rings.items():
                    ring.put(images[name][row], index / fmt.FPS)
                arm = {"right": ArmCycle(State.ACTIVE, state[:-1], state[-1], pose)}
                toggles = (Event.TOGGLE_TAKE,) * (row == 0) * (1 + recorder.recording)
                recorder.observe(Cycle(index, index / fmt.FPS, index / fmt.FPS, arm, toggles))
    recorder.close()
    export(ExportOptions((scratch / "takes",), scratch / "ours"))
    return time.perf_counter() - started_s


def time_lerobot(act: Path, scratch: Path, python: Path, mode: str) -> float:
    script = Path(__file__).with_name("lerobot_writer.py")
    done = subprocess.run(
        [python, "-P", script, act, scratch / mode, mode], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RunError(f"LeRobot's writer failed: {done.stderr[-500:]}")
    return float(done.stdout.split()[-1])
