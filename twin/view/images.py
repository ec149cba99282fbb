"""The cameras' latest images in the view's panel."""

import math
from collections.abc import Mapping

import numpy as np
import viser

from twin.cameras.ring import EMPTY, Ring

MAX_WIDTH = 400  # About that of the panel.


class Images:
    def __init__(self, gui: viser.GuiApi, rings: Mapping[str, Ring]) -> None:
        self._rings, self._shown_s = rings, dict.fromkeys(rings, EMPTY)
        if rings:
            with gui.add_folder("Cameras"):
                blank = np.zeros((1, 8, 3), np.uint8)
                self._images = {name: gui.add_image(blank, label=name, format="jpeg") for name in rings}

    def refresh(self) -> None:
        for name, ring in self._rings.items():
            if (newest_s := ring.newest_s()) not in (self._shown_s[name], EMPTY):
                step = math.ceil(ring.shape[1] / MAX_WIDTH)
                self._images[name].image, self._shown_s[name] = ring.nearest(newest_s).rgb[::step, ::step], newest_s
