"""A policy's view of the rig: its keys, its image layout and its order of joints."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from assets.base.errors import InputError
from assets.base.schema import Array
from assets.joint_order import policy_columns
from assets.rig import ArmConfig, Rig
from hw.openpi import Message, PolicyError
from twin.inputs.policy.units import Units

Rgb = NDArray[np.uint8]
MAX_ROWS = 1000
MAX_VALUE = 1000.0  # No joint is at so many radians, and sums of such values stay finite.


def fit_square(rgb: Rgb, size_px: int) -> Rgb:
    """Scale without distortion and pad with black, as openpi does in training."""
    height, width = (int(side / (max(rgb.shape[:2]) / size_px)) for side in rgb.shape[:2])
    top, left = (size_px - height) // 2, (size_px - width) // 2
    square = np.zeros((size_px, size_px, 3), np.uint8)
    scaled = Image.fromarray(rgb).resize((width, height), Image.Resampling.BILINEAR)
    square[top : top + height, left : left + width] = np.asarray(scaled)
    return square


def _get(message: Message, key: Sequence[str]) -> Any:
    value: Any = message
    for part in key:
        if not isinstance(value, Mapping) or part not in value:
            raise PolicyError(f"the message has no {' > '.join(key)!r}; its keys are {list(message)!r:.200}")
        value = value[part]
    return value


def _numbers(value: Any, what: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise PolicyError(f"{what} is misshapen: its rows differ in length") from error
    if array.dtype.kind not in "fiu":
        raise PolicyError(f"{what} is misshapen: it holds no numbers")
    if not (np.abs(array.astype(float)) < MAX_VALUE).all():
        raise PolicyError(f"{what} has values that are not finite, or not radians and metres")
    return array.astype(float)


class Messages:
    """Builds and reads both ends' messages. Our side of a state is each arm's joints in order, then its width."""

    def __init__(self, rig: Rig, arms: Sequence[ArmConfig]) -> None:
        self._settings = settings = rig.policy
        self._order, self._units = policy_columns(rig, arms), Units(settings, arms)
        names = [name for arm in arms for name in (*arm.robot.joints, "")]
        self.joint_names = [names[column] for column in self._order if names[column]]  # In the policy's order.
        keys = [settings.state_key, settings.prompt_key, *settings.image_keys.values()]
        for key in keys:
            if sum(other[: len(key)] == key for other in keys) > 1:
                raise InputError(f"{rig.source}: policy: the key '{key[-1]}' is used twice; give each value its own")

    def request(self, state: Array, images: Mapping[str, Rgb], prompt: str) -> Message:
        settings = self._settings
        values: dict[tuple[str, ...], Any] = {
            settings.state_key: self._units.theirs(state)[self._order].astype(np.float32),
            settings.prompt_key: prompt,
        }
        for camera, key in settings.image_keys.items():
            rgb = fit_square(images[camera], settings.image_size_px) if settings.image_size_px else images[camera]
            values[key] = rgb.transpose(2, 0, 1) if settings.image_layout == "chw" else rgb
        request: dict[str, Any] = {}
        for (*folders, name), value in values.items():
            level = request
            for folder in folders:
                level = level.setdefault(folder, {})
            level[name] = value
        return request

    def read_request(self, request: Message, cameras: Sequence[str]) -> tuple[Array, dict[str, Rgb], str]:
        settings = self._settings
        state = _numbers(_get(request, settings.state_key), "the state")
        if state.shape != (len(self._order),):
            raise PolicyError(f"the state has shape {state.shape}; send {len(self._order)} values")
        images = {}
        for camera in cameras:
            rgb = _get(request, settings.image_keys[camera])
            usable = isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.ndim == 3 and rgb.size
            if not usable or rgb.shape[settings.image_layout.index("c")] != 3:
                raise PolicyError(f"the image of {camera} must be uint8 RGB, laid out as {settings.image_layout}")
            images[camera] = rgb.transpose(1, 2, 0) if settings.image_layout == "chw" else rgb
        prompt = _get(request, settings.prompt_key) if settings.prompt_key[0] in request else ""
        return self._units.ours(state[np.argsort(self._order)]), images, str(prompt)

    def reply(self, rows: Array) -> Message:
        return {self._settings.actions_key: self._units.theirs(rows)[:, self._order].astype(np.float32)}

    def read_reply(self, reply: Message) -> Array:
        settings = self._settings
        rows = _numbers(_get(reply, [settings.actions_key]), "the chunk")
        fewest = settings.chase_row + 1 if settings.mode == "chase" else 1
        if rows.ndim != 2 or rows.shape[1] != len(self._order) or not fewest <= len(rows) <= MAX_ROWS:
            raise PolicyError(
                f"the chunk is misshapen: {rows.shape} is not {fewest} to {MAX_ROWS} rows of {len(self._order)} values"
            )
        rows = rows[:, np.argsort(self._order)]
        self._units.check(rows)
        return self._units.ours(rows)
