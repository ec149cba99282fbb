"""How long an emulated RealMan controller takes. The figures are one lab's, from a wired generation-3 controller."""

from typing import Literal

import numpy as np

TimingName = Literal["field", "instant"]

PUSH_STEP_S = 0.005
# Quantiles, and the seconds at each. The quickest reply was not published.
_REPLY_S = (0, 0.5, 0.95, 0.99, 1), (0.005, 0.011, 0.021, 0.047, 0.050)
_SDK_S = 0.002  # The SDK's own share of those.
_PUSH_LATE_S = (0, 0.95, 0.99, 0.999, 1), (0, 0, 0.0014, 0.003, 0.017)


class Timing:
    def __init__(self, name: TimingName, seed: int) -> None:
        self._scale, self._rng = float(name == "field"), np.random.default_rng(seed)

    def reply_s(self) -> float:
        return self._scale * (float(np.interp(self._rng.random(), *_REPLY_S)) - _SDK_S)

    def push_late_s(self) -> float:
        """How long after its turn a datagram leaves."""
        return self._scale * float(np.interp(self._rng.random(), *_PUSH_LATE_S))
