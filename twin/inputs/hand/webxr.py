"""`--input webxr`: any headset's browser, or any other source of hand poses."""

import logging
from collections.abc import Iterator

from hw.xr import Lost, Sample
from twin.control.cycle import Tick
from twin.inputs.hand.headset import HeadsetInput
from twin.inputs.remote.api import Api
from twin.inputs.setup import InputSetup


class WebXrInput(HeadsetInput):
    def __init__(self, setup: InputSetup) -> None:
        self._api = Api(setup, "--device", setup.device or "", "hands")
        super().__init__(setup, self._api.reader)
        self.url = self._api.url
        logging.getLogger("twin").info("In the headset's browser, open %s", self.url)

    def _packets(self, tick: Tick) -> Iterator[Sample | Lost]:
        return self._api.exchange(tick.arms, tick.now_s)

    def close(self) -> None:
        self._api.close()
