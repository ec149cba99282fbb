"""`--policy module:name`: a function in this process, in the place of a server."""

import logging
import random
import sys
from collections.abc import Mapping

import numpy as np

from assets.base.errors import InputError
from assets.base.user_code import load
from hw.openpi import Message, PolicyError


class FunctionClient:
    """It seeds the usual generators, and calls the function's `reset(seed)` if it has one, so that a seed repeats."""

    def __init__(self, reference: str, seed: int) -> None:
        self._function = load("--policy", reference)
        if not callable(self._function) or isinstance(self._function, type):
            raise InputError(f"--policy: {reference} is no function; name one that takes the request")
        self.metadata: Message = {}
        self._seed, self._fresh = seed, True

    def restart(self) -> None:
        self._fresh = True

    def _begin(self) -> None:
        random.seed(self._seed)
        np.random.seed(self._seed % 2**32)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self._seed)
        if reset := getattr(self._function, "reset", None):
            reset(self._seed)

    def infer(self, request: Message, timeout_s: float) -> Message:
        """It cannot be interrupted, so the caller must watch the time."""
        fresh, self._fresh = self._fresh, False
        try:
            if fresh:
                self._begin()
            reply = self._function(request)
        except Exception as error:
            logging.getLogger("twin").exception("The policy's function failed")
            raise PolicyError(f"the function raised {error!r}") from error
        if not isinstance(reply, Mapping):
            raise PolicyError(f'the function returned {type(reply).__name__}; return {{"actions": rows}}')
        return reply

    def abort(self) -> None:
        pass

    def close(self) -> None:
        pass
