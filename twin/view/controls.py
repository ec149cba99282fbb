"""The view's buttons, and the keys of the terminal in the page."""

from collections.abc import Callable
from typing import Any

import viser

from twin.control.briefing import Briefing
from twin.control.events import Event
from twin.view.messages import Keys, Page

_NAMED_KEYS = {" ": "space", "\n": "enter", "\t": "tab", "\x1b": "escape"}
_JOG_KEYS = {key.upper(): key for key in "ikjluoyrtgfhvc"} | {
    "tab": "\t",
    "arrowup": "i",
    "arrowdown": "k",
    "arrowleft": "j",
    "arrowright": "l",
    "pageup": "u",
    "pagedown": "o",
}
# viser also flies the camera with D and the arrows, and has no setting for that. It listens one level further up.
_KEEP_CAMERA = (
    '<img hidden src="data:," onerror="document.documentElement.addEventListener(\'keydown\', '
    "(event) => /^(KeyD|Arrow.*)$/.test(event.code) && !event.target.closest('input, [role=slider]') "
    '&& event.stopPropagation())">'
)


class Controls:
    def __init__(self, gui: viser.GuiApi, page: Page, send: Callable[[Event | Keys], None]) -> None:
        self._gui, self._send = gui, send
        self._while_running = [self._add("Stop", "x", color="red", icon=viser.Icon.HAND_STOP)]
        self._bind("Stop", "escape", Event.STOP)
        for shown, label, key, icon in (
            (page.takes, "Start or end a take", " ", viser.Icon.PLAYER_RECORD),
            (page.takes, "Discard the take", "d", viser.Icon.TRASH),
            (page.takes, "Mark good", "1", viser.Icon.THUMB_UP),
            (page.takes, "Mark failed", "2", viser.Icon.THUMB_DOWN),
            (page.policy, "Hand over to the policy", "p", viser.Icon.ROBOT),
            (page.operated, "Go home", "0", viser.Icon.HOME),
            (page.operated, "Confirm", "\n", viser.Icon.CHECK),
        ):
            if shown:
                self._while_running.append(self._add(label, key, color=None if key == " " else "gray", icon=icon))
            else:  # The run answers that it can do nothing.
                self._bind(label, _NAMED_KEYS.get(key, key.upper()), Keys(key))
        for hotkey, key in _JOG_KEYS.items() if page.input == "keyboard" else ():
            self._bind(f"Jog key {hotkey}", hotkey, Keys(key))
        self._replay = gui.add_button("Play again (Enter)", visible=False, icon=viser.Icon.REPEAT)
        self._replay.on_click(self._sender(Keys("\n")))
        gui.add_html(_KEEP_CAMERA)

    def _sender(self, message: Event | Keys) -> Callable[[object], Any]:
        async def send(_: object) -> None:  # viser keeps coroutines in the order of the clicks.
            self._send(message)

        return send

    def _bind(self, label: str, hotkey: Any, message: Event | Keys) -> None:
        self._gui.add_command(label, hotkey=hotkey).on_trigger(self._sender(message))

    def _add(self, label: str, key: str, **looks: Any) -> viser.GuiButtonHandle:
        hotkey, message = _NAMED_KEYS.get(key, key.upper()), Event.STOP if key == "x" else Keys(key)
        button = self._gui.add_button(f"{label} ({hotkey.capitalize()})", **looks)
        button.on_click(self._sender(message))
        self._bind(label, hotkey, message)
        return button

    def show(self, briefing: Briefing) -> None:
        for button in self._while_running:
            button.disabled = briefing.ended
        self._replay.visible = briefing.can_replay
