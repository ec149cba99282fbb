"""`--input remote`: absolute targets through the WebSocket API."""

import logging

from twin.inputs.remote.api import Api
from twin.inputs.remote.input import TargetInput
from twin.inputs.setup import InputSetup


class RemoteInput(TargetInput):
    def __init__(self, setup: InputSetup) -> None:
        self._api = api = Api(setup, "--device", setup.device or "", "targets")
        super().__init__(setup, lambda tick: api.exchange(tick.arms, tick.now_s))
        self.url = api.socket_url
        logging.getLogger("twin").info("Waiting for targets at %s", self.url)

    def close(self) -> None:
        self._api.close()
