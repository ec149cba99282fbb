"""The bundled inputs by name. One that needs an optional library imports it only when it is chosen."""

from collections.abc import Callable

from twin.control.cycle import Input
from twin.inputs.gizmo import GizmoInput
from twin.inputs.hand.xr import open_pico
from twin.inputs.keyboard import open_keyboard
from twin.inputs.picker import Picker
from twin.inputs.setup import InputSetup

InputChoice = str | Input | Callable[..., Input]


def _webxr(setup: InputSetup) -> Input:
    from twin.inputs.hand.webxr import WebXrInput

    return WebXrInput(setup)


def _remote(setup: InputSetup) -> Input:
    from twin.inputs.remote.served import RemoteInput

    return RemoteInput(setup)


def _gello(setup: InputSetup) -> Input:
    from twin.inputs.gello.input import GelloInput

    return GelloInput(setup)


def _policy(setup: InputSetup) -> Input:
    from twin.inputs.policy.input import open_policy

    return open_policy(setup)


INPUTS: dict[str, Callable[[InputSetup], Input]] = {
    "xr": open_pico,
    "webxr": _webxr,
    "remote": _remote,
    "keyboard": open_keyboard,
    "gello": _gello,
    "policy": _policy,
    "gizmo": GizmoInput,
    "picker": Picker,
}
