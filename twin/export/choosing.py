"""From folders of takes to the samples of a dataset. All that is left out or cut is named on the way."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from assets.joint_order import joint_indices
from twin.episodes import format as fmt
from twin.episodes.learning import Rows, actions, stretches, working_rows
from twin.episodes.recorded import Episode, alike, episodes_in, list_episodes, read_episode
from twin.export.manifest import Manifest, fingerprint
from twin.export.options import ExportOptions
from twin.export.sample import Sample
from twin.record.folder import interrupted_takes, recovery_hint

log = logging.getLogger("twin")
# LeRobot reads timestamps as float32. Past 1,024 s those are too coarse for its own tolerance of 0.1 ms.
MAX_LEROBOT_FRAMES = 1024 * fmt.FPS - fmt.KEY_FRAME_EVERY
CLOSING_SHARE = 0.9  # Of the stroke. A narrower command is a close.


def find_takes(options: ExportOptions) -> list[Path]:
    paths = []
    for folder in {folder.resolve(): folder for folder in options.folders}.values():
        if takes := interrupted_takes(folder):
            log.warning("Left out %d interrupted take(s). To include them, %s", len(takes), recovery_hint(folder))
        for path in episodes_in(folder / fmt.DISCARDED):
            log.warning("Left out %s: it was discarded (twin takes --restore brings it back)", path)
        paths += list_episodes(folder)
    return paths


def read_if_wanted(path: Path, options: ExportOptions, dataset: Manifest) -> Episode | None:
    episode = read_episode(path)
    objection = options.standard.objection(episode.facts)
    if dataset.takes and fingerprint(path) in dataset.takes:
        if objection:
            log.warning("%s is in the dataset already, but %s. To drop it, export to a new --out", path, objection)
        else:
            log.info("Skipped %s: it is in the dataset already", path)
        return None
    if objection:
        log.warning("Left out %s: %s", path, objection)
        return None
    if late := episode.facts.late_frames:
        log.warning("%s: %d of %d images are late", path, late, len(episode.states))
    if not (episode.task or options.prompt):
        log.warning("%s has no task text; --prompt supplies it", path)
    return replace(episode, task=episode.task or options.prompt)


def _refuse_mixed_setups(episodes: list[Episode], options: ExportOptions, dataset: Manifest) -> None:
    first = options.out if dataset.setup else episodes[0].path
    dataset.setup = dataset.setup or episodes[0].setup
    for episode in episodes:
        for kind, own in episode.setup.items():
            if own != dataset.setup[kind] and kind not in (options.allow or ()):
                raise InputError(
                    f"{episode.path}: {kind}: {own} differs from {dataset.setup[kind]} in {first}; "
                    f"export each setup by itself, or give --allow {kind}"
                )


def _refuse_undriven_closes(episodes: list[Episode]) -> None:
    for episode in episodes:
        for gripper in episode.grippers:
            commanded_m = episode.commands[:, episode.names.index(gripper.column)]
            if not gripper.driven and commanded_m.min() < CLOSING_SHARE * gripper.stroke_m:
                raise InputError(
                    f"{episode.path}: {gripper.column}: a close was commanded, but the tool had no gripper driver and "
                    "never moved; set the driver in the rig and record again, or give --allow no-gripper"
                )


def _in_joint_order(episodes: list[Episode], words: tuple[str, ...]) -> list[Episode]:
    order = [
        int(word) if re.fullmatch(r"\d{1,9}", word) else word for word in re.findall(r"[^\s,\[\]]+", " ".join(words))
    ]
    first, names = episodes[0], list[str]()
    for arm, gripper in zip(first.arms, first.grippers, strict=True):
        columns = first.names[len(names) : first.names.index(gripper.column)]
        joints = [name.removeprefix(f"{arm}_") if len(first.arms) > 1 else name for name in columns]
        names += [*(columns[index] for index in joint_indices(order, joints, "--joint-order")), gripper.column]
    return [episode.in_order(names) for episode in episodes]


def of_one_kind(episodes: list[Episode], options: ExportOptions, dataset: Manifest) -> list[Episode]:
    """With their columns in the dataset's order. Refuses what does not belong in one dataset."""
    episodes = alike(episodes, same_image_size=True)
    if options.joint_order:
        episodes = _in_joint_order(episodes, options.joint_order)
    first = episodes[0]
    shapes = {name: video.shape for name, video in first.cameras.items()}
    dataset.require({"arm": first.labels, "cameras": shapes, "--joint-order": first.names}, options.out)
    _refuse_mixed_setups(episodes, options, dataset)
    if "no-gripper" not in (options.allow or ()):
        _refuse_undriven_closes(episodes)
    return episodes


def _kept_rows(episode: Episode, options: ExportOptions) -> Rows:
    engaged = episode.facts.engaged
    working = working_rows(engaged)
    kept = np.full(len(engaged), options.keep_idle)
    kept[working] = engaged[working] | (not options.cut_pauses)
    if pauses := stretches(~engaged[working]):
        told = f"{len(pauses)} pause(s) of {sum(map(len, pauses)) / fmt.FPS:.1f} s in all"
        log.info("%s: %s", episode.path, f"cut {told}" if options.cut_pauses else f"kept {told} (see --cut-pauses)")
    # A video that is not re-encoded can only begin at a key frame.
    for stretch in stretches(kept) if episode.cameras and options.format != "act" else ():
        kept[stretch.start - stretch.start % fmt.KEY_FRAME_EVERY] = True
    if idle := int((~kept).sum() - (~kept[working]).sum()):
        log.info("%s: cut %.1f s of idle time at its ends", episode.path, idle / fmt.FPS)
    return np.flatnonzero(kept)


def _parts(rows: Rows, longest: int) -> list[slice]:
    """Of about equal length, each from a key frame on."""
    count = math.ceil(len(rows) / longest)
    starts = [len(rows) * part // count for part in range(count)]
    starts[1:] = [start - int(rows[start]) % fmt.KEY_FRAME_EVERY for start in starts[1:]]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def samples_of(episode: Episode, options: ExportOptions) -> Iterator[Sample]:
    rows = _kept_rows(episode, options)
    states = episode.states[rows].astype(np.float32)
    wanted = actions(episode, rows, options.action, options.look_ahead_frames).astype(np.float32)
    parts = _parts(rows, len(rows) if options.format == "act" else MAX_LEROBOT_FRAMES)
    if len(parts) > 1:
        log.info("%s: split into %d episodes, as LeRobot's timestamps fail past 1,024 s", episode.path, len(parts))
    for part in parts:
        yield Sample(episode, rows[part], states[part], wanted[part])
