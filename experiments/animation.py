"""`python -m experiments.animation`: the README's moving picture of the scripted `harvest`."""

import contextlib
import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from assets.base.errors import RunError
from assets.rig_file import load_rig
from envs.arms import Arms
from envs.sim.photographer import Photographer
from twin.control.loop import Loop
from twin.inputs.picker import Picker
from twin.inputs.setup import InputSetup
from twin.shell.cli import command
from twin.solvers.table import make_solvers

CAMERA = {"mount": "world", "position_m": [1.15, -0.2, 1.55], "look_at_m": [0.3, 0, 1.25], "fovy_deg": 50}
SIZE_PX = 560, 316
FRAME_MS = 100


@dataclass(frozen=True)
class Options:
    """Play the task's script on the torso rig, and save it as a GIF."""

    out: Path = Path("docs/images/harvest.gif")
    """The file."""


def film(options: Options) -> int:
    twice_as_large = {"width": 2 * SIZE_PX[0], "height": 2 * SIZE_PX[1]}  # Scaling down smooths the edges.
    rig = load_rig("torso", {"cameras": {"cam_high": CAMERA | twice_as_large}})
    arms = Arms(arm="both", rig=rig, task="harvest")
    arms.reset(rng=np.random.default_rng(0))
    assert arms.world and arms.world.task
    picker = Picker(InputSetup(arms.rig, arms.configs, script=arms.world.task.script))
    cycles, step = Loop(arms, make_solvers(arms)).run(picker), round(FRAME_MS / 1000 * rig.rate_hz)
    with contextlib.closing(Photographer(arms.world, rig, "right")) as photographer:
        frames = [
            Image.fromarray(photographer.pictures(["cam_high"])["cam_high"]).reduce(2)
            for _ in itertools.islice(cycles, 0, None, step)
        ]
    if not arms.world.task.success:
        raise RunError("the script failed its task")
    # With one palette and no dithering, only what moves is stored again.
    palette = Image.fromarray(np.vstack([np.asarray(each) for each in frames[::10]])).quantize(
        128, Image.Quantize.MAXCOVERAGE, kmeans=2
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(options.out, save_all=True, append_images=rest, duration=FRAME_MS, loop=0)
    return 0


if __name__ == "__main__":
    sys.exit(command(Options, film, "python -m experiments.animation"))
