"""`twin.takes --show`: a take in the 3D view, with its videos and a time slider. It drives no arm."""

import contextlib
import html
import time
from pathlib import Path

from assets.rig_file import load_rig
from twin.episodes import format as fmt
from twin.episodes.learning import Standard
from twin.takes.recording import Recording
from twin.view.messages import Page, Setup
from twin.view.scene import Scene
from twin.view.server import LocalServer


def _block(*lines: str) -> str:
    body = "".join(f"<div>{html.escape(line)}</div>" for line in lines)
    return f'<div style="padding: 0.2em 0.9em 0.6em; font-size: 0.82em; overflow-wrap: anywhere">{body}</div>'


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
        self.server = LocalServer(port)
        closing.callback(self.server.stop)
        setup = Setup(
            Page("take"), episode.backend, recording.rig, dict.fromkeys(episode.arms), world.model, world.data.qpos
        )
        self._scene, gui = Scene(self.server, setup), self.server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, control_width="large")
        gui.main_panel.dock_right()
        gui.set_panel_label(f"Recorded take {fmt.episode_number(episode.path)}")
        self._playing = gui.add_checkbox("Play", True)
        self._slider = gui.add_slider("Frame", 0, self._rows - 1, 1, 0)
        self._status = gui.add_html("")
        gui.add_html(_description(recording))
        self._images = {
            name: gui.add_image(video.frame(0), label=name, format="jpeg") for name, video in self._videos.items()
        }
        self._shown = -1

    def _show(self, row: int) -> None:
        self._shown, cycle = row, self._recording.cycle(row)
        with self.server.atomic():
            self._scene.show(cycle)
            arms = ", ".join(
                f"{name} {'engaged' if it.state.output_on else 'not engaged'}" for name, it in cycle.arms.items()
            )
            self._status.content = _block(f"{cycle.t_s:.2f} of {self._rows / fmt.FPS:.2f} s: {arms}")
            for name, video in self._videos.items():
                self._images[name].image = video.frame(row)

    def play(self) -> None:
        """Over and over, at the take's own pace, while a page is open."""
        position, last_s = 0.0, time.monotonic()
        while True:
            time.sleep(max(0.002, last_s + 1 / fmt.FPS - time.monotonic()))
            elapsed_s = time.monotonic() - last_s
            last_s += elapsed_s
            if int(self._slider.value) != int(position):  # The user moved it.
                position = float(self._slider.value % self._rows)
            elif self._playing.value and self.server.get_clients():
                position = (position + elapsed_s * fmt.FPS) % self._rows
                self._slider.value = int(position)  # type: ignore[misc]
            if int(position) != self._shown:
                self._show(int(position))


def show(path: Path, rig: str | None, task: str | None, port: int) -> None:
    Page("take", port).check()
    recording = Recording(path, load_rig(rig), task)
    with contextlib.ExitStack() as closing, contextlib.suppress(KeyboardInterrupt):
        player = Player(recording, port, closing)
        print(f"Playing {path} at http://127.0.0.1:{player.server.get_port()} until Ctrl-C", flush=True)
        player.play()
