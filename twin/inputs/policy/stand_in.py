"""Answers a policy's requests from a folder of recorded episodes."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.rig import Rig
from hw.openpi import Message
from twin.episodes.learning import Standard, actions, working_rows
from twin.episodes.recorded import GRIPPER_NAME, Episode, alike, column_names, list_episodes, read_episode
from twin.inputs.policy.messages import Messages, fit_square
from twin.inputs.policy.nearest import SIZE_PX, NearestNeighbours, colour_blobs

_log = logging.getLogger("twin")


def _demonstrations(folder: Path) -> list[Episode]:
    episodes = []
    for episode in map(read_episode, list_episodes(folder)):
        if objection := Standard().objection(episode.facts):
            _log.warning("Left out %s: %s", episode.path.name, objection.why)
        else:
            episodes.append(episode)
    if not episodes:
        raise InputError(f"{folder}: every episode was left out; record some that succeed")
    return alike(episodes, same_image_size=False)


class StandIn:
    """A prompt that is some episodes' task text draws on those alone. Any other draws on all."""

    def __init__(self, folder: Path, rig: Rig, horizon: int) -> None:
        episodes, self._settings = _demonstrations(folder), rig.policy
        first, self.episode_count = episodes[0], len(episodes)
        joints = {arm: rig.arm(arm).robot.joints for arm in first.arms}
        names = column_names(joints)
        if sorted(first.names) != sorted(names):
            raise InputError(f"{first.path}: joint_names: are not {names}; give the --rig that recorded it")
        self._cameras = [name for name in rig.policy.image_keys if name in first.cameras]
        if not self._cameras:
            _log.warning("These episodes have none of the policy's cameras, so it goes by the arm's state alone")
        episodes = [episode.in_order(names) for episode in episodes]
        self._messages = Messages(rig, [rig.arm(arm) for arm in joints])
        self.metadata = {"policy": "nearest-neighbour", "joint_names": self._messages.joint_names}

        console = Console(stderr=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # Decoding releases the interpreter's lock.
            read = pool.map(self._features, episodes)
            features = list(track(read, "Reading episodes", len(episodes), console=console, transient=True))
        wanted = [actions(it, working_rows(it.facts.engaged), "state", rig.policy.look_ahead_frames) for it in episodes]
        widths = [name.endswith(GRIPPER_NAME) for name in names]

        def index(chosen: Sequence[int]) -> NearestNeighbours:
            return NearestNeighbours(widths, [features[i] for i in chosen], [wanted[i] for i in chosen], horizon)

        tasks: dict[str, list[int]] = {}
        for number, episode in enumerate(episodes):
            tasks.setdefault(episode.task, []).append(number)
        self._by_task = {task: index(chosen) for task, chosen in tasks.items()}
        self._all = index(range(len(episodes)))

    def _features(self, episode: Episode) -> Array:
        columns, square_px = [episode.states], self._settings.image_size_px
        for camera in self._cameras:
            frames = episode.frames(camera, None if square_px else SIZE_PX)
            columns.append(np.array([colour_blobs(fit_square(rgb, square_px) if square_px else rgb) for rgb in frames]))
        return np.hstack(columns)[working_rows(episode.facts.engaged)]

    def infer(self, request: Message) -> Message:
        state, images, prompt = self._messages.read_request(request, self._cameras)
        features = np.concatenate([state, *map(colour_blobs, images.values())])
        return self._messages.reply(self._by_task.get(prompt, self._all).chunk(features))
