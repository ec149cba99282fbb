"""`python -m twin.render`: simulated takes again, with other cameras or another look. The motion stays as it is."""

import contextlib
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from rich.console import Console
from rich.progress import track

from assets.base.errors import InputError, RunError, check_range
from assets.rig import Rig
from assets.rig_file import load_rig
from envs.sim.photographer import Photographer
from twin.batch.stored import StoredTake
from twin.episodes import format as fmt
from twin.episodes.notes import notes_path
from twin.episodes.recorded import episodes_in, file_crc, list_episodes
from twin.record.folder import EPISODE, publish
from twin.record.rows import capture_field, describe_rig
from twin.shell.arguments import Positional
from twin.shell.cli import command, output_folder


@dataclass(frozen=True)
class Options:
    """Copy simulated takes, with new videos made from their stored states."""

    folder: Positional[Path]
    """The takes."""
    out: Path
    """A folder that holds no episodes yet."""
    rig: str | None = None
    """The rig that recorded them, with the new cameras and look. Unset: rig.yaml here, or else the default rig."""
    task: str | None = None
    """A task with the same objects, whose `vary` changes the look. Unset: that of each take."""
    look_seed: int | None = None
    """Draws other looks from that. Unset: each take has the look of its own seed."""


def _film(take: StoredTake, photographer: Photographer, rig: Rig, copy: Path) -> None:
    from twin.episodes.video import VideoWriter

    shapes = {name: rig.cameras[name].shape for name in photographer.cameras}
    with contextlib.ExitStack() as closing:
        videos = {
            name: closing.enter_context(contextlib.closing(VideoWriter(fmt.video_path(copy, name), shape)))
            for name, shape in shapes.items()
        }
        for qpos in take.states:
            for name, rgb in photographer.pictures(shapes, qpos).items():
                videos[name].write(rgb)
    with h5py.File(copy, "r+") as file:
        file.pop(fmt.CAMERAS, None)
        for name, shape in shapes.items():
            file[capture_field(name)] = file[fmt.arm_group(take.episode.arms, take.episode.arms[0]) + fmt.TIME_NS][:]
            crc = file_crc(fmt.video_path(copy, name))
            counts = {fmt.SHAPE: shape, fmt.LATE_FRAMES: 0, fmt.DROPPED_FRAMES: 0, fmt.VIDEO_CRC: crc}
            file[fmt.CAMERAS][name].attrs.update(counts)
        seen = {key: value for key, value in json.loads(describe_rig(rig)).items() if key in ("cameras", "look")}
        file.attrs[fmt.RIG] = json.dumps(take.episode.rig | seen)


def _copy(path: Path, take: StoredTake, photographer: Photographer, rig: Rig, out: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=out) as draft:
            copy = Path(shutil.copyfile(path, Path(draft) / EPISODE))
            if notes_path(path).exists():
                shutil.copyfile(notes_path(path), notes_path(copy))
            _film(take, photographer, rig, copy)
            publish(copy.parent, discarded=False)
    except OSError as error:
        raise RunError(f"cannot write to {out}: {error.strerror or error}") from error


def render(options: Options) -> int:
    check_range("--look-seed", options.look_seed or 0, 0)
    rig, paths, take = load_rig(options.rig), list_episodes(options.folder), None
    if not any(camera.enabled for camera in rig.cameras.values()):
        raise InputError(f"{rig.source}: cameras: none is enabled; add one")
    if episodes_in(options.out):
        raise InputError(f"{options.out}: --out: holds episodes already; name a new folder")
    for path in paths:  # So that a bad one costs no rendering.
        take = StoredTake(path, rig, options.task, take)
    out, console = output_folder(options.out), Console(stderr=True)
    with contextlib.ExitStack() as closing:
        filmed = None
        for number, path in enumerate(track(paths, "Rendering", console=console, disable=not console.is_terminal)):
            take = StoredTake(path, rig, options.task, take)
            seed = take.scene.seed if take.scene else 0
            looks = np.random.default_rng(seed if options.look_seed is None else [options.look_seed, number, 1])
            take.world.reset({}, looks)
            if take.world is not filmed:  # Opening OpenGL takes longer than a short take's pictures.
                closing.close()
                filmed, photographer = take.world, Photographer(take.world, rig, take.episode.arms[-1])
                closing.callback(photographer.close)
            _copy(path, take, photographer, rig, out)
    print(f"Rendered {len(paths)} episode(s) into {out}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, render, "twin render", argv)


if __name__ == "__main__":
    sys.exit(main())
