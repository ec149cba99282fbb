"""`twin.takes --show`: a take in the 3D view, with its videos and a time slider. It drives no arm."""

import contextlib
import html
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import viser

from assets.rig_file import load_rig
from twin.episodes import format as fmt
from twin.episodes.learning import Standard
from twin.takes.recording import Recording
from twin.view.messages import Page, Setup
from twin.view.panel import text_block
from twin.view.scene import Scene
from twin.view.server import LocalServer

PANEL_EVERY_FRAMES = 6  # Text and slider cost a browser more than the scene does.


def _block(*lines: str) -> str:
    return text_block(map(html.escape, lines))


def _description(recording: Recording) -> str:
    episode = recording.episode
    take, objection = episode.facts, Standard().objection(episode.facts)
    verdict = f"Exports leave it out: {objection.why}" if objection else "Exports include it"
    return _block(
        f"Task: {take.task or 'no text'}",
        f"Source: {episode.source}, on {episode.setup['backends']}",
        f"Ended by: {(take.end_reason or 'not recorded').replace('_', ' ')}. Mark: {take.mark or 'none'}",
        "It is discarded" if episode.path.parent.name == fmt.DISCARDED else verdict,
    )


class Player:
    def __init__(self, recording: Recording, port: int, closing: contextlib.ExitStack) -> None:
        episode, world = recording.episode, recording.world
        self._recording, self._rows, self._videos = recording, len(episode.states), {}
        for name, video in episode.cameras.items():
            from twin.episodes.video import VideoSeeker

            episode.check_video(name)
            self._videos[name] = closing.enter_context(contextlib.closing(VideoSeeker(video.path)))
        closing.enter_context(contextlib.redirect_stdout(None))  # viser prints a banner of its own.
        self.server = LocalServer(port)
        closing.callback(self.server.stop)
        setup = Setup(
            Page("take"), episode.backend, recording.rig, dict.fromkeys(episode.arms), world.model, world.data.qpos
        )
        self._scene, gui = Scene(self.server, setup), self.server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, control_width="large")
        gui.main_panel.dock_right()
        gui.set_panel_label(f"Recorded take {fmt.episode_number(episode.path)}")
        self._playing = gui.add_checkbox("Play", False)  # A page takes seconds to load, and would miss the start.
        self._slider = gui.add_slider("Frame", 0, self._rows - 1, 1, 0)
        self._status = gui.add_html("")
        gui.add_html(_description(recording))
        self._images = {
            name: gui.add_image(video.frame(0), label=name, format="jpeg") for name, video in self._videos.items()
        }
        self._asked_rows = SimpleQueue[int]()

        @self._slider.on_update
        async def _(event: viser.GuiEvent[Any]) -> None:
            if event.client:  # Otherwise we moved it ourselves.
                self._asked_rows.put(int(event.target.value) % self._rows)

    def _draw(self, row: int) -> None:
        with self.server.atomic():
            self._scene.show(self._recording.cycle(row))
            for name, video in self._videos.items():
                self._images[name].image = video.frame(row)

    def _tell(self, row: int) -> None:
        arms = self._recording.cycle(row).arms
        states = ", ".join(f"{name} {'engaged' if it.state.output_on else 'not engaged'}" for name, it in arms.items())
        self._status.content = _block(f"{row / fmt.FPS:.2f} of {self._rows / fmt.FPS:.2f} s: {states}")
        self._slider.value = row  # type: ignore[misc]

    def play(self) -> None:
        """Over and over, at the take's own pace, while a page is open."""
        position, last_s = 0.0, time.monotonic()
        drawn = told = -1
        while True:
            time.sleep(max(0.002, last_s + 1 / fmt.FPS - time.monotonic()))
            elapsed_s = time.monotonic() - last_s
            last_s += elapsed_s
            if playing := self._playing.value and bool(self.server.get_clients()):
                position = (position + elapsed_s * fmt.FPS) % self._rows
            while not self._asked_rows.empty():
                position = self._asked_rows.get()
            row = int(position)
            if row != drawn:
                self._draw(drawn := row)
            if told < 0 or abs(row - told) >= (PANEL_EVERY_FRAMES if playing else 1):
                self._tell(told := row)


def show(path: Path, rig: str | None, task: str | None, port: int) -> None:
    Page("take", port).check()
    stdout, recording = sys.stdout, Recording(path, load_rig(rig), task)
    with contextlib.ExitStack() as closing, contextlib.suppress(KeyboardInterrupt):
        player = Player(recording, port, closing)
        print(f"Showing {path} at http://127.0.0.1:{player.server.get_port()} until Ctrl-C", file=stdout, flush=True)
        player.play()
